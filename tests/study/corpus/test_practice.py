from collections import Counter

import numpy as np
import pytest

from tests.support.corpora import preset_study
from tests.support.teachers import classroom


def test_the_texts_are_short_distinct_and_marked_as_model_written():
    study, corpus = preset_study("practice")
    documents = corpus.pool + corpus.test
    assert Counter(document.label for document in documents) == dict.fromkeys(corpus.classes, 64)
    assert len({document.text for document in documents}) == 256
    assert all(15 <= len(d.text.split()) <= 50 and d.id.startswith("model-written") for d in documents)
    assert "model-written" in study.corpus.credit


@pytest.mark.parametrize("condition", range(3))
def test_accuracy_rises_in_every_minute_of_a_trial(condition):
    room = classroom("practice")
    trials = [room.trial(room.study.conditions[condition], seed).accuracies for seed in range(12)]
    means = [np.mean([[a for t, a in trial if t <= seconds][-1] for trial in trials]) for seconds in (0, 60, 120, 180)]
    assert min(np.diff(means)) > 0.04
    assert 0.6 < means[-1] < 0.9
