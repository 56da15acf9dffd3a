"""The time of a supervised step, on chats whose lengths vary as real ones do."""

import json
import random
import statistics
from pathlib import Path
from typing import Any

from runners import COHORT, Setup
from sides import run_side
from table import Table
from workloads import LORA_ALPHA

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH_SIZE = 8
MIN_SPEED = 1.5


def rows(steps: int) -> list[dict[str, object]]:
    chance = random.Random(0)

    def turn(role: str, most_words: int) -> list[dict[str, str]]:
        words = chance.choices(
            ["order", "late", "please", "help", "thanks"], k=chance.randint(most_words // 4, most_words)
        )
        return [{"role": role, "content": " ".join(words)}]

    return [{"prompt": turn("user", 80), "completion": turn("assistant", 120)} for _ in range(BATCH_SIZE * steps)]


def cohort_command(setup: Setup, out: Path) -> list[object]:
    project = {
        "model": {"name": MODEL, "dtype": setup.dtype},
        "lora": {"rank": 16, "alpha": LORA_ALPHA},
        "data": {"shuffle": False},
        "warm_start": {"data": "rows.jsonl", "steps": setup.steps, "batch_size": BATCH_SIZE},
        "run": {"steps": 0, "device": setup.device, "threads": setup.threads},
    }
    (out.parent / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows(setup.steps)))
    (out.parent / "project.yaml").write_text(json.dumps(project))
    return [COHORT, "--no-gui", "train", out.parent / "project.yaml", "--out", out]


def compare_supervised(setup: Setup, trl: Setup, micro_batches: list[int]) -> Table:
    def measure(side: Setup, micro_batch: int | None = None) -> dict[str, Any]:
        row, steps = run_side(side, cohort_command, "trl_sft_side.py", micro_batch)
        return row | {"seconds": statistics.mean(step["step_time"] for step in steps)}

    ours, *theirs = table = [measure(setup), *(measure(trl, size) for size in micro_batches)]
    speed = min(row["seconds"] for row in theirs) / ours["seconds"]
    verdict = "met" if speed >= MIN_SPEED else "**missed**"
    columns = {"Program": "{name}", "Step": "{seconds:.2f} s, {gigabytes:.2f} GB"}
    return Table(
        "Supervised steps", columns, table, [f"Cohort is {speed:.1f}× as fast. At least {MIN_SPEED}×: {verdict}."]
    )
