"""The built-in puzzles and their checkers, against a brute force over every possible answer."""

import ast
import itertools
import json
import operator
from fractions import Fraction

from reward_peer import scores

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def specs_of(cohort, task, split):
    cohort.write_project(model={"name": "builtin:tiny"}, data={"train": {"path": f"builtin:{task}", "split": split}})
    return [json.loads(row["answer"]) for row in cohort.lines("preview", "project.yaml")]


def value_and_mode(node):
    if isinstance(node, ast.Constant):
        return Fraction(node.value), node.value
    (a, left), (b, right) = value_and_mode(node.left), value_and_mode(node.right)
    operands = frozenset([left, right]) if isinstance(node.op, ast.Add | ast.Mult) else (left, right)
    return OPERATORS[type(node.op)](a, b), (type(node.op), operands)


def countdown_answers(spec):
    """Each expression, with its mode if it is right."""
    for (a, b, c), x, y in itertools.product(itertools.permutations(spec["numbers"]), "+-*/", "+-*/"):
        for text in (f"({a}{x}{b}){y}{c}", f"{a}{x}({b}{y}{c})", f"{a} {x} {b} {y} {c}"):
            value, mode = value_and_mode(ast.parse(text, mode="eval").body)
            yield text, mode if value == spec["target"] else None


def coloring_answers(spec):
    given = spec["partial_colors"]
    for colors in itertools.product((1, 2, 3), repeat=spec["n"]):
        keeps = all(old in (None, colors[i]) for i, old in enumerate(given))
        mode = colors if keeps and all(colors[a - 1] != colors[b - 1] for a, b in spec["edges"]) else None
        yield " ".join(map(str, colors)), mode
        if keeps:
            yield "".join(str(colors[i]) for i, old in enumerate(given) if old is None), mode


def check_task(cohort, task, answers_of, identity, sizes):
    train, test = specs_of(cohort, task, "train"), specs_of(cohort, task, "test")
    specs = train + test
    assert (len(train), len(test)) == sizes
    assert len({identity(spec) for spec in specs}) == len(specs)
    for index, spec in enumerate(specs[::5]):
        texts, modes = zip(*answers_of(spec), strict=True)
        assert len(set(modes) - {None}) == spec["num_completions"], spec
        if index % 8:
            continue
        read = scores({"type": task}, [{"text": text, "answer": json.dumps(spec)} for text in texts], answers=True)
        assert [score for score, _ in read] == [mode is not None for mode in modes], spec
        pairs = {(mode, answer) for mode, (_, answer) in zip(modes, read, strict=True) if mode is not None}
        assert len(pairs) == len({answer for _, answer in pairs}) == spec["num_completions"], spec
    return specs


def test_countdown(cohort):
    def identity(spec):
        return frozenset(spec["numbers"]), spec["target"]

    for spec in check_task(cohort, "countdown", countdown_answers, identity, (384, 128)):
        assert len(set(spec["numbers"]) & set(range(2, 13))) == 3
        assert 2 <= spec["num_completions"] <= 8


def test_graph_coloring(cohort):
    def identity(spec):
        return frozenset(map(frozenset, spec["edges"])), tuple(spec["partial_colors"])

    for spec in check_task(cohort, "graph_coloring", coloring_answers, identity, (192, 96)):
        assert spec["n"] <= 6 and len(spec["edges"]) <= 8 and spec["partial_colors"].count(None) == 3
        assert 4 <= spec["num_completions"] <= 24


def test_the_python_example_scores(cohort):
    cohort.run("init", "python-reward", "--out", "example.yaml")
    rows = [{"prompt": "What is 26 + 8?", "completion": text, "answer": "34"} for text in ("34.", "34 or 35" * 10)]
    cohort.write_rows("rows.jsonl", rows)
    lines = cohort.lines("score", "example.yaml", "rows.jsonl", "--rewards-only", "--set", "model.name=builtin:tiny")
    assert [line["rewards"] for line in lines] == [{"correct": 1, "brief": 0.95}, {"correct": 0, "brief": 0}]
