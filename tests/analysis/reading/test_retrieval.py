import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from crowdtrial.analysis.reading.evidence import learn_evidence
from crowdtrial.analysis.reading.models import Model, Thresholds, classify
from crowdtrial.analysis.reading.retrieval import effort_reward, run_benchmark
from crowdtrial.config.errors import UserError
from crowdtrial.config.reading import EvidenceSettings


def texts(rng, count):
    topics = rng.choice(list("abc"), count, p=[0.6, 0.3, 0.1])
    return [(" ".join(f"{rng.choice([*'abc', t, t])}{rng.integers(20)}" for _ in range(25)), {t}) for t in topics]


@pytest.mark.parametrize(("model", "yes", "no"), [(Model.ACCUMULATOR, 25, 10), (Model.RANDOM_WALK, 5, 0)])
def test_a_row_of_the_grid_is_what_the_classifier_does_text_by_text(model, yes, no):
    rng = np.random.default_rng(0)
    training, test = texts(rng, 40), texts(rng, 30)
    lexicon, grid = learn_evidence(training), run_benchmark(training, test, EvidenceSettings()).grid
    decisions = [classify(lexicon, text, topic, model, Thresholds(yes, no)) for text, _ in test for topic in "abc"]
    gold = [topic in about for _, about in test for topic in "abc"]
    scores = precision_recall_fscore_support(gold, [d.yes for d in decisions], average="binary")[:3]
    words = [d.words_read for d in decisions]
    row = grid.set_index(["model", "yes_threshold", "no_threshold"]).loc[model.label, yes, no]
    assert row.tolist() == pytest.approx([*scores, np.mean(words), min(words), max(words)])


def test_the_list_runs_from_the_surest_yes_to_the_surest_no_and_ties_share_their_reward():
    said_yes, confidence = np.array([False, True, False, True, False]), np.array([0.9, 0.2, 0.1, 0.8, 0.9])
    curve = effort_reward(said_yes, confidence, np.array([True, False, True, True, False])).set_index("effort")
    assert curve["reward"][[0.2, 0.4, 0.6, 0.8, 1]].tolist() == pytest.approx([1 / 3, 1 / 3, 2 / 3, 5 / 6, 1])


def test_sets_without_a_shared_topic_are_refused():
    with pytest.raises(UserError, match="share no topic"):
        run_benchmark([("x", {"a"}), ("y", {"b"})], [("x", {"c"})], EvidenceSettings())
