"""Define what a labelling task shows of an item, and the questions that it asks about it."""

from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import Any, Self

from pydantic import Field, model_validator

from crowdtrial.config.question_types import Answer
from crowdtrial.config.question_types.settings import Name, Row, Word
from crowdtrial.config.questions import Question
from crowdtrial.config.section import Section

LABEL = "label"
"""This is the name of the question whose options are the corpus's classes, unless it has its own."""
OUTPUT_LETTERS = ascii_uppercase
"""Participants know the outputs on a screen by these, and options from columns are stored as these."""


class ShownField(Section):
    """One column of the corpus that participants see."""

    column: str = Field(min_length=1)
    """The column's name. `text` also stands for `corpus.text_column`."""
    heading: str = ""
    """The words above it."""
    markdown: bool = False
    """Show it as Markdown, with code blocks and tables. HTML, links and images stay as they are written."""

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_a_column(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given


class _AnswerColumns(Section):
    gold_column: str | None = None
    """The column with the right answer. For a `preference`, it holds each output's score or the better system."""
    suggestion_column: str | None = None
    """The column with a model's answer, which a condition can show."""
    judge_columns: dict[Name, str] = Field(default_factory=dict)
    """The columns with judges' answers, as in `{gpt = "gpt_score"}`. Participants never see them."""


class ItemRow(_AnswerColumns, Row):
    """One criterion of a matrix of ratings."""


class ItemQuestion(_AnswerColumns, Question):
    """One question about each item. They all share one screen."""

    rows: tuple[ItemRow, ...] = Field((), max_length=100)
    option_columns: tuple[str, ...] = Field((), max_length=len(OUTPUT_LETTERS))
    """The columns with each item's own options. An answer is stored as A, B and so on, or as named in `options`."""
    each_output: bool | None = None
    """Whether it is asked of each output on a screen, or once. By default once for a pair, and of each for `all`."""
    tolerance: float | None = Field(None, ge=0)
    """How far from gold an answer still counts as right, in feedback and attention items. By default one point of five
    or more, a tenth of a slider, an F1 of 0.5 for spans, and otherwise 0."""

    @model_validator(mode="before")
    @classmethod
    def _options_from_columns_are_letters(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("option_columns"), list | tuple):
            letters = list(OUTPUT_LETTERS[: len(given["option_columns"])])
            return given | {"options": given.get("options") or letters}
        return given

    def _check_keys(self) -> None:
        if self.expect is not None or any(row.expect is not None for row in self.rows):
            raise ValueError("expect is for questionnaires; for a check among the items, see task.attention")
        if self.option_columns and len(self.option_columns) != len(self.options):
            raise ValueError("options names the answers of option_columns, so give one for each column or none")
        if self.rows and (self.gold_column or self.suggestion_column or self.judge_columns):
            raise ValueError("each row of a matrix has its own gold_column, suggestion_column and judge_columns")
        if not self.takes_classes:
            self.rules.check(self)
        elif self.gold_column or self.suggestion_column:
            raise ValueError("the classes' columns are corpus.label_column and task.suggestion_column")

    @property
    def takes_classes(self) -> bool:
        """Return whether its options are still to be filled in with the corpus's classes."""
        return self.name == LABEL and self.type == "choice" and not self.options

    def is_right(self, answer: Answer, gold: Answer) -> bool:
        """Return whether an answer is within the tolerance of the gold one."""
        tolerance = self.rules.tolerance(self) if self.tolerance is None else self.tolerance
        return self.rules.distance(answer, gold, self.words) <= tolerance + 1e-9

    def of_output(self, number: int) -> Self:
        """Return the question as it is asked of one output among several, counting from 1."""
        rows = tuple(row.model_copy(update={"name": f"{row.name}.{number}"}) for row in self.rows)
        return self.model_copy(update={"name": f"{self.name}.{number}", "rows": rows})

    def about(self, *, words: Sequence[Word] = (), absent_options: Iterable[int] = ()) -> Self:
        """Return the question as it is asked of an item that has these words, and lacks these options."""
        copy = self.model_copy()
        copy._words = tuple(words)
        copy._absent_options = frozenset(absent_options)
        return copy


def question_and_output(name: str) -> tuple[str, int | None]:
    """Return the name that a question had before `of_output`, and the output's number if it has one."""
    question, _, number = name.partition(".")
    return question, int(number) if number else None
