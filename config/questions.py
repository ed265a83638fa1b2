"""Define one question of a questionnaire, and the scale that several make together."""

import random
from collections.abc import Iterable
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, PrivateAttr, field_validator, model_validator

from crowdtrial.config.section import Section, repeated

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Order = Literal["fixed", "shuffled"]
QuestionType = Literal["choice", "choices", "likert", "slider", "number", "text"]
ScoringRule = Literal["mean", "sum", "sus", "raw_tlx"]

SEPARATOR = "; "
"""This stands between the options of one answer to a `choices` question."""
LARGEST = 1e12
_Item = TypeVar("_Item")

_KEYS_BY_TYPE = {
    "choice": {"options", "order"},
    "choices": {"options", "order"},
    "likert": {"options", "order", "rows", "min"},
    "slider": {"min", "max", "step", "labels"},
    "number": {"min", "max", "step"},
    "text": set(),
}


def _as_text(value: object) -> object:
    """Turn numbers into text, so that `options = [1, 2, 3]` and `expect = 3` need no quotes."""
    if isinstance(value, list | tuple):
        return [_as_text(each) for each in value]
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


class Row(Section):
    """One statement of a Likert matrix."""

    name: Name
    """Its name in `answers.csv`."""
    question: str = Field(min_length=1)
    """The statement."""
    expect: str | None = None
    """Makes it an attention check, which this option passes."""

    _expect = field_validator("expect", mode="before")(_as_text)


class Question(Section):
    """One question, or one matrix of statements."""

    name: Name
    """Its name in `answers.csv`. A numeric answer is the outcome `survey_<name>`."""
    type: QuestionType
    """One of the options, any of them, a rating, a slider, a number or free text."""
    question: str = Field(min_length=1)
    """The question, or the heading of a matrix."""
    required: bool = True
    """Whether it must be answered. An attention check always must."""
    options: tuple[str, ...] = ()
    """The answers to choose from. For `likert`, the label of each point from the lowest; `""` shows its number."""
    rows: tuple[Row, ...] = Field((), max_length=100)
    order: Order = "fixed"
    """Whether each person gets their own order of a matrix's rows, or of the options of `choice` and `choices`."""
    min: float | None = Field(None, ge=-LARGEST, le=LARGEST)
    """The lowest answer. A slider's is 0, and the first point of `likert` counts as 1, unless this is set."""
    max: float | None = Field(None, ge=-LARGEST, le=LARGEST)
    """The highest answer. A slider's is 100 unless this is set."""
    step: float | None = Field(None, ge=1e-6, le=LARGEST)
    """Answers are `min` plus a multiple of this. A slider's is 1 unless this is set."""
    labels: tuple[str, ...] = Field((), max_length=5)
    """Words spread under a slider, from its low end to its high end."""
    conditions: tuple[str, ...] = ()
    """Ask it only in these conditions."""
    expect: str | None = None
    """Makes it an attention check, which this option, number or text passes. Case does not matter in a text."""

    _shown_order: tuple[int, ...] = PrivateAttr(())

    _texts = field_validator("options", "labels", "expect", mode="before")(_as_text)

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        for key in sorted(set().union(*_KEYS_BY_TYPE.values()) - _KEYS_BY_TYPE[self.type]):
            if getattr(self, key) != Question.model_fields[key].default:
                raise ValueError(f"a {self.type} question has no {key}; remove it, or change the type")
        if "options" in _KEYS_BY_TYPE[self.type]:
            self._check_options()
        low, high = self.bounds
        if low is not None and high is not None and (low >= high or (self.increment or 0) > high - low):
            raise ValueError(f"min is {low:g} and max is {high:g}, which leaves only one answer or none")
        if self.type == "slider" and high is not None and not self.allows(high):
            raise ValueError(f"steps of {self.increment:g} from {low:g} do not reach {high:g}; change step or max")
        if len(self.labels) == 1:
            raise ValueError("give labels for both ends of the slider")
        if self.rows and self.expect is not None:
            raise ValueError("put expect in the row that is the attention check")
        for part in self.parts:
            part._check_expected()
        return self

    def _check_options(self) -> None:
        can_be_ticked_or_left = self.type == "choice" and not self.needs_answer
        if len(self.options) < (1 if can_be_ticked_or_left else 2):
            raise ValueError(f"a {self.type} question needs two options or more")
        if self.type == "likert" and len(self.options) > 11:
            raise ValueError("a likert question has at most 11 points; use a slider for more")
        if self.type == "likert" and self.order == "shuffled" and not self.rows:
            raise ValueError("the points of a rating keep their order, and it has no rows to shuffle")
        if not all(label.strip() for label in self.option_labels):
            raise ValueError("an option is empty")
        twice = repeated(self.option_labels)
        if twice is not None:
            raise ValueError(f"the option {twice[:60]!r} is there twice")
        if self.type == "choices" and any(SEPARATOR.strip() in option for option in self.options):
            raise ValueError("a semicolon parts the chosen options in answers.csv, so no option can hold one")

    def _check_expected(self) -> None:
        try:
            expected = self.expected
        except ValueError:
            expected = ""
        if expected == "" or (isinstance(expected, float) and not self.allows(expected)):
            raise ValueError(f"{self.name} expects {str(self.expect)[:60]!r}, which is no answer that it can get")

    @property
    def parts(self) -> tuple["Question", ...]:
        """Return what gets one answer each: the rows of a matrix, or else the question itself."""
        return tuple(self.model_copy(update={**dict(row), "rows": ()}) for row in self.rows) or (self,)

    @property
    def needs_answer(self) -> bool:
        return self.required or self.expect is not None

    @property
    def is_numeric(self) -> bool:
        return self.type in ("likert", "slider", "number")

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """Return the lowest and the highest answer, with None for an open end."""
        if self.type == "likert":
            first = 1.0 if self.min is None else self.min
            return first, first + len(self.options) - 1
        if self.type == "slider":
            return self.min or 0.0, 100.0 if self.max is None else self.max
        return self.min, self.max

    @property
    def increment(self) -> float | None:
        """Return the step between answers, or None if any number will do."""
        return self.step or (1.0 if self.type in ("likert", "slider") else None)

    @property
    def option_labels(self) -> tuple[str, ...]:
        if self.type != "likert":
            return self.options
        return tuple(label.strip() or f"{self.point(at):g}" for at, label in enumerate(self.options))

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

    def allows(self, number: float) -> bool:
        """Return whether a number is within the bounds, and on a step."""
        low, high = self.bounds
        if not (-LARGEST if low is None else low) <= number <= (LARGEST if high is None else high):
            return False
        steps = (number - (low or 0)) / self.increment if self.increment else 0
        return abs(steps - round(steps)) < 1e-6

    @property
    def expected(self) -> str | float | None:
        """Return the answer, as it is stored, that passes this attention check. Return None if it is not a check."""
        if self.expect is None:
            return None
        if self.type == "likert" and self.expect in self.option_labels:
            return self.point(self.option_labels.index(self.expect))
        if self.is_numeric:
            return float(self.expect)
        if self.type == "text":
            return self.expect.strip()
        chosen = [each.strip() for each in self.expect.split(";")] if self.type == "choices" else [self.expect]
        return SEPARATOR.join(self.options[at] for at in sorted({self.options.index(each) for each in chosen}))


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
