"""Gives each open episode a worker process of its own. Needs only Python 3.8 and its standard library.

Separate processes keep the episodes' global random generators apart, and let a hang or a crash fail one episode only.
The server imports the user's code once and then forks workers as they are needed. A worker is reused by later episodes.
Requests and responses are lines of JSON-RPC on standard input and output.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import json
import os
import resource
import selectors
import signal
import socket
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

from cohort_worker import exit_with_parent, take_standard_streams
from episode_worker import EpisodeWorker, encode_response

READ_BYTES = 1 << 20


def kill_with_descendants(pid: int) -> None:
    children: dict[int, list[int]] = {}
    for status in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parent = int((status / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(status.name))
    pending = [pid]
    for process in pending:
        pending += children.pop(process, [])
        with contextlib.suppress(OSError):
            os.kill(process, signal.SIGKILL)


def unforkable_resources() -> tuple[int, int]:
    """Counts threads, which a fork loses, and open files and connections, which forks would share."""
    gc.collect()
    return threading.active_count(), len(os.listdir("/proc/self/fd"))


def run_forked(worker: EpisodeWorker, connection: socket.socket) -> NoReturn:
    atexit._clear()  # The server runs the handlers that the import registered.
    if "torch" in sys.modules:  # Its thread pool does not survive a fork.
        sys.modules["torch"].set_num_threads(1)
    with contextlib.suppress(ConnectionError):
        worker.serve(connection)
    # Finalizing the interpreter in hundreds of workers would take seconds, so do only what the user can observe.
    atexit._run_exitfuncs()
    for each in gc.get_objects():
        with contextlib.suppress(Exception):
            if isinstance(each, (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
                each.flush()
    os._exit(0)


class WorkerProcess:
    def __init__(self, pid: int, connection: socket.socket) -> None:
        self.pid = pid
        self.connection = connection
        self.received = bytearray()
        self.request_id: int | None = None  # The request that it is working on.
        self.ending: str | None = None  # How it ended, once it has.


class ForkServer:
    def __init__(self) -> None:
        self.requests, self.responses = take_standard_streams()
        load = json.loads(self.requests.readline())
        self.worker = EpisodeWorker(load["params"]["settings"])
        self.write(self.worker.respond(load, self.preload if load["params"]["preload"] else lambda: {"can_fork": True}))
        # The garbage collector would otherwise copy the shared pages into every worker.
        gc.freeze()
        self.idle: list[WorkerProcess] = []
        self.assigned: dict[int, WorkerProcess] = {}
        self.selector = selectors.PollSelector()
        self.selector.register(self.requests, selectors.EVENT_READ)

    def preload(self) -> dict[str, Any]:
        before = unforkable_resources()
        self.worker.load()
        return {"can_fork": unforkable_resources() == before}

    def write(self, response: bytes | bytearray) -> None:
        self.responses.buffer.write(b"\n" + response)
        self.responses.buffer.flush()

    def running(self) -> list[WorkerProcess]:
        return [key.data for key in self.selector.get_map().values() if key.data]

    def fork(self) -> WorkerProcess:
        ours, theirs = socket.socketpair()
        pid = os.fork()
        if pid == 0:
            self.requests.close()
            self.responses.close()
            for connection in (ours, *(other.connection for other in self.running())):
                connection.close()
            run_forked(self.worker, theirs)
        theirs.close()
        process = WorkerProcess(pid, ours)
        self.selector.register(ours, selectors.EVENT_READ, process)
        return process

    def end(self, process: WorkerProcess) -> None:
        kill_with_descendants(process.pid)
        status = os.waitpid(process.pid, 0)[1]
        if os.WIFSIGNALED(status):
            process.ending = f"crashed or was killed ({signal.strsignal(os.WTERMSIG(status))})"
        else:
            process.ending = f"exited with status {os.WEXITSTATUS(status)}"
        self.selector.unregister(process.connection)
        process.connection.close()
        if process in self.idle:
            self.idle.remove(process)

    def fail(self, request_id: int, problem: str, hint: str) -> None:
        self.write(encode_response(request_id, {"where": "environment", "error": problem, "hint": hint}))

    def report_ending(self, process: WorkerProcess) -> None:
        if process.ending and process.request_id is not None:
            problem = f"the episode's process {process.ending}"
            self.fail(process.request_id, problem, "look for the cause in the environment's code")

    def release(self, episode: int) -> None:
        process = self.assigned.pop(episode, None)
        if process is None or process.ending:
            return
        if process.request_id is None:
            self.idle.append(process)
        else:
            self.end(process)

    def forward_request(self, line: bytes) -> None:
        request = json.loads(line)
        episode = request["params"].get("episode")
        if request["method"] == "release":
            self.release(episode)
        if "id" not in request:
            return
        try:
            if episode not in self.assigned:
                self.assigned[episode] = self.idle.pop() if self.idle else self.fork()
        except OSError as error:
            self.fail(request["id"], f"cannot start a process ({error})", "lower environment.max_concurrent")
            return
        process = self.assigned[episode]
        process.request_id = request["id"]
        self.report_ending(process)
        with contextlib.suppress(OSError):  # The next read finds that it has ended.
            process.connection.sendall(line + b"\n")

    def forward_response(self, process: WorkerProcess) -> None:
        data = b""
        with contextlib.suppress(OSError):
            data = process.connection.recv(READ_BYTES)
        process.received += data
        if not data:
            self.end(process)
            self.report_ending(process)
        elif data.endswith(b"\n"):
            self.write(process.received)
            process.received.clear()
            process.request_id = None

    def serve(self) -> None:
        unfinished = b""
        while True:
            for key, _ in self.selector.select():
                if key.data is None:
                    data = os.read(key.fd, READ_BYTES)
                    if not data:
                        return
                    *lines, unfinished = (unfinished + data).split(b"\n")
                    for line in lines:
                        self.forward_request(line)
                elif not key.data.ending:
                    self.forward_response(key.data)

    def close(self) -> None:
        """Lets the workers close their environments and flush their files."""
        for process in self.running():
            process.connection.shutdown(socket.SHUT_WR)
        for process in self.running():
            os.waitpid(process.pid, 0)


def main() -> None:
    exit_with_parent(grace_seconds=2)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    server = ForkServer()
    server.serve()
    server.close()
