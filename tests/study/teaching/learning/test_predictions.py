from types import SimpleNamespace

import numpy as np
import pytest

from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.teaching.learning.features import DEFAULT_TOKENISER, count_words
from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.predictions import predict, train_and_predict
from crowdtrial.study.teaching.learning.protocol import Documents, Pool
from tests.support.learning import topical_corpus, word

WORDS = ("goal", "match", "oven", "today")
MODEL = LinearModel(np.array([[3.0, 2, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1]]), np.array([0.0, 0.5, 0]))


def explained(model, *texts):
    documents = Documents(texts, count_words(texts, WORDS))
    pool = Pool(texts, documents.counts, WORDS, ("sport", "food", "music"), np.full(3, 1 / 3))
    return predict("mine", model, pool, documents, words=2)


def test_a_linear_models_words_are_ranked_by_what_they_add_to_the_lead_of_their_class():
    full, empty = explained(MODEL, "goal match match oven today", "nothing known")
    assert (full.label, full.words) == ("sport", {"sport": ("match", "goal"), "food": ("oven",), "music": ()})
    assert full.confidence == pytest.approx(np.exp(8) / np.exp([8, 2.5, 2]).sum())
    assert (empty.label, empty.words) == ("food", {"sport": (), "food": (), "music": ()})


def test_any_other_model_is_asked_about_each_word_alone():
    [found] = explained(SimpleNamespace(scores=MODEL.scores), "goal match match oven today")
    assert found.words == {"sport": ("goal", "match"), "food": ("oven",), "music": ()}


@pytest.mark.parametrize("learner", ["supervised", "dualist", "balanced"])
def test_a_learner_trained_beforehand_finds_the_classes_and_their_words(learner):
    corpus = topical_corpus([40, 40, 40])
    found = train_and_predict(
        learner, {}, corpus.pool, [d.text for d in corpus.test], corpus.classes, DEFAULT_TOKENISER, words=2
    )
    assert np.mean([each.label == d.label for each, d in zip(found, corpus.test, strict=True)]) > 0.95
    topics = {word(number): f"c{number % 3}" for number in range(300)}
    assert np.mean([topics[w] == each.label for each in found for w in each.words[each.label]]) > 0.95


def test_options_reach_a_learner_trained_beforehand():
    training = [Document("1", "goal match", "a"), Document("2", "oven match", "b")]
    blunt, sharp = (
        train_and_predict("balanced", {"sharpness": s}, training * 2, ["goal"], "ab", DEFAULT_TOKENISER)[0]
        for s in (1, 2)
    )
    assert 0.5 < blunt.confidence < sharp.confidence
