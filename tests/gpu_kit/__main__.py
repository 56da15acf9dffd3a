"""Checks Cohort on this machine's GPU, and writes results.json, report.md and log.txt into FOLDER."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from .context import KIT, StageContext
from .report import write_report
from .results import Results
from .server import describe_server, find_torch, unpack

# The seconds that are set aside for each stage. What one leaves unused goes to the next.
STAGES = {"self-test": 40, "agreement": 130, "replay": 60, "speed": 220, "profile": 40, "sanitizer": 70}
TOTAL_SECONDS = sum(STAGES.values())


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bash .gpu-kit/run", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"any of {', '.join(STAGES)}; by default all")
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, or cpu for a rehearsal on small shapes")
    parser.add_argument("--peer", default="auto", choices=["auto", "transformers", "trl"], help="auto prefers TRL")
    parser.add_argument("--seconds", type=float, default=TOTAL_SECONDS, help="the time limit for all stages together")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.stages if name not in STAGES]:
        parser.error(f"there is no stage {unknown[0]!r}; the stages are {', '.join(STAGES)}")
    return options


def run_stage(name: str, context: StageContext) -> None:
    """Runs a stage in a process group of its own, so that a time-out ends its children too."""
    began = time.time()
    context.results.begin_stage(name, context.device)
    module = f"{__package__}.stage_{name.replace('-', '_')}"
    with (Path(context.folder) / "log.txt").open("a") as log:
        print(f"==== {name}", file=log, flush=True)
        command = [sys.executable, "-m", module, json.dumps(asdict(context))]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        try:
            status = process.wait(max(context.seconds_left(), 0))
            problem = f"Its process ended with status {status}; see log.txt." if status else None
        except subprocess.TimeoutExpired:
            problem = "It ran out of time. Run it alone, or raise --seconds."
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    context.results.end_stage(time.time() - began, problem)


def main() -> int:
    began = time.time()
    options = parse_options()
    # A batch system's SIGTERM must also end the stage that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    build = json.loads((KIT / "build.json").read_text())
    torch = find_torch(build["torch"])
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    results = Results(folder)
    results.describe(build=build, server=describe_server())

    names = [name for name in STAGES if name in (options.stages or STAGES)]
    passed = True
    with tempfile.TemporaryDirectory(prefix="cohort-gpu-kit-") as scratch:
        unpack(Path(scratch))
        for index, name in enumerate(names):
            reserved = sum(STAGES[later] for later in names[index + 1 :]) * options.seconds / TOTAL_SECONDS
            deadline = began + options.seconds - reserved
            run_stage(name, StageContext(str(folder), scratch, str(torch), options.device, options.peer, deadline))
            write_report(results.read(), folder / "report.md")
            stage = results.read()["stages"][-1]
            print(f"{name}: {stage['status']} after {stage['seconds']} s")
            passed &= stage["status"] != "failed"
    print((folder / "report.md").read_text())
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
