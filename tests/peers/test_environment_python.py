"""Python environments, compared with Transformers' schemas and with the same code run in this process."""

import json
import random
import runpy
import time

import numpy as np
import pytest
from environment_peer import FIXTURES, Source, calling, content, has_ended, opening, refusal

FILE = FIXTURES / "trl_tools.py"
DIVIDE = calling(("divide", {"a": 1, "b": 4}))


def misbehaving(how):
    return calling(("misbehave", {"how": how}))


@pytest.fixture
def source(tmp_path):
    tools = ["everything", "divide", "echo", "misbehave"]
    with Source(type="python", file=FILE, tools=tools, factory="Shop", timeout=1, working_folder=tmp_path) as opened:
        yield opened


def test_schemas_equal_those_of_transformers(source):
    from transformers.utils import get_json_schema

    module = runpy.run_path(str(FILE))
    shop = module["Shop"]()
    tools = [module[name] for name in ("everything", "divide", "echo", "misbehave")] + [shop.buy, shop.roll]
    assert json.dumps(source.do(opening())["tools"]) == json.dumps([get_json_schema(tool) for tool in tools])
    assert source.description == {"uses_tools": True, "reward_name": "Shop", "capacity": 0, "code": [str(FILE)]}


def test_results_and_exceptions_are_observations(source):
    source.do(opening())
    calls = [("echo", {"text": "é"}), ("divide", {"a": 1, "b": 0}), ("echo", {"text": ""}), ("_helper", {})]
    messages = source.do(calling(*calls, ("buy", {"price": "2.5"})))["messages"]
    assert [(m["name"], m["content"], m.get("error")) for m in messages] == [
        ("echo", "é", None),
        ("divide", str({"error": "division by zero"}), True),
        ("echo", str({"error": "it's empty"}), True),
        ("_helper", str({"error": "Tool _helper not found."}), True),
        ("buy", "None", None),
    ]
    assert source.finish() == 2.5


def test_concurrent_episodes_have_their_own_random_numbers(source):
    for seeds in ([0, 1, 2, 1], [2, 2, 7, 0]):
        starts = source.together(*[opening(seed) for seed in seeds])
        rolls = source.together(*[calling(("roll", {}))] * 4)
        for seed, start, roll in zip(seeds, starts, rolls, strict=True):
            python = random.Random(seed)
            assert start["text"] == f"['prompt'] {random.Random(0).random()} {python.random()}"
            assert content(roll) == f"{python.random()} {np.random.RandomState(seed).random()}"
        source.together(*[{"do": "drop"}] * 4)


def test_calls_of_different_episodes_overlap(source):
    source.together(*[opening()] * 16)
    began = time.monotonic()
    assert [content(reply) for reply in source.together(*[misbehaving("sleep")] * 16)] == ["sleep"] * 16
    assert time.monotonic() - began < 16 * 0.3 / 3


@pytest.mark.parametrize(
    ("how", "problem"), [("crash", "was killed"), ("hang", "timed out after 1 s"), ("flood", "more than 16 MiB")]
)
def test_a_failure_ends_only_its_own_episode(source, tmp_path, how, problem):
    source.together(opening(), opening())
    failed, other = source.together(misbehaving(how), misbehaving("sleep"))
    assert problem in failed["failure"]
    assert content(other) == content(source.do(misbehaving("sleep"), episode=1))
    assert how != "hang" or has_ended((tmp_path / "child.pid").read_text())
    source.do(opening())
    assert content(source.do(DIVIDE)) == "0.25"


def test_later_episodes_work_after_a_stop_a_lost_server_and_a_bad_reward(source):
    source.do(opening())
    assert source.do(misbehaving("hang"), stop_after_ms=50) == "stopped"
    source.do(opening())
    assert "was killed" in source.do(misbehaving("kill the server"))["failure"]
    source.do(opening())
    source.do(calling(("buy", {"price": "nan"})))
    assert "get_reward returned the reward nan" in source.finish()["failure"]


def test_closing_flushes_files_and_leaves_no_child(tmp_path, capfd):
    with Source(type="python", file=FILE, tools=["misbehave"], factory="Shop", working_folder=tmp_path) as source:
        source.do(opening())
        source.do(misbehaving("leave a child"))
        source.do(misbehaving("leave a file open"))
    assert (tmp_path / "unflushed").read_text() == "written"
    assert has_ended((tmp_path / "child.pid").read_text())
    assert "opening the shop" in capfd.readouterr().err


def test_the_row_chooses_from_a_map_of_factories():
    with Source(type="python", file=FILE, factory="BOTH") as source:
        assert source.do(opening(environment="shop", level=1))["text"].startswith("['level', 'prompt']")
        assert source.do(opening(environment="empty")) == {"text": "", "tools": None}
        assert source.finish() is None
        unknown = source.do(opening(environment="zoo"))
        assert unknown["bad_input"]
        assert "one of: shop, empty" in unknown["failure"]
        assert "reset raised AssertionError" in source.do(opening(environment="empty", fail=True))["failure"]


def test_recorded_code_that_holds_a_file_open_is_loaded_by_each_worker(tmp_path):
    (tmp_path / "words").write_text("first")
    (tmp_path / "copy.py").write_text('words = open("words")\ndef read():\n  "Reads."\n  return words.read()\n')
    with Source(type="python", file=tmp_path / "copy.py", original_file=tmp_path / "gone.py", tools=["read"]) as source:
        source.together(opening(), opening())
        assert [content(reply) for reply in source.together(*[calling(("read", {}))] * 2)] == ["first"] * 2
        assert source.description["reward_name"] == ""


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"tools": ["missing"]}, 'does not define "missing"'),
        ({"tools": ["undocumented"]}, 'does not describe "x"'),
        ({"factory": "random.Random"}, "Random has no reset method"),
        ({"tools": ["divide"], "python": "no-such-python"}, "set environment.python"),
        ({}, "no tools and no factory"),
    ],
)
def test_mistakes_appear_at_once(settings, problem):
    assert problem in refusal(type="python", file=FILE, **settings)
