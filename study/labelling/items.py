"""The items of a labelling study, each with its gold label and the model's advice."""

import hashlib
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median_low

from crowdtrial.config.errors import UserError
from crowdtrial.config.labelling import MAX_ITEMS, MAX_SHARED_ITEMS, LabellingSettings, LabellingStudy
from crowdtrial.files.grids import column_key
from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.corpus.load import load_corpus
from crowdtrial.study.labelling.item_allocation import Deck, seeded_order
from crowdtrial.study.labelling.suggestions import Advice, ClassFinder, advice_on, find_column


@dataclass(frozen=True)
class Item:
    """One text to label. `gold` is empty if it has no gold label."""

    id: str
    text: str
    gold: str
    advice: Advice
    is_attention: bool = False

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash that tells this item from one of another corpus that has the same ID."""
        return hashlib.sha256(f"{self.id}\0{self.text}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class LabellingMaterials:
    """What a task shows. `items` has all that anyone can get, by ID, and `training` what the learner was given."""

    corpus: Corpus
    deck: Deck
    items: Mapping[str, Item]
    training: Sequence[Document]

    @cached_property
    def attention(self) -> list[str]:
        """Return the IDs of the attention items."""
        return [item.id for item in self.items.values() if item.is_attention]

    def deal(
        self, task: LabellingSettings, seat: int, seen_items: Collection[str], *, practice: bool
    ) -> tuple[list[str], list[str]]:
        """Return the IDs of a trial's items and attention items.

        `seen_items` has the fingerprints of the items in the person's earlier blocks.
        """

        def is_new(name: str) -> bool:
            return task.repeat_items or self.items[name].fingerprint not in seen_items

        items = self.deck.deal(seat, is_new, practice=practice)
        if practice:
            return items, []
        attention = [name for name in self.attention if is_new(name)]
        return items, attention[: task.attention_per_block]


def load_materials(study: LabellingStudy, folder: Path) -> LabellingMaterials:
    """Load the corpus, choose the items that can be shown, and get the model's advice on each."""
    task = study.task
    corpus = load_corpus(study.corpus, folder)
    documents = {document.id: document for document in (*corpus.pool, *corpus.test)}
    attention = {document.id: document for document in _attention_documents(task, documents, corpus)}
    listed = [_find_document("task.items", name, documents) for name in task.items]
    showable = [document for document in listed or corpus.test or corpus.pool if document.id not in attention]
    _check_sizes(task, len(showable))
    deck = Deck(_strata(showable, study, corpus), task, study.seed)
    shown = [*(documents[name] for name in deck.ids), *attention.values()]
    training = _training_documents(study, corpus, [*showable, *attention.values()]) if task.learner else []
    advice = advice_on(shown, training, study, corpus)
    items = {
        document.id: Item(document.id, document.text, document.label, its_advice)
        for document, its_advice in zip(shown, advice, strict=True)
    }
    confidences = [each.confidence for each in advice if each.confidence is not None]
    usual_confidence = median_low(confidences) if confidences else None
    for name, given in zip(attention, task.attention, strict=True):
        # Were the model wrong here, the check would exclude those who rely on it, which is the outcome.
        item = items[name]
        right = item.advice
        if right.label != item.gold:
            right = Advice(item.gold if task.has_model else "", usual_confidence)
        right = replace(right, explanation=given.explanation or right.explanation)
        items[name] = replace(item, advice=right, is_attention=True)
    return LabellingMaterials(corpus, deck, items, training)


def _find_document(setting: str, name: str, documents: Mapping[str, Document]) -> Document:
    if name not in documents:
        raise UserError(
            f"{setting} names {name[:60]!r}, which is not among the corpus's documents, or was left out of them. "
            f"Their IDs look like {next(iter(documents))!r}."
        )
    return documents[name]


def _attention_documents(
    task: LabellingSettings, documents: Mapping[str, Document], corpus: Corpus
) -> Iterator[Document]:
    """Yield the document of each entry of `task.attention`, with the expected answer as its label."""
    find_class = ClassFinder(corpus)
    taken = set()
    for number, given in enumerate(task.attention, 1):
        setting = f"task.attention[{number}]"
        name = given.id or f"attention-{number}"
        document = _find_document(setting, name, documents) if given.id else Document(name, given.text, "")
        try:
            answer = find_class(given.answer) or document.label
        except ValueError as error:
            raise UserError(f"{setting}.answer: {error}") from error
        if not answer:
            raise UserError(f"{setting} needs an answer, since the document {name!r} has no gold label.")
        if name in taken or (given.text and name in documents):
            raise UserError(f"{setting} has the ID {name!r}, and so has another item. Remove or rename one.")
        taken.add(name)
        yield replace(document, label=answer)


def _check_sizes(task: LabellingSettings, available: int) -> None:
    if not available:
        raise UserError("Every document is an attention item, so there is nothing to label.")
    if task.sample and task.sample > available:
        raise UserError(f"task.sample is {task.sample:,}, but only {available:,} documents can be shown. Lower it.")
    in_play = task.sample or available
    if task.items_per_person and task.items_per_person > in_play:
        raise UserError(f"task.items_per_person is {task.items_per_person}, but there are {in_play} items. Lower it.")
    if not task.items_per_person and in_play > MAX_ITEMS:
        raise UserError(
            f"Each person would label {in_play:,} items, over the limit of {MAX_ITEMS:,}. "
            "Draw fewer with task.sample, or share them out with task.items_per_person."
        )
    if in_play > MAX_SHARED_ITEMS:
        raise UserError(f"{in_play:,} items are over the limit of {MAX_SHARED_ITEMS:,}. Draw fewer with task.sample.")


def _strata(documents: Sequence[Document], study: LabellingStudy, corpus: Corpus) -> dict[str, Hashable]:
    """Return each document's stratum: its values in the columns that `task.stratify` names."""
    given = study.task.stratify
    label_column = column_key(str(study.corpus.label_column))
    if given is True:
        names = [label_column]
    elif isinstance(given, str):
        names = [given]
    else:
        names = list(given or ())
    # None stands for the gold label, which is not among a document's other columns.
    keys = [
        None if column_key(name) in (label_column, "label") else find_column("stratify", name, corpus) for name in names
    ]
    if None in keys and not any(document.label for document in documents):
        raise UserError("task.stratify needs gold labels, and there are none. Name a column instead, or remove it.")
    return {d.id: tuple(d.columns.get(key, "") if key else d.label for key in keys) for d in documents}


def _training_documents(study: LabellingStudy, corpus: Corpus, showable: Sequence[Document]) -> list[Document]:
    """Return the documents that the learner trains on. No shown text is among them, even under another ID."""
    texts = {document.text for document in showable}
    most = study.task.training_documents
    spare = {document.id: document for document in corpus.pool if document.label and document.text not in texts}
    if len({document.label for document in spare.values()}) < 2:
        raise UserError(
            "task.learner needs labelled documents of two classes or more that nobody is shown. "
            "Set corpus.test_fraction to the share that people may see, such as 0.5, or list task.items."
        )
    if most and most > len(spare):
        raise UserError(f"task.training_documents is {most:,}, but only {len(spare):,} are not shown. Lower it.")
    order = seeded_order({name: document.label for name, document in spare.items()}, (study.seed, "training"))
    return [spare[name] for name in order[:most]]
