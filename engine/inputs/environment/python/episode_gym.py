"""Plays Gymnasium, GEM and TextArena environments as text games."""

from __future__ import annotations

import difflib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import re
import sys
import types
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from episode_base import EpisodeError, find, finite_reward


class GymAlias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes `gym` and its submodules other names for Gymnasium's, unless Gym is installed."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname != "gym" or not importlib.util.find_spec("gymnasium"):
            return None
        return importlib.machinery.ModuleSpec(fullname, self)

    def exec_module(self, module: types.ModuleType) -> None:
        importlib.import_module("gymnasium")
        for name, original in list(sys.modules.items()):
            if name.partition(".")[0] == "gymnasium":
                sys.modules[name.replace("gymnasium", "gym", 1)] = original


def factory_for(env_id: str) -> Callable[[], Any]:
    """Searches the registries of the installed libraries. Only GEM's ids usually have a colon."""
    registries = {"gymnasium": "registry", "textarena": "ENV_REGISTRY", "gem": "ENV_REGISTRY"}
    known: list[str] = []
    searched = []
    for name in reversed(registries) if ":" in env_id else registries:
        if importlib.util.find_spec(name):
            registration = importlib.import_module(f"{name}.envs.registration")
            known += getattr(registration, registries[name])
            searched.append(name)
            if env_id in known:
                return partial(registration.make, env_id)
    if not searched:
        hint = f"install gymnasium, gem-llm or textarena for {sys.executable}, or set environment.python"
        raise EpisodeError("no library of environments is installed", hint, "environment.id")
    similar = difflib.get_close_matches(env_id, known, 1)
    hint = f'did you mean "{similar[0]}"?' if similar else "install its library, or set environment.file to register it"
    raise EpisodeError(f'"{env_id}" is not registered in {" or ".join(searched)}', hint, "environment.id")


def is_textarena(env: Any) -> bool:
    return hasattr(env, "get_observation") and "num_players" in inspect.signature(env.reset).parameters


def is_space(space: Any, *kinds: str) -> bool:
    """Compares names, since Gym and Gymnasium have their own classes."""
    return any(base.__name__ in kinds for base in type(space).__mro__)


def game_reply(text: str, reward: Any, done: Any) -> dict[str, Any]:
    messages = [{"role": "user", "content": text}]
    return {"messages": messages, "reward": finite_reward(reward, "step"), "done": bool(done)}


def with_suffix(observation: Any, info: Any) -> str:
    """GEM may give an instruction to show after the observation."""
    text = "" if observation is None else str(observation)
    suffix = info.get("suffix") if isinstance(info, dict) else None
    if not suffix or text.endswith(str(suffix)):
        return text
    return f"{text}{suffix}" if text.endswith("\n") else f"{text}\n{suffix}"


class GymEnvironment:
    def __init__(self, module: types.ModuleType | None, env_id: str, factory: str) -> None:
        if bool(env_id) == bool(factory):
            raise EpisodeError("it needs either an id or a factory", "set environment.id, or its file and factory")
        self.factory: Callable[[], Any] = factory_for(env_id) if env_id else find(module, factory, "factory")
        self.env: Any = None
        self.transcript = ""

    def describe(self) -> dict[str, Any]:
        self.prepare({})
        if is_textarena(self.env):
            self.reset({}, 0)  # A game for several players fails here.
            self.env = None
        elif is_space(space := getattr(self.env, "action_space", None), "Box", "Dict", "Tuple", "MultiDiscrete"):
            problem = f"its action space is {space!s:.80}, but the model's reply is text"
            raise EpisodeError(problem, "use an ActionWrapper with a Text action space that parses the reply")
        return {"reward_name": "environment"}

    def prepare(self, row: dict[str, Any]) -> dict[str, Any]:
        # TextArena's wrappers keep their history after a reset, so each game needs a new environment.
        if self.env is None or is_textarena(self.env):
            self.env = self.factory()
        return {}

    def reset(self, row: dict[str, Any], seed: int) -> dict[str, Any]:
        if is_textarena(self.env):
            self.env.reset(num_players=1, seed=seed)
            self.transcript = ""
            return {"text": self.textarena_observation(), "tools": None}
        parameters = inspect.signature(self.env.reset).parameters
        if "seed" in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            result = self.env.reset(seed=seed)
        else:
            if callable(getattr(self.env, "seed", None)):
                self.env.seed(seed)
            result = self.env.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        return {"text": with_suffix(*result) if has_info else with_suffix(result, None), "tools": None}

    def textarena_observation(self) -> str:
        """The part of the observation that is new. The usual wrappers repeat the whole game every turn."""
        observation = self.env.get_observation()[1]
        if not isinstance(observation, str):
            return "\n".join(entry[1] for entry in observation)
        earlier, self.transcript = self.transcript, observation
        return (observation[len(earlier) :] if observation.startswith(earlier) else observation).strip()

    def step(self, message: dict[str, Any]) -> dict[str, Any]:
        action: Any = message.get("content") or ""
        if is_textarena(self.env):
            done, _ = self.env.step(action)
            return game_reply(self.textarena_observation(), 0, done)
        space: Any = getattr(self.env, "action_space", None)
        if is_space(space, "Discrete"):
            first = int(getattr(space, "start", 0))
            numbers = re.findall(r"-?[0-9]{1,18}", action)
            if not numbers or not first <= int(numbers[-1]) < first + space.n:
                return game_reply(f"Reply with one number from {first} to {first + space.n - 1}.", 0, False)
            action = int(numbers[-1])
        result = self.env.step(action)
        if not isinstance(result, (tuple, list)) or len(result) not in (4, 5):
            hint = "return (observation, reward, terminated, truncated, info)"
            raise EpisodeError(f"step returned {result!r:.80}", hint)
        observation, reward, *flags, info = result
        return game_reply(with_suffix(observation, info), reward, any(flags))

    def finish(self) -> dict[str, Any]:
        if not is_textarena(self.env):
            return {"reward": None}
        result, self.env = self.env.close(), None
        rewards = result[0] if isinstance(result, tuple) else result
        return {"reward": finite_reward(rewards[0] if rewards else None, "close")}

    def discard(self) -> None:
        env, self.env = self.env, None
        try:
            if hasattr(env, "close") and not is_textarena(env):
                env.close()
        except Exception as error:
            print(f"Closing the environment raised {error!r}.")
