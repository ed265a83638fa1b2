"""What each word says about each topic: Lee and Corlett (2003), equation 1."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from crowdtrial.config.errors import UserError
from crowdtrial.config.reading import EvidenceSettings, WordRule

Floats = NDArray[np.float64]
Labelled = tuple[str, Collection[str]]
"""This is a text, and the topics that it is about."""
Split = Callable[[str], list[str]]
"""This splits a text into its words."""

POSITION_BINS = 20
_PAPER = EvidenceSettings()
_LETTERS = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Lexicon:
    """Evidence in nats. `values` has a column per topic, a row per word, and a last row of zeros for unseen words."""

    split: Split
    topics: tuple[str, ...]
    vocabulary: Mapping[str, int]
    values: Floats
    log_prior_odds: Floats
    document_frequency: NDArray[np.intp]
    """For each word, how many training texts have it."""

    def commonest(self, number: int) -> list[str]:
        """Return this many words, from those that the most training texts have."""
        words = list(self.vocabulary)
        return [words[row] for row in np.argsort(-self.document_frequency, kind="stable")[:number]]

    def rows(self, text: str) -> list[int]:
        """Return the row of `values` for each word of the text."""
        return list(map(self.vocabulary.get, self.split(text), repeat(-1)))

    def stream(self, text: str, topic: str) -> Iterator[float]:
        """Yield the evidence of each word in turn. Words that are not asked for are never looked up."""
        column = self.values[:, self._column(topic)]
        return (float(column[self.vocabulary.get(word, -1)]) for word in self.split(text))

    def strengths(self, texts: Iterable[str]) -> Iterator[Floats]:
        """Yield, for each text, each word's absolute evidence, averaged over the topics."""
        strength = np.abs(self.values).mean(axis=1)
        return (strength[self.rows(text)] for text in texts)

    def prior(self, topic: str) -> float:
        """Return the log odds that a training text is about the topic."""
        return float(self.log_prior_odds[self._column(topic)])

    def _column(self, topic: str) -> int:
        if topic not in self.topics:
            raise UserError(f"No evidence was learned for the topic {topic!r}. Train on texts with and without it.")
        return self.topics.index(topic)


def learn_evidence(
    training: Sequence[Labelled],
    settings: EvidenceSettings = _PAPER,
    topics: Collection[str] | None = None,
    split: Split | None = None,
) -> Lexicon:
    """Learn ln(p(word | topic) / p(word | not topic)), with both probabilities at least `settings.floor`.

    Of `topics` (by default, all), it keeps those that some of the texts are about and some are not.
    `split` takes the place of `settings.words`.
    """
    wanted = sorted({topic for _, about in training for topic in about} if topics is None else set(topics))
    about = np.array([[topic in labels for topic in wanted] for _, labels in training], dtype=bool)
    about = about.reshape(len(training), len(wanted))
    learnable = np.flatnonzero(about.any(axis=0) & ~about.all(axis=0))
    about = about[:, learnable]
    split = split or (_between_spaces if settings.words is WordRule.SPACES else _letter_runs)
    vocabulary, counts = _count_words((text for text, _ in training), split)
    inside, outside = (_probabilities(counts.T @ side.astype(float), settings.floor) for side in (about, ~about))
    return Lexicon(
        split=split,
        topics=tuple(wanted[column] for column in learnable),
        vocabulary=vocabulary,
        values=np.vstack([np.log(inside / outside), np.zeros(about.shape[1])]),
        log_prior_odds=np.log(about.sum(axis=0) / (~about).sum(axis=0)),
        document_frequency=np.bincount(counts.indices, minlength=len(vocabulary)),
    )


def _between_spaces(text: str) -> list[str]:
    return text.lower().split()


def _letter_runs(text: str) -> list[str]:
    return _LETTERS.findall(text.lower())


def _count_words(texts: Iterable[str], split: Split) -> tuple[dict[str, int], sparse.csr_array]:
    vocabulary: dict[str, int] = defaultdict(count().__next__)
    columns: list[int] = []
    ends = [0]
    for text in texts:
        columns += map(vocabulary.__getitem__, split(text))
        ends.append(len(columns))
    counts = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(ends) - 1, len(vocabulary)))
    counts.sum_duplicates()
    return dict(vocabulary), counts


def _probabilities(counts: Floats, floor: float) -> Floats:
    return np.asarray(np.maximum(counts / np.maximum(counts.sum(axis=0), 1), floor))


def evidence_by_position(streams: Iterable[Floats]) -> pd.DataFrame:
    """Return the mean absolute `evidence` and the `words` in each twentieth of a text (the paper's figure 1).

    `position` is the middle of the twentieth, from 0 to 1.
    """
    totals, words = np.zeros(POSITION_BINS), np.zeros(POSITION_BINS, dtype=int)
    for stream in streams:
        bins = ((np.arange(len(stream)) + 0.5) / max(len(stream), 1) * POSITION_BINS).astype(int)
        totals += np.bincount(bins, np.abs(stream), POSITION_BINS)
        words += np.bincount(bins, minlength=POSITION_BINS)
    seen = np.flatnonzero(words)
    return pd.DataFrame(
        {"position": (seen + 0.5) / POSITION_BINS, "evidence": totals[seen] / words[seen], "words": words[seen]}
    )
