"""What the two kinds of Python environment, TRL's and Gym's, have in common."""

from __future__ import annotations

import math
import types
from typing import Any, Protocol


class EpisodeError(Exception):
    """An error that Cohort detected, as opposed to an exception in the user's code."""

    def __init__(self, problem: str, hint: str, where: str = "environment", bad_input: bool = False) -> None:
        super().__init__(problem)
        self.reply = {"where": where, "error": problem, "hint": hint, "bad_input": bad_input}


class Environment(Protocol):
    """Plays one episode at a time. Each method returns the reply to the request of its name."""

    def describe(self) -> dict[str, Any]: ...
    def prepare(self, row: dict[str, Any]) -> dict[str, Any]: ...
    def reset(self, row: dict[str, Any], seed: int) -> dict[str, Any]: ...
    def step(self, message: dict[str, Any]) -> dict[str, Any]: ...
    def finish(self) -> dict[str, Any]: ...
    def discard(self) -> None:
        """Drops the user's objects, after an exception or when the worker exits."""


def find(module: types.ModuleType | None, name: str, setting: str) -> Any:
    """Looks up the dotted name that a setting gives."""
    if module is None:
        raise EpisodeError("it is missing", f'name the file that defines "{name}"', "environment.file")
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if found is None:
        names = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        problem = f'{module.__file__} does not define "{name}"'
        raise EpisodeError(problem, f"name one of: {', '.join(names[:20])}", f"environment.{setting}")
    return found


def finite_reward(value: Any, source: str) -> float | None:
    if value is None:
        return None
    try:
        # Adding 0 rejects strings, which float() alone would parse.
        number = float(value + 0)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise EpisodeError(f"{source} returned the reward {value!r:.80}", "return a finite number or None")
    return number
