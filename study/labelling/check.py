"""Describes a labelling study for `check` and `study.json`."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence

from crowdtrial.config.item_questions import LABEL, ItemQuestion, question_and_output
from crowdtrial.config.labelling import LabellingSettings, LabellingStudy
from crowdtrial.config.question_types.spans import Spans
from crowdtrial.study.corpus import checks
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.labelling.item_table import item_table
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.labelling.sources import TEXT
from crowdtrial.study.store.models import Json

_RELIANCE = (
    "Simulated reliance is an assumption, not a finding: a simulated worker who is in doubt takes a suggestion as "
    "often as task.simulated_reliance says. Confidence, explanations, highlights and feedback do nothing to them."
)
_SAMPLED_TEXTS = 2000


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
        "assumptions": list(assumptions(study.task)),
        "tables": {"items": item_table(study, materials)},
        **rules.facts,
    }


def assumptions(task: LabellingSettings) -> Iterator[str]:
    """Yield what a report on simulated workers must say was put into them."""
    if task.outputs:
        stated = ", ".join(f"{system} {quality:g}" for system, quality in task.simulated_quality.items())
        yield (
            "The simulated systems' order is an assumption, not a finding: simulated workers do not read the outputs, "
            f"and rate each system by task.simulated_quality ({stated or 'not set, so all are equally good'})."
        )
    if task.has_model or not task.questions:
        yield _RELIANCE


def summary(study: LabellingStudy, materials: LabellingMaterials) -> Iterator[str]:
    """Yield the lines about the items, the questions and the model that `check` prints."""
    task = study.task
    corpus = materials.corpus
    deck = materials.deck
    items = [materials.items[unit] for unit in deck.units]
    if task.outputs:
        yield from _output_lines(task, materials)
    else:
        source = f"{len(corpus.test):,} test documents" if corpus.test else f"{len(corpus.pool):,} documents"
        yield f"Items to label: {len(items):,}" + ("" if task.items else f", of the corpus's {source}")
    if task.seats_people:
        what = {"one": "rate every output", "pairs": "compare every pair"}.get(task.outputs or "", "label every item")
        yield f"Each person gets {deck.per_person}, so it takes {deck.people_needed(1):,} of them to {what} once"
    if materials.attention:
        yield f"Attention items mixed in: {len(materials.attention)}"
    if task.questions:
        parts = (part for question in task.questions for part in question.parts)
        yield f"Questions: {', '.join(f'{part.name} ({part.type})' for part in parts)}"
    yield _gold_line(items, task, corpus)
    yield from _misplaced_span_lines(items)
    if task.has_model:
        yield from _model_lines(items, task, materials)
    yield from checks.left_out_lines(corpus.left_out)


def _output_lines(task: LabellingSettings, materials: LabellingMaterials) -> Iterator[str]:
    units = materials.deck.units
    outputs = {(unit.item, system) for unit in units for system in unit.systems}
    by_system = Counter(system for _, system in sorted(outputs, key=lambda output: output[1]))
    systems = ", ".join(f"{system} {count:,}" for system, count in by_system.items())
    yield f"Items: {len(materials.deck.ids):,}. Outputs by system: {systems}"
    if task.outputs == "pairs":
        yield f"Pairs to compare: {len(units):,}"
    if materials.unpaired:
        yield f"Left out: {materials.unpaired:,} items that lack the outputs for a pair"
    empty = sum(not materials.outputs[item][system].text for item, system in outputs)
    if empty:
        yield f"Empty outputs, which are shown as such: {empty:,}"
    for shown in task.show:
        cells = [materials.source.cell(materials.outputs[item][system], shown.column) for item, system in outputs]
        if materials.source.key(shown.column) != TEXT and not all(cells):
            yield f"Outputs that are shown without their {shown.column}, since its cell is empty: {cells.count(''):,}"


def _gold_line(items: Sequence[Item], task: LabellingSettings, corpus: Corpus) -> str:
    with_gold = sum(bool(item.gold) for item in items)
    if not with_gold:
        return "No item has a gold label"
    lacking = f"; {len(items) - with_gold:,} without one" if with_gold < len(items) else ""
    if task.questions or task.has_several_outputs:
        return f"Items with a gold answer: {with_gold:,}{lacking}"
    gold = Counter(item.gold.get(LABEL) for item in items)
    names = zip(corpus.classes, corpus.names, strict=True)
    return f"Gold labels: {', '.join(f'{name} {gold[label]:,}' for label, name in names if gold[label])}{lacking}"


def _misplaced_span_lines(items: Sequence[Item]) -> Iterator[str]:
    """Yield a line if gold or suggested spans cut through words, as offsets do that were counted in another text."""
    cut = []
    for item in items:
        for question in item.questions:
            if question.type != "spans":
                continue
            for answers in (item.gold, item.suggested):
                passages = Spans.cutting_words(answers.get(question.name, ""), question.words)
                cut += [(item.screen.item, start, end) for start, end, _ in passages]
    if cut:
        name, start, end = cut[0]
        yield (
            f"Spans that start or end inside a word, and are widened to it: {len(cut):,}, such as {start} to {end} in "
            f"{name!r}. Offsets count characters from 0, in the text as it is saved"
        )


def _model_lines(items: Sequence[Item], task: LabellingSettings, materials: LabellingMaterials) -> Iterator[str]:
    if task.learner:
        yield f"The model is {task.learner}, trained on {len(materials.training):,} documents that are not shown"
    elif task.suggestion_column:
        yield f"The model is the column {task.suggestion_column!r}"
    helped = task.suggested_questions
    asked = [(item, each) for item in items for each in item.questions if question_and_output(each.name)[0] in helped]
    verdicts = Counter({"right": 0, "wrong": 0} if any(item.gold for item in items) else {})
    verdicts.update(_verdict(item, question) for item, question in asked)
    whose = "Its" if task.learner or task.suggestion_column else "The model's"
    yield f"{whose} suggestions: {', '.join(f'{count:,} {verdict}' for verdict, count in verdicts.items())}"
    suggested = {str(answer) for item in items for answer in item.suggested.values()}
    if len(items) > 1 and len(suggested) == 1:
        only = suggested.pop()
        names = dict(zip(materials.corpus.classes, materials.corpus.names, strict=True))
        yield f"It never suggests anything but {names.get(only, only)}"


def _verdict(item: Item, question: ItemQuestion) -> str:
    if question.name not in item.suggested:
        return "missing"
    if question.name not in item.gold:
        return "with no gold label"
    return "right" if question.is_right(item.suggested[question.name], item.gold[question.name]) else "wrong"


def _spelling_problems(study: LabellingStudy, materials: LabellingMaterials) -> Iterator[str]:
    """Yield a problem wherever a slip of the pen would make two classes, options or groups of items out of one."""
    source = materials.source
    yield from checks.spelt_alike("classes", materials.corpus.names)
    for question in study.task.questions:
        if question.type == "spans":
            yield from checks.spelt_alike(f"{question.name} classes", question.options)
    for column in filter(None, (study.plan.compare, *study.plan.split_by)):
        cells = (source.cell(document, column) for own in materials.outputs.values() for document in own.values())
        yield from checks.spelt_alike(f"{column} values", cells)


def corpus_report(study: LabellingStudy, materials: LabellingMaterials) -> checks.CorpusReport:
    """Return the corpus's sizes, classes, commonest words and problems, for `check`."""
    from crowdtrial.study.teaching.learning.features import Tokeniser

    corpus = materials.corpus
    texts = [document.text for document in corpus.pool or corpus.test]
    tokeniser = Tokeniser(study.corpus.word_language, study.corpus.stop_words)
    sampled = texts[:: len(texts) // _SAMPLED_TEXTS + 1]
    words = Counter(word for text in sampled for word in set(tokeniser(text)))
    problems = list(checks.unnamed_classes(corpus.names))
    problems += _spelling_problems(study, materials)
    common_words = sorted(words, key=lambda word: (-words[word], word))[: checks.COMMON_WORDS]
    if study.task.learner:
        problems += checks.word_problems(study.corpus, texts, common_words)
    return checks.CorpusReport.of(study, corpus, common_words, problems)
