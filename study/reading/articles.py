"""A text with any number of topics: the unit of a reading corpus."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from crowdtrial.analysis.reading.evidence import Labelled


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    UNUSED = "unused"


@dataclass(frozen=True)
class Article:
    """`body` is what a participant reads. Word evidence is learned from the `TRAIN` articles alone."""

    id: str
    title: str
    body: str
    topics: frozenset[str]
    split: Split


def labelled(articles: Iterable[Article], split: Split, titles: bool) -> list[Labelled]:
    """One side of the split, as the models take it."""
    return [(f"{a.title} {a.body}" if titles else a.body, a.topics) for a in articles if a.split is split]
