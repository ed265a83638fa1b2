"""What every study file holds, whatever its kind of task."""

from collections import Counter
from typing import ClassVar, Self

from pydantic import Field, model_validator

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.pages import Pages
from crowdtrial.config.payment import PaymentSettings
from crowdtrial.config.phrases import phrase
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.config.section import Section


class TaskSettings(Section):
    best_bonus_offer: ClassVar[str] = phrase(
        "The participant who scores highest in your group gets a bonus of {amount} when the study ends."
    )
    kind: str
    """The kind of task."""
    minutes: float = Field(gt=0, le=240)
    """The time limit of a trial."""
    tutorial_minutes: float = Field(2, ge=0, le=60)
    """The time that consent, tutorial and survey are expected to take, for the hourly rate."""

    @property
    def seconds(self) -> float:
        return round(self.minutes * 60, 3)

    @property
    def expected_minutes(self) -> float:
        """How long taking part should last, from consent to the code."""
        return self.minutes + self.tutorial_minutes


class Condition(Section):
    name: str = Field(min_length=1, max_length=100)
    """The condition's name in tables and figures. Participants never see it."""
    participants: int | None = Field(None, ge=1, le=100_000)
    """This condition's quota, when it differs from `recruitment.per_condition`."""
    instructions: str = ""
    """Markdown added to the tutorial in this condition."""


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
    conditions: tuple[Condition, ...] = Field(min_length=1)
    recruitment: RecruitmentSettings = RecruitmentSettings()
    payment: PaymentSettings = PaymentSettings()
    pages: Pages = Pages()
    plan: AnalysisPlan = AnalysisPlan()

    @model_validator(mode="after")
    def _condition_names_differ(self) -> Self:
        name, count = Counter(c.name.strip().casefold() for c in self.conditions).most_common(1)[0]
        if count > 1:
            raise ValueError(f"two conditions are named {name!r}; give each its own name")
        return self

    @property
    def quotas(self) -> dict[str, int]:
        """The usable trials wanted in each condition."""
        return {c.name: c.participants or self.recruitment.per_condition for c in self.conditions}
