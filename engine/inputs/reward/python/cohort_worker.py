"""Runs a user's TRL and verl reward functions for Cohort. Needs only Python 3.8 and its standard library.

Each request is a line of JSON on standard input, and each reply a marked line of JSON on standard output.
The user's code sees neither stream: what it prints goes to standard error.
"""

from __future__ import annotations

import asyncio
import base64
import dataclasses
import datetime
import decimal
import faulthandler
import functools
import importlib.abc
import importlib.machinery
import inspect
import json
import logging
import math
import os
import random
import select
import signal
import sys
import time
import traceback
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from cohort_sources import PACKAGE, Sources, decode_modules
from cohort_state import RewardState, StateError
from cohort_verl import VERL_ARGUMENTS, call_verl, is_verl

REPLY_MARK = "\x02reply "
PROVIDED = {"prompts", "completions", "completion_ids", "trainer_state", "log_extra", "log_metric"}
SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "numpy.random": lambda module, seed: module.seed(seed % 2**32),
    "torch": lambda module, seed: module.manual_seed(seed),
}


class RewardError(Exception):
    """An error that this script detected, as opposed to an exception in the user's code."""

    def __init__(self, problem: str, hint: str, **details: object) -> None:
        super().__init__(problem)
        self.reply = {"error": problem, "hint": hint, **details}


@dataclasses.dataclass
class TrainerState:
    """Mirrors Transformers' TrainerState. Fields that Cohort does not send have their values under TRL's defaults."""

    epoch: float
    global_step: int
    max_steps: int
    eval_steps: int
    save_steps: int
    train_batch_size: int
    num_train_epochs: int
    num_input_tokens_seen: int
    log_history: list[dict[str, float]]
    logging_steps: int = 1
    total_flos: float = 0
    best_metric: float | None = None
    best_global_step: int | None = None
    best_model_checkpoint: str | None = None
    is_local_process_zero: bool = True
    is_world_process_zero: bool = True
    is_hyper_param_search: bool = False
    trial_name: str | None = None
    trial_params: dict[str, Any] | None = None
    stateful_callbacks: dict[str, Any] = dataclasses.field(default_factory=dict)


class Seeder(importlib.abc.MetaPathFinder):
    """Seeds the global random generators, including those of a library that is first imported during a call."""

    def __init__(self) -> None:
        self.seed = 0
        sys.meta_path.insert(0, self)

    def reseed(self, seed: int) -> None:
        self.seed = seed
        random.seed(seed)
        for name, seed_library in SEEDERS.items():
            if sys.modules.get(name):
                seed_library(sys.modules[name], seed)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(fullname, path, target) if fullname in SEEDERS else None
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return None
        execute = spec.loader.exec_module

        def execute_and_seed(module: types.ModuleType) -> None:
            # Importing a library must not change the random numbers that this call gets.
            state = random.getstate()
            execute(module)
            random.setstate(state)
            SEEDERS[fullname](module, self.seed)

        spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


def keyword_parameters(function: Callable[..., Any]) -> tuple[dict[str, bool], bool]:
    """Returns whether each named parameter is required, and whether the function accepts **kwargs."""
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return {}, True
    named = {p.name: p.default is p.empty for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    return named, any(p.kind is p.VAR_KEYWORD for p in parameters)


def with_type(value: Any, kind: Any) -> Any:
    """Restores the Parquet types that JSON lacks. A date that Python cannot represent stays a string."""
    if value is None or kind is None:
        return value
    if isinstance(kind, dict):
        return {name: with_type(item, kind.get(name)) for name, item in value.items()}
    if isinstance(kind, list):
        return [with_type(item, kind[0]) for item in value]
    try:
        if kind == "decimal":
            return decimal.Decimal(value)
        if kind == "timedelta":
            return datetime.timedelta(seconds=value)
        head, point, fraction = value.rstrip("Z").partition(".")
        zone = "+00:00" if value.endswith("Z") else ""
        return getattr(datetime, kind).fromisoformat(head + point + fraction[:6] + zone)
    except (ValueError, OverflowError):
        return value


def completion_of(sample: dict[str, Any]) -> Any:
    """Text for a text prompt. For a chat, every message after the prompt, with only the keys that TRL gives."""
    if isinstance(sample["prompt"], str):
        return sample["text"]
    messages = sample.get("messages", [{"role": "assistant", "content": sample["text"]}])
    return [{key: value for key, value in message.items() if key != "error"} for message in messages]


def trl_arguments(samples: list[dict[str, Any]], state: TrainerState) -> dict[str, Any]:
    for sample in samples:
        sample["columns"] = with_type(sample["columns"], sample.get("types"))
    names = dict.fromkeys(name for sample in samples for name in sample["columns"])
    columns = {
        name: [s["columns"].get(name) for s in samples] for name in names if name not in ("prompt", "completion")
    }
    return {
        **columns,
        "prompts": [s["prompt"] for s in samples],
        "completions": [completion_of(s) for s in samples],
        "completion_ids": [s["tokens"] for s in samples],
        "trainer_state": state,
    }


def as_reward(value: Any, name: str, row: str) -> float | None:
    if value is None:
        return None
    try:
        # Adding 0 rejects strings, which float() alone would parse.
        number = float((value.item() if hasattr(value, "item") else value) + 0)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        number = math.inf
    if math.isinf(number):
        raise RewardError(f"{name} returned {value!r:.80} for {row}", "return a finite number or None")
    return None if math.isnan(number) else number


def as_list(result: Any, name: str, count: int) -> list[Any]:
    hint = "return a list with one reward for each completion"
    if not isinstance(result, Iterable) or isinstance(result, (str, Mapping)) or getattr(result, "ndim", 1) == 0:
        raise RewardError(f"{name} returned {result!r:.80}, not a list", hint)
    values = list(result)
    if len(values) != count:
        raise RewardError(f"{name} returned {len(values)} rewards for {count} completions", hint)
    return values


def find_reward(module: types.ModuleType, name: str) -> Callable[..., Any]:
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if inspect.isclass(found):
        raise RewardError(f"{name} is a class", "make an instance of it in the file and name that")
    if not callable(found):
        names = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise RewardError(f'no function "{name}"', f"name one of: {', '.join(names[:20])}", functions=names)
    function: Callable[..., Any] = found
    return function


def mentions_environments(function: Callable[..., Any]) -> bool:
    """Whether the function has a parameter `environments`, or looks that key up in its **kwargs."""
    inner = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
    code = getattr(inner if inspect.isroutine(inner) else type(inner).__call__, "__code__", None)
    return code is not None and "environments" in (*keyword_parameters(inner)[0], *code.co_consts)


def call_reward(
    call: Callable[..., Any],
    name: str,
    arguments: dict[str, Any],
    samples: list[dict[str, Any]],
    loop: asyncio.AbstractEventLoop,
) -> dict[str, Any]:
    """Returns each sample's reward with its reason, and the metrics that the function logged."""
    metrics: list[tuple[str, float]] = []
    extras: dict[str, list[Any]] = {}
    arguments["log_metric"] = lambda metric, value: metrics.append((str(metric), float(value)))
    arguments["log_extra"] = lambda column, values: extras.setdefault(column, []).extend(values)
    named, takes_any = keyword_parameters(call)
    if is_verl(named):
        result = call_verl(call, named, samples, arguments["log_metric"], loop)
    else:
        result = call(**{key: value for key, value in arguments.items() if takes_any or key in named})
    if inspect.isawaitable(result):
        result = loop.run_until_complete(result)

    scores = []
    for index, value in enumerate(as_list(result, name, len(samples))):
        reward = as_reward(value, name, samples[index]["where"])
        notes = [f"{column}: {values[index]!s:.200}" for column, values in extras.items() if index < len(values)]
        scores.append((reward, "; ".join(notes) or f"returned {'None' if reward is None else format(reward, 'g')}"))
    return {"scores": scores, "metrics": [metric for metric in metrics if math.isfinite(metric[1])]}


def hint_for(error: BaseException, samples: list[dict[str, Any]]) -> str:
    """Suggests a fix. The usual mistake is to confuse TRL's two completion formats: text and lists of messages."""
    forms = {type(sample["prompt"]) for sample in samples}
    if isinstance(error, ImportError):
        return f"install it for {sys.executable}, or set the reward's python"
    if str in forms and "string indices must be integers" in str(error):
        return "where a prompt is text, so is its completion: set data.text_as_messages to true, or use the text itself"
    if list in forms and isinstance(error, (TypeError, AttributeError)) and "'list'" in str(error):
        return 'correct the code; where a prompt is a list of messages, the text is in completion[0]["content"]'
    return "correct the code"


def enable_info_logging() -> None:
    """Lets INFO records through. It adds no handler, which would make the user's own basicConfig do nothing."""
    logging.getLogger().setLevel(logging.INFO)
    if logging.lastResort:
        logging.lastResort.setLevel(logging.INFO)
    logging.getLogger(PACKAGE).info("Python %s at %s", sys.version.split()[0], sys.executable)


def report_traceback(error: BaseException, sources: Sources, reported: set[object]) -> str | None:
    """Logs the traceback unless it has been seen before, and names the innermost line of the user's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    if (type(error), *places) not in reported:
        reported.add((type(error), *places))
        traceback.print_exc()
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [f"{file}:{line}" for file, line in places if Path(file) in sources.files]
    return own[-1] if own else None


class Worker:
    def __init__(self) -> None:
        self.seeder = Seeder()
        self.sources = Sources(Path(), {})
        self.state = RewardState(())
        self.log_history: list[dict[str, float]] = []
        self.reported: set[object] = set()
        self.module = types.ModuleType(PACKAGE)
        # One loop serves every call, since HTTP clients and semaphores bind to the first loop that they see.
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)

    def load(self, file: str, modules: dict[str, str], seed: int, debug: bool, verbose: bool) -> dict[str, Any]:
        if debug:
            faulthandler.register(signal.SIGUSR1, chain=True)
        if verbose:
            enable_info_logging()
        sys.argv = [file]
        self.sources = Sources(Path(file), decode_modules(modules))
        self.state = RewardState(self.sources.files)
        self.seeder.reseed(seed)
        self.module = self.sources.import_main()
        return {"state": self.saved_state()}

    def describe(self, function: str, offers_environments: bool) -> dict[str, Any]:
        call = find_reward(self.module, function)
        named, _ = keyword_parameters(call)
        reads_environments = offers_environments and mentions_environments(call)
        provided = VERL_ARGUMENTS if is_verl(named) else PROVIDED | ({"environments"} if reads_environments else set())
        columns = [name for name, required in named.items() if required and name not in provided]
        for name in {"prompt", "completion"}.intersection(columns):
            raise RewardError(f'{function} takes "{name}"', f'a reward function takes the list "{name}s"')
        needs_answer = is_verl(named) and any(named.get(name) for name in ("ground_truth", "ground_truths"))
        return {"columns": columns, "needs_answer": needs_answer, "reads_environments": reads_environments}

    def restore(self, state: str | None, history_from: int, history: list[dict[str, float]]) -> dict[str, Any]:
        """Prepares the next call. `history` replaces the entries of log_history from `history_from` on."""
        self.log_history[history_from:] = history
        if state is not None:
            self.state.restore(base64.b64decode(state))
        return {}

    def saved_state(self) -> str:
        try:
            return base64.b64encode(self.state.save()).decode()
        except StateError as error:
            raise RewardError(
                f"a state_dict cannot be saved: {error}",
                "return only numbers, text, NumPy arrays and Python's containers of them",
            ) from error

    def score(self, function: str, seed: int, trainer: dict[str, Any], samples: list[dict[str, Any]]) -> dict[str, Any]:
        arguments = trl_arguments(samples, TrainerState(**trainer, log_history=list(self.log_history)))
        call = find_reward(self.module, function)
        self.seeder.reseed(seed)
        return {**call_reward(call, function, arguments, samples, self.loop), "state": self.saved_state()}

    def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            reply: dict[str, Any] = getattr(self, request.pop("do"))(**request)
        except RewardError as error:
            reply = {"where": str(self.sources.main), **error.reply}
        except BaseException as error:  # sys.exit() in a reward is an error like any other.
            action = "restoring its state" if "state" in request else request.get("function", "importing it")
            reply = self.report(error, action, request.get("samples", []))
        modules = {str(file): base64.b64encode(text).decode() for file, text in self.sources.take_new().items()}
        return {**reply, "modules": modules}

    def report(self, error: BaseException, action: str, samples: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "where": report_traceback(error, self.sources, self.reported) or str(self.sources.main),
            "error": f"{action} raised {type(error).__name__}: {error!s:.500}",
            "hint": hint_for(error, samples),
        }


def exit_with_parent(grace_seconds: float = 0) -> None:
    """Kills this process group when Cohort closes its end of standard input, even if Cohort crashed.

    The watcher is a process, because a thread would never run while a reward holds the GIL.
    """
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    if os.fork() == 0:
        os.closerange(1, 3)
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        hang_up.poll()
        time.sleep(grace_seconds)
        os.killpg(0, signal.SIGKILL)


def take_standard_streams() -> tuple[BinaryIO, TextIO]:
    """Returns the streams of requests and replies, and hides both from the user's code."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def main() -> None:
    exit_with_parent()
    requests, replies = take_standard_streams()
    worker = Worker()
    while request := json.loads(requests.readline() or "null"):
        reply = json.dumps(worker.handle(request), ensure_ascii=False)
        replies.write(f"\n{REPLY_MARK}{reply}\n")
        replies.flush()
