"""Makes the attention items of `task.attention`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from crowdtrial.config.errors import UserError
from crowdtrial.config.item_questions import LABEL, question_and_output
from crowdtrial.config.labelling import AttentionItem, LabellingSettings
from crowdtrial.config.question_types import Answer
from crowdtrial.config.question_types.options import Preference
from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.labelling.answer_columns import written_answer
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.sources import NO_SYSTEM, ItemSource, Outputs
from crowdtrial.study.labelling.suggestions import Advice, ClassFinder


def attention_outputs(task: LabellingSettings, source: ItemSource) -> Iterator[tuple[str, Outputs]]:
    """Yield the ID and the documents of each attention item. Made-up outputs count as `attention_1` and so on."""
    taken = set()
    for number, given in enumerate(task.attention, 1):
        setting = f"task.attention[{number}]"
        name = given.id or f"attention-{number}"
        if name in taken or (not given.id and name in source.items):
            raise UserError(f"{setting} has the ID {name!r}, and so has another item. Remove or rename one.")
        taken.add(name)
        if given.id:
            yield name, find_item(setting, name, source)
            continue
        columns = {source.find_column(f"attention[{number}].fields", key): cell for key, cell in given.fields.items()}
        if not task.outputs:
            yield name, {NO_SYSTEM: Document(name, given.text, "", columns)}
            continue
        texts = enumerate(given.outputs or [given.text], 1)
        yield name, {f"attention_{at}": Document(f"{name}/{at}", text, "", columns) for at, text in texts}


def find_item(setting: str, name: str, source: ItemSource) -> Outputs:
    """Return the documents of the item that a setting names, or raise `UserError`."""
    if name not in source.items:
        raise UserError(
            f"{setting} names {name[:60]!r}, which is not among the corpus's documents, or was left out of them. "
            f"Their IDs look like {next(iter(source.items))!r}."
        )
    return source.items[name]


def as_attention_item(
    item: Item, number: int, task: LabellingSettings, source: ItemSource, usual_confidence: float | None
) -> Item:
    """Return an item with the answers that the entry of this number expects, counting from 1.

    Its model is always right. Were it wrong, the check would exclude those who rely on it, which is the outcome.
    """
    given = task.attention[number - 1]
    setting = f"task.attention[{number}]"
    try:
        gold = {**item.gold, **_expected(item, given, task, source)}
    except ValueError as error:
        raise UserError(f"{setting}.answer: {error}") from error
    if not gold:
        raise UserError(f"{setting} needs an answer, since the document {item.screen.item!r} has no gold label.")
    advice = item.advice
    if any(item.suggested.get(name) != answer for name, answer in gold.items()):
        advice = [Advice(confidence=usual_confidence) for _ in advice]
    advice = [replace(each, explanation=given.explanation or each.explanation) for each in advice]
    helped = {name for name in gold if question_and_output(name)[0] in task.suggested_questions}
    suggested = {**item.suggested, **{name: gold[name] for name in helped}}
    return replace(item, gold=gold, suggested=suggested, advice=advice, is_attention=True)


def _expected(item: Item, given: AttentionItem, task: LabellingSettings, source: ItemSource) -> Mapping[str, Answer]:
    written = dict(given.answers)
    if given.answer:
        written = {part.name: given.answer for part in task.item_questions()[0].parts} | written
    expected = {}
    for question in item.questions:
        name, output = question_and_output(question.name)
        if name not in written:
            continue
        if name == LABEL and task.asks_for_class:
            answer: Answer | None = ClassFinder(source.corpus)(written[name]) or None
        else:
            answer = written_answer(source, question, written[name], item.documents[(output or 1) - 1])
        if answer is not None:
            is_swapped = question.type == "preference" and item.screen != item.screen.unit
            expected[question.name] = Preference.swapped(answer) if is_swapped else answer
    return expected
