"""Define the `[[questionnaires]]` of the study file: pages of questions, and when each is asked."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from crowdtrial.config.design import Block
from crowdtrial.config.pages import SurveyQuestion
from crowdtrial.config.question_types.settings import Order
from crowdtrial.config.questions import Question, Scale, ordered
from crowdtrial.config.section import Section, repeated

When = Literal["before", "after_each_block", "after", "after_each_item"]

MAX_TEXT_QUESTIONS = 10
"""With no more than this, a page of the longest answers, in any script, fits in one request."""
_MAX_QUESTIONNAIRES = 50
_MAX_QUESTIONS = 200
_MAX_OPTIONS = 300
_MAX_FIELDS = 900
_RULE_SIZES = {"sus": 10, "raw_tlx": 6}
_SURVEY = TypeAdapter(list[SurveyQuestion])


class Questionnaire(Section):
    """One page of questions. Those that are due at the same moment come in the order of the file."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_.]{0,39}$")
    """Participants never see it."""
    when: When = "after"
    """`before` is between consent and the tutorial, and `after` is before the code. `after_each_block` leaves out
    practice blocks. `after_each_item` is for the labelling task."""
    title: str = ""
    """The page's heading."""
    instructions: str = ""
    """Markdown above the questions."""
    conditions: tuple[str, ...] = ()
    """Ask it only in these conditions. For `before` and `after`: only of people who meet one of them."""
    order: Order = "fixed"
    """Whether each person gets their own order of the questions. It is seeded, and the same in each block."""
    minutes: float | None = Field(None, ge=0, le=120)
    """The time that it adds, each time, to what is advertised and paid for. By default 6 to 12 seconds for each answer,
    and 40 for a free text."""
    supplementary: bool = False
    """Marks a page of optional questions at the end that are no part of the experiment. It adds no paid time, and can
    change after a live launch. Each question is also a column of `participants.csv`."""
    questions: tuple[Question, ...] = Field(min_length=1)
    scales: tuple[Scale, ...] = ()

    @model_validator(mode="after")
    def _can_be_asked_and_scored(self) -> Self:
        if self.supplementary:
            self._check_supplementary()
        else:
            self._check_size()
        if self.when == "after_each_item" and (self.attention_checks or self.order == "shuffled" or self.minutes):
            raise ValueError(
                "after_each_item has no expect, order or minutes; see task.attention and task.typical_minutes"
            )
        if any(question.not_sure for question in self.questions):
            raise ValueError("not_sure is for [[task.questions]]; here, add it to the options")
        for scale in self.scales:
            self._check_scale(scale)
        return self

    def _check_supplementary(self) -> None:
        if self.when != "after" or self.minutes or self.scales:
            raise ValueError('a supplementary page has when = "after", and no minutes or scales')
        for part in self.parts:
            if part.needs_answer:
                raise ValueError(
                    f"a supplementary page is optional, so {part.name} needs required = false and no expect"
                )

    def _check_size(self) -> None:
        """Refuse a page that might not fit in one request. Such a page would keep a participant from going on."""
        if len(self.questions) > _MAX_QUESTIONS:
            raise ValueError(f"one page takes at most {_MAX_QUESTIONS} questions; split it in two")
        if any(len(question.options) > _MAX_OPTIONS for question in self.questions):
            raise ValueError(f"a question takes at most {_MAX_OPTIONS} options")
        fields = sum(len(part.options) if part.type == "choices" else 1 for part in self.parts)
        if fields > _MAX_FIELDS:
            raise ValueError(f"one page takes at most {_MAX_FIELDS} answers and boxes to tick; split it in two")
        if sum(question.type == "text" for question in self.questions) > MAX_TEXT_QUESTIONS:
            raise ValueError(f"one page takes at most {MAX_TEXT_QUESTIONS} text questions; split it in two")

    def _check_scale(self, scale: Scale) -> None:
        parts = self.parts_of(scale)
        names = [part.name for part in parts]
        if twice := repeated(names):
            raise ValueError(f"the scale {scale.name} has {twice} twice")
        if len(parts) < 2 or len(parts) != _RULE_SIZES.get(scale.score, len(parts)):
            wanted = _RULE_SIZES.get(scale.score, "at least 2")
            raise ValueError(f"the scale {scale.name} needs {wanted} questions for {scale.score}, and has {len(parts)}")
        if scale.score == "sus" and scale.reversed:
            raise ValueError(f"sus reverses the even questions itself; remove reversed from the scale {scale.name}")
        stray = [name for name in scale.reversed if name not in names]
        if stray:
            raise ValueError(f"the scale {scale.name} reverses {stray[0][:60]!r}, which is not one of its questions")
        for part in parts:
            if not part.is_numeric or part.expect is not None:
                what = f"a {part.type} question" if part.expect is None else "an attention check"
                raise ValueError(f"the scale {scale.name} cannot count {part.name}, which is {what}")
            if None in part.bounds and (part.name in scale.reversed or scale.score in _RULE_SIZES):
                raise ValueError(f"the scale {scale.name} needs the min and max of {part.name}")

    @property
    def parts(self) -> tuple[Question, ...]:
        """Return the questions, with each row of a matrix as one."""
        return tuple(part for question in self.questions for part in question.parts)

    @cached_property
    def attention_checks(self) -> dict[str, Question]:
        """Return the questions and rows that are attention checks, by name."""
        return {part.name: part for part in self.parts if part.expect is not None}

    def parts_of(self, scale: Scale) -> list[Question]:
        """Return the questions and rows that make up a scale."""
        matrices = [question for question in self.questions if question.rows]
        named = {matrix.name: [row for row in matrix.parts if row.expect is None] for matrix in matrices}
        named |= {part.name: [part] for part in self.parts}
        unknown = [name for name in scale.questions if name not in named]
        if unknown:
            raise ValueError(f"the scale {scale.name} names {unknown[0][:60]!r}, which this questionnaire does not ask")
        return [part for name in scale.questions for part in named[name]]

    def reversed_in(self, scale: Scale) -> list[str]:
        """Return the names of the questions that a scale counts from the other end."""
        if scale.score == "sus":
            return [part.name for part in self.parts_of(scale)[1::2]]
        return list(scale.reversed)

    def asked_in(self, conditions: Collection[str]) -> tuple[Question, ...]:
        """Return the questions for someone in any of these conditions. With no questions, the page is left out."""
        if not _applies(self.conditions, conditions):
            return ()
        return tuple(question for question in self.questions if _applies(question.conditions, conditions))

    def shown_to(self, pseudonym: str, conditions: Collection[str], seed: int) -> tuple[Question, ...]:
        """Return the questions of `asked_in`, with the questions, rows and options in this person's order."""
        shown = (question.arranged(f"{seed} {pseudonym} {question.name}") for question in self.asked_in(conditions))
        return ordered(shown, self.order, f"{seed} {pseudonym} page {self.name}")

    def minutes_in(self, conditions: Collection[str]) -> float:
        """Return the paid minutes that the page adds each time that it is asked in these conditions."""
        if self.supplementary:
            return 0
        questions = self.asked_in(conditions)
        if questions and self.minutes is not None:
            return self.minutes
        return sum(question.rules.seconds * len(question.parts) for question in questions) / 60


@dataclass(frozen=True)
class Scheduled:
    """A questionnaire at its place in one sequence."""

    questionnaire: Questionnaire
    after: int
    """How many blocks come before it."""
    conditions: frozenset[str]

    @property
    def block(self) -> int | None:
        """Return the block that the page is about, or None if it is asked once."""
        return self.after if self.questionnaire.when == "after_each_block" else None

    @property
    def key(self) -> str:
        """Return the name under which the page's answers are stored."""
        return self.questionnaire.name + (f"/{self.block}" if self.block else "")

    @property
    def minutes(self) -> float:
        return self.questionnaire.minutes_in(self.conditions)


def schedule(questionnaires: Sequence[Questionnaire], blocks: Sequence[Block]) -> list[Scheduled]:
    """Return the pages that someone with these blocks is asked, in order. Those about each item belong to the task."""
    scored = {number: block.condition for number, block in enumerate(blocks, 1) if not block.practice}
    moments = [
        ("before", 0, frozenset(scored.values())),
        *(("after_each_block", number, frozenset([condition])) for number, condition in scored.items()),
        ("after", len(blocks), frozenset(scored.values())),
    ]
    return [
        Scheduled(each, after, conditions)
        for when, after, conditions in moments
        for each in questionnaires
        if each.when == when and each.asked_in(conditions)
    ]


def expand_survey(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with `[[pages.survey]]` written out as a last, supplementary questionnaire.

    Settings with a mistake are returned as they are, so that validation names the key that the researcher wrote.
    """
    pages = settings.get("pages")
    questionnaires = settings.get("questionnaires", [])
    if not isinstance(pages, dict) or not pages.get("survey") or not isinstance(questionnaires, list | tuple):
        return settings
    try:
        survey = _SURVEY.validate_python(pages["survey"])
    except ValidationError:
        return settings
    last_page = {"name": "pages.survey", "supplementary": True, "questions": [_long_form(each) for each in survey]}
    other_keys = {key: value for key, value in pages.items() if key != "survey"}
    return settings | {"pages": other_keys, "questionnaires": [*questionnaires, last_page]}


def _long_form(short: SurveyQuestion) -> dict[str, Any]:
    """Return a survey question as a questionnaire has it. A blank or repeated option offers nothing, and is dropped."""
    question = {"name": short.name, "question": short.question, "required": False}
    options = [option for option in dict.fromkeys(short.options) if option.strip()]
    if options:
        return question | {"type": "choice", "options": options}
    return question | {"type": "text"}


def measures(questionnaires: Iterable[Questionnaire]) -> dict[str, str]:
    """Return what must stay the same for answers to be comparable.

    Wording, order and supplementary pages are no part of it.
    """
    found = {}
    for each in questionnaires:
        if each.supplementary:
            continue
        for part in each.parts:
            low, high = (1, len(part.options)) if part.options and not part.is_numeric else part.bounds
            limits = [f"{word} {number:g}" for word, number in (("from", low), ("to", high)) if number is not None]
            kind = part.type if part.expect is None else f"{part.type} check"
            found[f"the question {part.name}"] = " ".join(
                [kind, *limits, each.when, *(part.conditions or each.conditions)]
            )
        for scale in each.scales:
            names = (("-" if part.name in scale.reversed else "") + part.name for part in each.parts_of(scale))
            found[f"the scale {scale.name}"] = " ".join([scale.score, *names])
    return found


def check_questionnaires(questionnaires: Sequence[Questionnaire], conditions: Collection[str]) -> None:
    """Raise `ValueError` for a mistake that shows only in the whole study, such as a name that is used twice."""
    if twice := repeated(each.name for each in questionnaires):
        raise ValueError(f"two questionnaires are named {twice!r}; give each its own name")
    if sum(not each.supplementary for each in questionnaires) > _MAX_QUESTIONNAIRES:
        raise ValueError(f"a study takes at most {_MAX_QUESTIONNAIRES} questionnaires")
    names: list[str] = []
    for each in questionnaires:
        names += [named.name for named in each.parts] + [scale.name for scale in each.scales]
        for name in (*each.conditions, *(name for question in each.questions for name in question.conditions)):
            if name not in conditions:
                raise ValueError(f"the questionnaire {each.name} names the condition {name[:60]!r}, and there is none")
        for question in each.questions:
            if each.conditions and not _applies(question.conditions, each.conditions):
                raise ValueError(f"{question.name} is never asked: the questionnaire {each.name} has other conditions")
    if twice := repeated(names):
        raise ValueError(f"two questions, rows or scales are named {twice!r}; give each its own name")


def _applies(only: Collection[str], conditions: Collection[str]) -> bool:
    return not only or any(name in only for name in conditions)
