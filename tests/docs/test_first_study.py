"""The tutorial's commands and its edit to the study file, run as they are written."""

import re
import shlex

import pandas as pd
import pytest
import tomlkit

from scripts.references import DOCS
from tests.support.commands import run

BLOCKS = re.findall(r"```(sh|toml)\n(.*?)```", (DOCS / "first-study.md").read_text(encoding="utf-8"), re.DOTALL)
COMMANDS = {shlex.split(text)[1]: shlex.split(text)[1:] for kind, text in BLOCKS if kind == "sh"}
[QUESTIONS] = [tomlkit.parse(text)["task"]["questions"] for kind, text in BLOCKS if kind == "toml"]


@pytest.mark.soak
def test_the_tutorial_gives_each_system_a_win_rate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"item": item, "system": system, "input": f"Question {item}?", "text": f"Answer {number} to question {item}."}
        for item in range(1, 13)
        for number, system in enumerate(["small", "medium", "large"])
    ]
    pd.DataFrame(rows).to_csv("outputs.csv", index=False)

    run(*COMMANDS["init"])
    path = tmp_path / "mystudy/study.toml"
    settings = tomlkit.parse(path.read_text(encoding="utf-8"))
    settings["task"]["questions"] = QUESTIONS
    path.write_text(tomlkit.dumps(settings), encoding="utf-8")
    run(*COMMANDS["check"])
    run(*COMMANDS["rehearse"])

    systems = pd.read_csv("mystudy/report/tables/systems.csv")
    assert set(systems["question"]) == {"helpful"}
    assert sorted(systems["system"]) == ["large", "medium", "small"]
    assert systems["win_rate"].between(0, 1).all()
