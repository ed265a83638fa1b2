"""Builds `items.csv`, which has what the corpus says of each item or output, without its texts."""

import json

from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.files.emails import mask_emails
from crowdtrial.study.labelling.markable_words import markable_words
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.labelling.sources import written_text
from crowdtrial.study.store.models import Json

_LONGEST_CELL = 100
"""A column with a longer cell is taken to be a text."""
_TAKEN_NAMES = ("item", "system", "corpus", "length", "word_offsets", "participant", "block", "condition")
"""A corpus's column of such a name gets `item_` before it."""


def item_table(study: LabellingStudy, materials: LabellingMaterials) -> Json:
    """Return the table's columns by name. Attention items are not in it."""
    task = study.task
    rows = [(item, *output) for item in materials.deck.ids for output in materials.outputs[item].items()]
    documents = [document for _, _, document in rows]
    table: Json = {"item": [item for item, _, _ in rows]}
    if task.outputs:
        table["system"] = [system for _, system, _ in rows]
    table["length"] = [len(document.text) for document in documents]
    if any(question.type == "spans" for question in task.questions):
        words = (markable_words(written_text(document), study.corpus.language) for document in documents)
        table["word_offsets"] = [json.dumps(each, separators=(",", ":")) for each in words]
    used = {materials.source.key(column) for column in _columns_in_use(study) if column}
    for key in materials.source.columns:
        cells = [document.columns.get(key, "") for document in documents]
        if key not in used and max(map(len, cells)) <= _LONGEST_CELL:
            table[f"item_{key}" if key in _TAKEN_NAMES else key] = list(map(mask_emails, cells))
    return table


def _columns_in_use(study: LabellingStudy) -> list[str | None]:
    """Return the columns that participants are shown, or that `answers.csv` has."""
    task = study.task
    columns = [study.corpus.item_column, study.corpus.system_column, *(each.column for each in task.show)]
    advice = [task.suggestion_column, task.confidence_column, task.explanation_column, task.highlights_column]
    for part in (part for question in task.questions for part in question.parts):
        columns += [*part.option_columns, *part.judge_columns.values()]
        advice += [part.gold_column, part.suggestion_column]
    return [*columns, *advice]
