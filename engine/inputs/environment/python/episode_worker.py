"""Loads an environment, and answers the requests of one episode at a time."""

from __future__ import annotations

import base64
import json
import random
import socket
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cohort_sources import Sources, decode_modules
from cohort_worker import RewardError, Seeder, TrainerState, call_reward, find_reward, report_traceback, trl_arguments
from episode_base import Environment, EpisodeError
from episode_gym import GymAlias, GymEnvironment
from episode_tools import ToolEnvironment


def encode_response(request_id: int, result: dict[str, Any]) -> bytes:
    response = {"jsonrpc": "2.0", "id": request_id, "result": result}
    return json.dumps(response, ensure_ascii=False, allow_nan=False).encode(errors="replace") + b"\n"


class EpisodeWorker:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.sources = Sources(Path(settings["file"]), decode_modules(settings["modules"]))
        self.seeder = Seeder()
        self.reported: set[object] = set()
        self.environment: Environment | None = None
        self.modules: dict[str, types.ModuleType] = {}
        sys.meta_path.append(GymAlias())

    def load(self) -> Environment:
        if self.environment is None:
            settings = self.settings
            sys.argv = [settings["file"]]
            self.seeder.reseed(0)
            module = self.sources.import_main() if settings["file"] else None
            if module:
                self.modules[settings["file"]] = module
            if settings["type"] == "gym":
                self.environment = GymEnvironment(module, settings["id"], settings["factory"])
            else:
                self.environment = ToolEnvironment(module, settings["tools"], settings["factory"])
        return self.environment

    def call(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        environment = self.load()
        if method == "score":
            return {"score": self.score(**params)}
        # Constructors get a fixed seed, so that it does not matter which worker an episode is given.
        if method in ("describe", "prepare", "reset"):
            self.seeder.reseed(params.get("seed", 0))
        result: dict[str, Any] = getattr(environment, method)(**params)
        return result

    def score(
        self, file: str, modules: dict[str, str], function: str, trainer: dict[str, Any], sample: dict[str, Any]
    ) -> dict[str, Any]:
        """Calls a reward with this episode's object as its `environments`. Its failure is not the episode's."""
        environment = self.environment
        assert isinstance(environment, ToolEnvironment)
        assert environment.loop
        try:
            if file not in self.modules:
                # Only the first episode of a process imports the file, which must not change its random numbers.
                state = random.getstate()
                self.modules[file] = Sources(Path(file), decode_modules(modules)).import_main()
                random.setstate(state)
            arguments = trl_arguments([sample], TrainerState(**trainer, log_history=[]))
            arguments["environments"] = [environment.current]
            call = find_reward(self.modules[file], function)
            result = call_reward(call, function, arguments, [sample], environment.loop)
        except RewardError as error:
            return {"error": str(error)}
        except Exception as error:
            report_traceback(error, self.sources, self.reported)
            return {"error": f"{function} raised {type(error).__name__}: {error!s:.500}"}
        ((value, reason),) = result["scores"]
        return {"value": value, "reason": reason, "metrics": result["metrics"]}

    def respond(self, request: dict[str, Any], work: Callable[[], dict[str, Any]]) -> bytes:
        """Encodes the result of `work`, or its error, with the modules that it has imported."""
        try:
            result = work()
        except EpisodeError as error:
            result = error.reply
        except BaseException as error:  # sys.exit() in an environment is an error like any other.
            result = self.report(error, request["method"])
        if "error" in result and self.environment:
            self.environment.discard()
        modules = {str(file): base64.b64encode(text).decode() for file, text in self.sources.take_new().items()}
        response = encode_response(request["id"], {**result, "modules": modules})
        if len(response) > self.settings["max_reply_bytes"]:
            return encode_response(request["id"], {"oversized": True, "modules": modules})
        return response

    def report(self, error: BaseException, method: str) -> dict[str, Any]:
        actions = {"reset": "reset", "step": "a step", "finish": "scoring the episode"}
        install = f"install it for {sys.executable}, or set environment.python"
        return {
            "where": report_traceback(error, self.sources, self.reported) or "environment",
            "error": f"{actions.get(method, 'loading the environment')} raised {type(error).__name__}: {error!s:.500}",
            "hint": install if isinstance(error, ImportError) else "correct the environment's code",
        }

    def answer(self, request: dict[str, Any]) -> bytes:
        del request["params"]["episode"]
        return self.respond(request, lambda: self.call(request["method"], request["params"]))

    def serve(self, connection: socket.socket) -> None:
        for line in connection.makefile("rb"):
            connection.sendall(self.answer(json.loads(line)))
        if self.environment:
            self.environment.discard()
