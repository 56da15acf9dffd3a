"""Runs a user's TRL reward functions for Cohort. Needs Python 3.8 and its standard library alone.

Each request is a line of JSON on standard input, and each reply a marked line of JSON on standard output.
The user's code sees neither stream: what it prints goes to standard error.
"""

from __future__ import annotations

import ast
import asyncio
import datetime
import decimal
import faulthandler
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import json
import logging
import math
import os
import random
import select
import signal
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

REPLY_MARK = "\x02reply "
PACKAGE = "cohort_rewards"
PROVIDED = {"prompts", "completions", "completion_ids", "trainer_state", "log_extra", "log_metric"}
SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "numpy.random": lambda module, seed: module.seed(seed % 2**32),
    "torch": lambda module, seed: module.manual_seed(seed),
}


class RewardError(Exception):
    """A fault that this script found, as opposed to an exception in the user's code."""

    def __init__(self, problem: str, mend: str, **details: object) -> None:
        super().__init__(problem)
        self.reply = {"error": problem, "mend": mend, **details}


class Seeder(importlib.abc.MetaPathFinder):
    """Seeds the global generators, also those of a library that is first imported in the middle of a call."""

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
            # The call that happens to import a library must draw the same as it would have later.
            state = random.getstate()
            execute(module)
            random.setstate(state)
            SEEDERS[fullname](module, self.seed)

        spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


def imports_of(file: Path) -> Iterator[tuple[int, str]]:
    """The level and dotted name of everything that a file may import, inside functions too."""
    for node in ast.walk(ast.parse(file.read_bytes(), str(file))):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)


def source_files(main: Path) -> list[str]:
    """`main` and the modules under its folder that are loaded, or that an import statement would load later."""
    folder = main.parent
    # A virtual environment often lies beside the reward file.
    installed = [Path(prefix) for prefix in (sys.prefix, sys.base_prefix) if folder in Path(prefix).parents]
    loaded = (vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is types.ModuleType)
    pending = [main, *(Path(name) for name in loaded if isinstance(name, str))]
    found: set[Path] = set()
    while pending:
        file = pending.pop()
        if file in found or folder not in file.parents or not file.is_file():
            continue
        if "site-packages" in file.relative_to(folder).parts or any(root in file.parents for root in installed):
            continue
        found.add(file)
        try:
            imports = list(imports_of(file))
        except (SyntaxError, ValueError):  # A compiled extension, or a module whose own import will say what is wrong.
            continue
        for level, name in imports:
            place = Path(os.path.normpath(file.joinpath(*[".."] * level))) if level else folder
            for part in name.split("."):
                place /= part
                pending += [place.parent / f"{part}.py", place / "__init__.py"]
    return sorted(map(str, found))


def keyword_parameters(function: Callable[..., Any]) -> tuple[dict[str, bool], bool]:
    """Whether each named parameter is required, and whether the function takes any other keyword."""
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return {}, True
    named = {p.name: p.default is p.empty for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    return named, any(p.kind is p.VAR_KEYWORD for p in parameters)


def with_type(value: Any, kind: Any) -> Any:
    """Gives back the types that a Parquet file has and JSON lacks. A date that Python cannot hold stays text."""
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
        whole, point, fraction = value.rstrip("Z").partition(".")
        zone = "+00:00" if value.endswith("Z") else ""
        return getattr(datetime, kind).fromisoformat(whole + point + fraction[:6] + zone)
    except (ValueError, OverflowError):
        return value


def trl_arguments(samples: list[dict[str, Any]], state: dict[str, Any]) -> dict[str, Any]:
    for sample in samples:
        sample["columns"] = with_type(sample["columns"], sample.get("types"))
    names = dict.fromkeys(name for sample in samples for name in sample["columns"])
    columns = {
        name: [s["columns"].get(name) for s in samples] for name in names if name not in ("prompt", "completion")
    }
    return {
        **columns,
        "prompts": [s["prompt"] for s in samples],
        "completions": [
            s["text"] if isinstance(s["prompt"], str) else [{"role": "assistant", "content": s["text"]}]
            for s in samples
        ],
        "completion_ids": [s["tokens"] for s in samples],
        "trainer_state": types.SimpleNamespace(**state, is_local_process_zero=True, is_world_process_zero=True),
    }


def as_reward(value: Any, name: str, row: str) -> float | None:
    if value is None:
        return None
    try:
        # Adding refuses text, which float() alone would read.
        number = float((value.item() if hasattr(value, "item") else value) + 0)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        number = math.inf
    if math.isinf(number):
        raise RewardError(f"{name} returned {value!r:.80} for {row}", "return a finite number or None")
    return None if math.isnan(number) else number


def as_list(result: Any, name: str, count: int) -> list[Any]:
    mend = "return a list with one reward for each completion"
    if not isinstance(result, Iterable) or isinstance(result, (str, Mapping)) or getattr(result, "ndim", 1) == 0:
        raise RewardError(f"{name} returned {result!r:.80}, not a list", mend)
    values = list(result)
    if len(values) != count:
        raise RewardError(f"{name} returned {len(values)} rewards for {count} completions", mend)
    return values


def mend_for(error: BaseException, samples: list[dict[str, Any]]) -> str:
    """The usual slip is to take completions in the other of TRL's two forms."""
    forms = {type(sample["prompt"]) for sample in samples}
    if isinstance(error, ImportError):
        return f"install it for {sys.executable}, or set the reward's python"
    if str in forms and "string indices must be integers" in str(error):
        return 'where a prompt is text, so is its completion: use it in place of completion[0]["content"]'
    if list in forms and isinstance(error, (TypeError, AttributeError)) and "'list'" in str(error):
        return 'mend the code; where a prompt is a list of messages, the text is in completion[0]["content"]'
    return "mend the code"


def log_more() -> None:
    """Lets INFO records through. It adds no handler, which would make the user's own basicConfig do nothing."""
    logging.getLogger().setLevel(logging.INFO)
    if logging.lastResort:
        logging.lastResort.setLevel(logging.INFO)
    logging.getLogger(PACKAGE).info("Python %s at %s", sys.version.split()[0], sys.executable)


class Worker:
    def __init__(self) -> None:
        self.seeder = Seeder()
        self.file = Path()
        self.reported: set[object] = set()
        self.module = types.ModuleType(PACKAGE)
        # One loop serves every call, since HTTP clients and semaphores bind to the first they meet.
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)

    def load(self, file: str, original: str, seed: int, debug: bool, verbose: bool) -> dict[str, Any]:
        if debug:
            faulthandler.register(signal.SIGUSR1, chain=True)
        if verbose:
            log_more()
        self.file = Path(file)
        name = self.file.stem
        if any(level for level, _ in imports_of(self.file)):
            package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
            package.__path__ = [str(self.file.parent)]
            name = f"{PACKAGE}.{name}"
        elif name in sys.modules or name in getattr(sys, "stdlib_module_names", ()):
            name = f"{PACKAGE}_{name}"
        sys.path.insert(0, str(self.file.parent))
        sys.argv = [original or file]

        self.module = sys.modules[name] = types.ModuleType(name)
        self.module.__file__ = original or file
        self.module.__package__ = name.rpartition(".")[0]
        self.seeder.reseed(seed)
        exec(compile(self.file.read_bytes(), file, "exec", dont_inherit=True), vars(self.module))
        return {"files": source_files(self.file)}

    def find(self, name: str) -> Callable[..., Any]:
        found: Any = self.module
        for part in name.split("."):
            found = getattr(found, part, None)
        if inspect.isclass(found):
            raise RewardError(f"{name} is a class", "make an instance of it in the file and name that")
        if not callable(found):
            names = [key for key, value in vars(self.module).items() if callable(value) and not key.startswith("_")]
            raise RewardError(f'no function "{name}"', f"name one of: {', '.join(names[:20])}", functions=names)
        function: Callable[..., Any] = found
        return function

    def describe(self, function: str) -> dict[str, Any]:
        named, _ = keyword_parameters(self.find(function))
        columns = [name for name, required in named.items() if required and name not in PROVIDED]
        for name in {"prompt", "completion"}.intersection(columns):
            raise RewardError(f'{function} takes "{name}"', f'a reward function takes the list "{name}s"')
        return {"columns": columns}

    def score(self, function: str, seed: int, state: dict[str, Any], samples: list[dict[str, Any]]) -> dict[str, Any]:
        metrics: list[tuple[str, float]] = []
        extras: dict[str, list[Any]] = {}
        arguments = trl_arguments(samples, state)
        arguments["log_metric"] = lambda name, value: metrics.append((str(name), float(value)))
        arguments["log_extra"] = lambda column, values: extras.setdefault(column, []).extend(values)
        call = self.find(function)
        named, takes_any = keyword_parameters(call)

        self.seeder.reseed(seed)
        result = call(**{name: value for name, value in arguments.items() if takes_any or name in named})
        if inspect.isawaitable(result):
            result = self.loop.run_until_complete(result)

        scores = []
        for index, value in enumerate(as_list(result, function, len(samples))):
            reward = as_reward(value, function, samples[index]["where"])
            notes = [f"{column}: {values[index]!s:.200}" for column, values in extras.items() if index < len(values)]
            scores.append((reward, "; ".join(notes) or f"returned {'None' if reward is None else format(reward, 'g')}"))
        return {"scores": scores, "metrics": [metric for metric in metrics if math.isfinite(metric[1])]}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            reply: dict[str, Any] = getattr(self, request.pop("do"))(**request)
        except RewardError as error:
            return {"where": str(self.file), **error.reply}
        except BaseException as error:  # sys.exit() in a reward is a fault like any other.
            return self.report(error, request.get("function", "importing it"), request.get("samples", []))
        return reply

    def report(self, error: BaseException, action: str, samples: list[dict[str, Any]]) -> dict[str, Any]:
        """Logs the traceback unless it has been seen before, and names the innermost line of the user's own code."""
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames]
        if (type(error), *places) not in self.reported:
            self.reported.add((type(error), *places))
            traceback.print_exc()
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        own = [
            f"{file}:{line}"
            for file, line in places
            if self.file.parent in Path(file).parents and (file == str(self.file) or "site-packages" not in file)
        ]
        return {
            "where": own[-1] if own else str(self.file),
            "error": f"{action} raised {type(error).__name__}: {error!s:.500}",
            "mend": mend_for(error, samples),
        }


def end_with_parent() -> None:
    """Ends this whole process group once Cohort's end of standard input closes, however Cohort went.

    It takes a process: a thread would never run while a reward holds the interpreter's lock.
    """
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    if os.fork() == 0:
        os.closerange(1, 3)
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        hang_up.poll()
        os.killpg(0, signal.SIGKILL)


def main() -> None:
    end_with_parent()
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    worker = Worker()
    while request := json.loads(requests.readline() or "null"):
        reply = json.dumps(worker.answer(request), ensure_ascii=False)
        replies.write(f"\n{REPLY_MARK}{reply}\n")
        replies.flush()


if __name__ == "__main__":
    main()
