import sys
import zlib

import numpy as np
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.learning import naive_bayes
from crowdtrial.study.teaching.learning.arithmetic import softmax
from crowdtrial.study.teaching.learning.features import Tokeniser
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.plugins import LEARNER_GROUP, STRATEGY_GROUP, find_learner, find_strategy
from crowdtrial.study.teaching.learning.predictions import train_and_predict
from crowdtrial.study.teaching.learning.trainer import Trainer
from tests.support.commands import run
from tests.support.learning import (
    NO_LABELS,
    install,
    install_example,
    study_of,
    topical_corpus,
    topical_words,
    write_study,
)

CORPUS = topical_corpus([20, 20, 20])
FAULTY = """
import numpy as np
from types import SimpleNamespace

def flat(pool, lesson): return SimpleNamespace(scores=lambda documents: np.zeros(len(documents)))
def nan(pool, lesson): return SimpleNamespace(scores=lambda documents: np.full((len(documents), 3), np.nan))
def raises(pool, lesson): raise KeyError("weights")
def short(pool, lesson, probabilities, rng): return np.zeros(2)
def lost(pool, lesson, probabilities, rng): return np.full(len(pool), np.nan)
"""


def test_the_example_strategy_chooses_the_documents(tmp_path, monkeypatch):
    install_example(tmp_path, monkeypatch)
    study, labels = study_of("logistic", documents="margin"), Labels({}, topical_words(4, 4, 4))
    trainer = Trainer(study, CORPUS)
    ranked = np.sort(softmax(trainer.train("logistic", labels).scores(trainer.pool)))
    margins = dict(zip([d.id for d in CORPUS.pool], ranked[:, 2] - ranked[:, 1], strict=True))
    shown = trainer.next_queries(study.conditions[0], labels, (), np.random.default_rng(0)).documents
    assert [margins[name] for name in shown] == pytest.approx(sorted(margins.values())[:2], abs=1e-3)


def test_an_unknown_name_lists_the_known_ones(tmp_path, monkeypatch):
    install_example(tmp_path, monkeypatch)
    with pytest.raises(UserError, match=r"no learner named 'svm'. Use one of supervised, dualist, balanced, logistic"):
        find_learner("svm")
    with pytest.raises(UserError, match="Use one of random, uncertain, margin"):
        find_strategy("best")


def test_a_package_cannot_replace_a_built_in_learner_or_share_a_name(tmp_path, monkeypatch):
    install(tmp_path / "a", monkeypatch, "first", {LEARNER_GROUP: {"dualist": "math:sin", "mine": "math:sin"}})
    install(tmp_path / "b", monkeypatch, "second", {LEARNER_GROUP: {"mine": "math:cos", "broken": "absent:thing"}})
    assert find_learner("dualist") is naive_bayes.dualist
    with pytest.raises(UserError, match="installed more than once, as math:cos and math:sin"):
        find_learner("mine")
    with pytest.raises(UserError, match=r"Cannot load the learner 'broken' from absent:thing: ModuleNotFound"):
        find_learner("broken")


@pytest.mark.parametrize(
    ("learner", "strategy", "message"),
    [
        ("flat", "random", r"'flat' gave scores of shape \(60,\), not \(60, 3\)"),
        ("nan", "random", "'nan' gave a document a score of NaN"),
        ("dualist", "short", "'short' must give 60 priorities"),
        ("dualist", "lost", "'lost' must give 60 priorities and no NaN"),
    ],
)
def test_a_plug_ins_wrong_answer_is_named(tmp_path, monkeypatch, learner, strategy, message):
    (tmp_path / "faulty.py").write_text(FAULTY)
    points = {name: f"faulty:{name}" for name in ("flat", "nan", "short", "lost")}
    install(tmp_path, monkeypatch, "faulty", {LEARNER_GROUP: points, STRATEGY_GROUP: points})
    study = study_of(learner, documents=strategy)
    with pytest.raises(UserError, match=message):
        Trainer(study, CORPUS).next_queries(study.conditions[0], NO_LABELS, (), np.random.default_rng(0))


def test_a_learner_that_raises_is_named_wherever_it_is_trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "faulty.py").write_text(FAULTY)
    install(tmp_path, monkeypatch, "faulty", {LEARNER_GROUP: {"raises": "faulty:raises"}})
    write_study(tmp_path, CORPUS)
    (tmp_path / "tables/study.json").write_text('{"conditions": [{"name": "dualist", "learner": "raises"}]}')
    message = "The learner 'raises' raised KeyError: 'weights'"
    with pytest.raises(UserError, match=message):
        train_and_predict("raises", {}, CORPUS.pool, ["A text to label."], CORPUS.classes, Tokeniser())
    with pytest.raises(UserError, match=message):
        run("replay", ".", "--out", "again")
    with pytest.raises(UserError, match=message):
        run("save-classifier", ".", "--participant", "p1", "--out", "saved.json")


def test_the_embedding_example_learns_from_documents_and_from_words(tmp_path, monkeypatch):
    """In place of the model, a text's vector is the sum of a random one for each word."""

    def encoder(texts):
        drawn = ([np.random.default_rng(zlib.crc32(w.encode())).normal(size=200) for w in t.split()] for t in texts)
        return example.unit(np.array([np.sum(words or [np.ones(200)], axis=0) for words in drawn]))

    install_example(tmp_path, monkeypatch, "embeddings")
    example = sys.modules[find_learner("embeddings").__module__]
    monkeypatch.setattr(example, "open_encoder", lambda model, tokens: encoder)
    study = study_of("embeddings")
    lessons = [
        NO_LABELS,
        Labels({d.id: d.label for d in CORPUS.pool[:30]}, frozenset()),
        Labels({}, topical_words(9, 9, 9)),
    ]
    untaught, *taught = (score.accuracy for score in Trainer(study, CORPUS).scores(study.conditions[0], lessons))
    assert untaught == pytest.approx(1 / 3) and min(taught) > 0.8
    with pytest.raises(UserError, match="cannot take tokens = 4"):
        find_learner("embeddings", {"tokens": 4})
