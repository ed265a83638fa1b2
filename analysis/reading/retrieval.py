"""The models as text classifiers: every test document against every topic (Lee and Corlett 2003, section 6)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from crowdtrial.analysis.reading.evidence import Floats, Labelled, evidence_by_position, learn_evidence
from crowdtrial.analysis.reading.first_passage import Bools, FirstPassage
from crowdtrial.analysis.reading.models import Model, Thresholds, speed_confidence
from crowdtrial.config.errors import UserError
from crowdtrial.config.reading import EvidenceSettings

LEVELS = (0, 5, 10, 25, 50, 100, 200)
OUTCOMES = ("hit", "miss", "false alarm", "correct rejection")
CONFIDENCE_BINS = 10
FROM_ZERO = "Random walk from zero"
EFFORTS = (0.001, 0.002, 0.003, 0.005, 0.0075, *(percent / 100 for percent in range(1, 101)))


@dataclass(frozen=True)
class Variant:
    """A model and its start. `ranked` are the thresholds at which the paper studies the model's confidence."""

    name: str
    model: Model
    from_prior: bool
    ranked: Thresholds


VARIANTS = (
    Variant("Accumulator", Model.ACCUMULATOR, False, Thresholds(25, 10)),
    Variant("Random walk", Model.RANDOM_WALK, True, Thresholds(25, 5)),
    Variant(FROM_ZERO, Model.RANDOM_WALK, False, Thresholds(25, 5)),
)


@dataclass(frozen=True)
class Benchmark:
    """The benchmark's results. Precision and recall are micro-averaged, and a table's `model` is a variant's name."""

    settings: EvidenceSettings
    documents: int
    topics: int
    mean_words: float
    naive_bayes: dict[str, float]
    grid: pd.DataFrame
    confidence: pd.DataFrame
    effort: pd.DataFrame
    positions: pd.DataFrame


def run_benchmark(training: Sequence[Labelled], test: Sequence[Labelled], settings: EvidenceSettings) -> Benchmark:
    """Classify each test document at each pair of thresholds, for the topics that both sets have."""
    lexicon = learn_evidence(training, settings, {topic for _, about in test for topic in about})
    if not lexicon.topics:
        raise UserError("The training and test documents share no topic that can be learned. Check labels and split.")
    texts = [lexicon.rows(text) for text, _ in test]
    gold = np.array([topic in about for _, about in test for topic in lexicon.topics])
    grid: list[dict[str, object]] = []
    confidence, effort = [], []
    for variant in VARIANTS:
        start = lexicon.log_prior_odds if variant.from_prior else np.zeros_like(lexicon.log_prior_odds)
        first_passage = FirstPassage.of(
            ((lexicon.values[rows], start) for rows in texts), variant.model, np.array(LEVELS, float)
        )
        grid += ({"model": variant.name, **row} for row in _grid(first_passage, gold))
        said_yes, confidence_of_pairs = _ranked(first_passage, variant.ranked)
        confidence.append(_confidence_by_outcome(said_yes, confidence_of_pairs, gold).assign(model=variant.name))
        effort.append(effort_reward(said_yes, confidence_of_pairs, gold).assign(model=variant.name))
    posterior = np.concatenate([lexicon.values[rows].sum(axis=0) + lexicon.log_prior_odds for rows in texts])
    return Benchmark(
        settings=settings,
        documents=len(test),
        topics=len(lexicon.topics),
        mean_words=float(np.mean([len(rows) for rows in texts])),
        naive_bayes=_scores(posterior > 0, gold),
        grid=pd.DataFrame(grid),
        confidence=pd.concat(confidence, ignore_index=True),
        effort=pd.concat(effort, ignore_index=True),
        positions=evidence_by_position(lexicon.strengths(text for text, _ in training)),
    )


def effort_reward(said_yes: Bools, confidence: Floats, gold: Bools) -> pd.DataFrame:
    """Return the share of relevant pairs (`reward`) in the first share of the list (`effort`), as in section 6.3.

    The list runs from the surest yes to the surest no. Within a tie, the reward is its mean over all orders.
    """
    _, rank = np.unique(np.where(said_yes, -1 - confidence, 1 + confidence).round(12), return_inverse=True)
    worked, found = (np.r_[0, np.bincount(rank, weights).cumsum()] for weights in (None, gold))
    return pd.DataFrame({"effort": EFFORTS, "reward": np.interp(EFFORTS, worked / worked[-1], found / found[-1])})


def _grid(first_passage: FirstPassage, gold: Bools) -> Iterator[dict[str, float]]:
    for (i, yes), (j, no) in product(enumerate(LEVELS), repeat=2):
        words = first_passage.words_read(i, j)
        yield {
            "yes_threshold": yes,
            "no_threshold": no,
            **_scores(first_passage.decisions(i, j), gold),
            "mean_words": float(words.mean()),
            "min_words": int(words.min()),
            "max_words": int(words.max()),
        }


def _scores(said_yes: Bools, gold: Bools) -> dict[str, float]:
    hits, retrieved, relevant = (int(np.count_nonzero(x)) for x in (said_yes & gold, said_yes, gold))
    return {
        "precision": hits / retrieved if retrieved else np.nan,
        "recall": hits / relevant,
        "f1": 2 * hits / (retrieved + relevant),
    }


def _ranked(first_passage: FirstPassage, thresholds: Thresholds) -> tuple[Bools, Floats]:
    pair = LEVELS.index(thresholds.yes), LEVELS.index(thresholds.no)
    balanced = first_passage.model is Model.ACCUMULATOR
    confidence_of_pairs = (
        first_passage.balance(*pair) if balanced else speed_confidence(first_passage.words_read(*pair))
    )
    return first_passage.decisions(*pair), confidence_of_pairs


def _confidence_by_outcome(said_yes: Bools, confidence: Floats, gold: Bools) -> pd.DataFrame:
    """Return a row for each outcome and tenth of the confidence scale."""
    rows = []
    masks = (said_yes & gold, ~said_yes & gold, said_yes & ~gold, ~said_yes & ~gold)
    for outcome, mask in zip(OUTCOMES, masks, strict=True):
        counts, edges = np.histogram(confidence[mask], np.arange(CONFIDENCE_BINS + 1) / CONFIDENCE_BINS)
        mean = confidence[mask].mean() if mask.any() else np.nan
        rows.append(pd.DataFrame({"outcome": outcome, "from": edges[:-1], "pairs": counts, "outcome_mean": mean}))
    return pd.concat(rows)
