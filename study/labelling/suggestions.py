"""A model's advice on each document: its suggested label, with any confidence, explanation and highlights.

It is read from the corpus's columns, or worked out by a learner.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from crowdtrial.config.errors import UserError
from crowdtrial.config.labelling import LabellingSettings, LabellingStudy
from crowdtrial.config.schema import nearest
from crowdtrial.files.values import BLANKS
from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.corpus.entries import label_key, tidy_cell
from crowdtrial.study.labelling.highlights import Span, parse_spans
from crowdtrial.study.labelling.sources import ItemSource, written_text

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Advice:
    """What a model says of one document.

    `label` is the class that it suggests, if any. `words` are a learner's strongest, by class.
    """

    label: str = ""
    confidence: float | None = None
    explanation: str = ""
    spans: Sequence[Span] = ()
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)


class ClassFinder:
    """Finds a class by its own name, or by the one that participants see."""

    def __init__(self, corpus: Corpus) -> None:
        self._classes = corpus.classes
        self._known = {
            label_key(name): label
            for names in (corpus.names, corpus.classes)
            for name, label in zip(names, corpus.classes, strict=True)
        }

    def __call__(self, given: object) -> str:
        """Return the class that a cell names, or "" for a blank such as `NA`. Raise `ValueError` for anything else.

        Whole numbers in a column with gaps are often saved as 1.0 and 2.0, so those find the classes 1 and 2.
        """
        key = label_key(tidy_cell(given))
        label = self._known.get(key) or self._known.get(key.removesuffix(".0"))
        if label:
            return label
        if key in BLANKS or not self._classes:
            return ""
        raise ValueError(
            f"{given!r:.40} is no class. Did you mean {nearest(key, self._classes)!r}? "
            "Correct it, leave it empty, or add it to corpus.classes."
        )


def highlight_classes(task: LabellingSettings, corpus: Corpus) -> tuple[str, ...]:
    """Return what a highlight can speak for: the corpus's classes, or else the options of the first question."""
    return corpus.classes or task.item_questions()[0].option_labels


def advice_on(
    documents: Sequence[Document], training: Sequence[Document], study: LabellingStudy, source: ItemSource
) -> list[Advice]:
    """Return the model's advice on each document. If the model is a learner, it is trained on `training`."""
    task = study.task
    corpus = source.corpus
    classes = highlight_classes(task, corpus)
    find_class = ClassFinder(replace(corpus, classes=classes, names=corpus.names or classes))

    def read(setting: str, parse: Callable[[str, Document], _Value]) -> list[_Value]:
        """Parse the column that a setting names. Without the setting, every cell is empty."""
        name = getattr(task, setting)
        key = source.find_column(setting, name) if name else ""
        values = []
        for document in documents:
            try:
                values.append(parse(document.columns.get(key, ""), document))
            except ValueError as error:
                raise UserError(f"The corpus's column {name!r}, at the document {document.id!r}: {error}") from error
        return values

    def spans(cell: str, document: Document) -> list[Span]:
        weighted = not study.corpus.rows_as_written
        return parse_spans(_unless_blank(cell), document.text, written_text(document), find_class, weighted=weighted)

    columns = (
        read("suggestion_column", lambda cell, _: find_class(cell) if task.asks_for_class else ""),
        read("confidence_column", lambda cell, _: _parse_confidence(_unless_blank(cell))),
        read("explanation_column", lambda cell, _: _unless_blank(cell)),
        read("highlights_column", spans),
    )
    advice = list(map(Advice, *columns))
    if not task.learner:
        return advice
    from crowdtrial.study.teaching.learning.features import Tokeniser
    from crowdtrial.study.teaching.learning.predictions import train_and_predict

    wants_words = not task.highlights_column and any(condition.highlights for condition in study.conditions)
    predictions = train_and_predict(
        task.learner,
        task.learner_options,
        training,
        [document.text for document in documents],
        corpus.classes,
        Tokeniser(study.corpus.word_language, study.corpus.stop_words),
        task.highlighted_words if wants_words else 0,
    )
    return [
        replace(from_columns, label=predicted.label, confidence=round(predicted.confidence, 4), words=predicted.words)
        for from_columns, predicted in zip(advice, predictions, strict=True)
    ]


def _unless_blank(cell: str) -> str:
    return "" if cell.casefold() in BLANKS else cell


def _parse_confidence(cell: str) -> float | None:
    if not cell:
        return None
    with suppress(ValueError):
        share = float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
        if 0 <= share <= 1:
            return round(share, 6)
    raise ValueError(f"{cell[:40]!r} is no confidence. Write a number from 0 to 1, or one with a % sign, or nothing.")
