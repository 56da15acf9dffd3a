"""The `judge` reward: against llama.cpp's server, and against a mock for the faults that a server can have."""

import json
import re
import socket
import subprocess
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain

import pytest
from conftest import llama_cpp_file

REPLY = re.compile(r"<(reply[\w-]+)>\n(.*?)\n</\1>", re.S)


class MockJudge(BaseHTTPRequestHandler):
    """Prefers the reply with the largest checksum, unless the server has a fault queued."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "time": time.monotonic()})
        if self.server.barrier:
            self.server.barrier.wait(20)
        values = [checksum(text) for _, text in REPLY.findall(request["messages"][1]["content"])]
        ranking = sorted(range(1, len(values) + 1), key=lambda number: -values[number - 1])
        verdict = {"reasoning": "By checksum.", "score": values[0] % 11, "ranking": ranking}
        fault = self.server.faults.pop(0) if self.server.faults else None
        content = fault if isinstance(fault, str) else f"<think>Hm.</think>\n```json\n{json.dumps(verdict)}\n```"
        usage = {"prompt_tokens": 100, "completion_tokens": 7}
        body = json.dumps({"choices": [{"message": {"content": content}}], "usage": usage}).encode()
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def checksum(text):
    return sum(position * byte for position, byte in enumerate(text.strip().encode(), 1))


@pytest.fixture
def mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockJudge) as server:
        server.requests, server.faults, server.barrier = [], [], None
        server.url = f"http://127.0.0.1:{server.server_port}/v1/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def write_project(cohort, url, **settings):
    cohort.write_project(
        model={"name": "builtin:tiny"},
        data={"train": cohort.write_rows("rows.jsonl", [{"prompt": f"Q{i}", "topic": f"t{i}"} for i in range(2)])},
        rollout={"prompts_per_step": 2, "group_size": 4, "max_tokens": 6},
        rewards=[{"type": "judge", "url": url, "model": "wise", "rubric": "Stay on {{ topic }}."} | settings],
        run={"steps": 1},
    )


def groups_of(cohort):
    return [group["samples"] for group in cohort.read_rows("run/rollouts/step-000001.jsonl")]


def test_scores_are_concurrent_recorded_and_counted(cohort, mock):
    write_project(cohort, mock.url, concurrency=4, parameters={"temperature": None, "max_tokens": 9})
    mock.barrier = threading.Barrier(4)
    cohort.run("train", "project.yaml", "--out", "run")
    assert not mock.barrier.broken
    for sample in chain(*groups_of(cohort)):
        assert sample["rewards"]["judge"] == checksum(sample["text"]) % 11 / 10
        assert sample["reasons"]["judge"] == "By checksum."
    (metrics,) = cohort.read_rows("run/metrics.jsonl")
    assert (metrics["judge/prompt_tokens"], metrics["judge/completion_tokens"]) == (800, 56)
    for request in mock.requests:
        assert (request["path"], request["model"], request["max_tokens"]) == ("/v1/chat/completions", "wise", 9)
        assert "temperature" not in request
        assert re.search(r"Stay on t(\d)\..*\nQ\1\n", "".join(m["content"] for m in request["messages"]), re.S)
    cohort.run("verify", "run")
    assert len(mock.requests) == 8


def test_a_group_is_ranked_in_one_shuffled_request(cohort, mock):
    write_project(cohort, mock.url, mode="rank", requests_per_minute=120)
    cohort.run("train", "project.yaml", "--out", "run")
    groups = groups_of(cohort)
    for samples in groups:
        worst_first = sorted(samples, key=lambda sample: checksum(sample["text"]))
        assert [sample["reward"] for sample in worst_first] == pytest.approx([0, 1 / 3, 2 / 3, 1])
    shown = [
        [text.strip() for _, text in REPLY.findall(request["messages"][1]["content"])] for request in mock.requests
    ]
    assert len(shown) == 2
    assert "accuracy" not in cohort.read_rows("run/metrics.jsonl")[0]
    assert any([sample["text"].strip() for sample in samples] not in shown for samples in groups)
    assert mock.requests[1]["time"] - mock.requests[0]["time"] > 0.1


@pytest.mark.parametrize(
    ("mode", "reply"),
    [("score", "I would say 7."), ("score", '{"score": 11}'), ("score", "[7]"), ("rank", '{"ranking": [1, 1, 2, 3]}')],
)
def test_a_reply_that_cannot_be_read_is_a_failure(cohort, mock, mode, reply):
    write_project(cohort, mock.url, mode=mode, concurrency=1)
    mock.faults = [reply]
    assert "cannot be read" in cohort.refusal("train", "project.yaml", "--out", "stopped", status=1)
    mock.faults = [429, reply]
    cohort.run("train", "project.yaml", "--out", "run", "--set", "rewards.judge.on_error=skip")
    rewards = [sample["reward"] for sample in chain(*groups_of(cohort))]
    assert rewards.count(None) == (1 if mode == "score" else 4)


def test_the_judge_sees_how_an_episode_opened(cohort, mock):
    write_project(cohort, mock.url)
    template = "{% for m in messages %}{{ m.content }};{% endfor %}{% if add_generation_prompt %}>{% endif %}"
    game = ["--set", "environment.type=builtin", "--set", f"model.chat_template={json.dumps(template)}"]
    cohort.run("train", "project.yaml", "--out", "run", *game)
    cohort.run("rescore", "run")
    assert ["Guess my number" in request["messages"][1]["content"] for request in mock.requests] == [True] * 16


def test_mistakes_in_the_project_are_named_before_any_request(cohort, mock):
    write_project(cohort, None)
    assert "url" in cohort.refusal("plan", "project.yaml")
    write_project(cohort, mock.url, rubric="Stay on {{ topik }}.")
    assert re.search("rows.jsonl:1.*topik", cohort.refusal("train", "project.yaml", "--out", "run"))
    assert mock.requests == []


def test_llama_cpp_judges(cohort):
    cohort.write_project(
        model={"name": "HuggingFaceTB/SmolLM2-135M-Instruct"}, rollout={"max_tokens": 1}, run={"steps": 1}
    )
    cohort.run("train", "project.yaml", "--out", "judge", "--set", "rollout.prompts_per_step=1")
    cohort.run("export", "judge", "--format", "gguf", "--out", "judge.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [llama_cpp_file("llama-server"), "-m", "judge.gguf", "--port", str(port), "-t", "2", "-c", "2048"]
    with subprocess.Popen(command, cwd=cohort.folder, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None
                time.sleep(0.1)
            # So small a judge rambles unless it is pushed to close its strings.
            limits = {"max_tokens": 100, "logit_bias": [['",', 12]]}
            write_project(cohort, f"http://127.0.0.1:{port}/v1", parameters=limits)
            few = ["--set", "rollout.prompts_per_step=1", "--set", "rollout.group_size=2"]
            cohort.run("train", "project.yaml", "--out", "run", *few)
        finally:
            server.kill()
    assert all(sample["reward"] in [score / 10 for score in range(11)] for sample in groups_of(cohort)[0])
    assert cohort.read_rows("run/metrics.jsonl")[0]["judge/prompt_tokens"] > 200


def is_ready(port):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/health").status
        )
    except OSError:
        return False
