"""What every study file holds, whatever its kind of task."""

import difflib
import json
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.design import Block, BlockSequence, DesignSettings, TaskOverrides, sequences_of
from crowdtrial.config.pages import Pages
from crowdtrial.config.payment import MAX_CENTS, PaymentSettings
from crowdtrial.config.phrases import phrase
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.questionnaires import Questionnaire, check_questionnaires, expand_survey, schedule
from crowdtrial.config.questions import Question
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.config.section import Section, repeated

_LEAST_UNTIMED_MINUTES = 45
_BONUSES = {"score_bonus_cents", "best_bonus_cents"}
_Name = Annotated[str, Field(min_length=1, max_length=100)]
_Level = Annotated[_Name, BeforeValidator(lambda given: json.dumps(given) if isinstance(given, int | float) else given)]


class TaskSettings(Section):
    best_bonus_offer: ClassVar[str] = phrase(
        "The participant who scores highest in your group gets a bonus of {amount} when the study ends."
    )
    asks_after_items: ClassVar[bool] = False
    kind: str
    """The kind of task."""
    minutes: float | None = Field(gt=0, le=240)
    """The time limit of a trial."""
    tutorial_minutes: float = Field(2, ge=0, le=60)
    """The time that consent, tutorial and survey are expected to take in each block, for the hourly rate."""

    @property
    def seconds(self) -> float:
        """Return how long a trial can last. Without a time limit, a place is kept this long."""
        return round(60 * (self.minutes or max(_LEAST_UNTIMED_MINUTES, 3 * self.working_minutes)), 3)

    @property
    def working_minutes(self) -> float:
        """Return how long a trial should take."""
        return self.minutes or 0

    @property
    def may_repeat_texts(self) -> bool:
        """Return whether a block can show what an earlier one on the same corpus did."""
        return True

    @property
    def asks_for_class(self) -> bool:
        """Return whether the task has a use for the corpus's classes."""
        return True

    @property
    def fills_raters(self) -> bool:
        """Say whether people are recruited beyond the quota for items that are short of raters."""
        return False

    @property
    def time_needed(self) -> float:
        """Return how long the whole task takes a typical person, as a multiple of its time limit."""
        return 1

    @property
    def seats_people(self) -> bool:
        """Return whether the task deals its items out, so that each person needs a seat number."""
        return False

    @property
    def expected_minutes(self) -> float:
        """Return how long taking part should last, from consent to the code."""
        return self.working_minutes + self.tutorial_minutes

    def for_preview(self) -> Self:
        """Return the settings with which every condition begins on the same item."""
        return self

    def item_questions(self, classes: Sequence[str] = ()) -> Sequence[Question]:
        """Return the questions that the task asks about each item, given the classes of its corpus."""
        return ()


class Condition(TaskOverrides):
    name: str = Field(min_length=1, max_length=100)
    """The condition's name in tables and figures. Participants never see it."""
    participants: int | None = Field(None, ge=1, le=100_000)
    """This condition's quota, when it differs from `recruitment.per_condition`."""
    instructions: str = ""
    """Markdown added to the tutorial in this condition."""
    factors: dict[_Name, _Level] = Field(default_factory=dict)
    """This condition's level of each factor, as in `{advice = "shown", pay = "flat"}`, for a factorial analysis."""
    score_bonus_cents: int | None = Field(None, ge=0, le=MAX_CENTS, strict=True)
    """In place of `payment.score_bonus_cents`."""
    best_bonus_cents: int | None = Field(None, ge=0, le=MAX_CENTS, strict=True)
    """In place of `payment.best_bonus_cents`."""


class Study(Section):
    """The top of the file."""

    name: str = Field(min_length=1, max_length=100)
    """The study's name, which is the `task` column of its tables."""
    preset: str | None = None
    """The preset that the study started from. The report compares `science`, `movies` and `reading` with the papers."""
    seed: int = Field(1, ge=0)
    """Seeds assignment ties, random queries, simulated workers and the bootstrap. Never tokens or codes."""
    title: str = Field(min_length=1, max_length=128)
    """The title that workers see."""
    description: str = Field(min_length=1, max_length=1500)
    """What the marketplace tells workers about the task."""
    task: TaskSettings
    corpus: CorpusSettings
    """Where corpora are named, the first of them."""
    corpora: dict[_Name, CorpusSettings] = Field(default_factory=dict, max_length=50)
    conditions: tuple[Condition, ...] = Field(min_length=1)
    design: DesignSettings = DesignSettings()
    recruitment: RecruitmentSettings = RecruitmentSettings()
    payment: PaymentSettings = PaymentSettings()
    pages: Pages = Pages()
    questionnaires: tuple[Questionnaire, ...] = ()
    plan: AnalysisPlan = AnalysisPlan()

    @model_validator(mode="before")
    @classmethod
    def _as_stored(cls, given: Any) -> Any:
        """Fill in `corpus`, and move the keys of `[task]` that a condition or a block has under its `task`."""
        if not isinstance(given, dict):
            return given
        given = dict(given)
        condition = get_args(cls.model_fields["conditions"].annotation)[0]
        corpora = given.get("corpora")
        if "corpus" not in given and isinstance(corpora, dict) and corpora:
            given["corpus"] = next(iter(corpora.values()))
        keys = set(getattr(cls.model_fields["task"].annotation, "model_fields", ())) - {"kind"}
        places = (
            (("conditions",), condition),
            (("design", "practice"), Block),
            (("design", "sequences", "blocks"), Block),
        )
        for path, model in places:
            given = _nested_under_task(given, path, keys - set(model.model_fields))
        return given

    @model_validator(mode="after")
    def _design_is_whole(self) -> Self:
        conditions, design = [condition.name for condition in self.conditions], self.design
        _check_names_differ("conditions", conditions)
        _check_names_differ("corpora", self.corpora)
        if self.corpora and self.corpus not in self.corpora.values():
            raise ValueError("there is both [corpus] and [corpora]; give the first a name too, as [corpora.NAME]")
        if len({frozenset(condition.factors) for condition in self.conditions if condition.factors}) > 1:
            raise ValueError("the conditions name different factors; give each all of them, or none for a control")
        if (design.sequences or "conditions" in design.within) and any(c.participants for c in self.conditions):
            raise ValueError("quotas are by sequence here; set recruitment.per_condition or a sequence's participants")
        sequences = self.sequences
        _check_names_differ("sequences", (sequence.name for sequence in sequences))
        for sequence in sequences:
            for number, block in enumerate(sequence.blocks, 1):
                where = f"block {number} of the sequence {sequence.name[:100]!r}"
                _check_name(where, "condition", block.condition, conditions)
                if block.corpus or self.corpora:
                    _check_name(where, "corpus", block.corpus, self.corpora)
        blocks = [block for sequence in sequences for block in sequence.blocks]
        counts = {"conditions": len(conditions), "corpora": len({b.corpus for b in blocks if not b.practice})}
        for what in design.within:
            if counts[what] < 2:
                raise ValueError(f"design.within has {what}, so the study needs two or more of them")
        return self

    @model_validator(mode="before")
    @classmethod
    def _survey_is_a_questionnaire(cls, given: Any) -> Any:
        return expand_survey(given) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _questionnaires_fit(self) -> Self:
        check_questionnaires(self.questionnaires, [condition.name for condition in self.conditions])
        if not self.task.asks_after_items and any(each.when == "after_each_item" for each in self.questionnaires):
            raise ValueError(f"a {self.task.kind} task asks nothing after_each_item; use after_each_block")
        return self

    @property
    def sequences(self) -> list[BlockSequence]:
        """Return the sequences. Without a `[design]` or several corpora, each is one condition, and has its name."""
        quotas = tuple((each.name, each.participants) for each in self.conditions)
        return list(_sequences(self.design.model_dump_json(), quotas, tuple(self.corpora)))

    @property
    def quotas(self) -> dict[str, int]:
        """Return the number of usable participants wanted in each sequence."""
        return {each.name: each.participants or self.recruitment.per_condition for each in self.sequences}

    @property
    def has_blocks(self) -> bool:
        """Return whether anyone does more than one trial."""
        return any(len(sequence.blocks) > 1 for sequence in self.sequences)

    @property
    def has_sequences(self) -> bool:
        """Return whether a participant's group is anything other than one condition."""
        return len(self.corpora) > 1 or bool(self.design.sequences) or self.has_blocks

    @property
    def group_word(self) -> str:
        """Return the word for what a quota applies to."""
        return "sequence" if self.has_sequences else "condition"

    @property
    def expected_minutes(self) -> float:
        """Return the time from consent to the code, in the longest sequence."""
        return max(map(self.minutes_of, self.sequences))

    def minutes_of(self, sequence: BlockSequence) -> float:
        return sum(self.minutes_by_block(sequence))

    def minutes_by_block(self, sequence: BlockSequence) -> list[float]:
        """Return each block's minutes. A pause counts with the next block, and a questionnaire with the nearest."""
        minutes = [self.task_of(block).expected_minutes for block in sequence.blocks]
        for page in schedule(self.questionnaires, sequence.blocks):
            minutes[max(page.after, 1) - 1] += page.minutes
        return [own + (self.design.pause_seconds / 60 if number else 0) for number, own in enumerate(minutes)]

    @property
    def screen_out_rules(self) -> dict[str, int]:
        """Return the checks that end the study for whoever fails them, each with the failures that it allows."""
        checks = self.plan.checks
        attempts = self.pages.comprehension_attempts
        rules = {}
        if checks.comprehension == "screen_out" and attempts:
            rules["comprehension"] = attempts - 1
        early = (q for q in self.questionnaires if q.when == "before" or (q.when != "after" and self.has_blocks))
        if checks.attention == "screen_out" and any(each.attention_checks for each in early):
            rules["attention"] = checks.attention_failures_allowed
        return rules

    def condition_of(self, block: Block) -> Condition:
        return next(condition for condition in self.conditions if condition.name == block.condition)

    def overrides_of(self, block: Block) -> dict[str, Any]:
        """Return the keys of `[task]` that have another value in this block. Its own outrank its condition's."""
        return self.condition_of(block).overrides | block.overrides

    def task_of(self, block: Block) -> TaskSettings:
        overrides = self.overrides_of(block)
        if not overrides:
            return self.task
        return self.task.model_validate(self.task.model_dump() | overrides)

    def payment_of(self, block: Block) -> PaymentSettings:
        own = self.condition_of(block).model_dump(include=_BONUSES, exclude_none=True)
        return self.payment.model_copy(update=own) if own else self.payment

    def for_block(self, block: Block) -> Self:
        """Return an ordinary study, with this block's corpus, task settings and bonuses.

        It keeps the other conditions that meet this corpus with these settings, so that they can share one task.
        """
        overrides = self.overrides_of(block)
        others = (other for each in self.sequences for other in each.blocks if other.corpus == block.corpus)
        sharing = {block.condition} | {other.condition for other in others if self.overrides_of(other) == overrides}
        plain: dict[str, Any] = {"minutes": None, "task": {}}
        return self.model_copy(
            update={
                "task": self.task_of(block),
                "corpus": self.corpora[block.corpus] if block.corpus else self.corpus,
                "corpora": {},
                "conditions": tuple(c.model_copy(update=plain) for c in self.conditions if c.name in sharing),
                "design": DesignSettings(),
                "payment": self.payment_of(block),
            }
        )


def _nested_under_task(given: Any, path: tuple[str, ...], keys: set[str]) -> Any:
    """Return a copy in which each table at `path` has these keys under `task`. What is misshapen is left as it is."""
    if isinstance(given, list):
        return [_nested_under_task(each, path, keys) for each in given]
    if not isinstance(given, dict):
        return given
    if path:
        if path[0] not in given:
            return given
        return given | {path[0]: _nested_under_task(given[path[0]], path[1:], keys)}
    own = {key: given[key] for key in given if key in keys}
    if not own or not isinstance(given.get("task", {}), dict):
        return given
    return {key: given[key] for key in given if key not in keys} | {"task": given.get("task", {}) | own}


def _check_names_differ(what: str, names: Iterable[str]) -> None:
    twice = repeated(name.strip().casefold() for name in names)
    if twice is not None:
        raise ValueError(f"two {what} are named {twice!r}; give each its own name")


def _check_name(where: str, what: str, name: str | None, known: Collection[str]) -> None:
    if not name:
        raise ValueError(f"{where} needs a {what}: one of {', '.join(known)}")
    if name not in known:
        near = difflib.get_close_matches(name[:200], known, 1, 0)
        hint = f"write one that it has, such as {near[0]!r}" if near else "name the corpora, as [corpora.NAME]"
        raise ValueError(f"{where} has the {what} {name[:100]!r}, which the study does not; {hint}")


@lru_cache(32)
def _sequences(
    design: str, quotas: tuple[tuple[str, int | None], ...], corpora: tuple[str, ...]
) -> list[BlockSequence]:
    """Return a design's sequences. They are cached, since every page asks for them several times."""
    return sequences_of(DesignSettings.model_validate_json(design), dict(quotas), list(corpora))
