"""The fast rankers against their definitions, written out plainly."""

import numpy as np
import pytest
from scipy.special import xlogy

from crowdtrial.study.teaching.learning import information_gain
from crowdtrial.study.teaching.learning.arithmetic import most_probable
from crowdtrial.study.teaching.learning.document_queries import highest, is_cold
from crowdtrial.study.teaching.learning.protocol import Lesson
from crowdtrial.study.teaching.learning.trainer import Trainer
from tests.support.learning import study_of, topical_corpus


def pool_of(sizes, **options):
    return Trainer(study_of("dualist"), topical_corpus(sizes, **options)).pool


def mutual_information(held, inside):
    total = 0
    for word_side in (held, ~held):
        for class_side in (inside, ~inside):
            joint = word_side[class_side].sum(axis=0) / len(inside)
            total += xlogy(joint, joint) - xlogy(joint, word_side.mean(axis=0) * class_side.mean())
    return total


@pytest.mark.parametrize("n_classes", [2, 4, 11])
def test_the_pruned_ranking_finds_the_highest_gains(n_classes, monkeypatch):
    monkeypatch.setattr(information_gain, "_FIRST_BAND", 8)
    pool, rng = pool_of([300 // n_classes] * n_classes, words=1500), np.random.default_rng(0)
    ranker, held = information_gain.GainRanker(pool.by_word, n_classes), pool.counts.toarray() > 0
    topical = (pool.counts[:, :n_classes].toarray() + rng.random((len(pool), n_classes))).argmax(axis=1)
    lopsided = [rng.choice(n_classes, len(pool), p=rng.dirichlet([0.3] * n_classes)) for _ in range(4)]
    for assigned in [topical, np.zeros(len(pool), dtype=int), *lopsided]:
        for label, words in enumerate(ranker.best(assigned, 20)):
            gains = mutual_information(held, assigned == label)
            assert words.tolist() == np.argsort(-gains.round(10), kind="stable")[:20].tolist()


def test_a_vocabulary_shorter_than_the_list_is_ranked_whole():
    pool = pool_of([5, 5], words=6)
    for words in information_gain.GainRanker(pool.by_word, 2).best(np.arange(10) % 2, 100):
        assert sorted(words) == list(range(6))


def test_ties_go_to_the_first_class_and_the_first_document():
    assert most_probable(np.array([[0.5 - 4e-9, 0.5 + 4e-9], [0.5 - 1e-8, 0.5 + 1e-8]])).tolist() == [0, 1]
    assert highest(np.array([0.2, 1 - 5e-9, 1, 3, 0.5]), [3], 9) == [1, 2, 4, 0]


@pytest.mark.parametrize(
    ("document_classes", "word_classes", "cold"),
    [([], [], True), ([0, 1, 1], [0, 0], True), ([0] * 9, [], True), ([0, 1, 1, 1], [], False), ([], [0, 1], False)],
)
def test_cold_start(document_classes, word_classes, cold):
    assert is_cold(pool_of([5, 5]), Lesson.of(enumerate(document_classes), enumerate(word_classes))) is cold
