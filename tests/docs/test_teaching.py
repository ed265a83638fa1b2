"""The guide to a teaching study, run as it is written: its commands, its study file, and a trial in the browser."""

import csv
import json
import re
import shlex
import subprocess
from contextlib import ExitStack
from functools import partial

import pytest
import tomlkit

from crowdtrial.hits.standins.prolific.records import BONUS_LAG_SECONDS
from devtools.processes import COMMAND, answers, wait_until
from scripts.references import DOCS
from tests.support.clicking import label, press, read_code, start_trial, submit
from tests.support.corpora import preset_study
from tests.support.needs import program

BLOCKS = re.findall(r"```(sh|toml)\n(.*?)```", (DOCS / "teaching.md").read_text(encoding="utf-8"), re.DOTALL)
COMMANDS = [shlex.split(line)[1:] for kind, text in BLOCKS if kind == "sh" for line in text.splitlines()]
[CONDITIONS] = [tomlkit.parse(text)["conditions"] for kind, text in BLOCKS if kind == "toml"]


def edit(path, change):
    settings = tomlkit.parse(path.read_text())
    change(settings)
    path.write_text(tomlkit.dumps(settings))


def let_the_bonus_show(path):
    """Make the stand-in's one bonus as old as it must be to appear in its records."""
    records = json.loads(path.read_text())
    [bonus] = records["bonuses"].values()
    [paid_at] = bonus["payments"]
    bonus["payments"] = [paid_at - BONUS_LAG_SECONDS]
    path.write_text(json.dumps(records))


def until_the_next_step(lines):
    said = ""
    while "\nNext: " not in said:
        said += next(lines)
    return said


def follow(commands, home, stack, page, open_study):
    """What each command printed. Servers are left running, on ports of their own."""
    said = {}
    for words in commands:
        if words[0] in ("serve", "preview"):
            server = subprocess.Popen([*COMMAND, *words, "--port", "0"], cwd=home, stdout=subprocess.PIPE, text=True)
            stack.callback(server.communicate)
            stack.callback(server.kill)
            said[words[0]] = until_the_next_step(server.stdout)
            wait_until(partial(answers, re.search(r"http://[\d.:]+\d", said[words[0]])[0] + "/health"))
        else:
            done = subprocess.run([*COMMAND, *words], cwd=home, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            said[words[0]] = done.stdout
        assert "\nNext: " in said[words[0]], words
        if words[0] == "init":
            edit(home / "mystudy/study.toml", lambda settings: settings.update(conditions=CONDITIONS))
        if words[0] == "rehearse":
            edit(home / "mystudy/study.toml", lambda settings: settings["task"].update(minutes=0.2))
            # This test's browser is a script, which would be excluded and so win no bonus.
            edit(home / "mystudy/study.toml", lambda settings: settings.update(plan={"exclude_automation": []}))
        if words[0] == "launch":
            open_study(said)
            start_trial(page)
            label(page, 0, "music")
            submit(page)
            assert read_code(page)
            if (back := page.get_by_role("link", name="Finish and go back")).count():
                back.click()
    return said


@pytest.mark.soak
@pytest.mark.realtime
def test_the_guide_by_link_and_then_on_the_prolific_stand_in(tmp_path, page):
    corpus = preset_study("practice")[1]
    with (tmp_path / "texts.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *((d.text, d.label) for d in (*corpus.pool, *corpus.test))])

    def by_link(said):
        page.goto(re.search(r"http://\S+/join\S*", said["launch"])[0])

    def from_prolific(said):
        page.goto(re.search(r"marketplace: (\S+)", said["serve"])[1])
        press(page, "Take part")
        page.goto(page.get_by_role("link", name="Open the study").get_attribute("href"))

    with ExitStack() as stack:
        said = follow(COMMANDS, tmp_path, stack, page, by_link)
    assert "texts and words" in said["preview"] and "simulated" in said["rehearse"] and "1 paid" in said["pay"]
    tables = sorted((tmp_path / "mystudy/report/tables").glob("*.tex"))
    body = "".join(rf"\input{{{table}}}\clearpage" for table in tables)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    subprocess.run([program("pdflatex"), "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert tables and (tmp_path / "paper.pdf").exists()

    edit(tmp_path / "mystudy/study.toml", lambda settings: settings["recruitment"].update(marketplace="prolific"))
    again = [
        [*words, "--yes"] if words[0] == "launch" else words
        for words in COMMANDS[COMMANDS.index(["serve", "mystudy"]) :]
    ]
    with ExitStack() as stack:
        said = follow(again, tmp_path, stack, page, from_prolific)
    assert "0 paid, 0 nothing owed, 1 waiting" in said["pay"] and "of 1 rehearsal participant " in said["export"]

    let_the_bonus_show(tmp_path / "mystudy/marketplace/prolific-stand-in.json")
    with ExitStack() as stack:
        said = follow([["pay", "mystudy", "--yes"]], tmp_path, stack, page, from_prolific)
    assert "1 paid, 0 nothing owed, 0 waiting" in said["pay"] and "$3.00" in said["pay"]
