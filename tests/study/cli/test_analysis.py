import csv
import json

import pytest
import tomlkit

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.study.recruitment.check import Level, plan_findings
from tests.support.commands import printed
from tests.support.tables import made_up, write_folder


@pytest.fixture
def tables(tmp_path):
    frames = made_up(people=3)
    frames["actions"].loc[frames["actions"]["participant"] == "p002", "gold"] = "birds"
    return write_folder(tmp_path / "tables", frames)


def test_screen_writes_each_verdict_and_needs_no_accuracies(tables, tmp_path):
    (tables / "accuracy.csv").unlink()

    output = printed("screen", tables, "--out", tmp_path / "new/verdicts.csv")

    rows = list(csv.DictReader((tmp_path / "new/verdicts.csv").read_text().splitlines()))
    assert [row["excluded"] for row in rows] == ["false", "true", *["false"] * 4]
    assert "guessing" in rows[1]["reason"]
    assert "p002" in output
    assert "Next: crowdtrial analyze" in output


def test_screen_takes_thresholds_and_overrides(tables, tmp_path):
    (tables / "overrides.csv").write_text("Participant;Excluded;Reason\nP004;yes;My own test\n")

    said = printed("screen", tables, "--out", tmp_path / "v.csv", "--set", "guessing_bayes_factor=1e99", "--json")

    assert [person["participant"] for person in json.loads(said)["excluded"]] == ["p004"]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--set", "alpha"], "KEY=VALUE"),
        (["--set", "alpah=0.1"], "alpah is not a setting"),
        (["--set", "alpha=lots"], "alpha is 'lots'"),
        (["--out", "participants.csv"], "one of the tables that were read"),
    ],
)
def test_screen_refuses_mistakes(tables, monkeypatch, words, problem):
    monkeypatch.chdir(tables)

    with pytest.raises(UserError, match=problem):
        printed("screen", ".", *words)


def test_analyze_as_json(tables, tmp_path):
    (tables / "accuracy.csv").unlink()

    said = json.loads(
        printed("analyze", tables, "--out", tmp_path / "report", "--keep-all", "--set", "alpha=0.1", "--json")
    )

    assert said["findings"][0].startswith("pets: on label accuracy, ")
    results = json.loads((tmp_path / "report/results.json").read_text())
    assert len(results["tables"]["behaviour"]) == 6
    assert results["provenance"]["command"].endswith("--keep-all --set alpha=0.1")


def test_power_from_an_effect():
    output = printed("power", "--effect", 0.05, "--sd", 0.1, "--cost-cents", 150)

    assert output.splitlines()[2].split()[-3:] == ["64", "128", "$192.00"]


def test_power_from_a_pilot_and_a_study(tables, tmp_path):
    printed("init", tmp_path / "study")

    (size,) = json.loads(printed("power", tables, "--effect", 0.05, "--study", tmp_path / "study", "--json"))["sizes"]

    assert (size["comparison"], size["conditions"]) == ("dualist − passive", 3)
    assert size["cost_cents"] > 100 * size["recruits"]


def test_power_and_check_follow_a_within_subject_studys_plan(tmp_path):
    printed("init", tmp_path, "--from", "crossover")
    sizing = "power", "--effect", 0.05, "--sd", 0.1, "--study", tmp_path

    (size,) = json.loads(printed(*sizing, "--correlation", 0.5, "--json"))["sizes"]

    assert [size[key] for key in ("paired", "per_condition", "per_sequence", "recruits")] == [True, 34, 9, 36]
    file = tmp_path / "study.toml"
    file.write_text(file.read_text().replace("[plan]", '[plan]\ncontrasts = [["word", "texts"]]', 1))
    (finding,) = plan_findings(load_study(tmp_path))
    assert finding.level is Level.PROBLEM and "Did you mean 'words'?" in finding.text


def test_power_refuses_a_study_whose_test_it_cannot_size(tmp_path):
    printed("init", tmp_path, "--from", "crossover")
    file = tmp_path / "study.toml"
    file.write_text(file.read_text().replace('test = "adjusted"', 'test = "rank"', 1))

    with pytest.raises(UserError, match="a rank test, and `crowdtrial power` sizes only t tests"):
        printed("power", "--effect", 0.05, "--sd", 0.1, "--study", tmp_path)


@pytest.mark.parametrize(
    ("task", "items"),
    [
        ({}, 60),
        ({"sample": 40}, 40),
        ({"items_per_person": 30}, 30),
        ({"items_per_person": 30, "raters": 3}, 60),
    ],
)
def test_power_starts_from_the_studys_items(tmp_path, task, items):
    (tmp_path / "texts.csv").write_text("text,label\n" + "".join(f"Text {at},{'ab'[at % 2]}\n" for at in range(60)))
    printed("init", tmp_path / "study", "--from", "assisted", "--corpus", tmp_path / "texts.csv")
    settings = tomlkit.parse((tmp_path / "study/study.toml").read_text())
    settings["task"] = {"kind": "labelling", "typical_minutes": 5, **task}
    settings["conditions"] = [{"name": "plain"}, {"name": "told", "feedback": True}]
    settings["corpus"]["test_fraction"] = 0
    (tmp_path / "study/study.toml").write_text(tomlkit.dumps(settings))
    sizing = "power", "--effect", 0.05, "--sd", 0.1, "--study", tmp_path / "study", "--json"

    (size,) = json.loads(printed(*sizing))["sizes"]

    assert size["items"] == items
    assert json.loads(printed(*sizing, "--items", 100))["sizes"][0]["per_condition"] < size["per_condition"]


def test_power_keeps_the_studys_work_for_each_rater_of_systems(tmp_path):
    printed("init", tmp_path, "--from", "ratings")
    sizing = "power", "--effect", 0.2, "--item-sd", 1, "--sd", 0.2, "--study", tmp_path, "--json"
    task = load_study(tmp_path).task

    (size,) = json.loads(printed(*sizing))["sizes"]

    assert (size["conditions"], size["alpha"]) == (3, pytest.approx(0.05 / 3))
    answers = size["items"] * len(task.simulated_quality) * task.raters
    assert size["per_condition"] == pytest.approx(answers / task.items_per_person, rel=0.05)
    assert json.loads(printed(*sizing, "--raters", 50))["sizes"][0]["per_condition"] == 50


@pytest.mark.parametrize("words", [[], ["--effect", 0.05], ["--effect", 0.05, "--sd", 0.1, "--power", 80]])
def test_power_says_what_it_needs(words):
    with pytest.raises(UserError, match=r"--sd|such as 0\.8"):
        printed("power", *words)
