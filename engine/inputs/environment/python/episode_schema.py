"""Describes a function to a chat template, with the same result as Transformers' get_json_schema."""

from __future__ import annotations

import collections
import contextlib
import enum
import inspect
import json
import re
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

from episode_base import EpisodeError

NONE = type(None)
SCALARS: dict[Any, str] = {bool: "boolean", int: "integer", float: "number", str: "string", NONE: "null"}
CONTAINERS: dict[Any, str] = {list: "array", tuple: "array", dict: "object"}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


class UnsupportedHint(Exception):
    pass


def choice_schema(values: Sequence[Any]) -> dict[str, Any]:
    if not values or not all(type(value) in SCALARS for value in values):
        raise UnsupportedHint
    names = list(collections.Counter(SCALARS[type(value)] for value in values))
    return {"type": names if len(names) > 1 else names[0], "enum": list(values)}


def union_schema(members: Sequence[Any]) -> dict[str, Any]:
    options = [hint_schema(member) for member in members if member is not NONE]
    schema = options[0] if len(options) == 1 else {"anyOf": options}
    if len(options) > 1 and all(list(option) == ["type"] and isinstance(option["type"], str) for option in options):
        names = sorted({option["type"] for option in options})
        schema = {"type": names if len(names) > 1 else names[0]}
    return {**schema, "nullable": True} if NONE in members else schema


def hint_schema(hint: Any) -> dict[str, Any]:
    kind = typing.get_origin(hint) or hint
    members = [member for member in typing.get_args(hint) if not isinstance(member, typing.TypeVar)]
    if kind is Any:
        return {}
    if kind in UNIONS:
        return union_schema(members)
    if kind is typing.Literal:
        return choice_schema(members)
    if isinstance(kind, enum.EnumMeta):
        return choice_schema([member.value for member in typing.cast(Any, kind)])
    if not isinstance(kind, type) or (kind not in SCALARS and kind not in CONTAINERS):
        raise UnsupportedHint
    schema: dict[str, Any] = {"type": {**SCALARS, **CONTAINERS}[kind]}
    if kind is list and members:
        schema["items"] = hint_schema(members[0])
    elif kind is dict and len(members) == 2:
        schema["additionalProperties"] = hint_schema(members[1])
    elif kind is tuple and members:
        if len(members) == 1:
            raise UnsupportedHint
        schema["prefixItems"] = [hint_schema(member) for member in members]
    return schema


def text_before(text: str, *headings: str) -> str:
    return re.split("|".join(headings), text, maxsplit=1)[0]


def section(docstring: str, heading: str, *later_headings: str) -> str | None:
    """The text under a heading that has a line to itself."""
    parts = re.split(rf"\n\s*{heading}\n", docstring, maxsplit=1)
    return text_before(parts[1], *later_headings) if len(parts) == 2 else None


def argument_descriptions(text: str) -> dict[str, str]:
    """Reads `name: text` and `name (type): text`. A line that is indented further continues the entry above it."""
    entries: dict[str, list[str]] = {}
    lines: list[str] = []
    indent = ""
    for line in filter(str.strip, text.split("\n")):
        entry = re.match(r"([ \t]*)(\w+)(?:[ \t]*\([^()]*\))?:(.*)", line)
        if entry and not (lines and len(entry[1]) > len(indent) and entry[1].startswith(indent)):
            indent = entry[1]
            lines = entries[entry[2]] = [entry[3].strip()]
        elif lines:
            lines.append(line.strip())
    return {name: " ".join(parts).strip() for name, parts in entries.items()}


def described(schema: dict[str, Any], description: str) -> dict[str, Any]:
    choices = re.search(r"(?i)\(choices:(.*)\)$", description)
    if not choices:
        return {**schema, "description": description}
    values = [value.strip() if isinstance(value, str) else value for value in json.loads(choices[1])]
    return {**schema, "enum": values, "description": description[: choices.start()].strip()}


def tool_schema(function: Callable[..., Any]) -> dict[str, Any]:
    name = function.__name__
    code = getattr(inspect.unwrap(function), "__code__", None)
    where = f"{code.co_filename}:{code.co_firstlineno}" if code else "environment"
    docstring = (inspect.getdoc(function) or "").strip()
    if not docstring:
        hint = "describe it and its arguments in Google's style, or start a helper method's name with _"
        raise EpisodeError(f"the tool {name} has no docstring", hint, where)

    signature = inspect.signature(function).parameters
    hints = typing.get_type_hints(function)
    descriptions = argument_descriptions(section(docstring, "Args:", "Returns:", "Raises:") or "")
    arguments = [key for index, key in enumerate(signature) if index or key in hints or key not in ("self", "cls")]
    for key in arguments:
        if key not in hints:
            raise EpisodeError(f'the argument "{key}" of the tool {name} has no type hint', "add one", where)
        if key not in descriptions:
            problem = f'the docstring of the tool {name} does not describe "{key}"'
            raise EpisodeError(problem, f'add "{key}: ..." under "Args:"', where)

    properties = {}
    for key in filter(arguments.__contains__, hints):
        try:
            properties[key] = described(hint_schema(hints[key]), descriptions[key])
        except UnsupportedHint:
            problem = f'the type of the argument "{key}" of the tool {name} has no JSON schema'
            hint = "use int, float, str, bool, Literal or an Enum, or a list, dict, union or fixed tuple of them"
            raise EpisodeError(problem, hint, where) from None
    parameters: dict[str, Any] = {"type": "object", "properties": properties}
    if required := [key for key in arguments if signature[key].default is inspect.Parameter.empty]:
        parameters["required"] = required

    summary = text_before(docstring, "Args:", "Returns:", "Raises:").strip()
    schema: dict[str, Any] = {"name": name, "description": summary, "parameters": parameters}
    with contextlib.suppress(UnsupportedHint):
        if "return" in hints:
            schema["return"] = hint_schema(hints["return"])
            if (returns := section(docstring, "Returns:", "Raises:")) is not None:
                schema["return"]["description"] = returns.strip()
    return {"type": "function", "function": schema}
