"""What `models.decide` would answer at any pair of thresholds, looked up rather than simulated.

The word at which a text first exceeds the yes threshold does not depend on the no threshold, nor the other way round.
So n first-passage times for each side settle all n × n pairs: the earlier side wins.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowdtrial.analysis.reading.evidence import Floats
from crowdtrial.analysis.reading.models import Model, balance_confidence

Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]
Cells = NDArray[np.integer[Any]]
Index = int | Cells


@dataclass(frozen=True)
class Side:
    """A row per threshold and a column per stream: when this side passes it, and both totals at that word.

    A side that never passes has the time of the stream's length plus one, and the totals at its end.
    """

    time: Ints
    pro: Floats
    con: Floats

    def take(self, streams: Cells) -> "Side":
        return Side(self.time.take(streams, axis=1), self.pro.take(streams, axis=1), self.con.take(streams, axis=1))


@dataclass(frozen=True)
class FirstPassage:
    """A stream is one text read for one topic. Thresholds are given as indexes into `levels`.

    Two arrays of indexes give a row for each pair and a column for each stream.
    """

    model: Model
    levels: Floats
    yes: Side
    no: Side
    length: Ints
    forced_yes: Bools

    @classmethod
    def of(cls, texts: Iterable[tuple[Floats, ArrayLike]], model: Model, levels: Floats) -> Self:
        """Time the texts. Each is its evidence (a row per word, a column per topic) and the topics' log prior odds."""
        yes, no, length, forced_yes = [], [], [], []
        for evidence, prior in texts:
            pro, con = _totals(evidence, prior, model)
            peaks = (pro[1:], con[1:])
            if model is Model.RANDOM_WALK:
                peaks = (np.maximum.accumulate(pro[1:]), np.maximum.accumulate(con[1:]))
            yes.append(_side(peaks[0], pro, con, levels))
            no.append(_side(peaks[1], pro, con, levels))
            length.append(np.full(evidence.shape[1], len(evidence), dtype=np.int32))
            forced_yes.append(pro[-1] > con[-1])
        return cls(model, levels, _join(yes), _join(no), np.concatenate(length), np.concatenate(forced_yes))

    def take(self, streams: Cells) -> "FirstPassage":
        yes, no = self.yes.take(streams), self.no.take(streams)
        return FirstPassage(self.model, self.levels, yes, no, self.length[streams], self.forced_yes[streams])

    def decisions(self, yes: Index, no: Index) -> Bools:
        return np.asarray(self.yes.time[yes] < self.no.time[no] + self.forced_yes)

    def words_read(self, yes: Index, no: Index) -> Ints:
        return np.asarray(np.minimum(np.minimum(self.yes.time[yes], self.no.time[no]), self.length))

    def balance(self, yes: Index, no: Index) -> Floats:
        """Return the accumulator's balance of evidence. Totals only grow, so the earlier passage has the smaller."""
        pro = np.minimum(self.yes.pro.take(yes, axis=0), self.no.pro.take(no, axis=0))
        con = np.minimum(self.yes.con.take(yes, axis=0), self.no.con.take(no, axis=0))
        return balance_confidence(pro, con, self.levels[yes, None], self.levels[no, None])

    def first_yes(self) -> NDArray[np.intp]:
        """Return, for each yes threshold and stream, the index of the lowest no threshold that gives a yes.

        Raising the no threshold can only turn a no into a yes. `len(levels)` stands for never.
        """
        columns = zip(self.no.time.T + self.forced_yes[:, None], self.yes.time.T, strict=True)
        return np.column_stack([np.searchsorted(no, yes, side="right") for no, yes in columns])


def _totals(evidence: Floats, prior: ArrayLike, model: Model) -> tuple[Floats, Floats]:
    """Return the totals for and against after 0, 1, 2, ... words."""
    if model is Model.RANDOM_WALK:
        state = np.vstack([np.broadcast_to(prior, evidence.shape[1]), evidence]).cumsum(axis=0)
        return state, -state
    padded = np.vstack([np.zeros(evidence.shape[1]), evidence])
    return np.maximum(padded, 0).cumsum(axis=0), np.maximum(-padded, 0).cumsum(axis=0)


def _side(peak: Floats, pro: Floats, con: Floats, levels: Floats) -> Side:
    """Time one side's passages, from `peak`, the highest that its total has been after each word."""
    time = 1 + (peak <= levels[:, None, None]).sum(axis=1, dtype=np.int32)
    last = np.minimum(time, len(peak)), np.arange(peak.shape[1])
    return Side(time, pro[last], con[last])


def _join(sides: Sequence[Side]) -> Side:
    return Side(
        np.hstack([s.time for s in sides]), np.hstack([s.pro for s in sides]), np.hstack([s.con for s in sides])
    )
