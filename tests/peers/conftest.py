import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

BUILD = Path(os.environ.get("COHORT_BUILD", Path(__file__).parents[2] / "build"))


class Cohort:
    """The program, working on one project in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder

    def write_rows(self, name, rows):
        (self.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    def read_rows(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().split("\n") if line]

    def write_project(self, **sections):
        project = {"data": {"train": "builtin:copy"}, "rewards": [{"type": "regex", "pattern": "e"}], **sections}
        (self.folder / "project.yaml").write_text(yaml.safe_dump(project))

    def run(self, *arguments):
        command = [BUILD / "bin/cohort", "--no-gui", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).split("\n") if line]


@pytest.fixture
def cohort(tmp_path):
    return Cohort(tmp_path)


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Folders of small random models that Transformers saved, by family."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig, PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bytewise, eos_token="<end>")

    shared = {"bos_token_id": None, "eos_token_id": 256, "initializer_range": 0.15}
    llama = {"hidden_size": 48, "intermediate_size": 72, "num_hidden_layers": 2, "num_attention_heads": 6, **shared}
    llama3_rope = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    no_dropout = {"attn_pdrop": 0.0, "embd_pdrop": 0.0, "resid_pdrop": 0.0}
    configs = {
        "llama": LlamaConfig(vocab_size=257, num_key_value_heads=2, tie_word_embeddings=True, **llama),
        "llama3": LlamaConfig(
            vocab_size=300, head_dim=12, attention_bias=True, mlp_bias=True, rope_parameters=llama3_rope, **llama
        ),
        "gpt2": GPT2Config(vocab_size=257, n_embd=40, n_layer=2, n_head=4, n_positions=256, **no_dropout, **shared),
    }
    folders = {}
    for name, config in configs.items():
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config)
        # Norms start at 1 and biases at 0, which would hide a mix-up among them.
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter.data += 0.2 * torch.randn_like(parameter)
        folders[name] = tmp_path_factory.mktemp(name)
        model.save_pretrained(folders[name], max_shard_size="60KB" if name == "llama3" else "1GB")
        tokenizer.save_pretrained(folders[name])
    return folders
