from types import SimpleNamespace

import numpy as np
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.learning.arithmetic import softmax
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from devtools import reference
from tests.support.learning import NO_LABELS, accuracy_of, study_of, topical_corpus, topical_words
from tests.support.needs import shared


def plainly(trainer, lesson):
    """The definition in docs/learners.md on dense arrays, with none of the shortcuts. Returns the test posteriors."""
    settings, shares = (
        SimpleNamespace(idf_power=1.75, document_weight=0.3, rounds=2, sharpness=5, anchor=0.2),
        trainer.pool.shares,
    )
    held = trainer.pool.counts.toarray() > 0
    idf = np.log((len(held) + 1) / held.sum(axis=0)) ** settings.idf_power * (held.sum(axis=0) > 1)
    pool, test = ((documents.counts.toarray() > 0) * idf for documents in (trainer.pool, trainer.test))
    pool, test = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (pool, test))
    both, n = np.vstack([pool, test]), len(pool)
    similarity = both @ pool.T
    np.fill_diagonal(similarity, 0)

    def standardised(scores):
        return (scores - scores[:n].mean(axis=0)) / scores[:n].std(axis=0)

    def shifted(scores, sweeps):
        offsets = np.zeros(len(shares))
        for label in [*range(len(shares))] * sweeps:
            deficits = np.delete(scores[:n] + offsets, label, axis=1).max(axis=1) - scores[:n, label]
            offsets[label] = np.quantile(deficits, shares[label], method="nearest")
        return softmax(settings.sharpness * (scores + offsets))

    taught, words = np.zeros((n, len(shares))), np.zeros((len(idf), len(shares)))
    taught[lesson.documents, lesson.document_classes] = 1
    words[lesson.words, lesson.word_classes] = 1 / np.linalg.norm(pool[:, lesson.words], axis=0)
    seed = both @ words + settings.document_weight * similarity @ (taught - taught.mean(axis=0))
    scores = seed = standardised(seed - seed.mean(axis=1, keepdims=True))
    for _ in range(settings.rounds):
        members = shifted(scores, 1)[:n]
        members[lesson.documents] = taught[lesson.documents]
        scores = standardised(standardised(similarity @ (members - members.mean(axis=0))) + settings.anchor * seed)
    return shifted(scores, 2)[n:]


def predictions(trainer, labels):
    return trainer.train("balanced", labels).scores(trainer.test).argmax(axis=1)


@pytest.mark.parametrize("sizes", [(50, 50), (60, 25, 40, 15)])
def test_it_computes_its_definition(sizes):
    corpus = topical_corpus(sizes, words=900)
    trainer = Trainer(study_of("balanced", class_shares=dict(zip(corpus.classes, sizes, strict=True))), corpus)
    labels = Labels({d.id: d.label for d in corpus.pool[:7]}, topical_words(*range(len(sizes))))
    found = softmax(trainer.train("balanced", labels).scores(trainer.test))
    np.testing.assert_allclose(found, plainly(trainer, trainer.lesson(labels)), atol=1e-9)


@pytest.mark.parametrize("counts", [(30, 1, 1), (1, 1, 30), (10, 10, 0)])
def test_uneven_teaching_does_not_derail_it(counts):
    trainer = Trainer(study_of("balanced"), topical_corpus([100] * 3))
    assert np.mean(predictions(trainer, Labels({}, topical_words(*counts))) == trainer.gold) > 0.95


def test_class_shares_set_how_often_each_class_is_predicted():
    corpus, labels = topical_corpus([240, 60]), Labels({}, topical_words(2, 2))
    even, told = (Trainer(study_of("balanced", class_shares=s), corpus) for s in ({}, {"c1": 20, "c0": 80}))
    assert predictions(even, labels).mean() == pytest.approx(0.5, abs=0.07)
    assert predictions(told, labels).mean() == pytest.approx(0.2, abs=0.03)
    assert np.mean(predictions(told, labels) == told.gold) > 0.95


def test_without_labels_it_predicts_the_largest_class():
    trainer = Trainer(study_of("balanced", class_shares={"c0": 1, "c1": 3}), topical_corpus([10, 30]))
    assert set(predictions(trainer, NO_LABELS)) == {1}


def test_shares_must_name_every_class():
    with pytest.raises(UserError, match="class_shares names c0, c9, but the classes are c0, c1"):
        Trainer(study_of("balanced", class_shares={"c0": 1, "c9": 3}), topical_corpus([5, 5]))


@pytest.mark.parametrize(("task", "target"), [("science", 0.86), ("movies", 0.71)])
def test_mean_final_accuracy_on_the_reference_study_and_with_its_words_made_lopsided(task, target):
    shared("reference/study")
    trainer, full = Trainer(reference.study_of(task), reference.corpus_of(task)), reference.reference_labels(task)

    def mean(learner, trials):
        return np.mean([accuracy_of(trainer, reference.FULL[learner], labels) for labels in trials])

    assert mean("balanced", full) >= target
    lopsided = [reference.lopsided(labels, trainer.pool.classes[0]) for labels in full]
    assert mean("balanced", lopsided) > target - 0.04 > mean("dualist", lopsided) + 0.1
