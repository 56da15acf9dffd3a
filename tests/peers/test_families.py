"""Every family's sampled log-probabilities and its gradients, against Transformers."""

import json
import shutil
from copy import deepcopy

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from test_trl import relative_gap, trainable
from tiny_models import CONFIGS, GEMMA3, save_tiny_model
from transformers import AutoModelForCausalLM, Gemma3Config

ROWS = [{"prompt": "Every family has its ways."}, {"prompt": "Count: 1 2 3"}]


def one_step(cohort, folder, rank=0, **model):
    """Returns the sampled groups and the gradient."""
    cohort.write_project(
        model={"name": str(folder), "dtype": "fp32", **model},
        lora={"rank": rank},
        data={"train": cohort.write_rows("rows.jsonl", ROWS)},
        rollout={"group_size": 4, "max_tokens": 14, "temperature": 1.5},
        rewards=[{"type": "regex", "pattern": "^.{0,4}[a-z]"}],
        optimizer={"max_grad_norm": 0},
        run={"steps": 1, "micro_batch_tokens": 64},
    )
    cohort.run("train", "project.yaml", "--out", "run")
    state = load_file(cohort.folder / "run/checkpoints/step-000001/optimizer.safetensors")
    gradient = {k.removesuffix(".exp_avg"): v / 0.1 for k, v in state.items() if k.endswith(".exp_avg")}
    return cohort.read_rows("run/rollouts/step-000001.jsonl"), gradient


def logprob_gap(model, groups):
    """Also leaves the policy gradient in the model."""
    samples = [(group["prompt_tokens"], sample) for group in groups for sample in group["samples"]]
    assert any(sample["advantage"] for _, sample in samples)
    tokens = sum(len(sample["tokens"]) for _, sample in samples)
    gaps = []
    for prompt, sample in samples:
        logits = model(torch.tensor([prompt + sample["tokens"]])).logits[0, len(prompt) - 1 : -1]
        logprobs = (logits / 1.5).log_softmax(-1)[range(len(logits)), sample["tokens"]]
        gaps.append((logprobs - torch.tensor(sample["logprobs"])).abs().max().item())
        (-sample["advantage"] * logprobs.sum() / tokens).backward()
    return max(gaps)


def check(cohort, folder, model):
    groups, gradient = one_step(cohort, folder)
    gap = logprob_gap(model.eval(), groups)
    gradient_gap = relative_gap(gradient, {name: p.grad for name, p in model.named_parameters()})
    print(f"{model.config.model_type}: log-probabilities {gap:.1e}, gradients {gradient_gap:.1e}")
    assert gap < 1e-3
    assert gradient_gap < 1e-3


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


@pytest.mark.parametrize("name", [name for name in CONFIGS if name not in ("llama", "llama3", "gpt2")])
def test_family(cohort, tiny_models, name):
    check(cohort, tiny_models[name], load(tiny_models[name]))


def test_a_real_gpt2(cohort):
    """In fp64, since its large logits magnify the reference's own rounding. The real Llama is in test_trl.py."""
    check(cohort, "distilbert/distilgpt2", load("distilbert/distilgpt2").double())


@pytest.mark.parametrize(
    ("name", "left_out", "added"),
    [
        ("qwen2-sliding", [], {"rope_theta": 700.0, "rope_scaling": {"type": "yarn", "factor": 2.0}}),
        ("gemma2", ["attn_logit_softcapping", "final_logit_softcapping", "tie_word_embeddings"], {}),
        (
            "gemma3",
            ["hidden_activation"],
            {
                "sliding_window_pattern": 2,
                "rope_local_base_freq": 50.0,
                "rope_scaling": {"rope_type": "linear", "factor": 4.0},
            },
        ),
        (
            "phi3-long",
            ["rms_norm_eps"],
            {
                "partial_rotary_factor": 0.5,
                "rope_scaling": {"type": "su", "short_factor": [1] * 4, "long_factor": [1, 2, 4, 9]},
            },
        ),
        ("smollm3", ["no_rope_layers"], {"no_rope_layer_interval": 2, "use_sliding_window": True, "sliding_window": 4}),
    ],
)
def test_configuration_as_older_files_have_it(cohort, tiny_models, name, left_out, added):
    folder = shutil.copytree(tiny_models[name], cohort.folder / name)
    config = json.loads((folder / "config.json").read_text())
    for key in ["rope_parameters", "layer_types", "_sliding_window_pattern", *left_out]:
        config.pop(key, None)
    (folder / "config.json").write_text(json.dumps(config | added))
    check(cohort, folder, load(folder))


def test_the_language_model_of_a_gemma_3_that_sees_images(cohort):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = Gemma3Config(
        text_config=deepcopy(GEMMA3), vision_config={**vision, "image_size": 32}, mm_tokens_per_image=4
    )
    folder = save_tiny_model(config, cohort.folder / "gemma3")
    groups, gradient = one_step(cohort, folder, rank=2)
    model = PeftModel.from_pretrained(load(folder), cohort.folder / "run/checkpoints/step-000001", is_trainable=True)
    # Back to where the step began.
    for name, parameter in trainable(model).items():
        if "lora_B" in name:
            assert parameter.any()
            parameter.data.zero_()
    assert logprob_gap(model.eval(), groups) < 1e-3
    assert relative_gap(gradient, {name: p.grad for name, p in trainable(model).items()}) < 1e-3
