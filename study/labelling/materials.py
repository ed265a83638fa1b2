"""All that a labelling task can show, and which of it each person gets."""

import hashlib
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from statistics import median_low

from crowdtrial.config.errors import UserError
from crowdtrial.config.item_questions import OUTPUT_LETTERS
from crowdtrial.config.labelling import MAX_ITEMS, MAX_SHARED_ITEMS, LabellingSettings, LabellingStudy
from crowdtrial.files.grids import column_key
from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.labelling.attention import as_attention_item, attention_outputs, find_item
from crowdtrial.study.labelling.item_allocation import Deck, Screen, drawn_items, seeded_order, units_of
from crowdtrial.study.labelling.items import Item, ItemMaker
from crowdtrial.study.labelling.sources import NO_SYSTEM, ItemSource, Outputs, load_source
from crowdtrial.study.labelling.suggestions import advice_on


class LabellingMaterials:
    """Loads the corpus, chooses the items that can be shown, and gets the model's advice on each."""

    def __init__(self, study: LabellingStudy, folder: Path) -> None:
        task = self._task = study.task
        source = self.source = load_source(study, folder)
        self.corpus = source.corpus
        for each in task.show:
            source.find_column("show", each.column)
        for setting, column in _shown_columns(task):
            if study.corpus.system_column and source.key(column) == source.key(study.corpus.system_column):
                raise UserError(f"{setting} has the system's column, which raters must not see. Remove it.")
        self.shared_fields = [each for each in task.shown_fields if source.is_shared(each.column)]
        """These belong to an item, and so are shown once however many outputs it has."""
        attention = dict(attention_outputs(task, source))
        showable = {name: own for name, own in _candidates(task, source).items() if name not in attention}
        units = _units(showable, task, source, study.seed)
        self.unpaired = len(showable) - len(units)
        """This many items are left out, because they lack the outputs to make a pair."""
        _check_sizes(task, len(units))
        strata = _strata({name: showable[name] for name in units}, study, source)
        self.deck = Deck(
            {name: units[name] for name in drawn_items(strata, task, study.seed)}, strata, task, study.seed
        )
        _check_shares(task, self.deck)
        self.outputs = {name: showable[name] for name in self.deck.ids} | attention
        """This has the documents of every item that anyone can get."""
        self.training = _training_documents(study, source, showable | attention) if task.learner else []
        """These are the documents that the learner was given."""
        documents = [document for own in self.outputs.values() for document in own.values()]
        advice = advice_on(documents, self.training, study, source)
        self._advice = {document.id: each for document, each in zip(documents, advice, strict=True)}
        confidences = [each.confidence for each in advice if each.confidence is not None]
        self._usual_confidence = median_low(confidences) if confidences else None
        self._maker = ItemMaker(task, source)
        self._attention_numbers = {name: number for number, name in enumerate(attention, 1)}
        self.attention = [Screen(name, tuple(filter(None, own))).unit for name, own in attention.items()]
        self.items: dict[Screen, Item] = {}
        """This has every unit and attention item. They are made at once, so that a faulty cell is found at once."""
        for screen in (*(unit for name in self.deck.ids for unit in units[name]), *self.attention):
            self.items[screen] = self.item(screen)

    def item(self, screen: Screen) -> Item:
        """Return what a screen shows and asks."""
        if screen in self.items:
            return self.items[screen]
        item = self._maker.item(screen, self.outputs[screen.item], self._advice)
        _check_options(item)
        number = self._attention_numbers.get(screen.item)
        return as_attention_item(item, number, self._task, self.source, self._usual_confidence) if number else item

    @cached_property
    def most_outputs(self) -> int:
        """Return the most outputs that one screen has."""
        return max(len(screen.systems) for screen in self.items)

    def mark(self, screen: Screen) -> str:
        """Return a hash that is the same for screens that one person must not meet both of, in any corpus."""
        own = self.input_marks[screen.item]
        return _digest(own, *screen.unit.systems) if self._task.repeat_inputs else own

    @cached_property
    def input_marks(self) -> dict[str, str]:
        """Return a hash for each item, which tells it from one of another corpus that has the same ID."""
        marks = {}
        for name, own in self.outputs.items():
            texts = [own[system].text for system in sorted(own)]
            if self._task.outputs and self.shared_fields:
                texts = [self.source.cell(next(iter(own.values())), each.column) for each in self.shared_fields]
            marks[name] = _digest(name, *texts)
        return marks

    def deck_without(self, reserved: Collection[str]) -> Deck:
        """Return the deck without the items on which everyone practises. `reserved` has their `input_marks`."""
        if not reserved or self._task.repeat_items or not self._task.reserve_practice:
            return self.deck
        return self.deck.without(frozenset(name for name in self.deck.ids if self.input_marks[name] in reserved))

    def deal(
        self,
        seat: int,
        seen: Collection[str],
        *,
        practice: bool,
        reserved: Collection[str] = (),
        answered: Mapping[Screen, int] | None = None,
    ) -> tuple[list[Screen], list[Screen]]:
        """Return a trial's screens and its attention items.

        `seen` has the marks of the person's earlier blocks. With `answered`, they get the units that have the fewest.
        """

        def is_new(screen: Screen) -> bool:
            return self._task.repeat_items or not seen or self.mark(screen) not in seen

        deck = self.deck_without(reserved)
        if practice:
            return deck.deal(seat, is_new, practice=True), []
        screens = deck.deal(seat, is_new, practice=False) if answered is None else deck.deal_fewest(answered, is_new)
        return screens, list(filter(is_new, self.attention))[: self._task.attention_per_block]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def _shown_columns(task: LabellingSettings) -> list[tuple[str, str]]:
    """Return each column whose cells can reach the browser, after the setting that names it."""
    named: list[tuple[str, str | None]] = [
        *(("task.show", each.column) for each in task.show),
        ("task.suggestion_column", task.suggestion_column),
        ("task.confidence_column", task.confidence_column),
        ("task.explanation_column", task.explanation_column),
        ("task.highlights_column", task.highlights_column),
    ]
    for part in (part for question in task.questions for part in question.parts):
        named += [(f"The option_columns of {part.name}", column) for column in part.option_columns]
        named.append((f"The suggestion_column of {part.name}", part.suggestion_column))
    return [(setting, column) for setting, column in named if column]


def _candidates(task: LabellingSettings, source: ItemSource) -> dict[str, Outputs]:
    """Return the items that `task.items` lists, or else those of the test set if there is one, or else all."""
    listed = {name: find_item("task.items", name, source) for name in task.items}
    return listed or source.grouped(source.corpus.test) or source.items


def _units(
    items: Mapping[str, Outputs], task: LabellingSettings, source: ItemSource, seed: int
) -> dict[str, list[Screen]]:
    """Return the units of each item that has any."""
    if task.baseline:
        source.find_system("baseline", task.baseline)
    for name in task.simulated_quality:
        source.find_system("simulated_quality", name)
    systems = {name: [system for system in own if system != NO_SYSTEM] for name, own in items.items()}
    if task.outputs == "all" and max(map(len, systems.values()), default=0) > len(OUTPUT_LETTERS):
        raise UserError(f'A screen holds at most {len(OUTPUT_LETTERS)} outputs. Set task.outputs to "one" or "pairs".')
    units = {name: own for name, own in units_of(systems, task, seed).items() if own}
    if items and not units:
        raise UserError("No item has outputs of two systems, so there are no pairs. Check corpus.item_column.")
    return units


def _check_sizes(task: LabellingSettings, available: int) -> None:
    if not available:
        raise UserError("Every item is an attention item, so there is nothing to label.")
    if task.sample and task.sample > available:
        raise UserError(f"task.sample is {task.sample:,}, but only {available:,} documents can be shown. Lower it.")


def _check_shares(task: LabellingSettings, deck: Deck) -> None:
    in_play = deck.in_play
    if task.items_per_person and task.items_per_person > in_play:
        raise UserError(f"task.items_per_person is {task.items_per_person}, but there are {in_play} items. Lower it.")
    if not task.items_per_person and in_play > MAX_ITEMS:
        raise UserError(
            f"Each person would label {in_play:,} items, over the limit of {MAX_ITEMS:,}. "
            "Draw fewer with task.sample, or share them out with task.items_per_person."
        )
    units = len(deck.units)
    if units > MAX_SHARED_ITEMS:
        raise UserError(f"{units:,} items are over the limit of {MAX_SHARED_ITEMS:,}. Draw fewer with task.sample.")


def _check_options(item: Item) -> None:
    for question in item.questions:
        if question.option_columns and len(question.offered) < 2:
            raise UserError(
                f"The item {item.screen.item!r} has fewer than two options for the question {question.name}. "
                f"Fill in {' or '.join(question.option_columns)}: for an attention item, under its fields."
            )


def _strata(items: Mapping[str, Outputs], study: LabellingStudy, source: ItemSource) -> dict[str, Hashable]:
    """Return each item's stratum: its values in the columns that `task.stratify` names."""
    task = study.task
    names = [task.stratify] if isinstance(task.stratify, str) else task.stratify
    if names is True:
        gold_columns = [part.gold_column for question in task.questions for part in question.parts if part.gold_column]
        names = gold_columns[:1] if gold_columns and not task.asks_for_class else ["label"]
    label_names = (column_key(str(study.corpus.label_column)), "label")
    # None stands for the gold label, which is not among a document's other columns.
    keys = [
        None if column_key(name) in label_names and name not in source.columns else source.find_column("stratify", name)
        for name in names or ()
    ]
    firsts = {name: next(iter(own.values())) for name, own in items.items()}
    if None in keys and not any(document.label for document in firsts.values()):
        raise UserError("task.stratify needs gold labels, and there are none. Name a column instead, or remove it.")
    return {name: tuple(source.cell(d, key) if key else d.label for key in keys) for name, d in firsts.items()}


def _training_documents(study: LabellingStudy, source: ItemSource, shown: Mapping[str, Outputs]) -> Sequence[Document]:
    """Return the documents that the learner trains on. No shown text is among them, even under another ID."""
    texts = {document.text for own in shown.values() for document in own.values()}
    most = study.task.training_documents
    spare = {document.id: document for document in source.corpus.pool if document.label and document.text not in texts}
    if len({document.label for document in spare.values()}) < 2:
        raise UserError(
            "task.learner needs labelled documents of two classes or more that nobody is shown. "
            "Set corpus.test_fraction to the share that people may see, such as 0.5, or list task.items."
        )
    if most and most > len(spare):
        raise UserError(f"task.training_documents is {most:,}, but only {len(spare):,} are not shown. Lower it.")
    order = seeded_order({name: document.label for name, document in spare.items()}, (study.seed, "training"))
    return [spare[name] for name in order[:most]]
