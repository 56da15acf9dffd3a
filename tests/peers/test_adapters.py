"""Adapters that PEFT saved, as the start of a project."""

import pytest
import torch
from peft import IA3Config, LoraConfig, PeftModel, get_peft_model
from test_models import ROWS, largest_gap, load

CASES = {
    "all-linear": ("llama", {"target_modules": "all-linear", "lora_dropout": 0.1}),
    "regex, rsLoRA": ("llama3", {"target_modules": r".*\.1\.self_attn\.[kv]_proj|.*up_proj", "use_rslora": True}),
    "some layers": (
        "llama",
        {"target_modules": ["q_proj", "gate_proj", "of_no_model"], "layers_to_transform": [1]},
    ),
    "gpt2, excluded": (
        "gpt2",
        {"target_modules": ["c_attn", "c_proj"], "exclude_modules": ["mlp.c_proj"], "fan_in_fan_out": True},
    ),
}


def save_adapter(base, config, folder, **options):
    torch.manual_seed(1)
    model = get_peft_model(load(base)[0], config)
    for name, parameter in model.named_parameters():
        if "lora_B" in name:
            parameter.data.normal_(std=0.1)
    model.save_pretrained(folder, **options)


@pytest.mark.parametrize("case", CASES)
def test_log_probabilities(cohort, tiny_models, case):
    name, options = CASES[case]
    base, folder = tiny_models[name], cohort.folder / "adapter"
    save_adapter(base, LoraConfig(r=3, lora_alpha=7, **options), folder, safe_serialization=name == "llama")
    assert (folder / "adapter_model.bin").exists() == (name != "llama")
    cohort.write_project(
        model={"name": str(base), "dtype": "fp32"},
        lora={"adapter": "adapter", "alpha": 7},
        rollout={"max_tokens": 4},
        optimizer={"learning_rate": 0},
        run={"steps": 1, "device": "cpu"},
    )
    scored = cohort.lines("score", "project.yaml", cohort.write_rows("rows.jsonl", ROWS))
    model, tokenizer = load(base)
    assert largest_gap(model, tokenizer, scored) > 0.1
    gap = largest_gap(PeftModel.from_pretrained(model, folder), tokenizer, scored)
    print(f"{case}: {gap:.1e}")
    assert gap < 1e-3

    # What a run saves of it means the same to PEFT.
    cohort.run("train", "project.yaml", "--out", "run")
    again = PeftModel.from_pretrained(load(base)[0], cohort.folder / "run/checkpoints/step-000001")
    assert largest_gap(again, tokenizer, scored) < 1e-3


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("config", "named"),
    [
        (LoraConfig(use_dora=True), "use_dora is true"),
        (LoraConfig(init_lora_weights="pissa"), 'init_lora_weights is "pissa"'),
        (LoraConfig(target_modules=["q_proj", "lm_head"]), "lm_head.* changes the embedding or the output layer"),
        (IA3Config(), 'peft_type is "IA3"'),
    ],
)
def test_other_mathematics_is_refused(cohort, tiny_models, config, named):
    save_adapter(tiny_models["llama3"], config, cohort.folder / "adapter")
    cohort.write_project(model={"name": str(tiny_models["llama3"])}, lora={"adapter": "adapter"})
    with pytest.raises(AssertionError, match=named):
        cohort.run("train", "project.yaml")
