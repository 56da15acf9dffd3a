"""Files that pandas and datasets write, read by Cohort and by datasets."""

import json

import datasets
import pandas as pd

TEXTS = ['say "hi", twice', "two\nlines; é 😀", "it's a \\ and a \x07"]
CHATS = [[{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}] for text in TEXTS]

RECORDER = """
import json

def record(prompts, completions, completion_ids, trainer_state, log_metric, log_extra, **columns):
    with open("seen.json", "w") as file:
        json.dump({"prompt": prompts, **columns}, file)
    return [0] * len(prompts)
"""


def seen_by_a_reward(cohort, name):
    (cohort.folder / "recorder.py").write_text(RECORDER)
    reward = {"type": "python", "file": "recorder.py", "function": "record"}
    cohort.write_project(model={"name": "builtin:tiny"}, rewards=[reward])
    cohort.run("score", "project.yaml", name, "--rewards-only")
    return json.loads((cohort.folder / "seen.json").read_text())


def test_csv_columns_have_the_types_that_datasets_gives(cohort):
    columns = {
        "prompt": ["a", "b", "c"],
        "completion": ["x", "y", "z"],
        "whole": ["007", "-2", " +3"],
        "real": ["1", "2.5e1", ".5"],
        "gap": ["2", "", "NaN"],
        "truth": ["TRUE", "false", "True"],
        "maybe": ["true", "", "False"],
        "mixed": ["1", "N/A", "y"],
        "words": ["None", " ", "true"],
        "list": ['"[1, 2]"', "[]", "[3]"],
        "day": ["2024-01-31", "2024-02-01", ""],
        "blank": ["", "", ""],
        "": ["0", "1", "2"],
    }
    rows = [columns, *zip(*columns.values(), strict=True)]
    file = cohort.folder / "rows.csv"
    file.write_text("".join(",".join(row) + "\n" for row in rows))
    expected = datasets.Dataset.from_csv(str(file), cache_dir=str(cohort.folder / "cache")).to_dict()
    del expected["completion"]
    # As text, since 1 == 1.0 == True.
    assert json.dumps(seen_by_a_reward(cohort, file.name)) == json.dumps(expected)


def test_chats_come_back_from_what_pandas_and_datasets_write(cohort):
    columns = {"prompt": CHATS, "completion": TEXTS, "level": [1, 2, 3]}
    frame = pd.DataFrame(columns)
    dataset = datasets.Dataset.from_dict(columns)
    frame.to_csv(cohort.folder / "pandas.tsv", sep="\t", index=False, encoding="utf-16")
    frame.to_json(cohort.folder / "columns.json")
    frame.to_json(cohort.folder / "split.json", orient="split", indent=2)
    dataset.to_csv(cohort.folder / "datasets.csv")
    dataset.to_json(cohort.folder / "table.json", orient="table", lines=False, index=False)
    for name in ["pandas.tsv", "columns.json", "split.json", "datasets.csv", "table.json"]:
        assert seen_by_a_reward(cohort, name) == {"prompt": CHATS, "level": [1, 2, 3]}, name
