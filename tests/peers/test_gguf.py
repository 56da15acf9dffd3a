"""GGUF exports in the real llama.cpp: the same tokens as Transformers, and the log-probabilities of `cohort score`."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from pathlib import Path

import gguf
import numpy as np
import pytest
from conftest import BUILD, Cohort, llama_cpp_file
from family_tokenizers import FAMILIES, add, trained_bytes, write_tokenizer
from test_models import ROWS, largest_gap, load
from tiny_models import CONFIGS, save_tiny_model
from tokenizers import Tokenizer, pre_tokenizers
from transformers import AutoConfig, AutoTokenizer

# As docs/reference/benchmarks.md states them: the mean and the largest gap.
TOLERANCES = {"f16": (0.02, 0.2), "q8_0": (0.15, 0.7)}
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = [
    "It's 12345.678, isn't it? WE'LL see; they're done.",
    "Steps:\n\n1. add  2\n\n\n  3. stop \n",
    "Grüße aus Köln, ça va? Привет, мир! 今日は良い天気ですね。🙂👍🏽",
    "हिन्दी में लिखें",
    "def f(x):\n    return {'a': x**2}  # ok\n",
]
TEMPLATE = "{{ eos_token }}{% for message in messages %}{{ message.content }}{{ eos_token }}\nSo:{% endfor %}"

SLIDING, FULL = "sliding_attention", "full_attention"
SQUARE_STATE = {"linear_key_head_dim": 16, "linear_value_head_dim": 16}
# Rounding changes a few tokens' last expert, which then matters little.
MOST_EXPERTS = {"num_experts_per_tok": 4}

# By the model's name in tiny_models.py: its tokenizer, changes to it, the types to export, and the one warning due.
CASES = {
    "llama": ("llama2-legacy", {}, ["f16"], "starts with one"),
    "llama3": ("r1-llama", {}, ["f16"], None),
    "gpt2": ("gpt2", {"n_embd": 64, "n_inner": 72}, ["f16", "q8_0"], "stay in f16"),
    "qwen2": ("qwen2", {}, ["f16"], None),
    "qwen3": ("qwen3", {}, ["f16", "q8_0"], None),
    "mistral": ("mistral-nemo", {"sliding_window": 256}, ["f16"], "beyond 256 tokens"),
    "ministral": ("mistral-nemo", {"sliding_window": 256}, ["f16"], "beyond 256 tokens"),
    "gemma2": ("gemma2", {}, ["f16"], None),
    "gemma3": ("gemma3", {}, ["f16"], "unusual"),
    "phi3": ("phi3", {}, ["f16"], None),
    "phi3-long": ("mistral-v0.3", {"sliding_window": None}, ["f16"], "before plain text"),
    "smollm3": ("smollm3", {}, ["f16"], None),
    "granite": ("smollm3", {}, ["f16"], None),
    "granite4": ("olmo3", {}, ["f16"], None),
    "lfm2": ("lfm2", {"conv_bias": False}, ["f16"], None),
    "gemma4": ("gemma4", {"layer_types": [SLIDING, SLIDING, FULL, SLIDING, FULL]}, ["f16"], None),
    "gemma4-moe": ("gemma4-text", {"top_k_experts": 4}, ["f16"], None),
    "qwen3-moe": ("qwen3", {"mlp_only_layers": [], "norm_topk_prob": True} | MOST_EXPERTS, ["f16"], None),
    "qwen3.5": ("qwen3.5", SQUARE_STATE, ["f16"], None),
    "qwen3.5-moe": ("qwen3.5", SQUARE_STATE | MOST_EXPERTS, ["f16"], None),
    "gpt-oss": ("gpt-oss", {"swiglu_limit": 7.0} | MOST_EXPERTS, ["f16"], "rounds the range"),
    "ministral3": ("ministral3", {}, ["f16"], None),
    "olmo3": ("olmo3", {}, ["f16"], "unusual"),
}


@pytest.fixture(scope="module")
def ask_llama_cpp():
    library = llama_cpp_file("libllama.so")

    def ask(questions):
        command = [sys.executable, Path(__file__).parent / "tools/llama_cpp_side.py", library]
        done = subprocess.run(command, input=json.dumps(questions).encode(), capture_output=True, check=False)
        assert done.returncode == 0, done.stderr[-2000:].decode(errors="replace")
        return json.loads(done.stdout)

    return ask


def gpt2_tokenizer():
    tokenizer = Tokenizer.from_str(trained_bytes())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    add(tokenizer, ["<|endoftext|>"])
    return tokenizer, {"tokenizer_class": "GPT2Tokenizer"}


def save_model(name, folder):
    """The embedding is wider than the tokenizer, as Qwen's is."""
    family, settings = CONFIGS[name]
    kind, changes, *_ = CASES[name]
    tokenizer, tokenizer_config = gpt2_tokenizer() if kind == "gpt2" else FAMILIES[kind][2]()
    sizes = {"vocab_size": tokenizer.get_vocab_size() + 9, "eos_token_id": None}
    if "vocab_size_per_layer_input" in settings:
        sizes["vocab_size_per_layer_input"] = sizes["vocab_size"]
    save_tiny_model(AutoConfig.for_model(family, **deepcopy(settings) | changes | sizes), folder)
    config = (folder / "config.json").read_text()
    write_tokenizer(folder, family, tokenizer, tokenizer_config | {"chat_template": TEMPLATE})
    (folder / "config.json").write_text(config)
    return folder


class Export:
    """A short run of a model, its scores, and its GGUF files."""

    def __init__(self, ask_llama_cpp, folder, model, types, **sections):
        self.cohort = cohort = Cohort(folder)
        self.model = str(model)
        project = {
            "name": "phi3 or not",
            "model": {"name": self.model, "dtype": "fp32"},
            "lora": {"rank": 4},
            "rewards": [{"type": "regex", "pattern": "^.{0,3}[a-m]|[a-m]$"}],
            "rollout": {"prompts_per_step": 1, "max_tokens": 8, "temperature": 2, "stop_ids": [70]},
            "optimizer": {"learning_rate": 0.01},
            "run": {"steps": 1, "device": "cpu", "threads": 1},
        }
        cohort.write_project(**project | sections)
        cohort.run("train", "project.yaml", "--out", "run")
        assert any(line["grad_norm"] > 0 for line in cohort.read_rows("run/metrics.jsonl"))
        self.scored = cohort.lines("score", "run", cohort.write_rows("rows.jsonl", ROWS))
        self.printed = {dtype: self.export("gguf", dtype) for dtype in types}
        self.answers = ask_llama_cpp(self.questions())

    def export(self, format, dtype):
        command = [BUILD / "bin/cohort", "export", "run", "--format", format, "--dtype", dtype, "--out", dtype]
        done = subprocess.run(command, cwd=self.cohort.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def questions(self):
        """Returns what to ask llama.cpp about each file."""
        self.tokenizer = tokenizer = AutoTokenizer.from_pretrained(self.model)
        chats = [
            tokenizer.apply_chat_template(
                [{"role": "user", "content": text}], add_generation_prompt=True, tokenize=False
            )
            for text in [row["prompt"] for row in ROWS] + TEXTS
        ]
        start = [tokenizer.bos_token_id] if self.starts(tokenizer) else []
        self.expected = expected = [start + tokenizer.encode(chat, add_special_tokens=False) for chat in chats]
        sequences = [prompt + line["tokens"] for prompt, line in zip(expected, self.scored, strict=False)]
        files = [str(self.cohort.folder / dtype) for dtype in self.printed]
        return [{"model": file, "texts": chats, "sequences": sequences} for file in files]

    def compare(self):
        """Returns the warnings."""
        tokenizer = self.tokenizer
        for dtype, answer in zip(self.printed, self.answers, strict=True):
            assert answer["tokens"] == self.expected
            assert all(text.strip() in piece for text, piece in zip(TEXTS, answer["pieces"][len(ROWS) :], strict=True))
            assert {tokenizer.eos_token_id, 70} <= set(answer["ends"])
            assert answer["template"] == tokenizer.chat_template
            pairs = zip(answer["logprobs"], self.scored, strict=True)
            gaps = np.abs(
                np.concatenate([np.subtract(got[-len(line["tokens"]) :], line["logprobs"]) for got, line in pairs])
            )
            own = re.search(r"mean (\S+), largest (\S+),", self.printed[dtype])
            print(
                f"{Path(self.model).name} {dtype}: llama.cpp mean {gaps.mean():.4f}, largest {gaps.max():.4f}; {own[0]}"
            )
            for mean, largest in [(gaps.mean(), gaps.max()), map(float, own.groups())]:
                assert 0 < mean < TOLERANCES[dtype][0]
                assert largest < TOLERANCES[dtype][1]
        return re.findall("warning: (.*)", "".join(self.printed.values()))

    def starts(self, tokenizer):
        """Whether the run put a start token before the template, which has none."""
        group = self.cohort.read_rows("run/rollouts/step-000001.jsonl")[0]
        plain = tokenizer.encode(group["prompt"], add_special_tokens=False)
        return len(group["prompt_tokens"]) > len(plain)


@pytest.fixture(scope="module")
def exports(tmp_path_factory, ask_llama_cpp):
    """Most of the time goes on starting the program, so several run at once."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        start = partial(pool.submit, Export, ask_llama_cpp)
        real = {"optimizer": {"learning_rate": 1e-3}, "rewards": [{"type": "regex", "pattern": "[wy]"}]}
        futures = {SMOL: start(tmp_path_factory.mktemp("smol"), SMOL, ["f16", "q8_0"], **real)}
        for name, case in CASES.items():
            folder = tmp_path_factory.mktemp("gguf")
            futures[name] = start(folder, save_model(name, folder / name), case[2])
        yield futures


@pytest.mark.parametrize("name", CASES)
def test_family(exports, name):
    warnings = exports[name].result().compare()
    due = CASES[name][3]
    assert [bool(due) and due in warning for warning in warnings] == ([True] if due else []), warnings


def test_a_real_model_in_every_format(exports):
    export = exports[SMOL].result()
    assert export.compare() == []
    export.export("merged", "fp16")
    gap = largest_gap(*load(export.cohort.folder / "fp16"), export.scored)
    print(f"merged in fp16: largest {gap:.4f}")
    assert gap < TOLERANCES["f16"][1]


def test_q8_0_has_the_reference_codes(exports):
    """The run leaves the embedding as it was."""
    export = exports["qwen3"].result()
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(export.cohort.folder / "q8_0").tensors}
    embedding = load(export.model)[0].get_input_embeddings().weight.detach().numpy()
    np.testing.assert_equal(tensors["token_embd.weight"].data, gguf.quantize(embedding, gguf.GGMLQuantizationType.Q8_0))
    assert {tensor.tensor_type.name for tensor in tensors.values() if len(tensor.shape) == 2} == {"Q8_0"}
