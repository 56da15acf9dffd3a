"""Runs a workload that has a project of its own in Cohort, or a script of its own in TRL."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from children import HERE, own_peak, run
from runners import Setup


def run_side(
    setup: Setup, cohort_command: Callable[[Setup, Path], list[object]], trl_script: str, trl_micro_batch: int | None
) -> tuple[dict[str, Any], list[dict[str, float]]]:
    """Runs TRL if it is given a micro-batch size. Returns the name and peak memory, and each step after the first."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        if trl_micro_batch is None:
            name, command = f"Cohort, {setup.dtype}", cohort_command(setup, out)
        else:
            name = f"TRL, {setup.dtype}, micro-batches of {trl_micro_batch}"
            flags = [f"--{key}={getattr(setup, key)}" for key in ("device", "dtype", "steps", "threads")]
            command = [sys.executable, HERE / trl_script, out, *flags, f"--micro-batch={trl_micro_batch}"]
        peak = own_peak(run(command))
        _, *steps = (json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines())
    return {"name": name, "gigabytes": peak / 1e9}, steps
