"""The study file of a teaching study."""

from typing import ClassVar, Literal, Self

from pydantic import Field, JsonValue, PositiveFloat, model_validator

from crowdtrial.config.design import Block
from crowdtrial.config.phrases import phrase
from crowdtrial.config.plan import GuessingPlan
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
    """The expected share of each class, for the `balanced` learner. Only the ratios matter. Even by default, and
    `init` writes those of an uneven corpus."""
    mask_emails: bool = True
    """Hide e-mail addresses in the documents that participants see."""
    label_budget: int | None = Field(None, ge=1, le=10_000)
    """End the trial once this many labels stand, of documents and words together. `minutes` is still the limit."""
    max_documents: int | None = Field(None, ge=100)
    """Cut a larger pool, and a larger test set, to a sample of this size drawn by `seed`, so that rounds stay quick."""
    macro_f1: bool | None = None
    """Log macro-F1 beside each accuracy. By default it is logged if the classes are uneven."""
    export_suggestions: bool | None = None
    """Export each person's classifier's label for the documents that they judged, even if no condition shows it."""


class TeachingCondition(Condition):
    """One interface and its learner."""

    documents: str = "uncertain"
    """How documents are chosen: `random`, `uncertain`, or a strategy that you installed. `none` is words alone."""
    word_queries: bool = False
    """Show a column of suggested words for each class."""
    volunteering: bool = False
    """Let participants type words of their own."""
    learner: str = "balanced"
    """`balanced`, the paper's `supervised` or `dualist`, or a learner that you installed."""
    learner_options: dict[str, JsonValue] = Field(default_factory=dict)
    """The learner's [options](learners.md#options), as in `{rounds = 3}`."""
    suggestions: Literal["none", "before"] = "none"
    """With `before`, each document comes with the label that the participant's own classifier gives it."""
    strongest_words: int = Field(3, ge=0, le=20)
    """How many of the document's words that speak most for a suggestion are shown with it."""
    coaching: bool = False
    """Show how evenly the words cover the classes, and prompt for the neglected one. Needs `volunteering`."""

    @property
    def has_documents(self) -> bool:
        return self.documents != "none"

    @model_validator(mode="after")
    def _switches_fit_together(self) -> Self:
        if not (self.has_documents or self.word_queries or self.volunteering):
            raise ValueError('documents = "none" leaves nothing to label; set word_queries or volunteering to true')
        if not self.has_documents and self.suggestions != "none":
            raise ValueError('suggestions are about documents, so they cannot go with documents = "none"')
        if self.coaching and not self.volunteering:
            raise ValueError("coaching asks participants to type words, so it needs volunteering = true")
        return self


class TeachingPlan(GuessingPlan):
    """The analysis plan. A live launch freezes it, and the report shows any later change as a deviation."""

    outcomes: ClassVar[tuple[str, ...]] = (
        *("final_accuracy", "macro_f1", "mean_accuracy", "label_accuracy", "seconds_per_item"),
        *("agreement", "over_reliance", "under_reliance"),
    )
    primary_outcome: str = Field("final_accuracy", min_length=1)
    """The [outcome](outcomes.md) that the findings rest on."""
    many_words: int | None = Field(None, ge=2)
    """DV++ is everyone who volunteered at least this many words. By default the data's natural break decides."""
    min_labels: int = Field(1, ge=0)
    """Exclude a teacher who labelled fewer documents and words than this."""
    min_seconds_per_document: float = Field(0.8, ge=0)
    """Exclude a teacher whose median time for a document is under this, given ten documents or more."""
    one_button_errors: int = Field(8, ge=2)
    """Exclude a teacher who made this many errors within one unbroken run of the same label. With
    `fit_error_prior`, they must be a third of the run, and twice as many on a hard task."""
    min_seconds_per_word: float = Field(0.3, ge=0)
    """Word clicks look arbitrary when the median time for one is under this, given ten words or more."""
    max_contradictory_share: float = Field(0.5, ge=0, le=1)
    """Word clicks look arbitrary when more than this share give one word to several classes."""
    max_clicked_share: float = Field(0.9, ge=0, le=1)
    """Word clicks look arbitrary when more than this share of the words on offer were clicked."""
    max_pasted_share: float | None = Field(None, ge=0, le=1)
    """Exclude a teacher who pasted more than this share of their own words. By default it is only shown as evidence."""


class TeachingStudy(Study):
    task: TeachingSettings
    conditions: tuple[TeachingCondition, ...] = Field(min_length=1)
    plan: TeachingPlan = TeachingPlan()

    def for_block(self, block: Block) -> Self:
        """Return the block's study. If any condition shows suggestions, they are exported for all, to compare with."""
        study = super().for_block(block)
        if all(condition.suggestions == "none" for condition in self.conditions):
            return study
        return study.model_copy(update={"task": study.task.model_copy(update={"export_suggestions": True})})
