"""MCP and OpenEnv servers, compared with what their own clients receive."""

import asyncio
import contextlib
import json
import runpy
import socket
import sys
import threading
import time

import pytest
import requests
from environment_peer import FIXTURES, Source, calling, content, has_ended, opening, refusal, saying

MCP_COMMAND = [sys.executable, str(FIXTURES / "mcp_server.py")]


def misbehaving(how):
    return calling(("misbehave", {"how": how}))


def as_schema(name, description, parameters):
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


async def ask_mcp_server(calls):
    import mcp

    server = mcp.StdioServerParameters(command=MCP_COMMAND[0], args=MCP_COMMAND[1:])
    async with mcp.stdio_client(server, sys.__stderr__) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()
        return (await session.list_tools()).tools, [await session.call_tool(*call) for call in calls]


def test_mcp():
    calls = [("divide", {"a": 1, "b": 4}), ("divide", {"a": 1, "b": 0})]
    tools, (good, bad) = asyncio.run(ask_mcp_server(calls))
    with Source(type="mcp", command=MCP_COMMAND) as source:
        schemas = [as_schema(tool.name, tool.description, tool.inputSchema) for tool in tools]
        assert json.dumps(source.together(*[opening()] * 16)[0]["tools"]) == json.dumps(schemas)
        assert [(m["content"], m.get("error")) for m in source.do(calling(*calls, ("x", {})))["messages"]] == [
            (good.content[0].text, None),
            (str({"error": bad.content[0].text}), True),
            (str({"error": "Tool x not found."}), True),
        ]
        began = time.monotonic()
        (pid,) = {content(reply) for reply in source.together(*[misbehaving("sleep")] * 16)}
        assert time.monotonic() - began < 16 * 0.3 / 3
        assert source.do(misbehaving("hang"), stop_after_ms=50) == "stopped"
    assert has_ended(pid)


def test_mcp_server_is_restarted_only_if_it_must_be():
    with Source(type="mcp", command=MCP_COMMAND, timeout=0.5) as source:
        source.together(opening(), opening())
        hung, other = source.together(misbehaving("hang"), misbehaving("not"))
        assert "timed out after 0.5 s" in hung["failure"]
        assert content(source.do(misbehaving("not"))) == content(other)
        assert "timed out" in source.do(misbehaving("block"))["failure"]
        assert has_ended(content(other))
        assert "exited with status 3" in source.do(misbehaving("crash"))["failure"]


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        (["no-such-server"], "cannot run"),
        (["sh", "-c", "echo broken >&2; exit 2"], 'status 2 after printing "broken"'),
        (["head", "-c", "20000000", "/dev/zero"], "more than 16 MiB"),
    ],
)
def test_mcp_refusals(command, problem):
    assert problem in refusal(type="mcp", command=command)


@pytest.fixture(scope="module")
def openenv():
    import uvicorn

    app = runpy.run_path(str(FIXTURES / "openenv_apps.py"))["app"]
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        server.address = f"127.0.0.1:{listener.getsockname()[1]}"
        yield server
        server.should_exit = True
        thread.join()


def test_openenv_game(openenv):
    with Source(type="openenv", url=f"ws://{openenv.address}/game/ws") as source:
        assert (source.description["uses_tools"], source.description["capacity"]) == (False, 3)
        for ending in ("drop", "finish", "drop"):
            starts = source.together(opening(4, topic="cats"), opening(5), opening(6))
            assert [start["text"] for start in starts] == ["cats 4", "nothing 5", "nothing 6"]
            source.do(saying("hello"))
            replies = source.together(saying("bye"), saying("hi"))
            assert [(content(r), r["reward"], r["done"]) for r in replies] == [
                ("2: bye", 0.5, True),
                ("1: hi", 0.5, False),
            ]
            source.together(*[{"do": ending}] * 3)

        source.do(opening())
        assert "more than 16 MiB" in source.do(saying("flood"))["failure"]


def test_openenv_failures(openenv):
    with Source(type="openenv", url=f"http://{openenv.address}/game", timeout=1, max_concurrent=2) as source:
        assert source.description["capacity"] == 2
        source.together(opening(), opening())
        hung, broken = source.together(saying("hang"), saying("raise"))
        assert "timed out after 1 s" in hung["failure"]
        assert "the game broke" in broken["failure"]
        source.do(opening())
        for connection in list(openenv.server_state.connections):
            with contextlib.suppress(OSError):
                connection.transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        assert "dropped" in source.do(saying("hello"))["failure"]
        source.do(opening())
        assert content(source.do(saying("hello"))) == "1: hello"
        assert source.do(saying("hang"), stop_after_ms=50) == "stopped"


def test_openenv_action_as_a_tool(openenv):
    action = requests.get(f"http://{openenv.address}/moves/schema", timeout=30).json()["action"]
    del action["properties"]["metadata"]
    with Source(type="openenv", url=f"ws://{openenv.address}/moves") as source:
        assert source.description["capacity"] == 1
        assert source.do(opening())["tools"] == [as_schema("step", action.pop("description"), action)]
        reply = source.do(calling(("step", {"distance": "far"}), ("step", {"distance": 3}), ("step", {"distance": 1})))
        refused, moved, late = reply["messages"]
        assert refused["error"]
        assert "distance: Input should be a valid integer" in refused["content"]
        assert json.loads(moved["content"]) == {"position": 3, "goal": 3}
        assert (late["error"], reply["reward"], reply["done"]) == (True, 1, True)


def test_openenv_mcp_tools(openenv):
    from openenv.core.mcp_client import MCPToolClient

    with MCPToolClient(f"http://{openenv.address}/tools").sync() as client:
        schemas = [as_schema(tool.name, tool.description, tool.input_schema) for tool in client.list_tools()]
        quotient = client.call_tool("divide", a=1, b=4)
    with Source(type="openenv", url=f"ws://{openenv.address}/tools") as source:
        assert source.do(opening()) == {"text": "", "tools": schemas}
        good, bad = source.do(calling(("divide", {"a": 1, "b": 4}), ("divide", {"a": 1, "b": 0})))["messages"]
        assert good == {"role": "tool", "name": "divide", "content": str(quotient)}
        assert bad["error"]
        assert "division by zero" in bad["content"]


def test_openenv_refusals(openenv):
    assert "not a server's address" in refusal(type="openenv")
    assert "HTTP status 404" in refusal(type="openenv", url=f"ws://{openenv.address}/nothing")
