"""`study.json`: what an export says about its study. Every key is optional."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, SerializeAsAny, ValidationError

from crowdtrial.analysis.tables.conduct import Dates, Pay, Recruitment, RegistrationInfo
from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.questionnaires import Questionnaire
from crowdtrial.config.schema import plan_model, refuse_other_kinds
from crowdtrial.config.teaching import TeachingPlan

TABLES_FORMAT = 3
"""The `format` that `study.json` gives for today's shape of a tables folder."""


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class ConditionInfo(_Part):
    name: str
    factors: dict[str, str] = Field(default_factory=dict)

    @property
    def switches(self) -> dict[str, Any]:
        """The settings that make the condition what it is."""
        return {key: value for key, value in (self.model_extra or {}).items() if key != "participants"}


class QuestionInfo(_Part):
    """A question that the task asks about each item."""

    name: str
    type: str
    question: str = ""
    options: tuple[str, ...] = ()
    """The options of a choice, or the labels of a rating's points. It is empty if they differ by item."""
    min: float | None = None
    max: float | None = None

    @property
    def is_numeric(self) -> bool:
        return self.type in ("likert", "slider", "number")

    @property
    def bounds(self) -> tuple[float, float] | None:
        """Return the ends of a rating's scale, if both are known."""
        if self.type == "likert" and self.options:
            first = 1.0 if self.min is None else self.min
            return first, first + len(self.options) - 1
        if self.type == "slider":
            return self.min or 0.0, 100.0 if self.max is None else self.max
        return None if self.min is None or self.max is None else (self.min, self.max)


class BlockInfo(_Part):
    condition: str
    practice: bool = False
    pass_mark: float | None = None


class SequenceInfo(_Part):
    name: str
    blocks: tuple[BlockInfo, ...] = ()


class Frozen(_Part):
    """The protocol that a live launch froze."""

    hash: str = ""
    at: datetime | None = None
    plan: dict[str, Any] = Field(default_factory=dict)


class CorpusInfo(_Part):
    pool: int | None = None
    test: int | None = None
    credit: str | None = None
    majority_share: float | None = None


class NamedCorpusInfo(CorpusInfo):
    name: str
    classes: tuple[str, ...] = ()
    class_names: dict[str, str] | tuple[str, ...] = ()


class Replay(_Part):
    """How `replay` made these tables from a study's own."""

    learner: str | None = None
    """The learner that was used, or None if each trial kept its own."""
    options: dict[str, Any] = Field(default_factory=dict)
    without: str | tuple[str, ...] | None = None
    every_seconds: float | None = None
    """The cadence of retrainings that are not at logged times."""
    untimed: bool = False
    """The actions had no times, so each trial has a final accuracy and no curve."""

    @property
    def description(self) -> str:
        left_out = self.without if isinstance(self.without, str) else ", ".join(self.without or ())
        learner = ", ".join([self.learner or "", *(f"{name} = {value}" for name, value in self.options.items())])
        cadence = f"{self.every_seconds:g} s" if self.every_seconds else ""
        parts = (("every", cadence), ("with", learner), ("without", left_out))
        return " ".join(["replayed", *(f"{word} {what}" for word, what in parts if what)])


class StudyInfo(_Part):
    """Keys that are not listed here, such as a kind's own, are in `model_extra`."""

    name: str | None = None
    kind: str = "teaching"
    preset: str | None = None
    mode: str | None = None
    pilot: bool = False
    simulated: bool = False
    classes: tuple[str, ...] = ()
    class_names: dict[str, str] | tuple[str, ...] = ()
    duration: float | None = Field(None, gt=0, le=6 * 3600)
    seed: NonNegativeInt = 1
    questions: tuple[QuestionInfo, ...] = ()
    """The questions that the task asks about each item. Those of questionnaires are not among them."""
    conditions: tuple[ConditionInfo, ...] = ()
    sequences: tuple[SequenceInfo, ...] = ()
    questionnaires: tuple[Questionnaire, ...] = ()
    plan: SerializeAsAny[AnalysisPlan] = TeachingPlan()
    frozen: Frozen | None = None
    corpus: CorpusInfo = CorpusInfo()
    corpora: tuple[NamedCorpusInfo, ...] = ()
    marketplace: str | None = None
    currency: str = "USD"
    cost_per_participant_cents: NonNegativeInt | None = None
    not_randomised: dict[str, NonNegativeInt] = Field(default_factory=dict)
    replay: Replay | None = None
    dates: Dates | None = None
    pay: Pay | None = None
    extra_places: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """The places that were added to each quota, for items that lacked raters."""
    recruitment: Recruitment | None = None
    registration: RegistrationInfo | None = None

    @property
    def is_from_study_file(self) -> bool:
        """Whether crowdtrial ran the study. Other tables show no recruitment, randomisation or plan."""
        return bool(self.name)

    @property
    def all_classes(self) -> tuple[str, ...]:
        """The classes of all the corpora."""
        return tuple(dict.fromkeys([*self.classes, *(name for corpus in self.corpora for name in corpus.classes)]))

    @property
    def group_names(self) -> list[str]:
        """The names of what people are assigned to: the sequences, or else the conditions."""
        return [each.name for each in self.sequences] or [each.name for each in self.conditions]

    def on_corpus(self, name: str) -> Self:
        """Return the description of a study whose only corpus is this one."""
        for own in self.corpora:
            if own.name == name:
                facts = {"corpus": own, "classes": own.classes, "class_names": own.class_names, "corpora": ()}
                return self.model_copy(update=facts)
        return self


def parse_info(info: Mapping[str, Any], source: str, changes: Mapping[str, Any] | None = None) -> StudyInfo:
    """Check the contents of `study.json`. `changes` replace settings of its plan."""
    given = {key: value for key, value in info.items() if value is not None}
    kind = str(given.get("kind", "teaching"))
    model = plan_model(kind)
    try:
        refuse_other_kinds(given.get("plan"), kind)
    except UserError as error:
        raise UserError(f"{source}: {error}") from error
    try:
        plan = model.model_validate(given.get("plan", {}))
    except ValidationError as error:
        raise UserError(f"{source}: {_explain(error, 'plan')}") from error
    try:
        parsed = StudyInfo.model_validate(given | {"plan": plan})
    except ValidationError as error:
        raise UserError(f"{source}: {_explain(error)}") from error
    refuse_other_kinds({key.partition(".")[0]: value for key, value in (changes or {}).items()}, kind)
    settings = parsed.plan.model_dump()
    for key, value in (changes or {}).items():
        table, _, name = key.rpartition(".")
        if isinstance(settings.get(table), dict):
            settings[table][name] = value
        else:
            settings[key] = value
    try:
        return parsed.model_copy(update={"plan": model.model_validate(settings)})
    except ValidationError as error:
        raise UserError(f"The plan's {_explain(error)} docs/study-file.md lists the settings under [plan].") from error


def _explain(error: ValidationError, *table: str) -> str:
    problem = error.errors()[0]
    key = ".".join(map(str, (*table, *problem["loc"])))
    if problem["type"] == "value_error":
        return f"settings do not fit: {problem['ctx']['error']}."
    if problem["type"] == "extra_forbidden":
        return f"{key} is not a setting."
    return f"{key} is {str(problem['input'])[:60]!r}. {problem['msg']}."
