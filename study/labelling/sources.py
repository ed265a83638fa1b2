"""Reads a labelling study's corpus as items, each with one document, or with one for each system."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.config.item_questions import ShownField
from crowdtrial.config.labelling import ItemsCorpus, LabellingStudy
from crowdtrial.config.schema import nearest
from crowdtrial.files.grids import column_key
from crowdtrial.files.values import decimal_marks, plain_number
from crowdtrial.study.corpus.checks import spelt_alike
from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.corpus.entries import SEVERAL_LABELS, UNTIDIED_TEXT, labelled_entries
from crowdtrial.study.corpus.load import corpus_path, load_corpus

TEXT = "text"
"""This name stands for the corpus's text in any setting that names a column."""
NO_SYSTEM = ""

Outputs = Mapping[str, Document]
"""These are the documents of one item, by system. Without systems there is one, under `NO_SYSTEM`."""


@dataclass(frozen=True)
class ItemSource:
    """A corpus, with the names by which a study's settings find its columns."""

    settings: ItemsCorpus
    corpus: Corpus
    show: Sequence[ShownField] = ()
    _decimal_marks: dict[str, set[str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def documents(self) -> tuple[Document, ...]:
        return (*self.corpus.pool, *self.corpus.test)

    @cached_property
    def columns(self) -> list[str]:
        """Return the keys of the columns other than the text and the label, in the file's order."""
        keys = dict.fromkeys(key for document in self.documents for key in document.columns)
        return [key for key in keys if key != UNTIDIED_TEXT]

    @cached_property
    def items(self) -> dict[str, Outputs]:
        """Return every item's outputs, by its ID."""
        return self.grouped(self.documents)

    @cached_property
    def systems(self) -> list[str]:
        return sorted({system for outputs in self.items.values() for system in outputs} - {NO_SYSTEM})

    def grouped(self, documents: Sequence[Document]) -> dict[str, Outputs]:
        """Return these documents by item and system."""
        if not self.settings.system_column:
            return {document.id: {NO_SYSTEM: document} for document in documents}
        items: dict[str, dict[str, Document]] = {}
        for document in documents:
            outputs = items.setdefault(self._item_ids[document.id], {})
            system = self.cell(document, self.settings.system_column)
            if not system:
                raise UserError(f"The document {document.id!r} has no system. Check corpus.system_column.")
            if system in outputs:
                raise UserError(
                    f"The documents {outputs[system].id!r} and {document.id!r} are both {system}'s output for the same "
                    "input. Remove one, or tell the inputs apart with corpus.item_column."
                )
            outputs[system] = document
        for problem in spelt_alike("systems", (system for outputs in items.values() for system in outputs)):
            raise UserError(problem)
        return dict(items)

    @cached_property
    def _item_ids(self) -> dict[str, str]:
        """Return the item of each output. Without a column for that, the distinct inputs are numbered from 1."""
        if self.settings.item_column:
            return {document.id: self.cell(document, self.settings.item_column) for document in self.documents}
        inputs = [self.find_column("show", each.column) for each in self.show if self.key(each.column) != TEXT]
        numbers: dict[tuple[str, ...], str] = {}
        return {
            document.id: numbers.setdefault(tuple(self.cell(document, key) for key in inputs), str(len(numbers) + 1))
            for document in self.documents
        }

    def key(self, name: str) -> str:
        """Return the key by which `cell` finds a column."""
        texts = [column_key(str(column)) for column in self.settings.text_columns]
        return TEXT if texts == [column_key(name)] else column_key(name)

    def find_column(self, setting: str, name: str) -> str:
        """Return the key of the column that a setting names, or raise `UserError`."""
        key = self.key(name)
        if key != TEXT and key not in self.columns:
            known = ", ".join(sorted(self.columns))[:200]
            others = f"Beside its text and label it has: {known}." if known else "It has no other."
            raise UserError(f"task.{setting} is {name[:60]!r}, but the corpus has no such column. {others}")
        return key

    def find_system(self, setting: str, name: str) -> None:
        """Raise `UserError` unless the corpus has the system that a setting names."""
        if name not in self.systems:
            hint = f"Did you mean {nearest(name, self.systems)!r}?" if self.systems else "Remove it."
            raise UserError(f"task.{setting} names {name[:60]!r}, which is no system of the corpus. {hint}")

    def cell(self, document: Document, name: str) -> str:
        """Return a document's cell in a column, which is empty if it has none."""
        key = self.key(name)
        return document.text if key == TEXT else document.columns.get(key, "")

    def number(self, cell: str, name: str) -> str | None:
        """Return a cell as a plain number, or None if it is none. The rest of its column says what `1,234` means."""
        if name not in self._decimal_marks:
            self._decimal_marks[name] = decimal_marks({self.cell(document, name) for document in self.documents})
        try:
            return plain_number(cell, self._decimal_marks[name])
        except ValueError as error:
            raise ValueError(f"{cell!r} {error}") from None

    def is_shared(self, name: str) -> bool:
        """Return whether a column belongs to the item, by being the same in all of each item's outputs."""
        if self.key(name) == TEXT:
            return False
        return all(len({self.cell(each, name) for each in outputs.values()}) == 1 for outputs in self.items.values())


def written_text(document: Document) -> str:
    """Return a document's text as its file has it, which is what offsets count in."""
    return document.columns.get(UNTIDIED_TEXT, document.text)


def load_source(study: LabellingStudy, folder: Path) -> ItemSource:
    """Load the corpus. It needs classes only if a question offers them."""
    if study.task.asks_for_class:
        corpus = load_corpus(study.corpus, folder)
    else:
        corpus = corpus_without_classes(study.corpus, corpus_path(study.corpus, folder))
    return ItemSource(study.corpus, corpus, study.task.show)


def corpus_without_classes(settings: ItemsCorpus, path: Path) -> Corpus:
    """Return every row as a document, with any label and split among its columns.

    A system's empty output is kept, since leaving it out would flatter that system.
    """
    documents = []
    left_out = Counter[str]()
    for entry in labelled_entries(path, settings, lambda label: True):
        if entry.left_out not in ("", SEVERAL_LABELS):
            left_out[entry.left_out] += 1
        elif not entry.text and not settings.system_column:
            left_out["without text"] += 1
        else:
            own = {column_key(str(settings.label_column)): entry.label, "split": entry.split}
            columns = entry.columns | {key: cell for key, cell in own.items() if cell}
            documents.append(Document(entry.id, entry.text, "", columns))
    if not any(document.text for document in documents):
        raise UserError(f"{path} holds no texts. Check that it is the right file, and the right column.")
    return Corpus(classes=(), names=(), pool=tuple(documents), test=(), left_out=dict(left_out))
