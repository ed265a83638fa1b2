"""The study file of a reading study."""

from enum import StrEnum
from typing import ClassVar, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeFloat, model_validator

from crowdtrial.config.phrases import phrase
from crowdtrial.config.plan import GuessingPlan
from crowdtrial.config.section import Section, repeated
from crowdtrial.config.study import Condition, Study, TaskSettings

MAX_ITEMS = 500
MAX_WORDS = 2000
MAX_CONFIDENCE = 4


class WordRule(StrEnum):
    SPACES = "spaces"
    LETTERS = "letters"


class EvidenceSettings(Section):
    """How the evidence of a word for a topic is learned from the training documents."""

    words: WordRule = WordRule.SPACES
    """With `corpus.words = "dualist"`, a word is whatever stands between `spaces`, as in the paper, or `letters`."""
    titles: bool = True
    """Count the words of a document's title as well as those of its body."""
    floor: float = Field(1e-6, gt=0, lt=1)
    """The least probability that a word can have. It keeps the evidence finite when a count is zero."""


class ReadingItem(Section):
    """One document, and the topic that participants are asked about."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field(min_length=1)
    """The document's ID in the corpus. In Reuters-21578 it is NEWID."""
    topic: str = Field(min_length=1)
    """The topic, as the corpus labels it. `corpus.classes` gives the wording that participants see."""
    type: str = Field("all", min_length=1)
    """The group that the report puts this item in. Participants never see it."""

    @property
    def name(self) -> str:
        """Return the item's name, which is the `item` column of the tables."""
        return f"{self.id}:{self.topic}"


class ReadingSettings(TaskSettings):
    """People decide whether a document is about a topic while it appears word by word."""

    kind: Literal["reading"] = "reading"
    """The kind of task."""
    words_per_second: float = Field(1, ge=0.1, le=20)
    """The rate at which words appear."""
    question: str = Field(phrase("Is this document about {topic}?"), pattern=r"\{topic\}")
    """What participants are asked. `{topic}` stands for the topic. The default is put into `pages.language`."""
    typical_minutes: float | None = Field(None, gt=0)
    """How long the documents take most people, for the hourly rate. By default, the time limit."""
    items: tuple[ReadingItem, ...] = Field((), max_length=MAX_ITEMS)
    """The documents that everyone reads, each participant in another seeded order."""
    items_file: str | None = None
    """A CSV file in the study folder with the columns `id`, `topic` and optionally `type`. It replaces `items`."""
    evidence: EvidenceSettings = EvidenceSettings()

    @model_validator(mode="after")
    def _items_are_given_once(self) -> Self:
        if not self.items and not self.items_file:
            raise ValueError("list the documents to read in `items`, or name a table of them in `items_file`")
        name = repeated(item.name for item in self.items)
        if name:
            raise ValueError(f"the item {name} is listed twice; keep one")
        return self

    @property
    def working_minutes(self) -> float:
        return min(filter(None, (self.typical_minutes, self.minutes)))


class ReadingCondition(Condition):
    """Conditions differ only in their instructions."""

    simulated_thresholds: tuple[NonNegativeFloat, NonNegativeFloat] = (25, 50)
    """The yes and no thresholds of this condition's simulated readers, who are noisy accumulators."""


class ReadingScreening(Section):
    """Spam screening in a reading study. Haste and sameness count from ten answers, unless they show honest work."""

    min_answered_share: float = Field(0.5, ge=0, le=1)
    """Exclude a reader who answered less than this share of the items."""
    hasty_words: int = Field(2, ge=0)
    """Exclude a reader who gave half or more of their answers within this many words."""
    one_button_share: float = Field(0.95, gt=0.5, le=1)
    """Exclude a reader who gave the same answer to this share of the items or more."""


class ReadingPlan(GuessingPlan):
    """The analysis plan. A live launch freezes it, and the report shows any later change as a deviation."""

    outcomes: ClassVar[tuple[str, ...]] = ("words_read", "label_accuracy", "confidence")
    primary_outcome: str = Field("words_read", min_length=1)
    """The [outcome](outcomes.md) that the findings rest on."""
    reading: ReadingScreening = ReadingScreening()


class ReadingStudy(Study):
    task: ReadingSettings
    conditions: tuple[ReadingCondition, ...] = Field(min_length=1)
    plan: ReadingPlan = ReadingPlan()

    @model_validator(mode="after")
    def _question_is_translated(self) -> Self:
        """Translate the question, so that it is stored, frozen and exported as participants read it."""
        question = self.pages.wording.form(self.task.question)
        if question == self.task.question:
            return self
        return self.model_copy(update={"task": self.task.model_copy(update={"question": question})})
