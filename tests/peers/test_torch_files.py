"""Weights that torch.save wrote give the same bits as the same weights in safetensors."""

import json
import os
import shutil
import zipfile

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

ROWS = [{"prompt": "What is 26 + 8?", "completion": "26 + 8 = 34."}]


def without_weights(source, folder):
    return shutil.copytree(source, folder, ignore=shutil.ignore_patterns("model*.safetensors*"))


def score(cohort, folder):
    cohort.write_project(model={"name": str(folder), "dtype": "fp32"}, run={"device": "cpu"})
    return cohort.lines("score", "project.yaml", cohort.write_rows("rows.jsonl", ROWS))


def save_zip(model, folder):
    torch.save(model.state_dict(), folder / "pytorch_model.bin")


def save_legacy(model, folder):
    torch.save(model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)


def save_zip64(model, folder):
    """Python's zipfile writes the wide fields of a file above 4 GB once its limit is lowered."""
    save_zip(model, folder)
    with zipfile.ZipFile(folder / "pytorch_model.bin") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with pytest.MonkeyPatch.context() as patch, zipfile.ZipFile(folder / "pytorch_model.bin", "w") as archive:
        patch.setattr(zipfile, "ZIP64_LIMIT", 100)
        for name, content in members.items():
            archive.writestr(name, content)
        archive.comment = b"a comment"
        archive.close()


def save_parameters_and_views(model, folder):
    """Parameters, some with attributes; matrices as transposed views into one storage; a newer dtype and protocol."""
    state = dict(model.state_dict(keep_vars=True))
    matrices = {name: tensor.detach() for name, tensor in state.items() if tensor.dim() == 2}
    flat = torch.cat([matrix.t().flatten() for matrix in matrices.values()])
    for (name, matrix), part in zip(matrices.items(), flat.split([m.numel() for m in matrices.values()]), strict=True):
        state[name] = part.view(matrix.t().shape).t()
    next(tensor for tensor in state.values() if tensor.dim() == 1).note = "an attribute"
    state["unused"] = torch.zeros(3, dtype=torch.uint16)
    state["position_ids"] = torch.arange(9).expand(2, -1)
    torch.save(state, folder / "pytorch_model.bin", pickle_protocol=4)


def save_shards(model, folder):
    state = model.state_dict()
    places = {name: f"pytorch_model-0000{i % 3 + 1}-of-00003.bin" for i, name in enumerate(state)}
    for shard in set(places.values()):
        torch.save({name: state[name] for name in state if places[name] == shard}, folder / shard)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"metadata": {}, "weight_map": places}))


@pytest.mark.parametrize(
    ("name", "dtype", "savers"),
    [
        ("llama", torch.bfloat16, [save_zip, save_legacy, save_zip64]),
        ("llama3", torch.float16, [save_shards, save_parameters_and_views]),
        ("gpt2", torch.float32, [save_legacy]),
    ],
)
def test_same_bits_as_safetensors(cohort, tiny_models, name, dtype, savers):
    model = AutoModelForCausalLM.from_pretrained(tiny_models[name], dtype=dtype)
    both = without_weights(tiny_models[name], cohort.folder / "both")
    save_file({key: tensor.clone() for key, tensor in model.state_dict().items()}, both / "model.safetensors")
    (both / "pytorch_model.bin").write_text("never opened, since safetensors wins")
    expected = score(cohort, both)

    for save in savers:
        folder = without_weights(tiny_models[name], cohort.folder / save.__name__)
        save(model, folder)
        assert score(cohort, folder) == expected, save.__name__


def test_a_pickle_with_code_is_refused(cohort, tiny_models):
    class Code:
        def __reduce__(self):
            return os.system, (f"touch {cohort.folder / 'ran'}",)

    folder = without_weights(tiny_models["llama"], cohort.folder / "model")
    torch.save({"weight": torch.ones(2), "code": Code()}, folder / "pytorch_model.bin")
    with pytest.raises(AssertionError, match=r'pytorch_model\.bin: its pickle asks for "posix\.system"'):
        score(cohort, folder)
    assert not (cohort.folder / "ran").exists()
