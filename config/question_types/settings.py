"""The keys of a question in the study file. Its type gives them their meaning."""

from typing import Annotated, Literal

from pydantic import Field, PrivateAttr, field_validator

from crowdtrial.config.section import Section

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Order = Literal["fixed", "shuffled"]
Word = tuple[int, int]
"""This is where a word starts and ends, in characters from 0. The end is not included."""

LARGEST = 1e12


def numbers_as_text(value: object) -> object:
    """Turn numbers into text, so that `options = [1, 2, 3]` and `expect = 3` need no quotes."""
    if isinstance(value, list | tuple):
        return [numbers_as_text(each) for each in value]
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


class Row(Section):
    """One statement of a Likert matrix."""

    name: Name
    """Its name in `answers.csv`."""
    question: str = Field(min_length=1)
    """The statement."""
    expect: str | None = None
    """Makes it an attention check, which this option passes."""

    _expect = field_validator("expect", mode="before")(numbers_as_text)


class QuestionSettings(Section):
    """What the study file says of one question, and what one item adds to that."""

    name: Name
    """Its name in `answers.csv`."""
    type: str
    """`choice` (one option), `choices` (any), `likert`, `slider`, `number` or `text`. About an item, also `preference`
    and `spans`."""
    question: str = Field(min_length=1)
    """The question, or the heading of a matrix."""
    required: bool = True
    """Whether it must be answered. An attention check always must."""
    options: tuple[str, ...] = ()
    """The answers to choose from, or the classes of `spans`. For `likert`, the label of each point from the lowest;
    `""` shows its number."""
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
    not_sure: bool = False
    """Offer "Not sure" beside the options of `choice`. It is stored as an empty answer."""
    tie: bool = True
    """Whether a `preference` can be a tie."""
    conditions: tuple[str, ...] = ()
    """Ask it only in these conditions."""
    expect: str | None = None
    """In a questionnaire, makes it an attention check, which this option, number or text passes. Case does not matter
    in a text."""

    _words: tuple[Word, ...] = PrivateAttr(())
    _absent_options: frozenset[int] = PrivateAttr(frozenset())

    _texts = field_validator("options", "labels", "expect", mode="before")(numbers_as_text)

    @property
    def needs_answer(self) -> bool:
        return self.required or self.expect is not None

    @property
    def words(self) -> tuple[Word, ...]:
        """Return the words of the item's text that can be marked."""
        return self._words

    @property
    def offered(self) -> list[int]:
        """Return the positions of the options that the item has."""
        return [at for at in range(len(self.options)) if at not in self._absent_options]
