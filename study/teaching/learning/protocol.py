"""What a learner or a query strategy is given and what it returns. Plug-ins need import nothing else.

Documents, words and classes are numbers: rows of `Pool.counts`, its columns, and positions in `Pool.classes`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csc_array, csr_array

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Documents:
    """Texts, and their word counts with a row for each text and a column for each word of the pool."""

    texts: tuple[str, ...]
    counts: csr_array

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def by_word(self) -> csr_array:
        """Return `counts` with a row for each word."""
        return self.counts.T.tocsr()

    @cached_property
    def cells(self) -> coo_array:
        """Return `counts` listed word by word, which is the form that SciPy multiplies by a vector fastest."""
        return self.by_word.tocoo(copy=False).T

    @cached_property
    def by_column(self) -> csc_array:
        """Return `counts` in the form that SciPy multiplies by a matrix fastest. It shares memory with `by_word`."""
        return self.by_word.T


@dataclass(frozen=True, eq=False)
class Pool(Documents):
    """The documents that participants teach from, without their IDs or gold labels.

    Every participant shares it, so never write to it. It can be a key of `functools.cache`.
    """

    vocabulary: tuple[str, ...]
    """The words, those in the most documents first."""
    classes: tuple[str, ...]
    shares: Floats
    """The expected share of each class. They add up to 1."""

    @cached_property
    def lengths(self) -> Floats:
        """Return the number of words in each document."""
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def totals(self) -> Floats:
        """Return how often each word occurs."""
        return np.asarray(self.counts.sum(axis=0))


@dataclass(frozen=True, eq=False)
class Lesson:
    """A participant's current labels, sorted. A word that is labelled with two classes appears twice."""

    documents: Integers
    document_classes: Integers
    words: Integers
    word_classes: Integers

    @classmethod
    def of(cls, documents: Iterable[tuple[int, int]], words: Iterable[tuple[int, int]]) -> Self:
        """Make a lesson from (document, class) and (word, class) pairs in any order."""
        return cls(*_columns(documents), *_columns(words))


def _columns(pairs: Iterable[tuple[int, int]]) -> tuple[Integers, Integers]:
    numbers = np.fromiter(chain.from_iterable(sorted(pairs)), dtype=np.int64)
    return numbers[::2], numbers[1::2]


class Model(Protocol):
    """The classifier that a learner returns."""

    def scores(self, documents: Documents, /) -> Floats:
        """Return log-probabilities, up to a constant in each row, with a row per document and a column per class."""


class Learner(Protocol):
    def __call__(self, pool: Pool, lesson: Lesson, /) -> Model:
        """Train from scratch. The lesson may be empty. The same arguments must give the same model."""


class QueryStrategy(Protocol):
    def __call__(self, pool: Pool, lesson: Lesson, probabilities: Floats, rng: np.random.Generator, /) -> Floats:
        """Return a priority for each pool document. The highest ones that can still be shown make the round."""
