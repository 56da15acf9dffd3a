"""Builds the GPU kit, and rehearses its stages on the CPU from a copy in a path with spaces."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from dry_run_cli import BUILD, mock_environment

REPO = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(not (BUILD / "bin/dry_run").exists(), reason="the build has no CUDA kernels")

# NVIDIA's tools need a GPU. These run the program, and then print what the tools would.
RUN_THE_PROGRAM = '#!/bin/bash\nset -e\n"${@: -2}" >/dev/null\n'
TOOLS = {
    "compute-sanitizer": """
        if [[ $2 == memcheck ]]; then echo '========= ERROR SUMMARY: 0 errors'
        else echo '========= RACECHECK SUMMARY: 2 hazards displayed (2 errors, 0 warnings)'; fi
    """,
    "ncu": """
        printf '%s\\n' '==PROF== Connected' '"ID","Kernel Name","Metric Value"' '"0","a<1, 2>","1,500"' \
            '"1","b","2,000"' '"2","a<1, 2>","1,000"' >"${@: -3:1}"
    """,
}


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    subprocess.run([REPO / "packaging/gpu-kit"], check=True)
    return shutil.copytree(REPO / ".gpu-kit", tmp_path_factory.mktemp("server") / "the kit")


def run_kit(kit, folder, *arguments, **variables):
    """Returns the exit status and the stages in results.json."""
    own = {"PYTHON": sys.executable, "HOME": str(folder.parent), "PATH": "/usr/bin:/bin", "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run(["bash", kit / "run", folder, *arguments], env=own | variables, cwd="/", check=False)
    return done.returncode, json.loads((folder / "results.json").read_text())["stages"]


def rehearse(kit, folder, *arguments, **variables):
    return run_kit(kit, folder, *arguments, "--device", "cpu", "--seconds", "3000", **variables)


def statuses(stage):
    return [check["status"] for check in stage["checks"]]


def test_it_is_small_and_has_native_code_for_the_h100(kit, tmp_path):
    assert sum(path.stat().st_size for path in kit.rglob("*")) <= 55 * 2**20
    subprocess.run(["tar", "-xf", kit / "programs.tar.xz", "-C", tmp_path], check=True)
    for program in ("cohort", "shape_bench"):
        assert b"-arch sm_90" in (tmp_path / program).read_bytes()
        assert "PATH)" not in subprocess.check_output(["readelf", "--dynamic", tmp_path / program], text=True)


def test_the_stages_pass_on_the_cpu(kit, tmp_path):
    folder = tmp_path / "my results"
    status, stages = rehearse(kit, folder, "self-test", "agreement", "replay", "speed", "--peer", "transformers")
    print((folder / "log.txt").read_text()[-6000:])
    assert [statuses(stage) for stage in stages] == [["passed"] * count for count in (1, 4, 8, 3)]
    assert status == 0
    assert stages[2]["checks"][0]["last_eval_reward"] > 0.9
    assert all(check["tokens_per_second"] > 0 for check in stages[3]["checks"])
    report = (folder / "report.md").read_text()
    assert "## agreement on cpu: passed" in report
    assert str(tmp_path) not in report

    # A stage that is run again is appended.
    status, later = rehearse(kit, folder, "speed")
    assert (status, later[:4]) == (0, stages)
    assert later[4]["checks"][-1]["check"].startswith("trl: ")
    assert later[4]["checks"][-1]["cohort_speedup"] > 0


def test_the_profile_lists_kernels_by_their_time(kit, tmp_path):
    status, (stage,) = rehearse(kit, tmp_path / "out", "profile")
    (check,) = stage["checks"]
    times = [kernel["microseconds"] for kernel in check["update_kernels"]]
    assert (status, times) == (0, sorted(times, reverse=True))
    assert min(times[0], check["decode_step_over_bound"], check["update_share_of_matrix_rate"]) > 0


def test_the_tools_findings_reach_the_results(kit, tmp_path):
    for name, script in TOOLS.items():
        (tmp_path / name).write_text(RUN_THE_PROGRAM + script)
        (tmp_path / name).chmod(0o755)
    status, (stage,) = rehearse(kit, tmp_path / "out", "sanitizer", PATH=f"{tmp_path}{os.pathsep}/usr/bin:/bin")
    assert (status, statuses(stage)) == (1, ["passed", "passed", "failed"])
    assert stage["checks"][0]["kernels"][0] == {"kernel": "a<1, 2>", "launches": 2, "microseconds": 2.5}
    assert "2 hazards" in stage["checks"][2]["problem"]


def test_a_gpu_that_computes_nothing_fails_each_stage_and_loses_none(kit, tmp_path):
    mock = {name: mock_environment("h100")[name] for name in ("DRY_RUN_CARD", "LD_PRELOAD", "LD_LIBRARY_PATH")}
    status, stages = run_kit(kit, tmp_path / "out", "self-test", "replay", **mock)
    assert (status, [stage["status"] for stage in stages]) == (1, ["failed", "failed"])
    assert stages[0]["checks"][0]["kernels"] == "cuda"
    assert "wrong results" in stages[1]["checks"][0]["problem"]


def test_a_stage_that_runs_out_of_time_is_ended_and_recorded(kit, tmp_path):
    status, stages = run_kit(kit, tmp_path / "out", "agreement", "speed", "--device", "cpu", "--seconds", "1")
    assert (status, [stage["status"] for stage in stages]) == (1, ["failed", "failed"])
    assert all("ran out of time" in stage["problem"] for stage in stages)
