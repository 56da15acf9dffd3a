"""Runs TRL's `tools=` and `environment_factory=`."""

from __future__ import annotations

import asyncio
import inspect
import types
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from cohort_worker import with_type
from episode_base import EpisodeError, find, finite_reward
from episode_schema import tool_schema


def as_text(value: Any, source: str) -> str:
    """Python's `str` of the value, except that a list of content blocks gives their text."""
    kinds = [item.get("type") if isinstance(item, dict) else None for item in value] if isinstance(value, list) else []
    if "image" in kinds:
        raise EpisodeError(f"{source} returned an image", "return only text")
    return "".join(block["text"] for block in value) if kinds and kinds.count("text") == len(kinds) else str(value)


def tool_message(name: str, result: Any, failed: bool) -> dict[str, Any]:
    if failed:
        return {"role": "tool", "name": name, "content": str({"error": str(result)}), "error": True}
    return {"role": "tool", "name": name, "content": as_text(result, name)}


def method_names(instance: object) -> list[str]:
    return [name for name, _ in inspect.getmembers(type(instance), inspect.isfunction)]


class ToolEnvironment:
    def __init__(self, module: types.ModuleType | None, tools: list[str], factory: str) -> None:
        if not tools and not factory:
            raise EpisodeError("it names no tools and no factory", "set environment.tools or environment.factory")
        self.functions = [find(module, name, "tools") for name in tools]
        for name, function in zip(tools, self.functions):  # noqa: B905 (Python 3.8 has no `strict`.)
            if not inspect.isroutine(inspect.unwrap(function)):
                raise EpisodeError(f"{name} is not a function", "name a class as the factory", "environment.tools")
        found = find(module, factory, "factory") if factory else None
        self.has_map = isinstance(found, Mapping)
        self.factories: dict[Any, Any] = dict(found) if isinstance(found, Mapping) else {None: found}
        self.instances: dict[Any, Any] = {}
        self.schemas: dict[Any, list[dict[str, Any]]] = {}
        self.current: Any = None
        self.tools: dict[str, Callable[..., Any]] = {}
        self.loop: asyncio.AbstractEventLoop | None = None

    def select(self, key: Any) -> None:
        """Makes the object of this factory current. It is made once and serves later episodes too, as in TRL."""
        if self.loop is None:
            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        factory = self.factories[key]
        if key not in self.instances:
            self.instances[key] = factory() if factory else None
        self.current = self.instances[key]
        names = method_names(self.current)
        if factory and "reset" not in names:
            problem = f"{type(self.current).__name__} has no reset method"
            raise EpisodeError(problem, "define reset(self, **row)", "environment.factory")
        methods = [
            getattr(self.current, name) for name in names if name not in ("reset", "get_reward") and name[0] != "_"
        ]
        self.tools = {tool.__name__: tool for tool in self.functions + methods}
        if key not in self.schemas:
            self.schemas[key] = [tool_schema(tool) for tool in self.functions + methods]

    def key_of(self, row: dict[str, Any]) -> Any:
        if not self.has_map:
            return None
        key = (row["columns"] or {}).get("environment")
        if key not in list(self.factories):
            problem = f'the column "environment" is {"missing" if key is None else repr(key)}'
            hint = f"set it to one of: {', '.join(map(str, self.factories))}"
            raise EpisodeError(problem, hint, row["where"] or "data.train", bad_input=True)
        return key

    def wait(self, awaitable: Awaitable[Any]) -> Any:
        assert self.loop
        return self.loop.run_until_complete(awaitable)

    def describe(self) -> dict[str, Any]:
        for key in self.factories:
            self.select(key)
        names = {type(made).__name__ for made in self.instances.values() if "get_reward" in method_names(made)}
        return {"reward_name": "environment" if len(names) > 1 else "".join(names)}

    def prepare(self, row: dict[str, Any]) -> dict[str, Any]:
        self.select(self.key_of(row))
        return {}

    def reset(self, row: dict[str, Any], seed: int) -> dict[str, Any]:
        columns = {**with_type(row["columns"] or {}, row["types"]), "prompt": row["prompt"]}
        if self.has_map:
            del columns["environment"]
        text = None if self.current is None else self.current.reset(**columns)
        if not (text is None or isinstance(text, (str, list))):
            raise EpisodeError(f"reset returned {text!r:.80}", "return text or None, from a method that is not async")
        return {"text": as_text(text or "", "reset"), "tools": self.schemas[self.key_of(row)] or None}

    def step(self, message: dict[str, Any]) -> dict[str, Any]:
        """Runs the plain tools in order, and then the async ones together."""
        calls = [call["function"] for call in message.get("tool_calls") or []]
        outcomes: list[tuple[Any, bool]] = []
        waiting: dict[int, Awaitable[Any]] = {}
        for index, call in enumerate(calls):
            try:
                if call["name"] not in self.tools:
                    raise ValueError(f"Tool {call['name']} not found.")
                result = self.tools[call["name"]](**call.get("arguments", {}))
                outcomes.append((result, False))
                if inspect.isawaitable(result):
                    waiting[index] = result
            except Exception as error:
                outcomes.append((error, True))
        if waiting:
            results = self.wait(asyncio.gather(*waiting.values(), return_exceptions=True))
            for position, index in enumerate(waiting):
                outcomes[index] = (results[position], isinstance(results[position], BaseException))
        messages = [tool_message(call["name"], *outcomes[index]) for index, call in enumerate(calls)]
        return {"messages": messages, "reward": None, "done": False}

    def finish(self) -> dict[str, Any]:
        reward = self.current.get_reward() if "get_reward" in method_names(self.current) else None
        return {"reward": finite_reward(self.wait(reward) if inspect.isawaitable(reward) else reward, "get_reward")}

    def discard(self) -> None:
        self.instances, self.current, self.tools = {}, None, {}
