"""Episodes from end to end: against TRL's own tool loop, and across replays, kills and failures."""

import json
import re
import runpy
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
import trl
import yaml
from conftest import BUILD
from datasets import Dataset
from safetensors.torch import load_file
from test_trl import Recorder, relative_gap
from tiny_models import byte_tokenizer
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import add_response_schema

SHOP = '''
import os, random, time

class Shop:
    def reset(self, **row):
        if os.environ.get("SHOP") == "closed":
            raise SystemExit("closed")
        self.total = 0
        return " Go."

    def buy(self, n: int) -> int:
        """Buys.

        Args:
            n: Count.
        """
        time.sleep(random.SystemRandom().random() / 50)
        if n == 3 and os.environ.get("SHOP") == "crash":
            os._exit(1)
        if n == 2:
            raise ValueError("sold out")
        self.total += n
        return "x" * 2000 if n == 3 and os.environ.get("SHOP") == "long" else self.total

    def get_reward(self):
        return self.total / 8

def calls(completions, **kwargs):
    return [sum(message["role"] == "tool" for message in messages) / 8 for messages in completions]

def spent(completions, environments, log_metric, **kwargs):
    if os.environ.get("SHOP") == "fussy" and environments[0].total == 1:
        raise ValueError("too little")
    log_metric("total", environments[0].total)
    return [shop.total / len(messages) for shop, messages in zip(environments, completions)]

def by_process(completions, trainer_state, **kwargs):
    with open("callers.txt", "a") as file:
        print(os.getpid(), file=file)
    return [random.random() + len(trainer_state.log_history) for _ in completions]
'''
COUNTER = """
seen = {"samples": 0}
def state_dict(): return dict(seen)
def load_state_dict(state): seen.update(state)

def count(completions, **kwargs):
    seen["samples"] += len(completions)
    return [seen["samples"]] * len(completions)
"""
ROWS = [{"prompt": [{"role": "user", "content": f"Shop {i}."}]} for i in range(4)]


def call(n):
    return {"type": "function", "function": {"name": "buy", "arguments": {"n": n}}}


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    """A tiny model that has learned to call `buy` with 1, 2 or 3, or to answer, at random."""
    tokenizer = byte_tokenizer()
    tokenizer.add_special_tokens({"eos_token": "<|im_end|>", "pad_token": "<end>"})
    tokenizer.chat_template = (Path(trl.__file__).parent / "chat_templates/qwen2_5.jinja").read_text()
    # Whole phrases as tokens make the turns short, and each token depends on the last alone.
    phrases = ['\n{"name": "buy", "arguments": {"n": ', "}}\n", "Done"]
    tokenizer.add_tokens(["<|im_start|>", "<tool_call>", "</tool_call>", *phrases])
    tokenizer = add_response_schema(tokenizer)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes))
    turns = [f"\n<tool_call>{phrases[0]}{n}}}}}\n</tool_call><|im_end|>" for n in (1, 2, 3)] + ["\nDone<|im_end|>"]
    batch = tokenizer(turns, padding=True, return_tensors="pt")
    labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
    model.model.layers[0].self_attn.requires_grad_(False).o_proj.weight.data *= 0.1
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(150):
        model(batch.input_ids, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    folder = tmp_path_factory.mktemp("caller")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def shop(cohort, caller):
    (cohort.folder / "shop.py").write_text(SHOP)
    cohort.write_project(
        model={"name": str(caller), "dtype": "fp32"},
        lora={"rank": 0},
        data={"train": cohort.write_rows("rows.jsonl", ROWS), "eval": "rows.jsonl", "shuffle": False},
        environment={"type": "python", "file": "shop.py", "factory": "Shop", "max_turns": 4},
        rollout={"group_size": 4, "max_tokens": 199},
        rewards=[{"type": "python", "file": "shop.py", "function": name} for name in ("calls", "spent")],
        optimizer={"learning_rate": 1e-4, "lr_scheduler_type": "constant", "max_grad_norm": 0},
        run={"steps": 4, "checkpoint_every": 1, "keep_checkpoints": 0},
    )
    return cohort


def samples_of(cohort, run, step=1):
    return [s for group in cohort.read_rows(f"{run}/rollouts/step-{step:06}.jsonl") for s in group["samples"]]


class Replaying(GRPOTrainer):
    """Runs TRL's tool loop, with each of the model's turns taken from Cohort's episodes."""

    episodes = None

    def _generate_single_turn(self, prompt_ids, *args, **kwargs):
        turns, remaining = [], []
        for tokens in prompt_ids:
            # Episodes keep their order, and those that have ended are left out.
            while self.episodes[0][0][: len(tokens)] != tokens and len(self.episodes) > 1:
                self.episodes.pop(0)
            whole, mask = episode = self.episodes.pop(0)
            assert self.processing_class.decode(whole[: len(tokens)]) == self.processing_class.decode(tokens)
            assert whole[: len(tokens)] == tokens
            assert mask[len(tokens) - 1 : len(tokens) + 1] == [0, 1]
            end = [*mask, 0].index(0, len(tokens))
            turns.append(whole[len(tokens) : end])
            if end < len(whole):
                remaining.append(episode)
        self.episodes = remaining
        return turns, None, None


@pytest.mark.parametrize("objective", [{"loss_type": "dapo"}, {"loss_type": "grpo", "beta": 0.5, "entropy_coef": 0.1}])
def test_tokens_rewards_and_gradients_agree_with_trl(shop, caller, objective):
    settings = [word for key, value in objective.items() for word in ("--set", f"objective.{key}={value}")]
    shop.run("train", "project.yaml", "--out", "run", "--set", "run.steps=1", *settings)
    code = runpy.run_path(str(shop.folder / "shop.py"))
    recorder = Recorder()
    arguments = GRPOConfig(
        output_dir=str(shop.folder / "trl"),
        max_steps=1,
        per_device_train_batch_size=8,
        num_generations=4,
        max_completion_length=199,
        max_tool_calling_iterations=3,
        max_grad_norm=0,
        shuffle_dataset=False,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        logging_steps=1,
        save_strategy="no",
        report_to=[],
        **objective,
    )
    trainer = Replaying(
        str(caller),
        reward_funcs=[code["calls"], code["spent"]],
        args=arguments,
        train_dataset=Dataset.from_list(ROWS),
        processing_class=AutoTokenizer.from_pretrained(caller),
        environment_factory=code["Shop"],
        callbacks=[recorder],
    )
    trainer.episodes = [
        (group["prompt_tokens"] + s["tokens"], [0] * len(group["prompt_tokens"]) + s["mask"])
        for group in shop.read_rows("run/rollouts/step-000001.jsonl")
        for s in group["samples"]
    ]
    trainer.train()
    assert trainer.episodes == []

    ours, theirs = shop.read_rows("run/metrics.jsonl")[1], trainer.state.log_history[0]
    assert ours["episodes/mean_turns"] > 1.5
    assert 0 < ours["tools/buy/failure_frequency"] < 1
    rewards = [f"rewards/{name}/mean" for name in ("Shop", "calls", "spent")]
    for metric in ("loss", "grad_norm", "reward", "completions/mean_length", *rewards):
        assert ours[metric] == pytest.approx(theirs[metric], rel=1e-3, abs=1e-6), metric
    state = load_file(shop.folder / "run/checkpoints/step-000001/optimizer.safetensors")
    gradient = {name.removesuffix(".exp_avg"): 10 * value for name, value in state.items() if name.endswith(".exp_avg")}
    assert relative_gap(gradient, recorder.gradients[0]) < 1e-3


def test_a_killed_run_resumes_and_replays_need_no_environment(shop, monkeypatch):
    shop.run("train", "project.yaml", "--out", "whole")
    command = [BUILD / "bin/cohort", "--no-gui", "train", "project.yaml", "--out", "killed"]
    with subprocess.Popen(command, cwd=shop.folder, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (shop.folder / "killed/rollouts/step-000002.jsonl").exists():
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    (shop.folder / "shop.py").write_text("raise SystemExit('the run has its own copy')")
    shop.run("resume", "killed")
    for file in ("trace.jsonl", "rollouts/step-000004.jsonl", "checkpoints/step-000004/model.safetensors"):
        assert (shop.folder / "killed" / file).read_bytes() == (shop.folder / "whole" / file).read_bytes()

    (shop.folder / "shop.py").write_text(SHOP)
    monkeypatch.setenv("SHOP", "closed")
    assert "match the record" in shop.run("verify", "whole")
    shop.run("rescore", "whole")
    (shop.folder / "other.py").write_text(SHOP.replace('"SHOP"', '"OTHER"'))
    shop.run(
        "fork", "whole", "--step", "3", "--out", "fork", "--set", "environment.file=" + str(shop.folder / "other.py")
    )
    assert shop.read_rows("fork/trace.jsonl") == shop.read_rows("whole/trace.jsonl")
    rollout = shop.folder / "whole/rollouts/step-000002.jsonl"
    groups = shop.read_rows(rollout)
    sample = next(s for group in groups for s in group["samples"] if 0 in s["mask"])
    sample["tokens"][sample["mask"].index(0) + 3] += 1
    shop.write_rows(rollout, groups)
    shop.refusal("verify", "whole", status=3)


@pytest.mark.parametrize(("fault", "message"), [("crash", "environment"), ("long", "max_result_tokens")])
def test_a_failure_is_never_a_reward_of_zero(shop, monkeypatch, fault, message):
    monkeypatch.setenv("SHOP", fault)
    train = ["train", "project.yaml", "--set", "run.steps=1", "--set", "data.eval=null", "--out"]
    error = shop.refusal(*train, "stopped", status=1)
    assert message in error
    assert "--update-rewards" in error
    shop.run(*train, "skipped", "--set", "environment.on_error=skip", "--set", "environment.max_concurrent=1")
    samples = samples_of(shop, "skipped")
    failed = [s for s in samples if "episode_error" in s]
    assert 0 < len(failed) < len(samples)
    assert all(s["reward"] is None and s["messages"][-1]["tool_calls"] == [call(3)] for s in failed)
    assert shop.read_rows("skipped/metrics.jsonl")[0]["episodes/failed"] == len(failed)
    shop.run("verify", "skipped")

    (shop.folder / "shop.py").write_text(SHOP.replace('"SHOP"', '"FIXED"'))
    shop.run("resume", "stopped", "--update-rewards")
    assert not any("episode_error" in s for s in samples_of(shop, "stopped"))


def test_a_reward_that_reads_environments_has_its_own_failures_and_is_kept_by_rescore(shop, monkeypatch):
    code = "def apart(**kwargs): return spent(kwargs['completions'], kwargs['environments'], print)"
    (shop.folder / "apart.py").write_text(f"from shop import spent\n{code}")
    monkeypatch.setenv("SHOP", "fussy")
    rewards = "rewards=[{type: python, file: apart.py, function: apart, on_error: %s}]"
    train = ["train", "project.yaml", "--set", "run.steps=2", "--set", "data.eval=null", "--set"]
    assert "too little" in shop.refusal(*train, rewards % "stop", "--out", "stopped", status=1)
    shop.run(*train, rewards % "skip", "--out", "run")
    samples = samples_of(shop, "run") + samples_of(shop, "run", 2)
    totals = [8 * s["rewards"]["Shop"] for s in samples]
    assert 1 in totals
    expected = [None if total == 1 else total / len(s["messages"]) for s, total in zip(samples, totals, strict=True)]
    assert [s["rewards"]["apart"] for s in samples] == expected

    monkeypatch.setenv("SHOP", "closed")
    shop.run("verify", "run")
    shop.run("rescore", "run")
    assert "fork" in shop.refusal(
        "rescore", "run", "--set", "rewards=[{type: python, file: %s, function: spent}]" % (shop.folder / "shop.py")
    )


def test_each_worker_plays_and_scores_its_own_episodes(shop, monkeypatch):
    train = ["train", "project.yaml", "--set", "run.steps=2", "--set", "rollout.prompts_per_step=3", "--out"]
    workers = ["--set", "run.workers=2", "--set", "objective.resample_rounds=1"]
    shop.run(*train, "one", *workers[2:])
    shop.run(*train, "two", *workers)
    for file in ("rollouts/step-000001.jsonl", "evals/step-000000.jsonl"):
        assert shop.read_rows(f"two/{file}") == shop.read_rows(f"one/{file}")
    one, two = (
        load_file(shop.folder / run / "checkpoints/step-000001/optimizer.safetensors") for run in ("one", "two")
    )
    assert relative_gap(*({k: v for k, v in state.items() if k.endswith(".exp_avg")} for state in (two, one))) < 1e-5

    shop.run(*train, "random", *workers, "--set", "rewards=[{type: python, file: shop.py, function: by_process}]")
    assert len(set((shop.folder / "callers.txt").read_text().split())) == 2
    values = [s["rewards"]["by_process"] for s in samples_of(shop, "random", 2)]
    assert len(set(values)) == len(values)
    assert all(1 <= value < 2 for value in values)

    (shop.folder / "counter.py").write_text(COUNTER)
    shop.run(*train, "state", *workers[:2], "--set", "rewards=[{type: python, file: counter.py, function: count}]")
    assert {s["rewards"]["count"] for s in samples_of(shop, "state", 2)} == {24}

    assert "2 workers" in shop.refusal(*train, "none", *workers, "--set", "environment.max_concurrent=1")
    monkeypatch.setenv("SHOP", "closed")
    for run in ("two", "random"):
        assert "match the record" in shop.run("verify", run)


def test_rows_without_a_prompt_are_the_arguments_of_reset(shop):
    (shop.folder / "shop.py").write_text(SHOP.replace('" Go."', 'row["question"] + "!"'))
    shop.write_rows("rows.jsonl", [{"question": f"Buy {i}"} for i in range(10)])
    held_out = ["--set", "data.eval=null", "--set", "data.eval_fraction=0.3"]
    texts = [line["text"] for line in shop.lines("preview", "project.yaml", *held_out)]
    assert 0 < len(texts) < 10
    assert all(re.search(r"user\nBuy \d!<", text) for text in texts)
    shop.run("train", "project.yaml", "--out", "run", "--set", "run.steps=1", *held_out)
    shop.run("resume", "run", "--set", "run.steps=2")


def test_a_game_needs_neither_data_nor_rewards(cohort, caller):
    project = {
        "model": {"name": str(caller)},
        "environment": {"type": "builtin", "name": "guess", "max_turns": 3},
        "rollout": {"max_tokens": 400},
        "data": {"max_eval_rows": 8},
        "objective": {"num_iterations": 2},
        "run": {"steps": 3, "checkpoint_every": 1},
    }
    (cohort.folder / "game.yaml").write_text(json.dumps(project))
    cohort.run("train", "game.yaml", "--out", "run")
    cohort.run("fork", "run", "--step", "1", "--out", "fork")
    assert cohort.read_rows("fork/trace.jsonl") == cohort.read_rows("run/trace.jsonl")
    for sample in samples_of(cohort, "run"):
        assert [m["role"] for m in sample["messages"]][::2] == ["assistant"] * len(sample["turn_rewards"])
        assert sample["reward"] == sample["rewards"]["guess"] == sum(r or 0 for r in sample["turn_rewards"])
    assert "8 prompts" in cohort.run("eval", "run", "--samples", "2")
    assert "repeat an earlier prompt" not in cohort.run("plan", "game.yaml")
    cohort.run("export", "run", "--format", "adapter", "--out", "adapter")
    assert "environment.name: guess" in (cohort.folder / "adapter/README.md").read_text()
    answers = json.loads(cohort.run("generate", "run", "--json"))["answers"]
    assert [len(answer["mask"]) for answer in answers] == [len(answer["tokens"]) for answer in answers]
    assert "number" in cohort.lines("preview", "game.yaml")[0]["text"]


def test_a_template_without_tools_is_refused_before_training(shop):
    template = "{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}"
    assert "tool" in shop.refusal("plan", "project.yaml", "--set", f"model.chat_template={json.dumps(template)}")


@pytest.mark.parametrize(
    "environment",
    [
        {"type": "python", "file": "shop.py", "factory": "Shop"},
        {"type": "mcp", "command": ["touch", "ran"]},
        {"type": "gym", "id": "some.module:Game-v0"},
    ],
)
def test_someone_elses_environment_needs_trust(shop, monkeypatch, environment):
    shop.run("train", "project.yaml", "--out", "run", "--set", "run.steps=1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(shop.folder / "another user"))
    if "file" not in environment:
        (shop.folder / "run/inputs/settings.yaml").unlink(missing_ok=True)
        saved = yaml.safe_load((shop.folder / "run/project.yaml").read_text())
        (shop.folder / "run/project.yaml").write_text(yaml.safe_dump(saved | {"environment": environment}))
    for command in ("generate", "preview", "eval"):
        assert "--trust" in shop.refusal(command, "run")
    assert not (shop.folder / "ran").exists()
