import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

BUILD = Path(os.environ.get("COHORT_BUILD", Path(__file__).parents[2] / "build"))


def llama_cpp_file(name):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("COHORT_LLAMA_CPP") or cache / "cohort/llama.cpp/env")
    found = [path for folder in (".", "lib", "bin", "build/bin") if (path := root / folder / name).exists()]
    if not found:
        report = pytest.fail if "COHORT_LLAMA_CPP" in os.environ or shutil.which("micromamba") else pytest.skip
        report(
            f"no {name} under {root}. Install micromamba and run packaging/python, which then fetches llama.cpp; "
            "or set COHORT_LLAMA_CPP to the folder of your own"
        )
    return found[0]


class Cohort:
    """The program, working on one project in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder

    def write_rows(self, name, rows):
        (self.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    def read_rows(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().split("\n") if line]

    def write_project(self, **sections):
        project = {"data": {"train": "builtin:copy"}, "rewards": [{"type": "regex", "pattern": "e"}], **sections}
        (self.folder / "project.yaml").write_text(yaml.safe_dump(project))

    def run(self, *arguments):
        command = [BUILD / "bin/cohort", "--no-gui", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, *arguments, status=2):
        """Runs a command that must fail, and returns its error message."""
        command = [BUILD / "bin/cohort", "--no-gui", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stderr

    def messages(self, *arguments):
        """Runs a command that must succeed, and returns its notes and warnings."""
        return self.refusal(*arguments, status=0)

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).split("\n") if line]


@pytest.fixture
def cohort(tmp_path):
    return Cohort(tmp_path)


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Folders of small random models that Transformers saved, by the names in tiny_models.py."""
    from tiny_models import save_tiny_models

    return save_tiny_models(tmp_path_factory.mktemp("models"))
