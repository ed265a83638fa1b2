import math

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from crowdtrial.analysis.reading.evidence import evidence_by_position, learn_evidence
from crowdtrial.config.errors import UserError
from crowdtrial.config.reading import EvidenceSettings

TRAINING = [("Wheat wheat rose,", {"grain"}), ("oil rose, oil fell", {"oil"}), ("wheat", set())]


def test_evidence_is_the_log_ratio_of_word_rates():
    lexicon = learn_evidence(TRAINING)
    assert list(lexicon.stream("WHEAT rose, oil unseen", "grain")) == pytest.approx(
        [math.log((2 / 3) / (1 / 5)), math.log((1 / 3) / (1 / 5)), math.log(1e-6 / (2 / 5)), 0]
    )
    assert lexicon.prior("grain") == pytest.approx(math.log(1 / 2))


def test_the_word_rule_and_floor_are_settings():
    assert list(learn_evidence(TRAINING).stream("rose", "grain")) == [0]
    lexicon = learn_evidence(TRAINING, EvidenceSettings(words="letters", floor=0.01))
    assert list(lexicon.stream("rose-oil", "grain")) == pytest.approx([math.log(5 / 3), math.log(0.01 / 0.4)])


def test_a_whole_text_sums_to_the_log_odds_of_scikit_learns_naive_bayes():
    rng = np.random.default_rng(1)
    texts = [" ".join(rng.choice(list("abcdef"), 30)) for _ in range(20)]
    about = np.arange(20) % 3 == 0
    lexicon = learn_evidence([(text, {"t"} if yes else set()) for text, yes in zip(texts, about, strict=True)])
    counts = CountVectorizer(analyzer=str.split).fit_transform(texts)
    no, yes = MultinomialNB(alpha=1e-12).fit(counts, about).predict_log_proba(counts).T
    assert [lexicon.prior("t") + sum(lexicon.stream(text, "t")) for text in texts] == pytest.approx(yes - no)


@pytest.mark.parametrize("topic", ["everywhere", "nowhere"])
def test_a_topic_needs_texts_with_and_without_it(topic):
    lexicon = learn_evidence([("a", {"everywhere", "some"}), ("b", {"everywhere"})])
    with pytest.raises(UserError, match=topic):
        lexicon.prior(topic)


def test_evidence_by_position_averages_absolute_values_in_twentieths():
    table = evidence_by_position([np.array([4.0, -2]), np.array([-2.0, 0]), np.array([])])
    assert table.to_dict("list") == {"position": [0.275, 0.775], "evidence": [3, 1], "words": [2, 2]}
