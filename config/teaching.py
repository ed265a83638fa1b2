"""The study file of a teaching study."""

from typing import ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from crowdtrial.config.phrases import phrase
from crowdtrial.config.study import Condition, Study, TaskSettings


class TeachingSettings(TaskSettings):
    """People teach a text classifier against the clock."""

    best_bonus_offer: ClassVar[str] = phrase(
        "The participant who trains the most accurate classifier in your group gets a bonus of {amount} when the study "
        "ends."
    )
    kind: Literal["teaching"] = "teaching"
    """The kind of task."""
    documents_per_round: int = Field(2, ge=1, le=20)
    """How many documents a round shows."""
    words_per_class: int = Field(30, ge=1, le=100)
    """How many word queries a class's column shows at most."""
    class_shares: dict[str, PositiveFloat] = Field(default_factory=dict)
    """The expected share of each class, for the `balanced` learner. Only the ratios matter. Even by default."""
    mask_emails: bool = True
    """Hide e-mail addresses in the documents that participants see."""


class TeachingCondition(Condition):
    """One interface and its learner."""

    documents: str = "uncertain"
    """How documents are chosen: `random`, `uncertain`, or a query strategy that you installed."""
    word_queries: bool = False
    """Show a column of suggested words for each class."""
    volunteering: bool = False
    """Let participants type words of their own."""
    learner: str = "supervised"
    """`supervised`, `dualist`, `balanced`, or a learner that you installed."""
    coaching: bool = False
    """Show how evenly the words cover the classes, and prompt for the neglected one. Needs `volunteering`."""

    @model_validator(mode="after")
    def _coaching_can_be_followed(self) -> Self:
        if self.coaching and not self.volunteering:
            raise ValueError("coaching asks participants to type words, so it needs volunteering = true")
        return self


class TeachingStudy(Study):
    task: TeachingSettings
    conditions: tuple[TeachingCondition, ...] = Field(min_length=1)
