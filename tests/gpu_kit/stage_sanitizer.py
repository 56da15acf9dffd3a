"""Stage 6: compute-sanitizer's memcheck and racecheck on Cohort's kernels, and a profile of one decode step."""

import csv
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

from .context import Details, FailedError, SkippedError, StageContext, output_of, read_shape

# What the tools print where the driver, the hypervisor or the user's rights do not allow them.
UNSUPPORTED = r"Device not supported|ERR_NVGPUCTRPERM|Failed to initialize|not supported on (this )?device"


def run_under(
    context: StageContext, tool: list[str], work: Details, fraction: float, **variables: str
) -> subprocess.CompletedProcess[str]:
    """Runs shape_bench under one of NVIDIA's tools, for at most a fraction of the time that is left."""
    program = shutil.which(tool[0], path=os.pathsep.join([*os.get_exec_path(), "/usr/local/cuda/bin"]))
    if program is None:
        raise SkippedError(f"{tool[0]} is not installed.")
    command = [program, *tool[1:], str(context.program("shape_bench")), json.dumps(work | {"device": context.device})]
    try:
        done = context.run(command, context.environment(**variables), fraction * context.seconds_left())
    except subprocess.TimeoutExpired:
        raise SkippedError("No time was left. Run this stage alone, or raise --seconds.") from None
    if refusal := re.search(f".*({UNSUPPORTED}).*", done.stdout + done.stderr):
        raise SkippedError(refusal[0])
    return done


def sanitize(context: StageContext, check: str, fraction: float) -> Details:
    """Covers the short self-test, which runs because the cache folder is new, and one training step."""
    work = {"shape": read_shape("small"), "quantization": "nf4", "prompts": 3, "prompt_tokens": 9, "max_tokens": 5}
    tool = ["compute-sanitizer", "--tool", check, "--kernel-name", "kns=runBlocks", "--report-api-errors", "no"]
    variables = {"XDG_CACHE_HOME": str(context.new_folder(check))}
    if check == "memcheck":
        variables["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"  # Each tensor then has bounds of its own.
    done = run_under(context, tool, work, fraction, **variables)
    findings = [line for line in done.stdout.splitlines() if line.startswith("=========")]
    print(*findings[:200], sep="\n")
    summary = next((line.strip("= ") for line in findings if "SUMMARY" in line), None)
    if summary is not None and not re.search(r"SUMMARY: 0 ", summary):
        raise FailedError(summary, {"findings": findings[:40]})
    output_of(done)
    if summary is None:
        raise FailedError("compute-sanitizer printed no summary.")
    return {"summary": summary}


def profile_decode_step(context: StageContext) -> Details:
    file = Path(context.folder) / "decode-step.csv"
    tool = ["ncu", "--profile-from-start", "off", "--metrics", "gpu__time_duration.sum", "--clock-control", "none"]
    tool += ["--cache-control", "none", "--print-units", "base", "--csv", "--log-file", str(file)]
    work = {"shape": read_shape("small" if context.is_rehearsal else "qwen3-1.7b"), "profile_decode_step": True}
    done = run_under(context, tool, work, 1 / 3)
    log = file.read_text() if file.exists() else ""
    if refusal := re.search(f".*({UNSUPPORTED}).*", log):
        raise SkippedError(refusal[0])
    output_of(done)

    launches: Counter[str] = Counter()
    nanoseconds: Counter[str] = Counter()
    for row in csv.DictReader(line for line in log.splitlines() if line.startswith('"')):
        launches[row["Kernel Name"]] += 1
        nanoseconds[row["Kernel Name"]] += round(float(row["Metric Value"].replace(",", "")))
    if not launches:
        raise FailedError("ncu recorded no kernel.")
    kernels = [
        {"kernel": name[:160], "launches": launches[name], "microseconds": total / 1000}
        for name, total in nanoseconds.most_common()
    ]
    total = {"launches": launches.total(), "microseconds": nanoseconds.total() / 1000}
    return {**total, "largest": kernels[0]["kernel"], "kernels": kernels}


def main() -> None:
    context = StageContext.from_arguments()
    context.check("a profile of one decode step", partial(profile_decode_step, context))
    context.check("memcheck", partial(sanitize, context, "memcheck", 1 / 2))
    context.check("racecheck", partial(sanitize, context, "racecheck", 1))


if __name__ == "__main__":
    main()
