"""Imports a user's modules from their recorded source text, even if the files have since changed.

A module keeps its original path, so `__file__` leads to the data beside it and tracebacks name the file to correct.
A module that has not been recorded is read once, when it is first needed, and is then added to the record.
"""

from __future__ import annotations

import ast
import base64
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import os
import sys
import sysconfig
import types
from collections.abc import Iterator, Sequence
from pathlib import Path

PACKAGE = "cohort_rewards"


def decode_modules(modules: dict[str, str]) -> dict[Path, bytes]:
    return {Path(path): base64.b64decode(text) for path, text in modules.items()}


def imports_of(source: bytes, file: Path) -> Iterator[tuple[int, str]]:
    """Yields the level and dotted name of every import in a file, including those inside functions."""
    for node in ast.walk(ast.parse(source, str(file))):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)


def absolute(path: str | Path) -> Path:
    """Resolves `..` without following links."""
    return Path(os.path.abspath(path))


def is_installed(file: Path) -> bool:
    """Whether the file belongs to a Python installation. A virtual environment is often beside the reward file."""
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_packages or Path(sysconfig.get_path("stdlib")) in file.parents


def importing_file() -> Path:
    """The file whose statement or call started the import in progress."""
    frame: types.FrameType | None = sys._getframe()
    while frame and (frame.f_code.co_filename.startswith("<") or frame.f_globals is vars(importlib)):
        frame = frame.f_back
    return Path(frame.f_code.co_filename if frame else "")


class Sources(importlib.abc.MetaPathFinder):
    """The text of the reward file `main` and of the user's modules that it uses, by path."""

    def __init__(self, main: Path, recorded: dict[Path, bytes]) -> None:
        self.main = main
        self.files = dict(recorded)
        self.reported = set(recorded)
        self.interpreter_path = set(sys.path)
        self.package_root = main.parent
        is_file = recorded.__contains__ if recorded else Path.is_file
        while self.package_root.name.isidentifier() and is_file(self.package_root / "__init__.py"):
            self.package_root = self.package_root.parent

    def import_main(self) -> types.ModuleType:
        first_time = not self.files
        self.install()
        imports = list(imports_of(self.read(self.main), self.main))
        relative = any(level for level, _ in imports)
        parts = self.main.relative_to(self.package_root).with_suffix("").parts
        if len(parts) > 1 and (relative or any(name.partition(".")[0] == parts[0] for _, name in imports)):
            sys.path.insert(0, str(self.package_root))
            sys.path += [str(self.main.parent), os.getcwd()]
            module = importlib.import_module(".".join(part for part in parts if part != "__init__"))
        else:
            sys.path.insert(0, str(self.main.parent))
            sys.path += [str(self.package_root), os.getcwd()]
            module = self.execute_as_script(relative)
        if first_time:
            self.read_later_imports()
        return module

    def take_new(self) -> dict[Path, bytes]:
        """The files that were read since the last call."""
        new = {file: text for file, text in self.files.items() if file not in self.reported}
        self.reported.update(new)
        return new

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), self)
        from_disk = importlib.machinery.SourceFileLoader.get_code

        # Replacing the loader's method also covers modules that are loaded by path, and bypasses stale bytecode.
        def get_code(loader: importlib.machinery.SourceFileLoader, fullname: str) -> types.CodeType | None:
            file = absolute(loader.path)
            return (
                self.compile(file) if file in self.files or self.is_user_module(file) else from_disk(loader, fullname)
            )

        importlib.machinery.SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        """Finds a recorded module even if its file no longer exists."""
        find_on_disk = importlib.machinery.PathFinder.find_spec
        name = fullname.rpartition(".")[2]
        if not any(name in file.parts or name == file.stem for file in self.files):
            return None
        entries = [entry for entry in (sys.path if path is None else path) if isinstance(entry, str)]
        places = [absolute(entry) / name for entry in entries]
        for index, place in enumerate(places):
            for file in (place / "__init__.py", place.with_name(f"{name}.py")):
                if file in self.files:
                    earlier = find_on_disk(fullname, entries[:index])
                    if earlier and earlier.origin:
                        return earlier
                    return importlib.util.spec_from_file_location(fullname, file)

        folders = [str(place) for place in places if any(place in file.parents for file in self.files)]
        if not folders or find_on_disk(fullname, entries):
            return None
        namespace = importlib.machinery.ModuleSpec(fullname, None, is_package=True)
        namespace.submodule_search_locations = folders
        return namespace

    def execute_as_script(self, has_relative_imports: bool) -> types.ModuleType:
        name = self.main.stem
        if has_relative_imports:
            package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
            package.__path__ = [str(self.main.parent)]
            name = f"{PACKAGE}.{name}"
        elif name in sys.modules or name in getattr(sys, "stdlib_module_names", ()):
            name = f"{PACKAGE}_{name}"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(self.main)
        module.__package__ = name.rpartition(".")[0]
        exec(self.compile(self.main), vars(module))
        return module

    def read(self, file: Path) -> bytes:
        if file not in self.files:
            self.files[file] = file.read_bytes()
        return self.files[file]

    def compile(self, file: Path) -> types.CodeType:
        source = self.read(file)
        code = compile(source, str(file), "exec", dont_inherit=True)
        # Tracebacks and inspect.getsource then show the lines that ran.
        lines = importlib.util.decode_source(source).splitlines(keepends=True)
        linecache.cache[str(file)] = (len(source), None, lines, str(file))
        return code

    def own_folders(self) -> list[Path]:
        """The import folders that come from the project, as opposed to the interpreter."""
        added = (absolute(entry) for entry in sys.path if entry not in self.interpreter_path)
        return [self.main.parent, self.package_root, Path.cwd(), *added]

    def is_user_module(self, file: Path) -> bool:
        if is_installed(file):
            return False
        if self.main.parent in file.parents or (file.name == "__init__.py" and file.parent in self.main.parents):
            return True
        # Libraries also add folders to sys.path, for the code that they generate or download.
        return importing_file() in self.files and any(folder in file.parents for folder in self.own_folders())

    def read_later_imports(self) -> None:
        """Reads the modules that an import statement inside a function would load."""
        pending = list(self.files)
        while pending:
            file = pending.pop()
            try:
                imports = list(imports_of(self.files[file], file))
            except (SyntaxError, ValueError):  # The module's own import will say what is wrong.
                continue
            for level, name in imports:
                for place in [absolute(file.joinpath(*[".."] * level))] if level else self.own_folders():
                    for part in name.split("."):
                        place /= part
                        for found in (place.parent / f"{part}.py", place / "__init__.py"):
                            if found not in self.files and found.is_file() and not is_installed(found):
                                self.read(found)
                                pending.append(found)
