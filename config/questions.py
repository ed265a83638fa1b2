"""Define one question, of a questionnaire or about an item, and the scale that several make together."""

import random
from collections.abc import Iterable
from typing import Literal, Self, TypeVar

from pydantic import Field, PrivateAttr, field_validator, model_validator

from crowdtrial.config.question_types import TYPES, Answer, QuestionType
from crowdtrial.config.question_types.settings import Name, Order, QuestionSettings
from crowdtrial.config.section import Section

ScoringRule = Literal["mean", "sum", "sus", "raw_tlx"]

_Item = TypeVar("_Item")


class Question(QuestionSettings):
    """One question, or one matrix of statements. A numeric answer to a questionnaire is the outcome `survey_<name>`."""

    _shown_order: tuple[int, ...] = PrivateAttr(())

    @field_validator("type")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in TYPES:
            raise ValueError(f"{name[:40]!r} is no type of question; write one of {', '.join(TYPES)}")
        return name

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        settings = type(self).model_fields
        of_other_types = {key for other in TYPES.values() for key in other.keys} - set(self.rules.keys)
        for key in sorted(of_other_types & settings.keys()):
            if getattr(self, key) != settings[key].default:
                raise ValueError(f"a {self.type} question has no {key}; remove it, or change the type")
        self._check_keys()
        if self.rows and self.expect is not None:
            raise ValueError("put expect in the row that is the attention check")
        for part in self.parts:
            part._check_expected()
        return self

    def _check_keys(self) -> None:
        if self.rules.needs_item:
            raise ValueError(f"a {self.type} question is about an item, so it belongs in [[task.questions]]")
        self.rules.check(self)

    def _check_expected(self) -> None:
        try:
            expected = self.expected
            is_possible = expected is None or self.rules.read(self, self.rules.values(self, expected)) == expected
        except ValueError:
            is_possible = False
        if not is_possible:
            raise ValueError(f"{self.name} expects {str(self.expect)[:60]!r}, which is no answer that it can get")

    @property
    def rules(self) -> QuestionType:
        """Return the object that reads, scores and simulates answers of this type."""
        return TYPES[self.type]

    @property
    def parts(self) -> tuple[Self, ...]:
        """Return what gets one answer each: the rows of a matrix, or else the question itself."""
        return tuple(self.model_copy(update={**dict(row), "rows": ()}) for row in self.rows) or (self,)

    @property
    def is_numeric(self) -> bool:
        return self.rules.is_numeric

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """Return the lowest and the highest answer, with None for an open end."""
        return self.rules.bounds(self)

    @property
    def option_labels(self) -> tuple[str, ...]:
        return self.rules.option_labels(self)

    @property
    def shown_options(self) -> list[tuple[int, str]]:
        """Return each option's position in the file and its label, in the order of the page."""
        labels = self.option_labels
        return [(at, labels[at]) for at in self._shown_order or range(len(labels))]

    def arranged(self, seed: str) -> Self:
        """Return the question with its rows or options in one person's order."""
        copy = self.model_copy(update={"rows": ordered(self.rows, self.order, seed)})
        copy._shown_order = () if self.rows else ordered(range(len(self.options)), self.order, seed)
        return copy

    def point(self, position: int) -> float:
        """Return the number that a rating's option counts as. `position` counts from 0."""
        return (self.bounds[0] or 0.0) + position

    @property
    def expected(self) -> Answer | None:
        """Return the answer, as it is stored, that passes this attention check. Return None if it is not a check."""
        return None if self.expect is None else self.rules.parse(self, self.expect)

    def passes(self, answer: Answer) -> bool:
        """Return whether an answer passes this attention check."""
        return answer != "" and self.expected is not None and self.rules.distance(answer, self.expected) == 0


class Scale(Section):
    """A score made of several answers. Whoever left one of them out has no score."""

    name: Name
    """The score is the outcome `survey_<name>`."""
    questions: tuple[str, ...] = Field(min_length=1)
    """The names of its questions or rows. A matrix's name stands for all its rows but the attention checks."""
    reversed: tuple[str, ...] = ()
    """Those that count from the other end: the lowest answer plus the highest, minus the one given."""
    score: ScoringRule = "mean"
    """`sus` takes ten ratings in the published order, and reverses the even ones itself. `raw_tlx` takes six. Both
    give 0 to 100."""


def ordered(items: Iterable[_Item], order: Order, seed: str) -> tuple[_Item, ...]:
    """Return the items, shuffled if `order` says so. Only `random()` is used, which is the same in every Python."""
    draw = random.Random(seed)
    if order == "shuffled":
        return tuple(sorted(items, key=lambda _: draw.random()))
    return tuple(items)
