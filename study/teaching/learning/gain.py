"""Ranks words by the information that their presence gives about one class against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.study.teaching.learning.protocol import Integers

_FIRST_BAND = 1024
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
        lanes, slots = np.divmod(np.arange(self._n_classes), 63 // bits)
        packed = [np.where(lanes == lane, 1 << (slots * bits), 0)[assigned] for lane in range(lanes[-1] + 1)]
        gains = [np.empty(0, dtype=np.int64)] * self._n_classes
        words = list(gains)
        for band in self._bands:
            searching = [
                label
                for label, size in enumerate(sizes)
                if len(gains[label]) < count or gains[label][-1] < self._bound(int(band.frequencies[0]), size)
            ]
            sums = {lane: band.presence @ packed[lane] for lane in set(lanes[searching])}
            for label in searching:
                inside = (sums[lanes[label]] >> (slots[label] * bits)) & ((1 << bits) - 1)
                gain = np.concatenate([gains[label], self._gain(inside, band.frequencies, sizes[label])])
                word = np.concatenate([words[label], band.start + np.arange(len(inside))])
                order = np.argsort(-gain, kind="stable")[:count]
                gains[label], words[label] = gain[order], word[order]
        return np.array(words)

    def _gain(self, inside: Integers, frequencies: Integers, size: int) -> Integers:
        """Leaves out the terms that are the same for all words."""
        t, outside = self._t, frequencies - inside
        cells = t[inside] + t[outside] + t[size - inside] + t[self._n - size - outside]
        return np.asarray(cells - t[frequencies] - t[self._n - frequencies])

    def _bound(self, frequency: int, size: int) -> int:
        """Gain is convex in the table, so a word this rare does best when it is only inside or only outside."""
        inside, outside = min(frequency, size), min(frequency, self._n - size)
        return int(self._gain(np.array([inside, 0]), np.array([inside, outside]), size).max())
