"""Sampled tokens trained per second in episodes with tools. They end by themselves, so their lengths vary."""

import json
from pathlib import Path
from typing import Any

import order_tools as task
from children import HERE
from runners import COHORT, Setup
from sides import run_side
from table import Table
from workloads import LEARNING_RATE, LORA_ALPHA, place_in_group

MIN_SPEED = 6


def cohort_command(setup: Setup, out: Path) -> list[object]:
    tools = [task.find_customer.__name__, task.find_city.__name__]
    project = {
        "model": {"name": task.MODEL, "dtype": setup.dtype},
        "lora": {"rank": 16, "alpha": LORA_ALPHA},
        "data": {"train": "rows.jsonl", "shuffle": False},
        "environment": {"type": "python", "file": task.__file__, "tools": tools, "max_turns": task.MAX_TURNS},
        "rollout": {"prompts_per_step": task.PROMPTS, "group_size": task.GROUP_SIZE, "max_tokens": task.MAX_TOKENS},
        "rewards": [{"type": "python", "file": str(HERE / "workloads.py"), "function": place_in_group.__name__}],
        "optimizer": {"learning_rate": LEARNING_RATE},
        "run": {"steps": setup.steps, "device": setup.device, "threads": setup.threads},
    }
    (out.parent / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in task.rows(setup.steps)))
    (out.parent / "project.yaml").write_text(json.dumps(project))
    return [COHORT, "--no-gui", "train", out.parent / "project.yaml", "--out", out]


def measure(setup: Setup, trl_micro_batch: int | None = None) -> dict[str, Any]:
    row, steps = run_side(setup, cohort_command, "trl_tools_side.py", trl_micro_batch)
    seconds, tokens, calls = (
        sum(step[key] for step in steps) / len(steps)
        for key in ("step_time", "completions/mean_length", "tools/call_frequency")
    )
    rate = task.PROMPTS * task.GROUP_SIZE * tokens / seconds
    return row | {"seconds": seconds, "tokens": tokens, "calls": calls, "rate": rate}


def compare_tool_episodes(setup: Setup, trl: Setup, micro_batches: list[int]) -> Table:
    columns = {
        "Program": "{name}",
        "Step": "{seconds:.1f} s, {gigabytes:.2f} GB",
        "An episode": "{tokens:.0f} tokens, {calls:.2f} calls",
        "Tokens per second": "{rate:.1f}",
    }
    ours, *theirs = rows = [measure(setup), *(measure(trl, size) for size in micro_batches)]
    speed = ours["rate"] / max(row["rate"] for row in theirs)
    verdict = "met" if speed >= MIN_SPEED else "**missed**"
    return Table(
        "Episodes with tools", columns, rows, [f"Cohort is {speed:.1f}× as fast. At least {MIN_SPEED}×: {verdict}."]
    )
