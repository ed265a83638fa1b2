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


class GainRanker:
    """With t(n) = n ln n, N times the gain is t summed over the cells of a 2×2 table, less its margins, plus t(N).

    All of these are counts, so t is looked up, in integers: equal gains are exactly equal on every machine.
    Words come commonest first, in bands, and a class leaves the search once no rarer word could make its list.
    """

    def __init__(self, by_word: csr_array, n_classes: int) -> None:
        n_words, self._n = by_word.shape
        self._n_classes = n_classes
        counts = np.arange(self._n + 1)
        self._t = np.rint(counts * np.log(np.maximum(counts, 1)) * _UNITS_PER_NAT).astype(np.int64)
        self._bands = []
        start = 0
        while start < n_words:
            presence = by_word[start : 2 * start + _FIRST_BAND].sign().astype(np.int64)
            self._bands.append(_Band(start, presence, np.diff(presence.indptr).astype(np.int64)))
            start += presence.shape[0]

    def best(self, assigned: Integers, count: int) -> Integers:
        """A row per class: its `count` best words, given each document's class. Ties go to the commoner word."""
        sizes = np.bincount(assigned, minlength=self._n_classes).tolist()
        # Each class counts in its own bits of an integer, so that one product counts for several classes.
        bits = int(self._n).bit_length()
        per_lane = 63 // bits
        lanes = np.zeros((-(-self._n_classes // per_lane), self._n_classes), dtype=np.int64)
        for label in range(self._n_classes):
            lanes[label // per_lane, label] = 1 << (label % per_lane * bits)
        packed = lanes.take(assigned, axis=1)
        lists = [_Shortlist(count) for _ in sizes]
        for band in self._bands:
            commonest = int(band.frequencies[0])
            searching = [c for c, size in enumerate(sizes) if self._bound(commonest, size) > lists[c].to_beat]
            if not searching:
                break
            sums = {lane: band.presence @ packed[lane] for lane in {label // per_lane for label in searching}}
            margins = self._t[band.frequencies] + self._t[self._n - band.frequencies]
            for label in searching:
                inside = (sums[label // per_lane] >> (label % per_lane * bits)) & ((1 << bits) - 1)
                gains = self._split(sizes[label])[inside] + self._split(self._n - sizes[label])[band.frequencies - inside]
                lists[label].offer(band.start, gains - margins)
        return np.array([shortlist.words for shortlist in lists])

    def _split(self, size: int) -> Integers:
        """t(n) + t(size - n), for each n up to `size`."""
        return np.asarray(self._t[: size + 1] + self._t[size::-1])

    def _bound(self, frequency: int, size: int) -> int:
        """Gain is convex in the table, so a word this rare does best when it is only inside or only outside."""
        t, n = self._t.item, self._n
        sides = ((side, min(frequency, side)) for side in (size, n - size))
        return int(max(t(side - held) + t(n - side) - t(n - held) for side, held in sides))


class _Shortlist:
    """The best words so far, best first. Gains leave out the terms that are the same for all words."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._gains = np.empty(0, dtype=np.int64)
        self.words = np.empty(0, dtype=np.int64)
        self.to_beat = int(np.iinfo(np.int64).min)

    def offer(self, start: int, gains: Integers) -> None:
        better = np.flatnonzero(gains > self.to_beat)
        if len(better) > self._length:
            better = np.flatnonzero(gains >= np.partition(gains[better], -self._length)[-self._length])
        merged = np.concatenate([self._gains, gains[better]])
        order = np.argsort(-merged, kind="stable")[: self._length]
        self._gains, self.words = merged[order], np.concatenate([self.words, start + better])[order]
        if len(order) == self._length:
            self.to_beat = int(self._gains[-1])
