import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.learning.arithmetic import softmax
from crowdtrial.study.teaching.learning.plugins import LEARNER_GROUP
from crowdtrial.study.teaching.learning.trainer import Trainer
from tests.support.commands import run
from tests.support.learning import install, install_example, study_of, topical_corpus, word, write_study

CORPUS = topical_corpus([30, 30, 30], words=600)
NEIGHBOURS = """
import numpy as np
from types import SimpleNamespace

def neighbours(pool, lesson):
    known, votes = pool.counts[lesson.documents], np.eye(len(pool.classes))[lesson.document_classes]
    return SimpleNamespace(scores=lambda documents: np.sqrt((documents.counts @ known.T).toarray()) @ votes)
"""


@pytest.fixture
def final(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "neighbours.py").write_text(NEIGHBOURS)
    install(tmp_path, monkeypatch, "neighbours", {LEARNER_GROUP: {"neighbours": "neighbours:neighbours"}})
    install_example(tmp_path, monkeypatch)
    pd.DataFrame([(d.id, d.text) for d in CORPUS.test], columns=["id", "text"]).to_csv("new.csv", index=False)
    return write_study(tmp_path / "study", CORPUS)


def save(*options, participant="p1"):
    return run("save-classifier", "study", "--participant", participant, "--out", "saved.json", *options)


@pytest.mark.parametrize("learner", ["supervised", "dualist", "balanced", "logistic", "neighbours"])
def test_a_saved_classifier_needs_no_study_and_gives_the_trained_ones_probabilities(final, learner):
    warned = "holds the corpus's training texts" in save("--learner", learner).stderr
    assert warned == (CORPUS.pool[0].text in Path("saved.json").read_text()) == (learner == "neighbours")
    Path("study").rename("gone")
    run("classify", "saved.json", "new.csv", "--out", "labels.csv")
    trainer, found = Trainer(study_of(learner), CORPUS), pd.read_csv("labels.csv")
    expected = softmax(trainer.train(learner, final["p1"]).scores(trainer.test))
    np.testing.assert_allclose(found[["p_c0", "p_c1", "p_c2"]], expected, atol=1e-12)
    assert found["id"].tolist() == [d.id for d in CORPUS.test]
    assert found["label"].tolist() == [CORPUS.classes[number] for number in expected.argmax(axis=1)]


def test_by_default_it_is_the_classifier_that_the_trial_ended_with(final):
    logged = pd.read_csv("study/tables/accuracy.csv").groupby("participant")["accuracy"].last()
    for name, learner in {"p0": "supervised", "p2": "balanced"}.items():
        saved = json.loads(save("--json", participant=name).stdout)
        assert (saved["learner"], saved["accuracy"]) == (learner, pytest.approx(logged[name], abs=1e-12))


def test_one_text_in_another_encoding_and_a_text_with_no_known_word(final):
    Path("study/tables/study.json").write_text('{"simulated": true}')
    save(participant="p2")
    Path("one.txt").write_text(f"caf\u00e9 {word(1)} {word(4)} {word(7)}", encoding="latin-1")
    with pytest.raises(UserError, match="with --encoding"):
        run("classify", "saved.json", "one.txt")
    (text,) = json.loads(run("classify", "saved.json", "one.txt", "--encoding", "latin-1", "--json").stdout)["texts"]
    assert (text["id"], text["label"], text["known_words"]) == ("one.txt", "c1", 3)
    Path("one.txt").write_text("unheard")
    result = run("classify", "saved.json", "one.txt")
    assert "1 of 1 texts have no word" in result.stderr
    assert "p2 (simulated)" in result.stdout


@pytest.mark.parametrize(
    ("learner", "change"),
    [
        ("dualist", lambda saved: saved["vocabulary"].pop()),
        ("dualist", lambda saved: saved["model"]["bias"].pop()),
        ("dualist", lambda saved: saved.update(classes=["a", "a", "b"])),
        ("balanced", lambda saved: saved["model"]["presence"].pop()),
        ("neighbours", lambda saved: saved["model"]["documents"].append([90, 0])),
        ("dualist", dict.clear),
    ],
)
def test_a_damaged_file_is_refused(final, learner, change):
    save("--learner", learner)
    saved = json.loads(Path("saved.json").read_text())
    change(saved)
    Path("saved.json").write_text(json.dumps(saved))
    with pytest.raises(UserError, match="not a saved classifier, or it is damaged"):
        run("classify", "saved.json", "new.csv")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("save-classifier study --participant P1 --out x.json", "Did you mean 'p1'"),
        ("save-classifier study --participant p1 --out new.csv", "exists and is not a classifier"),
        ("save-classifier study --participant p1 --out x.json --learner svm", "no learner named 'svm'"),
        ("classify absent.json new.csv", "There is no classifier file"),
        ("classify saved.json absent.csv", "There is no file or folder"),
        ("classify saved.json new.csv --out new.csv", "would overwrite"),
        ("classify saved.json new.csv --encoding klingon", "is no encoding"),
    ],
)
def test_mistakes_are_explained(final, command, message):
    save()
    with pytest.raises(UserError, match=message):
        run(*command.split())
