"""Ranks words by the information that their presence gives about one class against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.study.teaching.learning.protocol import Integers

_FIRST_BAND = 2048
_UNITS_PER_NAT = 2**30


@dataclass(frozen=True)
class _Band:
    """Consecutive words of the vocabulary, with the number of documents that hold each."""

    start: int
    presence: csr_array
    frequencies: Integers
    commonest: int
    margins: Integers


class GainRanker:
    """Finds the words with the highest information gain for each class.

    With t(n) = n ln n, N times the gain is t summed over the cells of a 2×2 table, less its margins, plus t(N). All of
    these are counts, so t is looked up, in integers: equal gains are exactly equal on every machine.

    Words come commonest first, in bands, and a class leaves the search once no rarer word could make its list.
    """

    def __init__(self, by_word: csr_array, n_classes: int) -> None:
        n_words, n = by_word.shape
        counts = np.arange(n + 1)
        self._t = np.rint(counts * np.log(np.maximum(counts, 1)) * _UNITS_PER_NAT).astype(np.int64)
        # Each class counts in its own bits of an integer, its lane, so that one product counts for several classes.
        bits = int(n).bit_length()
        per_lane = 63 // bits
        self._mask = (1 << bits) - 1
        self._fields = [(label // per_lane, label % per_lane * bits) for label in range(n_classes)]
        self._lanes = np.zeros((self._fields[-1][0] + 1, n_classes), dtype=np.int64)
        for label, (lane, shift) in enumerate(self._fields):
            self._lanes[lane, label] = 1 << shift
        self._bands = []
        start = 0
        while start < n_words:
            presence = by_word[start : 2 * start + _FIRST_BAND].sign().astype(np.int64)
            held = np.diff(presence.indptr).astype(np.int64)
            self._bands.append(_Band(start, presence, held, int(held[0]), self._t[held] + self._t[n - held]))
            start += len(held)

    def best(self, assigned: Integers, count: int) -> list[Integers]:
        """Return each class's `count` best words, best first, given each document's class. Ties go to the commoner."""
        sizes = np.bincount(assigned, minlength=len(self._fields)).tolist()
        searches = [_Search(self._t, size, count) for size in sizes]
        packed = self._lanes.take(assigned, axis=1)
        for band in self._bands:
            sums: dict[int, Integers] = {}
            for search, (lane, shift) in zip(searches, self._fields, strict=True):
                if search.may_improve(band.commonest):
                    if lane not in sums:
                        sums[lane] = band.presence @ packed[lane]
                    search.offer(band, (sums[lane] >> shift) & self._mask)
        return [search.ranked() for search in searches]


class _Search:
    """One class's best words so far. Gains leave out the terms that are the same for all words."""

    def __init__(self, t: Integers, size: int, count: int) -> None:
        self._t = t
        self._count = count
        self._sides = size, len(t) - 1 - size
        self._inside, self._outside = (t[: side + 1] + t[side::-1] for side in self._sides)
        self._words: list[Integers] = []
        self._gains: Integers = t[:0]
        self._to_beat = -(2**62)

    def may_improve(self, frequency: int) -> bool:
        """Return whether a word in at most `frequency` documents could still make the list.

        Gain is convex in the table, so such a word does best when it is only inside the class or only outside.
        """
        t = self._t.item
        n = sum(self._sides)
        for side in self._sides:
            held = min(frequency, side)
            if t(side - held) + t(n - side) - t(n - held) > self._to_beat:
                return True
        return False

    def offer(self, band: _Band, inside: Integers) -> None:
        """Keep the band's words that make the list. `inside` counts the class's documents that hold each word."""
        gains = self._inside.take(inside)
        gains += self._outside.take(band.frequencies - inside)
        gains -= band.margins
        better = (gains > self._to_beat).nonzero()[0]
        self._words.append(better + band.start)
        self._gains = np.concatenate([self._gains, gains.take(better)])
        if len(self._gains) >= self._count:
            self._to_beat = int(np.partition(self._gains, -self._count)[-self._count])

    def ranked(self) -> Integers:
        """Return the best words, best first."""
        kept = (self._gains >= self._to_beat).nonzero()[0]
        order = (-self._gains[kept]).argsort(kind="stable")[: self._count]
        return np.concatenate(self._words)[kept[order]]
