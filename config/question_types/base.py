"""What every type of question can do."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any, ClassVar, Protocol

from crowdtrial.config.question_types.settings import QuestionSettings, Word

Answer = str | int | float
"""This is an answer as `answers.csv` has it."""

TYPES: dict[str, "QuestionType"] = {}
"""This holds each type by its name. A subclass of `QuestionType` that has a `name` enters it."""


class Generator(Protocol):
    """The part of NumPy's random generator that a simulated answer needs."""

    def random(self) -> float: ...

    def integers(self, low: int, /) -> Any: ...


class QuestionType(ABC):
    """One type of question. It holds no state.

    A widget sends *values*, which are the strings of its form fields. They become an *answer*, as the tables have it.
    """

    name: ClassVar[str]
    keys: ClassVar[Set[str]] = frozenset()
    """These are the keys of a question that only some types take, and that this one does."""
    seconds: ClassVar[float] = 8
    """This is how long an answer usually takes."""
    gold_measure: ClassVar[str | None] = "accuracy"
    """This names what `against_gold` returns. It is None if the type has no such measure."""
    is_numeric: ClassVar[bool] = False
    is_graded: ClassVar[bool] = False
    """This says whether an answer tells how good something is, so that a simulated one follows its quality."""
    needs_item: ClassVar[bool] = False
    """This says whether it can be asked only in `[[task.questions]]`."""
    blank: ClassVar[Answer | None] = None
    """This is the answer of someone who leaves an optional question about an item blank, if that is an answer."""
    widget_folder: ClassVar[Path | None] = None
    """This is the folder that has `widgets/NAME.html`, if the widget is not among crowdtrial's own."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            TYPES[cls.name] = cls()

    def check(self, question: QuestionSettings) -> None:  # noqa: B027
        """Raise `ValueError` if the question's keys do not fit together."""

    @abstractmethod
    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        """Return the answer that one or more values stand for, or None if they are no answer to this question."""

    @abstractmethod
    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        """Return the values with which the widget shows an answer. This is the reverse of `read`."""

    @abstractmethod
    def parse(self, question: QuestionSettings, written: str) -> Answer:
        """Return the answer that a researcher wrote in a cell or the study file. Raise `ValueError` with the cause."""

    @abstractmethod
    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        """Return the values of a made-up answer. `level` places it, from 0 to under 1, among those on offer."""

    def distance(self, one: Answer, other: Answer, words: Sequence[Word] = ()) -> float:
        """Return how far apart two answers are. `words` are those of the text, for a type that marks it."""
        return float(one != other)

    def against_gold(self, answer: Answer, gold: Answer, words: Sequence[Word] = ()) -> float:
        """Return the `gold_measure` of one answer."""
        return 1 - self.distance(answer, gold, words)

    def score(self, question: QuestionSettings, answer: Answer, gold: Answer) -> float:
        """Return the credit that an answer gets towards a bonus or a pass mark, from 0 to 1."""
        return self.against_gold(answer, gold, question.words)

    def tolerance(self, question: QuestionSettings) -> float:
        """Return the distance from the gold answer that still counts as right, unless the question sets its own."""
        return 0

    def bounds(self, question: QuestionSettings) -> tuple[float | None, float | None]:
        """Return the lowest and the highest answer, with None for an open end."""
        return None, None

    def option_labels(self, question: QuestionSettings) -> tuple[str, ...]:
        """Return the options as people see them."""
        return question.options


def label_key(text: str) -> str:
    """Return one spelling for all labels that differ only in letter case, spacing or the way an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(text: str) -> str:
    """Return the `label_key` without a final full stop. `check` and the analysis both go by it."""
    return label_key(text).removesuffix(".")


def f1(answer: Set[object], gold: Set[object]) -> float:
    """Return the F1 of a set against another. Two empty sets agree fully."""
    if not answer and not gold:
        return 1.0
    return 2 * len(answer & gold) / (len(answer) + len(gold))


def pick(count: int, rng: Generator, level: float | None = None) -> int:
    """Return one of `count` positions: the one at `level`, or else any."""
    if level is None:
        return int(rng.integers(count))
    return min(int(level * count), count - 1)
