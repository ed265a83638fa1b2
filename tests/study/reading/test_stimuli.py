import csv
import math
import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study, parse_study
from crowdtrial.config.presets import preset_study, preset_text
from crowdtrial.study.cli.main import app
from crowdtrial.study.reading.stimuli import load_materials
from devtools.corpora import TOPICS, write_corpus
from tests.support.needs import shared

CORPUS = """id,text,label,split
a,wheat wheat rose,Grain; Trade,train
b,oil rose,oil,train
c,"Wheat, rose WHEAT",grain,train
d,oil fell,,test
"""


def materials(folder, items, corpus=CORPUS, **task):
    (folder / "corpus.csv").write_text(corpus)
    (folder / "items.csv").write_text(items, encoding="utf-8")
    settings = tomllib.loads(preset_text("reading"))
    settings["corpus"] = {"path": "corpus.csv", "words": "dualist", "classes": {"Grain": "cereal crops"}}
    settings["task"] |= {"items_file": "items.csv", **task}
    return load_materials(parse_study(settings), folder)


def test_own_items_get_their_wording_and_evidence_from_the_other_documents(tmp_path):
    found = materials(tmp_path, "My items\n\nID;Topic;Type\nc;GRAIN;x\xa0y\nd;trade;\n")
    first, second = found.stimuli
    assert found.training_documents == 2
    assert (first.question, first.words) == ("Is this document about cereal crops?", ("Wheat,", "rose", "WHEAT"))
    assert first.evidence == pytest.approx((0, math.log(2 / 3), math.log(2 / 3 / 1e-6)), abs=1e-6)
    assert [(s.gold, s.item.type) for s in found.stimuli] == [(True, "x y"), (False, "all")]
    assert second.question == "Is this document about trade?"


def test_a_displayed_word_has_the_evidence_of_its_runs_of_letters(tmp_path):
    (first,) = materials(tmp_path, "id,topic\nc,grain\n", evidence={"words": "letters"}).stimuli
    assert first.evidence[0] == first.evidence[2] > 0


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("id,topic\nz,grain\n", "no text with the ID 'z'"),
        ("id,topic\nc,gold\n", "topic 'gold'"),
        ("id,topic\nc,grain\nc,Grain\n", "row 3: the item c:Grain is listed twice"),
        ("id,topic\nc,\n", "row 2: an item needs both"),
        ("id,topic\n", "lists 0 items"),
        ("id,topic\nlong,oil\n", "2,001 words, over the limit"),
    ],
)
def test_a_wrong_item_is_named(tmp_path, items, message):
    with pytest.raises(UserError, match=message):
        materials(tmp_path, items, CORPUS + f"long,{'word ' * 2001},oil,test\n")


def test_init_samples_items_from_ones_own_corpus(tmp_path):
    corpus, folder = write_corpus(tmp_path / "corpus.csv"), tmp_path / "mine"
    assert CliRunner().invoke(app, ["init", str(folder), "--from", "reading", "--corpus", str(corpus)]).exit_code == 0
    study = load_study(folder)
    stimuli = load_materials(study, folder).stimuli
    assert set(study.corpus.classes) == set(TOPICS)
    assert [s.gold for s in stimuli] == [s.item.type == "on topic" for s in stimuli]
    assert (len(stimuli), np.mean([s.gold for s in stimuli])) == (40, 0.5)
    assert "Table 1" not in (folder / "study.toml").read_text()


def test_the_preset_holds_the_papers_table_1():
    study = preset_study("reading")
    with shared("data/corpora/reading-stimuli.csv").open() as file:
        expected = [(r["type"], r["id"], r["topic_code"], r["topic"].lower()) for r in csv.DictReader(file)]
    assert [(i.type, i.id, i.topic, study.corpus.classes[i.topic].lower()) for i in study.task.items] == expected
