"""The study file of a labelling study."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.section import Section, repeated
from crowdtrial.config.study import Condition, Study, TaskSettings

MAX_ITEMS = 1000
"""In one trial."""
MAX_SHARED_ITEMS = 100_000

_TEXT_OR_NUMBER = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class ItemsCorpus(CorpusSettings):
    """Where the documents are. Gold labels and a test set are optional. If there is a test set, people label that."""

    needs_labels: ClassVar[bool] = False
    test_fraction: float = Field(0, ge=0, lt=1)
    """The share of each class that people may see, if `test` and the corpus do not say. The rest trains a learner."""


class AttentionItem(Section):
    """An item that anyone who reads it gets right. It looks like the others, and counts for no outcome."""

    model_config = _TEXT_OR_NUMBER

    text: str = ""
    """Its text. Give this or `id`."""
    id: str = ""
    """The ID of a document of the corpus."""
    answer: str = ""
    """The right class. By default, the document's gold label."""
    explanation: str = ""
    """For conditions that show one."""

    @model_validator(mode="after")
    def _has_a_text_and_an_answer(self) -> Self:
        if bool(self.text) == bool(self.id):
            raise ValueError("give an attention item either a text or the id of a document")
        if self.text and not self.answer:
            raise ValueError("give an attention item its answer")
        return self


class LabellingSettings(TaskSettings):
    """People label one text after another, with or without a model's help."""

    model_config = _TEXT_OR_NUMBER

    asks_after_items: ClassVar[bool] = True
    kind: Literal["labelling"] = "labelling"
    """The kind of task."""
    minutes: float | None = Field(None, gt=0, le=240)
    """The time limit of a trial. Without one, no clock is shown."""
    typical_minutes: float | None = Field(None, gt=0, le=240)
    """How long the items take most people, for the hourly rate. By default, the time limit."""
    question: str = ""
    """What participants are asked about each text. By default, which label fits it."""
    items: tuple[str, ...] = Field((), max_length=MAX_SHARED_ITEMS)
    """The IDs of the documents to label. By default, all that may be shown."""
    sample: int | None = Field(None, ge=1, le=MAX_SHARED_ITEMS)
    """Label a seeded sample of this many, the same for everyone."""
    stratify: bool | str | tuple[str, ...] = False
    """Keep the shares of the gold labels (`true`), or of the values of these columns, in a sample and in each share."""
    items_per_person: int | None = Field(None, ge=1, le=MAX_ITEMS)
    """Share the items out, this many in each trial, so that all are labelled equally often."""
    raters: int | None = Field(None, ge=1, le=100_000)
    """How many people must label each item in each condition. `check` says what quota that takes."""
    order: Literal["shuffled", "fixed"] = "shuffled"
    """`shuffled` for each person, or `fixed`: as listed, as sampled, or as in the corpus."""
    repeat_items: bool = False
    """Let a block show items that the person met in an earlier one."""
    mask_emails: bool = True
    """Hide e-mail addresses in the texts that participants see."""
    not_sure: bool = False
    """Offer "Not sure" beside the classes."""
    feedback: bool = False
    """Tell the gold label after each item, whatever the condition says. A practice block can set it for itself."""
    confidence_percents: tuple[Annotated[int, Field(ge=0, le=100)], ...] = Field(
        (0, 25, 50, 75, 100), min_length=2, max_length=10
    )
    """The answers on offer where a condition has `ask_confidence`."""
    attention: tuple[AttentionItem, ...] = Field((), max_length=100)
    attention_per_block: int | None = Field(None, ge=0)
    """The most attention items in one trial. By default, all that the person has not met."""
    suggestion_column: str | None = None
    """The corpus column with a model's label for each document. An empty cell means that it gave none."""
    confidence_column: str | None = None
    """The column with that model's confidence, from 0 to 1."""
    explanation_column: str | None = None
    """The column with an explanation, as plain text."""
    highlights_column: str | None = None
    """The column with the passages to highlight, and their classes."""
    learner: str | None = None
    """In place of `suggestion_column`: a learner, such as `supervised`, trained on documents that are not shown."""
    learner_options: dict[str, JsonValue] = Field(default_factory=dict)
    """The learner's options."""
    training_documents: int | None = Field(None, ge=1)
    """Train it on only this many, for a weaker model."""
    highlighted_words: int = Field(3, ge=1, le=50)
    """How many of the learner's strongest words for each class are highlighted, without `highlights_column`."""
    simulated_reliance: float = Field(0.5, ge=0, le=1)
    """How often a simulated worker who is in doubt takes a suggestion that they see. It is an assumption."""

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if not (self.minutes or self.typical_minutes):
            raise ValueError("set typical_minutes to how long the items take, or minutes to a time limit, or both")
        return self

    @model_validator(mode="after")
    def _items_can_be_chosen(self) -> Self:
        if (name := repeated(self.items)) is not None:
            raise ValueError(f"the item {name!r} is listed twice; keep one")
        if self.stratify and not (self.sample or self.items_per_person):
            raise ValueError("stratify needs sample or items_per_person")
        if list(self.confidence_percents) != sorted(set(self.confidence_percents)):
            raise ValueError("list confidence_percents from the lowest to the highest, each once")
        return self

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if self.learner and (self.suggestion_column or self.confidence_column):
            raise ValueError("suggestions and their confidence come from a learner or from columns; remove one")
        if not self.learner and (self.learner_options or self.training_documents):
            raise ValueError("learner_options and training_documents need a learner")
        return self

    @property
    def has_model(self) -> bool:
        return bool(self.learner or self.suggestion_column)

    @property
    def working_minutes(self) -> float:
        return min(filter(None, (self.typical_minutes, self.minutes)))

    @property
    def may_repeat_texts(self) -> bool:
        return self.repeat_items

    @property
    def seats_people(self) -> bool:
        return self.items_per_person is not None


class LabellingCondition(Condition):
    """What people see of the model, and what they are asked and told."""

    suggestions: Literal["none", "before", "on_request", "after"] = "none"
    """When the model's help appears: `before` the answer, `on_request`, or `after` a first answer that can then be
    revised. With `none` its label never does, and any other help that is switched on is there from the start."""
    show_label: bool = True
    """Without it, the help that appears is only the confidence, explanation or highlights."""
    show_confidence: bool = False
    """Show the model's confidence."""
    show_explanation: bool = False
    """Show the explanation."""
    highlights: bool = False
    """Highlight passages or words by class."""
    ask_confidence: bool = False
    """Ask how sure the person is of each answer."""
    feedback: bool = False
    """Tell them the gold label after each item."""

    @model_validator(mode="after")
    def _suggestions_show_something(self) -> Self:
        if self.suggestions != "none" and not self.shows:
            raise ValueError("with show_label = false, switch on show_confidence, show_explanation or highlights")
        return self

    @property
    def shows(self) -> list[str]:
        """The parts of the model's help that appear at some point."""
        parts = {
            "label": self.show_label and self.suggestions != "none",
            "confidence": self.show_confidence,
            "explanation": self.show_explanation,
            "highlights": self.highlights,
        }
        return [part for part, is_shown in parts.items() if is_shown]


class LabellingScreening(Section):
    """Spam screening in a labelling study. Accuracy is its outcome, so nobody is excluded for being wrong."""

    min_answers: int = Field(1, ge=0)
    """Exclude whoever answered fewer items than this in a trial, as someone can who only waits for its time to end."""
    min_seconds_per_item: float = Field(0.8, ge=0)
    """Exclude whoever's median time for an item is under this, given five timed items or more."""
    constant_answers: int = Field(0, ge=0)
    """Exclude whoever gave one answer to all their items, given this many of mixed classes, or twice as many without
    gold labels. It is off by default, since it selects people by their answers, which are the outcome."""
    max_failed_attention: int = Field(0, ge=0)
    """Exclude whoever got more attention items wrong than this, in one trial."""


class LabellingPlan(AnalysisPlan):
    """The analysis plan. A live launch freezes it, and the report shows any later change as a deviation."""

    outcomes: ClassVar[tuple[str, ...]] = (
        *("label_accuracy", "agreement", "over_reliance", "under_reliance", "switch_rate", "request_rate"),
        *("seconds_per_item", "confidence", "confidence_rating"),
    )
    primary_outcome: str | None = Field(None, min_length=1)
    """The [outcome](outcomes.md) that the findings rest on. By default `label_accuracy` or, with no gold labels, the
    first outcome that has values."""
    compare: str | None = Field(None, min_length=1)
    """What the confirmatory test compares: `condition`, `system`, or the values of a column of the items. By default
    the systems, if there are any."""
    split_by: tuple[str, ...] = Field((), max_length=10)
    """Columns of the items, or `condition`. Results are also given for each value, and tested for a difference."""
    judge_margin: float = Field(0.1, ge=0, lt=1)
    """How far a judge may trail a rater in the alternative annotator test: 0.1 for crowd workers, 0.2 for experts."""
    labelling: LabellingScreening = LabellingScreening()


class LabellingStudy(Study):
    task: LabellingSettings
    corpus: ItemsCorpus
    """Where corpora are named, the first of them."""
    corpora: dict[Annotated[str, Field(min_length=1, max_length=100)], ItemsCorpus] = Field(  # type: ignore[assignment]
        default_factory=dict, max_length=50
    )
    conditions: tuple[LabellingCondition, ...] = Field(min_length=1)
    plan: LabellingPlan = LabellingPlan()

    def has_feedback(self, condition: str) -> bool:
        return self.task.feedback or any(each.feedback for each in self.conditions if each.name == condition)
