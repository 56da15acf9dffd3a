"""Cohort and huggingface_hub share one cache: neither fetches what the other has fetched."""

import hashlib
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pytest
from huggingface_hub.utils import WeakFileLock
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

COHORT = Path(os.environ.get("COHORT_BUILD", Path(__file__).resolve().parents[2] / "build")) / "bin" / "cohort"
MODEL = "acme/tiny"
COMMIT = "c0ffee" + "0" * 34
REVISIONS = ["main", "refs/pr/3", COMMIT]


def byte_tokenizer():
    vocabulary = {character: index for index, character in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<end>"])
    return tokenizer.to_str()


CONFIG = {
    "architectures": ["GPT2LMHeadModel"],
    "model_type": "gpt2",
    "vocab_size": 257,
    "n_embd": 16,
    "n_head": 2,
    "n_layer": 1,
    "n_positions": 128,
    "eos_token_id": 256,
}
FILES = {
    "config.json": json.dumps(CONFIG).encode(),
    "tokenizer.json": byte_tokenizer().encode(),
    "tokenizer_config.json": json.dumps({"eos_token": "<end>"}).encode(),
    "chat_template.jinja": b"[{{ messages[0]['content'] }}]",
}
IN_LFS = {"tokenizer.json"}


def git_hash(name):
    return hashlib.sha1(b"blob %d\0" % len(FILES[name]) + FILES[name]).hexdigest()


def etag(name):
    return hashlib.sha256(FILES[name]).hexdigest() if name in IN_LFS else git_hash(name)


def tree_entry(name):
    entry = {"type": "file", "path": name, "size": len(FILES[name]), "oid": git_hash(name)}
    if name in IN_LFS:
        entry["lfs"] = {"oid": etag(name), "size": len(FILES[name]), "pointerSize": 130}
    return entry


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        name = unquote(path.rsplit("/", 1)[1])
        self.server.requests.append((self.command, name))
        if path.startswith(f"/api/models/{MODEL}/tree/"):
            self.answer(200, {}, json.dumps([tree_entry(name) for name in FILES]).encode())
        elif path.startswith(f"/api/models/{MODEL}"):
            info = {"id": MODEL, "sha": COMMIT, "siblings": [{"rfilename": name} for name in FILES]}
            self.answer(200, {}, json.dumps(info).encode())
        elif name in FILES:
            self.answer(200, {"ETag": f'"{etag(name)}"'}, FILES[name])
        else:
            self.answer(404, {"X-Error-Code": "EntryNotFound"}, b"")

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, headers, body):
        self.send_response(status)
        for key, value in {**headers, "X-Repo-Commit": COMMIT, "Content-Length": len(body)}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Hub(ThreadingHTTPServer):
    """A hub with one model, a cache, and both clients pointed at them."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.requests = []
        self.folder = folder
        self.cache = folder / "hf home" / "hub"
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.python_options = {"endpoint": self.endpoint, "cache_dir": self.cache, "token": False}

    def downloads(self):
        return sorted(name for method, name in self.requests if method == "GET" and name in FILES)

    def start_cohort(self, revision="main", **variables):
        (self.folder / "rows.jsonl").write_text('{"question": "hi", "answer": "1"}\n')
        project = {
            "model": {"name": MODEL, "revision": revision},
            "data": {"train": "rows.jsonl", "prompt_column": "question", "answer_column": "answer"},
            "rewards": [{"type": "exact"}],
        }
        (self.folder / "project.yaml").write_text(json.dumps(project))
        return subprocess.Popen(
            [COHORT, "--no-gui", "preview", self.folder / "project.yaml"],
            env={"HF_HOME": str(self.cache.parent), "HF_ENDPOINT": self.endpoint, "LANG": "C.UTF-8", **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run_cohort(self, revision="main", **variables):
        expect_preview(self.start_cohort(revision, **variables))


def expect_preview(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert json.loads(output)["text"] == "[hi]"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("revision", REVISIONS)
def test_python_uses_what_cohort_fetched(hub, revision):
    hub.run_cohort(revision)
    for local_files_only in (True, False):
        for name, content in FILES.items():
            path = huggingface_hub.hf_hub_download(
                MODEL, name, revision=revision, local_files_only=local_files_only, **hub.python_options
            )
            assert Path(path).read_bytes() == content
    assert hub.downloads() == sorted(FILES)

    absent = huggingface_hub.try_to_load_from_cache(MODEL, "generation_config.json", hub.cache, revision)
    assert absent is huggingface_hub._CACHED_NO_EXIST
    report = huggingface_hub.scan_cache_dir(hub.cache)
    assert not report.warnings
    assert report.size_on_disk == sum(map(len, FILES.values()))


@pytest.mark.parametrize("revision", REVISIONS)
def test_cohort_uses_what_python_fetched(hub, revision):
    for name in FILES:
        huggingface_hub.hf_hub_download(MODEL, name, revision=revision, **hub.python_options)
    hub.requests.clear()
    hub.run_cohort(revision, HF_HUB_OFFLINE="1")
    assert not hub.requests
    hub.run_cohort(revision)
    assert not hub.downloads()


def test_a_commit_from_snapshot_download_needs_no_network(hub):
    huggingface_hub.snapshot_download(MODEL, **hub.python_options)
    hub.requests.clear()
    hub.run_cohort(COMMIT)
    assert not hub.requests


def test_cohort_waits_for_pythons_lock(hub):
    lock = hub.cache / ".locks" / "models--acme--tiny" / f"{etag('config.json')}.lock"
    lock.parent.mkdir(parents=True)
    with WeakFileLock(lock):
        process = hub.start_cohort()
        assert any("waiting for another program" in line for line in process.stderr)
        assert not hub.downloads()
    expect_preview(process)
