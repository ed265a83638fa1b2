import json

import pandas as pd
import pytest

from crowdtrial.config.load import load_study
from crowdtrial.config.presets import preset_names, preset_study
from devtools.corpora import ARCHIVES
from devtools.studies import write_study
from tests.support.commands import command, command_json
from tests.support.needs import archive
from tests.support.site import DOCUMENTS_ONLY, open_site


@pytest.mark.parametrize("preset", preset_names())
def test_init_names_a_study_after_its_folder_and_records_the_preset(tmp_path, preset):
    assert "Next: crowdtrial check" in command("init", tmp_path / "my study", "--from", preset).stdout
    assert load_study(tmp_path / "my study") == preset_study(preset).model_copy(update={"name": "my study"})


def test_init_takes_the_classes_from_a_corpus_and_drops_what_described_the_practice_one(tmp_path):
    rows = [f"Caf\xe9 {n};{label}" for n in range(4) for label in ("Yes, please", "No")]
    (tmp_path / "texts.csv").write_bytes("\r\n".join(["Text;Label", *rows]).encode("cp1252"))
    words = ("init", tmp_path / "study", "--corpus", tmp_path / "texts.csv")
    assert "encoding" in str(command(*words).exception) and not (tmp_path / "study").exists()
    assert command(*words, "--encoding", "cp1252", "--marketplace", "link").exit_code == 0
    study = load_study(tmp_path / "study")
    assert (list(study.corpus.classes), study.recruitment.marketplace) == (["No", "Yes, please"], "link")
    text = (tmp_path / "study/study.toml").read_text()
    assert "model-written" not in text
    assert 'participants see\nNo = "No"\n"Yes, please" = "Yes, please"\n\n[[conditions]]' in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["init", "new", "--from", "sience"], "Did you mean 'science'"),
        (["init", "new", "--marketplace", "prolifc"], "Did you mean 'prolific'"),
        (["init", "new", "--corpus", "missing.csv"], "no corpus at missing.csv"),
        (["init", "own"], "holds a study already"),
        (["demo", "--out", "own"], "a study of your own"),
        (["rehearse", "new"], "no study folder"),
        (["rehearse", "own"], "Not confirmed"),
        (["preview", "own", "--condition", "dualst"], "Did you mean 'dualist'"),
        (["serve", "own", "--host", "0.0.0.0"], "this computer only"),
        (["serve", "own", "--live"], "public_url"),
        (["override", "own", "p0001", "--keep"], "--reason"),
        (["override", "own", "p9", "--keep", "--reason", "x"], "no participant"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    with open_site(write_study(tmp_path / "own")) as site:
        person, text = site.started(), (tmp_path / "own/study.toml").read_text()
        assert message in str(command(*words, answer="n\n").exception)
        assert person.trial.started_at and (tmp_path / "own/study.toml").read_text() == text
    assert not (tmp_path / "new").exists()


def test_rehearse_reports_as_simulated_and_warns_of_chance_accuracy(tmp_path):
    (tmp_path / "texts.csv").write_text(
        "text,label\n" + "".join(f"just the usual words {n},{'ab'[n % 2]}\n" for n in range(60))
    )
    corpus = {"path": "texts.csv", "classes": {}}
    settings = {"conditions": [DOCUMENTS_ONLY], "task": {"minutes": 0.5}, "recruitment": {"per_condition": 3}}
    result = command_json("rehearse", write_study(tmp_path, corpus=corpus, **settings))
    assert result["simulated"] and result["conditions"]["documents"]["usable"] == 3
    assert any("chance" in warning for warning in result["warnings"])
    assert json.loads((tmp_path / "tables/study.json").read_text())["simulated"]


@pytest.mark.soak
@pytest.mark.parametrize(("preset", "usable"), [("science", 75), ("movies", 105), ("coaching", None)])
def test_a_demo_fills_its_quotas_and_repeats_exactly(tmp_path, preset, usable):
    words = ["demo", preset, "--out", tmp_path, *(["--corpus", archive(preset)] if preset in ARCHIVES else [])]
    result = command_json(*words)
    tables = {path.name: path.read_bytes() for path in (tmp_path / "tables").iterdir()}
    wanted = usable or sum(preset_study(preset).quotas.values())
    assert sum(condition["usable"] for condition in result["conditions"].values()) == wanted
    assert len(pd.read_csv(tmp_path / "report/tables/behaviour.csv")) > 0 and set(result["payments"]) <= {
        "paid",
        "nothing owed",
    }
    assert command_json(*words) == result
    assert {path.name: path.read_bytes() for path in (tmp_path / "tables").iterdir()} == tables
