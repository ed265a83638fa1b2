"""A text with any number of topics: the unit of a reading corpus."""

from dataclasses import dataclass
from enum import StrEnum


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
