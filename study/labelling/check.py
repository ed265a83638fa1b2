"""What `check` and `study.json` say of a labelling study, and what would make one go wrong."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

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
    """The same for every task on one corpus. Every column is in the fingerprint, since any may hold advice."""
    corpus, rules = materials.corpus, word_rules(study.corpus.language)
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
    task, corpus, deck, items = study.task, materials.corpus, materials.deck, _in_play(materials)
    source = f"{len(corpus.test):,} test documents" if corpus.test else f"{len(corpus.pool):,} documents"
    yield f"Items to label: {len(items):,}" + ("" if task.items else f", of the corpus's {source}")
    if task.items_per_person:
        yield f"Each person gets {deck.each}, so it takes {deck.people_for(1):,} of them to label every item once"
    if materials.attention:
        yield f"Attention items mixed in: {len(materials.attention)}"
    gold, names = Counter(item.gold for item in items), dict(zip(corpus.classes, corpus.names, strict=True))
    counts = [f"{name} {gold[label]:,}" for label, name in names.items() if gold[label]]
    lacking = f"; {gold['']:,} without one" if gold[""] else ""
    yield f"Gold labels: {', '.join(counts)}{lacking}" if counts else "No item has a gold label"
    if task.has_model:
        trained = f"{task.learner}, trained on {len(materials.training):,} documents that are not shown"
        yield f"The model is {trained if task.learner else f'the column {task.suggestion_column!r}'}"
        verdicts = Counter({"right": 0, "wrong": 0} if counts else {})
        verdicts.update(map(_verdict, items))
        yield f"Its suggestions: {', '.join(f'{count:,} {verdict}' for verdict, count in verdicts.items())}"
        if len(items) > 1 and len(suggested := {item.advice.label for item in items} - {""}) == 1:
            yield f"It never suggests anything but {names[suggested.pop()]}"
    yield from checks.left_out_lines(corpus.left_out)


def _verdict(item: Item) -> str:
    if not item.advice.label:
        return "missing"
    return "with no gold label" if not item.gold else "right" if item.advice.label == item.gold else "wrong"


def corpus_report(study: LabellingStudy, materials: LabellingMaterials) -> checks.CorpusReport:
    from crowdtrial.study.teaching.learning.features import Tokeniser

    corpus, language = materials.corpus, study.corpus.language
    texts = [document.text for document in corpus.pool or corpus.test]
    tokeniser = Tokeniser(language, study.corpus.stop_words)
    words = Counter(word for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1] for word in set(tokeniser(text)))
    problems = list(checks.unnamed_classes(corpus.names))
    if study.task.learner and not language:
        problems += checks.mangled_words(texts)
    return checks.CorpusReport(
        name=study.name,
        pool=len(corpus.pool),
        test=len(corpus.test),
        left_out=sum(corpus.left_out.values()),
        left_out_reasons=corpus.left_out,
        classes=list(corpus.classes),
        class_names=list(corpus.names),
        language=language,
        common_words=sorted(words, key=lambda word: (-words[word], word))[: checks.COMMON_WORDS],
        problems=problems,
    )


def design_problems(study: LabellingStudy, materials_of: Callable[[Block], LabellingMaterials]) -> list[str]:
    """Found by dealing each sequence's items, as its trials would."""
    found: list[str] = []
    sequences = study.sequences
    for sequence in sequences:
        blocks = [(block, study.for_block(block), materials_of(block)) for block in sequence.blocks]
        quota = study.quotas[sequence.name]
        seats_differ = any(own.task.seats_people and not all(i.gold for i in _in_play(m)) for _, own, m in blocks)
        for seat in range(min(quota, _SEATS_TRIED) if seats_differ else 1):
            found += _dealing_problems(sequence, blocks, seat)
        for place, (block, own, materials) in enumerate(blocks):
            raters, deck = own.task.raters or 0, materials.deck
            if block.practice or not raters:
                continue
            # Without shares, a block's items depend on its place in the sequence.
            places = slice(None) if own.task.seats_people else slice(place, place + 1)
            alike = sum(block in other.blocks[places] for other in sequences)
            if quota < (needed := deck.people_for(-(-raters // alike))):
                found.append(
                    f"{raters} raters for each of {deck.in_play:,} items take {needed:,} people in each "
                    f"{study.group_word}, and the quota is {quota:,}. Set recruitment.per_condition to {needed}."
                )
    return list(dict.fromkeys(found))


def _dealing_problems(
    sequence: BlockSequence, blocks: Sequence[tuple[Block, LabellingStudy, LabellingMaterials]], seat: int
) -> Iterator[str]:
    met: set[str] = set()
    for number, (block, study, materials) in enumerate(blocks, 1):
        names, attention = materials.deal(study.task, seat, met, practice=block.practice)
        items = [materials.items[name] for name in (*names, *attention)]
        met.update(item.mark for item in items)
        where = f"The condition {block.condition!r}" if len(blocks) == 1 else f"Block {number} of {sequence.name!r}"
        if len(names) < materials.deck.each:
            yield (
                f"{where} has {len(names)} items that the person has not met, and needs {materials.deck.each}. Set "
                "task.sample or task.items_per_person to a block's number, give it its own items, or set repeat_items."
            )
        has_bonus = not block.practice and (study.payment.score_bonus_cents or study.payment.best_bonus_cents)
        uses = {"bonus": has_bonus, "pass mark": block.pass_mark, "feedback": study.has_feedback(block.condition)}
        uses["primary outcome"] = not block.practice and study.plan.primary_outcome in _NEED_GOLD
        for use in filter(uses.__getitem__, uses) if items and not any(item.gold for item in items) else ():
            yield f"{where} can give someone no item with a gold label, which its {use} needs. Add some, or remove it."


def _in_play(materials: LabellingMaterials) -> list[Item]:
    return [materials.items[name] for name in materials.deck.ids[: materials.deck.in_play]]
