"""The study file of a labelling study."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, ValidationError, model_validator

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.item_questions import LABEL, ItemQuestion, ShownField
from crowdtrial.config.phrases import phrase
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.questionnaires import MAX_TEXT_QUESTIONS
from crowdtrial.config.section import Section, repeated
from crowdtrial.config.study import Condition, Study, TaskSettings

MAX_ITEMS = 1000
"""One trial has at most this many items."""
MAX_SHARED_ITEMS = 100_000

WHICH_LABEL = phrase("Which label fits this text?")

_ONLY_THE_TEXT = ShownField(column="text")
_TEXT_OR_NUMBER = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class ItemsCorpus(CorpusSettings):
    """Where the documents are. Gold labels and a test set are optional. If there is a test set, people label that."""

    needs_labels: ClassVar[bool] = False
    test_fraction: float = Field(0, ge=0, lt=1)
    """The share of each class that people may see, if `test` and the corpus do not say. The rest trains a learner."""
    item_column: str | None = None
    """The column with the item's ID, if that is not `id`. The outputs of one input share theirs. Without it, outputs
    belong together if the other columns of `task.show` are the same."""
    system_column: str | None = None
    """The column that names the system whose output a row's text is. Participants never see it."""

    @property
    def has_systems(self) -> bool:
        return self.system_column is not None

    @property
    def id_columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.item_column, self.system_column))) if self.item_column else ()


class AttentionItem(Section):
    """An item that anyone who reads it gets right. It looks like the others, and counts for no outcome."""

    model_config = _TEXT_OR_NUMBER

    text: str = ""
    """Its text. Give this, `outputs` or `id`."""
    outputs: tuple[str, ...] = Field((), max_length=26)
    """Its texts, where a screen has several. For a preference, `A` is the first, whichever side it is shown on."""
    fields: dict[str, str] = Field(default_factory=dict)
    """Its other columns, as in `{input = "..."}`."""
    id: str = ""
    """The ID of a document of the corpus."""
    answer: str = ""
    """The right answer to the first question, or to all its rows. By default, the document's gold one."""
    answers: dict[str, str] = Field(default_factory=dict)
    """The right answers to other questions, by name."""
    explanation: str = ""
    """For conditions that show one."""

    @model_validator(mode="after")
    def _has_a_text_and_an_answer(self) -> Self:
        if sum(map(bool, (self.text, self.outputs, self.id))) != 1:
            raise ValueError("give an attention item either a text, or outputs, or the id of a document")
        if not (self.id or self.answer or self.answers):
            raise ValueError("give an attention item its answer")
        return self


class LabellingSettings(TaskSettings):
    """People label, rate, compare or mark one item after another, with or without a model's help."""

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
    questions: tuple[ItemQuestion, ...] = Field((), max_length=50)
    show: tuple[ShownField, ...] = Field((), max_length=50)
    outputs: Literal["one", "pairs", "all"] | None = None
    """With `corpus.system_column`, what a screen shows: `one` output, two side by side (`pairs`), or `all` of an item.
    By default `pairs` if a question is a preference, and otherwise `one`."""
    baseline: str | None = None
    """Pair each system only with this one."""
    pairs_per_item: int | None = Field(None, ge=1)
    """Keep only this many of each item's pairs, so that each two systems meet equally often."""
    repeat_inputs: bool = False
    """Let one person meet an input several times, with other outputs. Each counts towards `items_per_person`."""
    items: tuple[str, ...] = Field((), max_length=MAX_SHARED_ITEMS)
    """The IDs of the documents to label. By default, all that may be shown."""
    sample: int | None = Field(None, ge=1, le=MAX_SHARED_ITEMS)
    """Label a seeded sample of this many, the same for everyone."""
    stratify: bool | str | tuple[str, ...] = False
    """Keep the shares of the gold labels (`true`), or of the values of these columns, in a sample and in each share."""
    items_per_person: int | None = Field(None, ge=1, le=MAX_ITEMS)
    """Share the items out, this many in each trial, so that all are labelled equally often."""
    raters: int | None = Field(None, ge=1, le=100_000)
    """How many people must answer each item, output or pair in each condition. `check` says what quota that takes."""
    fill_raters: bool = True
    """If a time limit leaves items short of `raters` when the quota is met, recruit more: at most as many again."""
    order: Literal["shuffled", "fixed"] = "shuffled"
    """`shuffled` for each person, or `fixed`: as listed, as sampled, or as in the corpus."""
    repeat_items: bool = False
    """Let a block show items that the person met in an earlier one."""
    reserve_practice: bool = True
    """Take the items on which everyone practises out of the shares, so that each of the others gets its `raters`."""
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
    """The corpus column with a model's label, or its answer to the first question. An empty cell means none."""
    confidence_column: str | None = None
    """The column with that model's confidence, from 0 to 1."""
    explanation_column: str | None = None
    """The column with an explanation, as plain text."""
    highlights_column: str | None = None
    """The column with the passages to highlight, and their classes."""
    shade_highlights: bool = True
    """Shade a highlight by its weight, if it has one."""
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
    simulated_quality: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(default_factory=dict)
    """How good simulated workers find each system, between 0 and 1. It is an assumption. By default 0.5 for all."""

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

    @model_validator(mode="after")
    def _questions_fit(self) -> Self:
        if self.questions and (self.question or self.not_sure):
            raise ValueError("question and not_sure are the short way to ask for a label; move them to its question")
        parts = [part for question in self.item_questions() for part in question.parts]
        if (name := repeated(part.name for part in parts)) is not None:
            raise ValueError(f"two questions or rows are named {name!r}; give each its own name")
        if sum(part.type == "text" for part in parts) > MAX_TEXT_QUESTIONS:
            raise ValueError(f"one screen takes at most {MAX_TEXT_QUESTIONS} text questions")
        if self.learner and not self.asks_for_class:
            raise ValueError('a learner suggests a class, so it needs a choice question "label" with no options')
        if self.suggestion_column and not self.asks_for_class and self.questions[0].rows:
            raise ValueError("give each row of the matrix its own suggestion_column")
        for given in self.attention:
            for name in given.answers.keys() - {part.name for part in parts}:
                raise ValueError(f"an attention item answers {name[:40]!r}, which is none of the questions")
        return self

    @model_validator(mode="after")
    def _outputs_fit(self) -> Self:
        has_pairs = self.outputs == "pairs"
        if not has_pairs and (self.baseline or self.pairs_per_item):
            raise ValueError('baseline and pairs_per_item need outputs = "pairs"')
        if self.repeat_inputs and self.outputs not in ("one", "pairs"):
            raise ValueError('repeat_inputs needs outputs = "one" or "pairs"')
        for question in self.questions:
            if question.type == "preference" and (not has_pairs or question.each_output):
                raise ValueError('a preference is about a pair; it needs corpus.system_column and outputs = "pairs"')
            if question.each_output is False and (question.type == "spans" or question.takes_classes):
                raise ValueError(f"{question.name} is about one text; remove its each_output")
        for given in self.attention:
            if given.id and self.outputs:
                raise ValueError("with several systems, give an attention item its own text or outputs, not an id")
            if (has_pairs and len(given.outputs) != 2) or (given.outputs and not self.has_several_outputs):
                raise ValueError("an attention item has two outputs among pairs, and a text where a screen has one")
        return self

    @model_validator(mode="after")
    def _each_column_is_shown_once(self) -> Self:
        if (name := repeated(each.column for each in self.show)) is not None:
            raise ValueError(f"show has the column {name!r} twice; keep one")
        return self

    def item_questions(self, classes: Sequence[str] = ()) -> list[ItemQuestion]:
        """Return the questions about each item, with the short form written out and `classes` filled in."""
        questions = list(self.questions)
        if not questions:
            wording = self.question or WHICH_LABEL
            questions = [ItemQuestion(name=LABEL, type="choice", question=wording, not_sure=self.not_sure)]
        if self.suggestion_column and not self.asks_for_class:
            questions[0] = questions[0].model_copy(update={"suggestion_column": self.suggestion_column})
        return [
            each.model_copy(update={"options": tuple(classes)}) if each.takes_classes else each for each in questions
        ]

    def for_preview(self) -> Self:
        return self.model_copy(update={"order": "fixed"})

    def shown_to(self, pseudonym: str, condition: str, seed: int, classes: Sequence[str]) -> list[ItemQuestion]:
        """Return the questions of a condition, with their rows and options in one person's order."""
        asked = (each for each in self.item_questions(classes) if not each.conditions or condition in each.conditions)
        return [question.arranged(f"{seed} {pseudonym} {question.name}") for question in asked]

    def is_of_each_output(self, question: ItemQuestion) -> bool:
        """Return whether a question is asked once for each of the several outputs on a screen."""
        if not self.has_several_outputs:
            return False
        if question.type == "spans" or (question.name == LABEL and self.asks_for_class):
            return True
        return self.outputs == "all" if question.each_output is None else question.each_output

    @property
    def asks_for_class(self) -> bool:
        """Return whether a question offers the corpus's classes."""
        return not self.questions or any(question.takes_classes for question in self.questions)

    @property
    def shown_fields(self) -> tuple[ShownField, ...]:
        return self.show or (_ONLY_THE_TEXT,)

    @property
    def has_several_outputs(self) -> bool:
        return self.outputs in ("pairs", "all")

    @property
    def suggested_questions(self) -> set[str]:
        """Return the names of the questions and rows that a model answers."""
        names = {part.name for question in self.item_questions() for part in question.parts if part.suggestion_column}
        return names | {LABEL} if self.asks_for_class and (self.learner or self.suggestion_column) else names

    @property
    def has_model(self) -> bool:
        return bool(self.suggested_questions)

    @property
    def working_minutes(self) -> float:
        return min(filter(None, (self.typical_minutes, self.minutes)))

    @property
    def may_repeat_texts(self) -> bool:
        return self.repeat_items

    @property
    def fills_raters(self) -> bool:
        return bool(self.raters and self.fill_raters and self.minutes)

    @property
    def time_needed(self) -> float:
        return self.typical_minutes / self.minutes if self.typical_minutes and self.minutes else 1

    @property
    def seats_people(self) -> bool:
        return self.items_per_person is not None or self.outputs is not None


class LabellingCondition(Condition):
    """What people see of the model, and what they are asked and told."""

    suggestions: Literal["none", "before", "on_request", "after"] = "none"
    """When the model's help appears: `before` the answer, `on_request`, or `after` a first answer that can then be
    revised. With `none` its label never does, and any other help that is switched on is there from the start."""
    show_label: bool = True
    """Without it, the help that appears is only the confidence, explanation or highlights."""
    prefill: bool = False
    """Fill in the suggested answers, such as options or spans, for the person to correct."""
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
        if self.prefill and "label" not in self.shows:
            raise ValueError("prefill needs suggestions, and show_label")
        if self.suggestions != "none" and not self.shows:
            raise ValueError("with show_label = false, switch on show_confidence, show_explanation or highlights")
        return self

    @property
    def shows(self) -> list[str]:
        """Return the parts of the model's help that appear at some point."""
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
    """The [outcome](outcomes.md) that the findings rest on. With systems, by default the first question. Otherwise
    `label_accuracy` or, with no gold labels, the first outcome that has values."""
    compare: str | None = Field(None, min_length=1)
    """What the confirmatory test compares: `condition`, `system`, or the values of a column of the items. By default
    the systems, if there are any."""
    split_by: tuple[str, ...] = Field((), max_length=10)
    """Columns of the items, or `condition`. Results are also given for each value, and tested for a difference."""
    judge_margin: float = Field(0.1, ge=0, lt=1)
    """How far a judge may trail a rater in the alternative annotator test: 0.1 for crowd workers, 0.2 for experts."""
    labelling: LabellingScreening = LabellingScreening()


def _check_shown(shown: ShownField, corpus: ItemsCorpus, condition: LabellingCondition) -> None:
    column = shown.column.casefold()
    if shown.markdown and condition.highlights and column in ("text", str(corpus.text_column).casefold()):
        raise ValueError("highlights mark plain text; remove markdown from the text in task.show")


class LabellingStudy(Study):
    task: LabellingSettings
    corpus: ItemsCorpus
    """Where corpora are named, the first of them."""
    corpora: dict[Annotated[str, Field(min_length=1, max_length=100)], ItemsCorpus] = Field(  # type: ignore[assignment]
        default_factory=dict, max_length=50
    )
    conditions: tuple[LabellingCondition, ...] = Field(min_length=1)
    plan: LabellingPlan = LabellingPlan()

    @model_validator(mode="before")
    @classmethod
    def _systems_have_a_layout(cls, given: Any) -> Any:
        """Fill in `task.outputs` for a corpus with systems. Whatever is misshapen is left to be refused."""
        try:
            task = given["task"]
            corpus = given.get("corpus") or next(iter(given["corpora"].values()))
            if corpus.get("system_column") and not task.get("outputs"):
                has_preference = any(each["type"] == "preference" for each in task.get("questions", ()))
                return given | {"task": task | {"outputs": "pairs" if has_preference else "one"}}
        except (LookupError, TypeError, AttributeError, StopIteration):
            pass
        return given

    @model_validator(mode="after")
    def _items_fit(self) -> Self:
        """Check each block's task against its corpus, its condition and the questionnaires."""
        conditions = {condition.name: condition for condition in self.conditions}
        other_names = {part.name for each in self.questionnaires for part in each.parts}
        blocks = {block.model_dump_json(): block for sequence in self.sequences for block in sequence.blocks}
        for block in blocks.values():
            try:
                task = LabellingSettings.model_validate(self.task_of(block))
            except ValidationError:
                continue  # Loading the file reports a block's own settings, by their keys.
            corpus = self.corpora[block.corpus] if block.corpus else self.corpus
            if bool(task.outputs) != bool(corpus.system_column):
                raise ValueError("task.outputs and corpus.system_column go together; set both, or neither")
            for each in task.shown_fields:
                _check_shown(each, corpus, conditions[block.condition])
            for part in (part for question in task.questions for part in question.parts):
                if part.name in other_names:
                    raise ValueError(f"a questionnaire and the task both have a question {part.name!r}; rename one")
                for name in set(part.conditions) - conditions.keys():
                    raise ValueError(f"the question {part.name} names the condition {name[:60]!r}, and there is none")
        return self

    def has_feedback(self, condition: str) -> bool:
        return self.task.feedback or any(each.feedback for each in self.conditions if each.name == condition)
