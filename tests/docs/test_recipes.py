"""The recipes and the panels' settings, taken from the manual as they are written."""

import re
import shlex

import pandas as pd
import pytest
import tomlkit

from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.hits.arrival import Entrance
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.api import open_study
from devtools.studies import write_study
from scripts.references import DOCS
from tests.support.commands import run

RECIPES = re.findall(
    r"## ([^\n]+)\n[^#`]*```sh\n([^\n]+)\n```\s+```toml\n(.*?)```",
    (DOCS / "recipes.md").read_text(encoding="utf-8").replace("](outcomes.md#", "]("),
    re.DOTALL,
)
CONFIRMED = {
    "Two interfaces, different people": {"outcome": "mean_accuracy", "design": "between"},
    "Two interfaces, the same people, judged by a rating": {"outcome": "survey_ease", "test": "rank"},
    "Do people follow a model when it is wrong?": {"outcome": "over_reliance", "design": "within"},
    "A factorial design": {"outcome": "agreement", "contrast": "timing:evidence"},
    "Training, with a test before and after": {"test": "adjusted_items", "by": "sequence", "block": 3},
    "Showing that a change does no harm": {"test": "equivalence", "margin": 0.1},
    "Three labels for every text": None,
}


def test_every_recipe_is_run():
    assert [title for title, *_ in RECIPES] == list(CONFIRMED)
    assert (DOCS / "recipes.md").read_text(encoding="utf-8").count("```toml") == len(RECIPES)


@pytest.mark.soak
@pytest.mark.parametrize(("title", "command", "changes"), RECIPES, ids=[title for title, *_ in RECIPES])
def test_a_recipe_runs_from_launch_to_report(tmp_path, monkeypatch, title, command, changes):
    monkeypatch.chdir(tmp_path)
    run(*shlex.split(command)[1:])
    settings = tomlkit.parse((path := tmp_path / "mystudy/study.toml").read_text(encoding="utf-8")).unwrap()
    settings["recruitment"]["per_condition"] = 3
    for name, table in tomlkit.parse(changes).unwrap().items():
        settings[name] = settings.get(name, {}) | table if isinstance(table, dict) else table
    path.write_text(tomlkit.dumps(settings), encoding="utf-8")

    with open_study("mystudy") as study:
        assert [finding.text for finding in study.check().problems] == []
        rehearsal = study.rehearse()
    assert all(standing.usable >= standing.quota for standing in rehearsal.conditions.values())
    if expected := CONFIRMED[title]:
        [test] = rehearsal.report.tables["confirmatory"].to_dict("records")
        assert {name: test[name] for name in expected} == expected
    else:
        people, actions = (pd.read_csv(rehearsal.tables / f"{stem}.csv") for stem in ("participants", "actions"))
        kept = rehearsal.report.tables["screening"].query("not excluded").participant
        labels = actions[actions.participant.isin(kept) & ~actions.attention]["item"].value_counts()
        assert len(people) >= 6 and labels.tolist() == [3] * 24


@pytest.mark.parametrize(
    ("number", "query", "way_back"),
    [
        (0, {"id": "30039"}, "credit_token=abc&survey_code=30039"),
        (1, {"participantId": "9F3A", "assignmentId": "71C0", "projectId": "E2"}, "/project/YOUR-CODE/complete"),
    ],
    ids=["sona", "connect"],
)
def test_a_panel_names_its_people_and_gets_them_back(tmp_path, number, query, way_back):
    section = (DOCS / "marketplaces.md").read_text(encoding="utf-8").partition("### Sona")[2]
    settings = tomlkit.parse(re.findall(r"```toml\n(.*?)```", section, re.DOTALL)[number]).unwrap()
    policy, entrance = policy_for(load_study(write_study(tmp_path, **settings)).recruitment), Entrance(Mode.LIVE, "a")
    arrival = policy.read_arrival(query, entrance)
    assert arrival.worker == next(iter(query.values()))
    assert policy.way_back(arrival, "CODE", entrance).url.endswith(way_back)
