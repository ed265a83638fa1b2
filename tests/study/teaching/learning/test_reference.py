"""Agreement with what the original DUALIST 0.3 computes."""

import csv
import json
from itertools import groupby

import numpy as np
import pytest

from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.teaching.learning.arithmetic import softmax
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from tests.support.learning import accuracy_of, study_of
from tests.support.needs import shared

STUDY = study_of("supervised", "dualist", documents_per_round=5, words_per_class=100)
ALL, WITH_WORDS = range(4), range(1, 4)


@pytest.fixture(scope="module")
def expected():
    return json.loads(shared("reference/learner/expected.json").read_text())


@pytest.fixture(scope="module")
def corpus(expected):
    with shared("reference/learner/pool.csv").open(newline="") as file:
        pool = tuple(Document(**row) for row in csv.DictReader(file))
    return Corpus(tuple(expected["classes"]), tuple(expected["classes"]), pool, pool)


@pytest.fixture(scope="module")
def trainer(corpus):
    return Trainer(STUDY, corpus)


@pytest.fixture
def case(request, expected, monkeypatch):
    """The reference's queries bypass the cold start."""
    for module in ("document_queries", "word_queries", "trainer"):
        monkeypatch.setattr(f"crowdtrial.study.teaching.learning.{module}.is_cold", lambda pool, lesson: False)
    case = expected["cases"][request.param]
    labels = Labels(dict(case["documents"]), frozenset(map(tuple, case["words"])))
    return case | {"labels": labels, "condition": STUDY.conditions[case["em"]]}


def next_round(trainer, case):
    return trainer.next_queries(case["condition"], case["labels"], (), np.random.default_rng(0))


@pytest.mark.parametrize("case", ALL, indirect=True)
def test_posteriors(trainer, corpus, case):
    found = softmax(trainer.train(case["condition"].learner, case["labels"]).scores(trainer.pool))
    np.testing.assert_allclose(found, [case["posteriors"][d.id] for d in corpus.pool], rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", ALL, indirect=True)
def test_accuracy_follows_from_the_posteriors(trainer, corpus, case):
    right = [corpus.classes[np.argmax(case["posteriors"][d.id])] == d.label for d in corpus.test]
    assert (
        next_round(trainer, case).score.accuracy
        == accuracy_of(trainer, case["condition"], case["labels"])
        == np.mean(right)
    )


@pytest.mark.parametrize("case", ALL, indirect=True)
def test_document_queries(trainer, case):
    """The same documents in the same order, except that of two with the same posterior ours puts the first ID first."""
    tied = groupby(case["document_queries"], key=case["posteriors"].get)
    assert list(next_round(trainer, case).documents) == [name for _, names in tied for name in sorted(names)]


@pytest.mark.parametrize("case", WITH_WORDS, indirect=True)
def test_word_queries_in_every_class(trainer, case):
    for name, words in next_round(trainer, case).words.items():
        found, wanted = set(words), set(case["word_queries"][name])
        assert len(found & wanted) >= 0.9 * max(len(found), len(wanted)), name
