"""The supervised warm start: against TRL's SFTTrainer, and as the first phase of a run."""

import json
from pathlib import Path

import pytest
import torch
import trl
from datasets import Dataset
from safetensors.torch import load_file
from test_trl import Recorder, relative_gap
from tiny_models import byte_tokenizer
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import SFTConfig, SFTTrainer

TEMPLATES = Path(trl.__file__).parent / "chat_templates"
ROWS = [{"message": "Ticket " + "no. " * (i % 3) + str(i), "kind": ["refund", "bug"][i % 2]} for i in range(12)]
PROMPTS = {"train": "rows.jsonl", "prompt_template": "Sort: {{ message }}"}
REPLY = {"completion": '{"kind": "{{ kind }}"}'}


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def tool_chat(n):
    call = {"type": "function", "function": {"name": "stock", "arguments": {"item": n}}}
    return [
        turn("user", f"How many of {n}?"),
        turn("assistant", "", tool_calls=[call]),
        turn("tool", str(n * 7)),
        turn("assistant", f"There are {n * 7}."),
        *[turn("user", "Thanks"), turn("assistant", "You are welcome.")] * (n % 2),
    ]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    tokenizer = byte_tokenizer()
    tokenizer.add_special_tokens({"eos_token": "<|im_end|>", "pad_token": "<end>"})
    tokenizer.add_tokens(["<|im_start|>"])
    tokenizer.chat_template = (TEMPLATES / "qwen2_5.jinja").read_text()
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    folder = tmp_path_factory.mktemp("model")
    config = LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_project(cohort, model, **sections):
    cohort.write_rows("rows.jsonl", ROWS)
    project = {"model": {"name": str(model), "dtype": "fp32"}, "run": {"steps": 0}} | sections
    (cohort.folder / "project.yaml").write_text(json.dumps(project))


CASES = {
    "template": (
        {"data": PROMPTS, "warm_start": REPLY},
        [
            {
                "prompt": [turn("user", f"Sort: {row['message']}")],
                "completion": [turn("assistant", json.dumps({"kind": row["kind"]}))],
            }
            for row in ROWS
        ],
    ),
    "text": (
        {"data": {"train": "own.jsonl", "chat": False}, "warm_start": {"completion_column": "completion"}},
        [{"prompt": row["message"], "completion": " " + row["kind"]} for row in ROWS],
    ),
    "chats with tools": (
        {"data": {}, "warm_start": {"data": "own.jsonl"}},
        [{"messages": tool_chat(n)} for n in range(12)],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_losses_and_gradients_agree_with_sft_trainer(cohort, model, case):
    sections, rows = CASES[case]
    cohort.write_rows("own.jsonl", rows)
    write_project(
        cohort,
        model,
        lora={"rank": 0},
        data=sections["data"] | {"shuffle": False},
        warm_start=sections["warm_start"] | {"steps": 3, "batch_size": 4, "learning_rate": 1e-3},
        optimizer={"max_grad_norm": 0},
        run={"steps": 0, "checkpoint_every": 1, "micro_batch_tokens": 400},
    )
    cohort.run("train", "project.yaml", "--out", "run")
    recorder = Recorder()
    arguments = SFTConfig(
        output_dir=str(cohort.folder / "trl"),
        max_steps=3,
        per_device_train_batch_size=4,
        learning_rate=1e-3,
        max_grad_norm=0,
        train_sampling_strategy="sequential",
        assistant_only_loss="messages" in rows[0],
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        logging_steps=1,
        save_strategy="no",
        report_to=[],
    )
    tokenizer = AutoTokenizer.from_pretrained(model)
    trainer = SFTTrainer(str(model), arguments, None, Dataset.from_list(rows), None, tokenizer, callbacks=[recorder])
    trainer.train()

    for ours, theirs in zip(cohort.read_rows("run/metrics.jsonl"), trainer.state.log_history[:3], strict=True):
        assert ours["warm_start/loss"] == pytest.approx(theirs["loss"], rel=1e-4)
        assert ours["learning_rate"] == pytest.approx(theirs["learning_rate"])
    state = load_file(cohort.folder / "run/checkpoints/step-000001/optimizer.safetensors")
    gradient = {name.removesuffix(".exp_avg"): 10 * value for name, value in state.items() if name.endswith(".exp_avg")}
    assert relative_gap(gradient, recorder.gradients[0]) < 1e-3


def test_each_turn_follows_what_the_model_would_see_when_a_template_drops_old_thoughts(cohort, model):
    chat = [
        turn("user", "One?"),
        turn("assistant", "1", reasoning_content="First thought"),
        turn("user", "Two?"),
        turn("assistant", "2", reasoning_content="Second thought"),
    ]
    cohort.write_rows("own.jsonl", [{"messages": chat}])
    template = TEMPLATES / "qwen3.jinja"
    write_project(cohort, model, warm_start={"data": "own.jsonl", "steps": 1, "batch_size": 1})
    cohort.run("train", "project.yaml", "--out", "run", "--set", f"model.chat_template={template}")

    tokenizer, network = AutoTokenizer.from_pretrained(model), LlamaForCausalLM.from_pretrained(model)
    losses = []
    for end in (1, 3):
        before, after = (
            tokenizer.apply_chat_template(
                chat[: end + more], chat_template=template.read_text(), add_generation_prompt=not more
            ).input_ids
            for more in (0, 1)
        )
        logits = network(torch.tensor([after])).logits[0, len(before) - 1 : -1]
        losses += torch.nn.functional.cross_entropy(
            logits, torch.tensor(after[len(before) :]), reduction="none"
        ).tolist()
    assert cohort.read_rows("run/metrics.jsonl")[0]["warm_start/loss"] == pytest.approx(sum(losses) / len(losses), 1e-5)


@pytest.mark.parametrize("rank", [0, 4])
def test_grpo_follows_from_the_warm_model_and_replays_exactly(cohort, model, rank):
    write_project(
        cohort,
        model,
        lora={"rank": rank},
        data=PROMPTS | {"eval_fraction": 0.25},
        warm_start=REPLY | {"steps": 3, "batch_size": 4, "learning_rate": 1e-2},
        rollout={"group_size": 4, "max_tokens": 6},
        rewards=[{"type": "regex", "pattern": "[a-z]"}],
        objective={"beta": 0.1},
        optimizer={"learning_rate": 1e-2},
        run={"steps": 3, "checkpoint_every": 2, "keep_checkpoints": 0},
    )
    cohort.run("train", "project.yaml", "--out", "run")
    metrics = cohort.read_rows("run/metrics.jsonl")
    assert [line["step"] for line in metrics if "reward" in line] == [4, 5, 6]
    assert metrics[3]["eval_warm_start/loss"] < metrics[0]["eval_warm_start/loss"]
    assert metrics[4]["kl"] == 0 < metrics[6]["kl"]
    assert load_file(cohort.folder / "run/checkpoints/step-000004/optimizer.safetensors")["step"] == 1
    assert "match the record" in cohort.run("verify", "run")
    for step in (1, 4):
        cohort.run("fork", "run", "--step", str(step), "--out", f"fork-{step}")
        assert cohort.read_rows(f"fork-{step}/trace.jsonl") == cohort.read_rows("run/trace.jsonl")
    cohort.run("resume", "run", "--steps", "7")
    assert len(cohort.read_rows("run/trace.jsonl")) == 7

    cohort.run("train", "project.yaml", "--out", "two", "--set", "run.workers=2", "--set", "run.zero_stage=1")
    for two, one in zip(cohort.read_rows("two/metrics.jsonl")[:5], metrics, strict=False):
        for name in {"warm_start/loss", "eval_warm_start/loss", "kl"} & set(one):
            assert two[name] == pytest.approx(one[name], rel=1e-4)

    cohort.run("train", "project.yaml", "--out", "plain", "--set", "objective.beta=0")
    with_kl = ["--set", "objective.beta=0.1", "--out", "late"]
    assert "fork at step 3" in cohort.refusal("fork", "plain", "--step", "4", *with_kl)
    cohort.run("fork", "plain", "--step", "3", *with_kl)
    assert cohort.read_rows("late/trace.jsonl") == cohort.read_rows("run/trace.jsonl")[:6]


def test_held_out_prompts_never_enter_it_and_mistakes_are_named(cohort, model):
    chats = [{"messages": [turn("user", f"Sort: {row['message']} "), turn("assistant", row["kind"])]} for row in ROWS]
    cohort.write_rows("own.jsonl", chats)
    grpo = {"rewards": [{"type": "json"}], "run": {"steps": 1}}
    write_project(cohort, model, data=PROMPTS | {"eval_fraction": 0.25}, warm_start={"data": "own.jsonl"}, **grpo)
    messages = cohort.messages("plan", "project.yaml")
    assert "skips 3 examples whose prompts are held out" in messages
    assert "4 steps of 8 of the 9 examples" in messages

    write_project(cohort, model, data=PROMPTS, warm_start=REPLY)
    assert cohort.lines("preview", "project.yaml")[1]["completion"] == '{"kind": "bug"}'
    assert "destroy" in cohort.messages("plan", "project.yaml", "--set", "warm_start.learning_rate=1e4")
    for setting, message in {
        "warm_start.completion='{{ knd }}'": "rows.jsonl:1",
        "warm_start.completion=null": "run.steps cannot be 0",
        "warm_start.completion_column=kind": "both set",
        "run.steps=1": "rewards is missing",
    }.items():
        assert message in cohort.refusal("plan", "project.yaml", "--set", setting)
    cohort.run("train", "project.yaml", "--out", "run")
    assert "no rewards" in cohort.refusal("resume", "run", "--steps", "99")
    cohort.run("export", "run", "--format", "adapter", "--out", "adapter")
    assert "5 steps of supervised training" in (cohort.folder / "adapter/README.md").read_text()


def test_a_chat_is_trained_once_whatever_other_columns_its_row_has(cohort, model):
    chat = [turn("user", "Hello"), turn("assistant", "Hi")]
    layouts = [
        ({}, {}),
        ({"prompt": "Hello"}, {}),
        ({"completion": "Hi"}, {}),
        ({"prompt": "Hello"}, {"completion_column": "messages"}),
    ]
    traces = []
    for number, (columns, settings) in enumerate(layouts):
        cohort.write_rows("own.jsonl", [{"messages": chat} | columns])
        write_project(cohort, model, warm_start={"data": "own.jsonl", "steps": 2} | settings)
        cohort.run("train", "project.yaml", "--out", f"run-{number}")
        traces.append(cohort.read_rows(f"run-{number}/trace.jsonl"))
    assert traces == traces[:1] * 4


def test_combinations_that_would_train_on_the_wrong_text_are_refused(cohort, model):
    cohort.write_rows("own.jsonl", [{"messages": tool_chat(n)} for n in range(4)])
    write_project(cohort, model, warm_start={"data": "own.jsonl"})
    assert "holds its reply" in cohort.refusal("plan", "project.yaml", "--set", "rewards=[{type: json}]")
    assert "warm_start.epochs" in cohort.refusal("plan", "project.yaml", "--set", "run.epochs=1")

    write_project(cohort, model, data=PROMPTS, warm_start={"completion": '{"kind": {{ kind }}}'})
    assert "tojson" in cohort.refusal("plan", "project.yaml")
    assert "whole chats" in cohort.refusal("plan", "project.yaml", "--set", "environment.type=builtin")

    write_project(cohort, model, data=PROMPTS, rewards=[{"type": "json"}], rollout={"max_tokens": 2}, run={"steps": 1})
    cohort.run("train", "project.yaml", "--out", "run")
    late = f"warm_start.data={cohort.folder / 'own.jsonl'}"
    assert "fork at step 0" in cohort.refusal("fork", "run", "--step", "1", "--out", "fork", "--set", late)


def test_an_sft_recipe_imports_and_trains(cohort, model):
    cohort.write_rows("own.jsonl", [{"messages": tool_chat(n)} for n in range(12)])
    recipe = {
        "model_name_or_path": str(model),
        "dataset_name": "own.jsonl",
        "assistant_only_loss": True,
        "num_train_epochs": 2,
        "per_device_train_batch_size": 3,
        "gradient_accumulation_steps": 2,
        "lr_scheduler_type": "cosine",
        "warmup_steps": 2,
    }
    (cohort.folder / "recipe.yaml").write_text(json.dumps(recipe))
    assert "trl-sft" in cohort.run("import", "recipe.yaml", "--out", "project.yaml")
    cohort.run("train", "project.yaml", "--out", "run")
    rates = [line["learning_rate"] for line in cohort.read_rows("run/metrics.jsonl")]
    assert rates == pytest.approx([0, 1e-5, 2e-5, 1e-5])


def test_a_run_that_scores_nothing_stops_early(cohort, model):
    (cohort.folder / "none.py").write_text("def none(completions, **_): return [None] * len(completions)")
    rewards = [{"type": "python", "file": "none.py", "function": "none"}]
    write_project(cohort, model, data=PROMPTS, rewards=rewards, rollout={"max_tokens": 2}, run={"steps": 50})
    assert "no sample has got a reward" in cohort.refusal("train", "project.yaml", "--out", "run", status=1)
    assert len(cohort.read_rows("run/trace.jsonl")) == 10
