"""Describes a labelling study for `check` and `study.json`, and finds what would make it go wrong."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from crowdtrial.config.design import Block, BlockSequence
from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.study.corpus import checks
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.labelling.items import Item, LabellingMaterials
from crowdtrial.study.store.models import Json

ASSUMPTION = (
    "Simulated reliance is an assumption, not a finding: a simulated worker who is in doubt takes a suggestion as "
    "often as task.simulated_reliance says. Confidence, explanations, highlights and feedback do nothing to them."
)
_SAMPLED_TEXTS = 2000
_SEATS_TRIED = 5000
_NEED_GOLD = ("label_accuracy", "over_reliance", "under_reliance")


def facts(study: LabellingStudy, materials: LabellingMaterials) -> Json:
    """Return the corpus's entries for `study.json`. Every column is in the fingerprint, since any may hold advice."""
    corpus = materials.corpus
    rules = word_rules(study.corpus.word_language)
    digest = hashlib.sha256(json.dumps([corpus.classes, len(corpus.pool), rules.facts]).encode())
    for document in (*corpus.pool, *corpus.test):
        digest.update(
            json.dumps([document.id, document.label, document.text, sorted(document.columns.items())]).encode()
        )
    return {
        "classes": list(corpus.classes),
        "class_names": list(corpus.names),
        "corpus": {"pool": len(corpus.pool), "test": len(corpus.test), "credit": study.corpus.credit},
        "fingerprint": digest.hexdigest()[:16],
        "assumptions": [ASSUMPTION],
        **rules.facts,
    }


def summary(study: LabellingStudy, materials: LabellingMaterials) -> Iterator[str]:
    """Yield the lines about the items and the model that `check` prints."""
    task = study.task
    corpus = materials.corpus
    deck = materials.deck
    items = _in_play(materials)
    source = f"{len(corpus.test):,} test documents" if corpus.test else f"{len(corpus.pool):,} documents"
    yield f"Items to label: {len(items):,}" + ("" if task.items else f", of the corpus's {source}")
    if task.items_per_person:
        people = deck.people_needed(1)
        yield f"Each person gets {deck.per_person}, so it takes {people:,} of them to label every item once"
    if materials.attention:
        yield f"Attention items mixed in: {len(materials.attention)}"
    gold = Counter(item.gold for item in items)
    names = dict(zip(corpus.classes, corpus.names, strict=True))
    counts = [f"{name} {gold[label]:,}" for label, name in names.items() if gold[label]]
    lacking = f"; {gold['']:,} without one" if gold[""] else ""
    yield f"Gold labels: {', '.join(counts)}{lacking}" if counts else "No item has a gold label"
    if task.has_model:
        if task.learner:
            yield f"The model is {task.learner}, trained on {len(materials.training):,} documents that are not shown"
        else:
            yield f"The model is the column {task.suggestion_column!r}"
        verdicts = Counter({"right": 0, "wrong": 0} if counts else {})
        verdicts.update(map(_verdict, items))
        yield f"Its suggestions: {', '.join(f'{count:,} {verdict}' for verdict, count in verdicts.items())}"
        suggested = {item.advice.label for item in items} - {""}
        if len(items) > 1 and len(suggested) == 1:
            yield f"It never suggests anything but {names[suggested.pop()]}"
    yield from checks.left_out_lines(corpus.left_out)


def _verdict(item: Item) -> str:
    if not item.advice.label:
        return "missing"
    if not item.gold:
        return "with no gold label"
    return "right" if item.advice.label == item.gold else "wrong"


def corpus_report(study: LabellingStudy, materials: LabellingMaterials) -> checks.CorpusReport:
    """Return the corpus's sizes, classes, commonest words and problems, for `check`."""
    from crowdtrial.study.teaching.learning.features import Tokeniser

    corpus = materials.corpus
    texts = [document.text for document in corpus.pool or corpus.test]
    tokeniser = Tokeniser(study.corpus.word_language, study.corpus.stop_words)
    sampled = texts[:: len(texts) // _SAMPLED_TEXTS + 1]
    words = Counter(word for text in sampled for word in set(tokeniser(text)))
    problems = list(checks.unnamed_classes(corpus.names))
    common_words = sorted(words, key=lambda word: (-words[word], word))[: checks.COMMON_WORDS]
    if study.task.learner:
        problems += checks.word_problems(study.corpus, texts, common_words)
    return checks.CorpusReport(
        name=study.name,
        pool=len(corpus.pool),
        test=len(corpus.test),
        left_out=sum(corpus.left_out.values()),
        left_out_reasons=corpus.left_out,
        classes=list(corpus.classes),
        class_names=list(corpus.names),
        language=study.corpus.language,
        common_words=common_words,
        problems=problems,
    )


class _PlannedBlock(NamedTuple):
    """A block, with the study as that block sees it and its items."""

    block: Block
    study: LabellingStudy
    materials: LabellingMaterials


def design_problems(study: LabellingStudy, materials_of: Callable[[Block], LabellingMaterials]) -> list[str]:
    """Deal each sequence's items as its trials would, and return a sentence for each thing that would go wrong."""
    problems: list[str] = []
    for sequence in study.sequences:
        blocks = [_PlannedBlock(block, study.for_block(block), materials_of(block)) for block in sequence.blocks]
        seats = 1
        if any(_gold_depends_on_seat(planned) for planned in blocks):
            seats = min(study.quotas[sequence.name], _SEATS_TRIED)
        for seat in range(seats):
            problems += _dealing_problems(sequence, blocks, seat)
        problems += _quota_problems(study, sequence, blocks)
    return list(dict.fromkeys(problems))


def _gold_depends_on_seat(planned: _PlannedBlock) -> bool:
    return planned.study.task.seats_people and not all(item.gold for item in _in_play(planned.materials))


def _quota_problems(study: LabellingStudy, sequence: BlockSequence, blocks: Sequence[_PlannedBlock]) -> Iterator[str]:
    """Yield a sentence for each block whose items the quota would leave short of `task.raters`."""
    quota = study.quotas[sequence.name]
    for index, (block, block_study, materials) in enumerate(blocks):
        raters = block_study.task.raters
        if block.practice or not raters:
            continue
        if block_study.task.seats_people:
            sharing = sum(block in other.blocks for other in study.sequences)
        else:  # Without shares, a block's items depend on its position in the sequence.
            sharing = sum(block in other.blocks[index : index + 1] for other in study.sequences)
        needed = materials.deck.people_needed(math.ceil(raters / sharing))
        if quota < needed:
            yield (
                f"{raters} raters for each of {materials.deck.in_play:,} items take {needed:,} people in each "
                f"{study.group_word}, and the quota is {quota:,}. Set recruitment.per_condition to {needed}."
            )


def _dealing_problems(sequence: BlockSequence, blocks: Sequence[_PlannedBlock], seat: int) -> Iterator[str]:
    """Yield a sentence for each block that would give this seat too few items, or none with a needed gold label."""
    seen_items: set[str] = set()
    for number, (block, study, materials) in enumerate(blocks, 1):
        names, attention = materials.deal(study.task, seat, seen_items, practice=block.practice)
        items = [materials.items[name] for name in (*names, *attention)]
        seen_items.update(item.fingerprint for item in items)
        where = f"The condition {block.condition!r}" if len(blocks) == 1 else f"Block {number} of {sequence.name!r}"
        if len(names) < materials.deck.per_person:
            yield (
                f"{where} has {len(names)} items that the person has not met, and needs "
                f"{materials.deck.per_person}. Set task.sample or task.items_per_person to a block's number, "
                "give it its own items, or set repeat_items."
            )
        if not items or any(item.gold for item in items):
            continue
        has_bonus = not block.practice and (study.payment.score_bonus_cents or study.payment.best_bonus_cents)
        uses = {"bonus": has_bonus, "pass mark": block.pass_mark, "feedback": study.has_feedback(block.condition)}
        uses["primary outcome"] = not block.practice and study.plan.primary_outcome in _NEED_GOLD
        for use, is_used in uses.items():
            if is_used:
                yield (
                    f"{where} can give someone no item with a gold label, which its {use} needs. "
                    "Add some, or remove it."
                )


def _in_play(materials: LabellingMaterials) -> list[Item]:
    """Return the items that the people of one block label between them."""
    return [materials.items[name] for name in materials.deck.ids[: materials.deck.in_play]]
