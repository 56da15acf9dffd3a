"""`probe` against what PyTorch, its wheels and Python's standard library say of the same computer."""

import importlib.metadata
import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from conftest import BUILD


@pytest.mark.skipif(torch.version.cuda is None, reason="this PyTorch has no CUDA")
def test_versions_and_sizes(tmp_path):
    variables = {**os.environ, "PATH": str(Path(sys.executable).parent)}
    command = [BUILD.resolve() / "bin/cohort", "--no-gui", "probe", "--json"]
    items = json.loads(subprocess.check_output(command, cwd=tmp_path, env=variables))["items"]

    assert items["libtorch"]["version"] == torch.__version__.partition("+")[0]
    assert items["libtorch"]["architectures"] == torch._C._cuda_getArchFlags().split()
    assert items["libtorch"]["cuda"] == items["cuda_runtime"]["version"] == torch.version.cuda
    for item, wheel in {"cublas": "nvidia-cublas", "cudnn": "nvidia-cudnn-cu13", "nccl": "nvidia-nccl-cu13"}.items():
        assert items[item]["status"] == "ok"
        assert items[item]["version"].split(".") == importlib.metadata.version(wheel).split(".")[:3]
    assert (items["gloo"]["status"] == "ok") == torch.distributed.is_gloo_available()
    assert items["vectors"]["libtorch_kernels"] == torch.backends.cpu.get_cpu_capability()
    assert items["gpus"]["usable"] <= torch.cuda.device_count()
    assert items["python"]["version"] == platform.python_version()
    assert items["disk"]["free_bytes"] == pytest.approx(shutil.disk_usage(tmp_path).free, abs=2e9)
    assert 0 < items["memory"]["total_bytes"] <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
