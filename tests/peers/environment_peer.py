"""Plays episodes through tools/peer_environment.cpp."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Self

PROGRAM = Path(os.environ.get("COHORT_BUILD", Path(__file__).parents[2] / "build")) / "bin/peer_environment"
FIXTURES = Path(__file__).parents[1] / "fixtures/environments"


def calling(*calls: tuple[str, dict[str, Any]]) -> dict[str, Any]:
    functions = [{"type": "function", "function": {"name": name, "arguments": values}} for name, values in calls]
    return {"do": "step", "message": {"role": "assistant", "content": "", "tool_calls": functions}}


def saying(text: str) -> dict[str, Any]:
    return {"do": "step", "message": {"role": "assistant", "content": text}}


def opening(seed: int = 0, **columns: Any) -> dict[str, Any]:
    return {"do": "open", "seed": seed, "columns": columns}


def content(observation: dict[str, Any]) -> Any:
    (message,) = observation["messages"]
    return message["content"]


def has_ended(pid: str) -> bool:
    """Allows a killed process a moment to exit."""
    for _ in range(100):
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


class Source:
    def __init__(self, **settings: Any) -> None:
        command = [str(PROGRAM), json.dumps({"python": sys.executable, **settings}, default=str)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.description = self.read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate(timeout=30)
        assert self.process.returncode == 0

    def read(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())

    def together(self, *requests: dict[str, Any]) -> Any:
        """Runs the requests concurrently, in episodes 0, 1 and so on."""
        print(json.dumps([{"episode": i, **r} for i, r in enumerate(requests)]), file=self.process.stdin, flush=True)
        return self.read()

    def do(self, request: dict[str, Any], **more: Any) -> Any:
        return self.together({**request, **more})[0]

    def finish(self) -> Any:
        return self.do({"do": "finish"})


def refusal(**settings: Any) -> Any:
    with Source(**settings) as source:
        return source.description["failure"]
