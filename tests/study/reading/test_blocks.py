"""A reading study whose blocks have their own items, on two corpora that use the same IDs."""

import tomllib

import pandas as pd
import tomlkit

from crowdtrial.analysis import read_tables
from crowdtrial.study.api import open_study
from crowdtrial.study.simulation import worker
from crowdtrial.study.simulation.rehearsal import rehearse
from crowdtrial.study.workspace import open_workspace
from devtools.readers import write_study
from tests.support.site import exported


def in_blocks(folder, **last):
    file = write_study(folder) / "study.toml"
    settings = tomllib.loads(file.read_text())
    corpus, items = settings.pop("corpus"), settings["task"]["items"]
    texts = pd.read_csv(folder / "corpus.csv")
    texts.assign(text=texts.text + " common1").to_csv(folder / "longer.csv", index=False)
    settings["corpora"] = {"short": corpus, "long": corpus | {"path": "longer.csv"}}
    blocks = [
        {"condition": "speed", "corpus": "short", "items": items[3:12], "practice": True, "minutes": 0.5},
        {"condition": "speed", "corpus": "short", "items": items[:2]},
        {"condition": "accuracy", "corpus": "long", "items": items[:3]},
        {"condition": "accuracy", "corpus": "short", "items": items[1:3], "question": "About {topic}?"} | last,
    ]
    settings["design"] = {"sequences": [{"name": "all", "participants": 2, "blocks": blocks}]}
    settings["recruitment"]["marketplace"] = "mturk"
    file.write_text(tomlkit.dumps(settings))
    return folder


def test_each_block_is_screened_against_its_own_items(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "SPAMMERS", 0)
    with open_workspace(in_blocks(tmp_path)) as workspace:
        done = rehearse(workspace)
        trials = exported(workspace, done.now)["trials"]
    assert (done.counts["all"].usable, done.counts["all"].excluded) == (2, 0)
    assert trials["items"].tolist()[:4] == [9, 2, 3, 2]
    words = read_tables(tmp_path / "tables")["items"].set_index("item")["words"]
    assert words["long/d000:farming"] == words["short/d000:farming"] + 1


def test_check_refuses_an_item_with_two_kinds_of_evidence(tmp_path):
    with open_study(in_blocks(tmp_path, evidence={"floor": 0.1})) as study:
        assert any("evidence settings of d001:music" in finding.text for finding in study.check().findings)
