"""Reward functions as TRL's GRPOTrainer calls them: lists in, and one number or None out for each completion."""

from __future__ import annotations

import re
from collections.abc import Sequence


def text_of(completion: str | list[dict[str, str]]) -> str:
    """A completion is text if its prompt is, and otherwise a list of one message."""
    return completion if isinstance(completion, str) else completion[0]["content"]


def correct(
    completions: Sequence[str | list[dict[str, str]]], answer: Sequence[object], **kwargs: object
) -> list[float | None]:
    """1 if the last number is the row's answer. Each column of the dataset arrives by its name, as `answer` does."""
    rewards: list[float | None] = []
    for index, completion in enumerate(completions):
        numbers = re.findall(r"\d+(?:\.\d+)?", text_of(completion))
        rewards.append(None if answer[index] is None else float(numbers[-1:] == [str(answer[index])]))
    return rewards


def brief(completions: Sequence[str | list[dict[str, str]]], **kwargs: object) -> list[float]:
    """From 1 for no text down to 0 for 60 characters or more."""
    return [max(0.0, 1 - len(text_of(completion)) / 60) for completion in completions]
