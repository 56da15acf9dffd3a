"""Runs Cohort and TRL in turn on the same workload, cores and LibTorch, and reports the ratio of median step times."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from workloads import GROUP_SIZE, LEARNING_RATE, LORA_ALPHA, MODEL, WORKLOADS, Workload

HERE = Path(__file__).resolve().parent
COHORT = Path(os.environ.get("COHORT_BUILD", HERE.parents[1] / "build")) / "bin/cohort"


@dataclass
class Side:
    name: str
    steps: list[dict[str, float]] = field(default_factory=list)
    peak_bytes: int = 0

    def median(self, metric: str = "step_time") -> float:
        return statistics.median(step[metric] for step in self.steps)

    def measure(self, command: list[str], out: Path, workload: Workload) -> None:
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            if status != 0:
                log.seek(0)
                sys.exit(f"{self.name} failed:\n{log.read()}")
        steps = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
        tokens = len(steps) * workload.prompts * GROUP_SIZE * (workload.prompt_tokens + workload.new_tokens)
        if steps[-1]["num_tokens"] != tokens or not all(step["grad_norm"] > 0 for step in steps):
            sys.exit(f"{self.name} did not do the whole workload of {tokens} tokens: {steps[-1]}")
        self.steps += steps[1:]  # The first warms up.
        self.peak_bytes = max(self.peak_bytes, usage.ru_maxrss * 1024)
        print(self.name, *(f"{step['step_time']:.2f} s" for step in steps), sep="  ", file=sys.stderr)


def fastest_trl_dtype(device: str) -> str:
    """Without bf16 instructions, PyTorch is many times slower in bf16. That would be no fair race."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return "bf16" if device != "cpu" or flags & {"avx512_bf16", "amx_bf16"} else "fp32"


def write_project(folder: Path, workload: Workload, options: argparse.Namespace) -> Path:
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in workload.rows(options.steps)))
    project = {
        "model": {"name": MODEL, "dtype": options.dtype},
        "lora": {"rank": workload.lora_rank, "alpha": LORA_ALPHA},
        "data": {"train": "rows.jsonl", "chat": False},
        "rollout": {
            "prompts_per_step": workload.prompts,
            "group_size": GROUP_SIZE,
            "min_tokens": workload.new_tokens,
            "max_tokens": workload.new_tokens,
        },
        "rewards": [{"type": "python", "file": str(HERE / "workloads.py"), "function": "place_in_group"}],
        "objective": {"beta": workload.beta},
        "optimizer": {"learning_rate": LEARNING_RATE},
        "run": {"steps": options.steps, "device": options.device, "threads": options.threads},
    }
    (folder / "project.yaml").write_text(json.dumps(project))
    return folder / "project.yaml"


def compare(name: str, folder: Path, options: argparse.Namespace) -> None:
    workload = WORKLOADS[name]
    project = write_project(folder, workload, options)
    trl_dtype = options.trl_dtype or fastest_trl_dtype(options.device)
    ours = Side(f"Cohort, {options.dtype}")
    theirs = {size: Side(f"TRL, {trl_dtype}, micro-batches of {size}") for size in options.trl_micro_batch}
    for turn in range(options.rounds):
        for size, side in theirs.items():
            out = folder / f"cohort-{turn}-{size}"
            ours.measure([str(COHORT), "--no-gui", "train", str(project), "--out", str(out)], out, workload)
            environment = json.loads((out / "manifest.json").read_text())["starts"][0]["environment"]
            out = folder / f"trl-{turn}-{size}"
            settings = {"device": options.device, "dtype": trl_dtype, "steps": options.steps}
            settings |= {"threads": options.threads, "micro-batch": size}
            flags = [f"--{key}={value}" for key, value in settings.items()]
            side.measure([sys.executable, str(HERE / "trl_side.py"), name, str(out), *flags], out, workload)

    print(f"{name}, on {environment['device']}, {options.threads} threads, {environment['kernels']} kernels")
    for side in (ours, *theirs.values()):
        print(f"  {side.name:34} {side.median():7.2f} s a step {side.peak_bytes / 1e9:6.2f} GB of RAM")
    best = min(theirs.values(), key=Side.median)
    print(
        f"  Cohort samples for {ours.median('sample_time'):.2f} s and updates for {ours.median('update_time'):.2f} s."
    )
    speed, memory = best.median() / ours.median(), ours.peak_bytes / best.peak_bytes
    print(f"  It is {speed:.1f} times as fast as the fastest TRL, in {memory:.2f} of its memory.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", nargs="+", choices=WORKLOADS, default=["short"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtype", choices=["bf16", "fp32"], default="bf16")
    parser.add_argument("--trl-dtype", choices=["bf16", "fp32"], help="by default, the faster on this machine")
    parser.add_argument("--trl-micro-batch", nargs="+", type=int, choices=[1, 2, 4, 8], default=[2, 4])
    parser.add_argument("--steps", type=int, default=3, help="in each turn, of which the first is not counted")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if options.steps < 2 or options.rounds < 1:
        parser.error("it takes at least 2 steps and 1 round")
    for name in options.workload:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder), options)


if __name__ == "__main__":
    main()
