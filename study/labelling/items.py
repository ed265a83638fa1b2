"""An item as one screen shows it, with the questions about it and the answers that the corpus holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from crowdtrial.config.item_questions import LABEL, ItemQuestion
from crowdtrial.config.labelling import LabellingSettings
from crowdtrial.config.question_types import Answer
from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.labelling.answer_columns import answer_in
from crowdtrial.study.labelling.item_allocation import Screen
from crowdtrial.study.labelling.markable_words import markable_words
from crowdtrial.study.labelling.sources import NO_SYSTEM, ItemSource, Outputs, written_text
from crowdtrial.study.labelling.suggestions import Advice


@dataclass(frozen=True)
class Item:
    """What one screen shows and asks. Answers are by the name of their question, as `questions` has it."""

    screen: Screen
    documents: Sequence[Document]
    """These are in the order shown."""
    advice: Sequence[Advice]
    """This has the model's advice on each document."""
    questions: Sequence[ItemQuestion]
    """Each of these gets one answer. A matrix is here as its rows, and a question about each output once for each."""
    gold: Mapping[str, Answer] = field(default_factory=dict)
    suggested: Mapping[str, Answer] = field(default_factory=dict)
    judges: Mapping[str, Mapping[str, Answer]] = field(default_factory=dict)
    """These are by question, and then by judge."""
    is_attention: bool = False

    @property
    def suggestion_confidence(self) -> float | None:
        """Return the model's confidence, if it has one and the same for every document."""
        confidences = {advice.confidence for advice in self.advice}
        return confidences.pop() if len(confidences) == 1 else None

    def asked_in(self, condition: str) -> list[ItemQuestion]:
        return [question for question in self.questions if not question.conditions or condition in question.conditions]


class ItemMaker:
    """Makes the items of one task."""

    def __init__(self, task: LabellingSettings, source: ItemSource) -> None:
        self._task = task
        self._source = source
        self._parts = [part for question in task.item_questions(source.corpus.classes) for part in question.parts]
        for part in self._parts:
            named = (part.gold_column, part.suggestion_column, *part.judge_columns.values(), *part.option_columns)
            for column in filter(None, named):
                setting = (
                    "suggestion_column" if column == task.suggestion_column else f"questions: {part.name}'s column"
                )
                source.find_column(setting, column)

    def item(self, screen: Screen, outputs: Outputs, advice: Mapping[str, Advice]) -> Item:
        """Return the item that a screen shows. `advice` is by the ID of a document."""
        shown = {system: outputs[system] for system in screen.systems or (NO_SYSTEM,)}
        questions = []
        gold: dict[str, Answer | None] = {}
        suggested: dict[str, Answer | None] = {}
        judges = {}
        for question, about in self._questions(shown):
            questions.append(question)
            if self._task.asks_for_class and question.name.partition(".")[0] == LABEL:
                [document] = about.values()
                gold[question.name] = document.label or None
                suggested[question.name] = advice[document.id].label or None
            else:
                gold[question.name] = self._answer(question.gold_column, question, about)
                suggested[question.name] = self._answer(question.suggestion_column, question, about)
            if question.judge_columns:
                by_judge = {name: self._answer(c, question, about) for name, c in question.judge_columns.items()}
                judges[question.name] = _given(by_judge)
        documents = list(shown.values())
        its_advice = [advice[document.id] for document in documents]
        return Item(screen, documents, its_advice, questions, _given(gold), _given(suggested), judges)

    def _questions(self, shown: Outputs) -> Iterator[tuple[ItemQuestion, Outputs]]:
        """Yield each question that gets an answer, with the outputs that it is about."""
        for part in self._parts:
            if not self._task.is_of_each_output(part):
                yield self._about(part, next(iter(shown.values()))), shown
                continue
            for number, (system, document) in enumerate(shown.items(), 1):
                yield self._about(part.of_output(number), document), {system: document}

    def _about(self, question: ItemQuestion, document: Document) -> ItemQuestion:
        if question.type == "spans":
            return question.about(words=markable_words(written_text(document), self._source.settings.language))
        absent = [at for at, column in enumerate(question.option_columns) if not self._source.cell(document, column)]
        return question.about(absent_options=absent) if absent else question

    def _answer(self, column: str | None, question: ItemQuestion, about: Outputs) -> Answer | None:
        return answer_in(self._source, column, question, about) if column else None


def _given(answers: Mapping[str, Answer | None]) -> dict[str, Answer]:
    return {name: answer for name, answer in answers.items() if answer is not None}
