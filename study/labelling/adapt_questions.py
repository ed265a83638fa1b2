"""Adapts the presets `ratings`, `pairs` and `spans`, and a multiple-choice `assisted`, to the user's own table."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import tomlkit

from crowdtrial.config.errors import UserError
from crowdtrial.config.labelling import MAX_ITEMS, ItemsCorpus, LabellingStudy
from crowdtrial.config.load import parse_study
from crowdtrial.config.question_types.spans import MOST_SPAN_CLASSES
from crowdtrial.files.grids import column_key
from crowdtrial.study.corpus.load import commonest_spellings
from crowdtrial.study.corpus.recognition import column_keys
from crowdtrial.study.corpus.sources import is_table
from crowdtrial.study.labelling.highlights import parse_spans
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.labelling.sources import corpus_without_classes, written_text

CHARACTERS_PER_SECOND = 25

_USUAL_NAMES = {
    "system": ("system", "model", "system_name", "model_name", "system_id", "model_id", "generator", "method"),
    "item": ("item", "item_id", "input_id", "prompt_id", "question_id", "source_id", "doc_id", "example_id"),
    "input": ("input", "prompt", "instruction", "question", "query", "source", "context", "article", "document"),
    "text": ("text", "output", "response", "answer", "completion", "generation", "summary", "translation"),
    "gold": ("gold", "correct", "correct_answer", "answer", "answer_key", "label"),
    "spans": ("spans", "entities", "gold_spans", "gold"),
    "suggestion": ("suggested", "suggestion", "suggested_spans", "prediction", "predicted", "pred"),
}
_MARKDOWN = re.compile(r"```|\*\*\S[^\n]*\*\*|^\|.*\|$|^#{1,6} ", re.MULTILINE)
_TRIAL_SECONDS = 600


def column_names(settings: Any, path: Path) -> list[str]:
    """Return the keys of the columns of the corpus at `path`. A folder of texts has none."""
    if not is_table(path):
        return []
    usual_names = {name for names in _USUAL_NAMES.values() for name in names}
    keys = column_keys(path, corpus_settings(settings, path), usual_names)
    if not keys:
        raise UserError(f"{path} has no rows, so it holds no texts. Check that it is the right file.")
    return keys


def adapt_outputs(settings: Any, path: Path) -> Iterator[str]:
    """Edit `ratings` or `pairs` to suit a table with a row for each output, and yield a sentence for each choice."""
    task = settings["task"]
    table = settings["corpus"]
    remove_example(settings)
    del task["simulated_quality"]
    names = column_names(settings, path)
    found = {role: _usual(role, names) for role in ("system", "item", "input", "text")}
    if "text_column" in table:
        found["text"] = "text"
        found["input"] = _usual("input", set(names) - {column_key(str(table["text_column"]))})
    _refuse_if_unclear(found, names, path, needs_systems=task["outputs"] == "pairs")
    if found["text"] != "text":
        table["text_column"] = found["text"]
    for role in ("item", "system"):
        del table[f"{role}_column"]
        if found[role]:
            table[f"{role}_column"] = found[role]
    if not found["system"]:
        del task["outputs"]
    yield "The columns are " + ", ".join(f"{name!r} for the {role}" for role, name in found.items() if name) + "."

    documents = corpus_without_classes(corpus_settings(settings, path), path).pool
    input_field, text_field = task["show"]
    text_field["markdown"] = any(_MARKDOWN.search(document.text) for document in documents)
    if text_field["markdown"]:
        yield "Some outputs have Markdown, so they are shown as such: see task.show."
    if found["input"]:
        input_field["column"] = found["input"]
    else:
        del task["show"][0]
        yield "No column is taken for the input. To show one, add it to task.show."
    yield from _share_out(settings, path)


def adapt_spans(settings: Any, path: Path) -> Iterator[str]:
    """Edit `spans` to suit the corpus at `path`, and yield a sentence for each choice."""
    remove_example(settings)
    settings["title"] = "Mark passages in texts"
    settings["description"] = "Read texts, and mark passages in them."
    [question] = settings["task"]["questions"]
    documents = corpus_without_classes(corpus_settings(settings, path), path).pool
    names = {name for document in documents for name, cell in document.columns.items() if cell}
    del question["gold_column"], question["options"]
    question["name"] = "marked"
    question["question"] = "Mark the passages that matter."
    labels = Counter[str]()
    for key, role in (("gold_column", "spans"), ("suggestion_column", "suggestion")):
        column = _usual(role, names)
        if not column:
            continue
        try:
            for document in documents:
                text = written_text(document)
                spans = parse_spans(document.columns.get(column, ""), text, text, lambda name: str(name or ""))
                labels.update(span.label.strip() for span in spans)
        except ValueError as error:
            yield f"The column {column!r} is not used, since it holds no spans: {error}"
        else:
            question[key] = column
            yield f"The question's {key} is {column!r}."
    classes = commonest_spellings(labels)
    if classes and "" not in classes and len(classes) <= MOST_SPAN_CLASSES:
        question["options"] = list(classes)
    if "gold_column" not in question:
        del settings["payment"]["score_bonus_cents"]
    yield "Say what is to be marked in the question, and list any classes as its options: see [[task.questions]]."
    yield from _share_out(settings, path)


def adapt_multiple_choice(settings: Any, path: Path, options: Sequence[str], names: Sequence[str]) -> Iterator[str]:
    """Edit `assisted` to suit a table in which each item has its own options, in the columns `options`."""
    task = settings["task"]
    table = settings["corpus"]
    del table["classes"], table["test_fraction"], task["learner"]
    settings["title"] = "Answer multiple-choice questions"
    settings["description"] = "Read questions, and choose the right answer to each."
    if "id" not in names and _usual("item", names):
        table["item_column"] = _usual("item", names)
    question = {
        "name": "label",
        "type": "choice",
        "question": "Which answer is right?",
        "option_columns": list(options),
    }
    gold = table.get("label_column") or _usual("gold", names)
    yield f"Each item has its own options, in {', '.join(options)}. They are stored as A, B and so on."
    if gold:
        question["gold_column"] = str(gold)
        yield f"The right answers are the column {gold!r}."
    else:
        del task["stratify"], settings["payment"]["score_bonus_cents"], settings["plan"]["primary_outcome"]
    task["questions"] = tomlkit.aot()
    task["questions"].append(tomlkit.item(question).add(tomlkit.nl()))
    task["sample"] = min(task["sample"], len(corpus_without_classes(corpus_settings(settings, path), path).pool))
    materials = LabellingMaterials(_study(settings, path), Path())
    yield set_minutes(task, task["sample"] * _seconds_per_screen(materials))


def remove_example(settings: Any) -> None:
    """Remove what the preset says of its own corpus."""
    settings["task"].pop("attention", None)
    del settings["corpus"]["builtin"]
    settings["corpus"]["credit"] = ""
    settings["pages"]["content_warning"] = ""


def _usual(role: str, names: Iterable[str]) -> str | None:
    """Return the column whose name is the most usual for a role."""
    present = set(names)
    return next((name for name in _USUAL_NAMES[role] if name in present), None)


def _refuse_if_unclear(found: dict[str, str | None], names: Sequence[str], path: Path, *, needs_systems: bool) -> None:
    shape = "The table needs a row for each output, with columns named item, system, input and text."
    has = f"Its columns are: {', '.join(names)[:200]}." if names else "It is no table."
    if not found["text"]:
        raise UserError(f"{path} has no column that is plainly the output. {has}\n{shape} Or give --text-column.")
    if needs_systems and not found["system"]:
        raise UserError(f"{path} has no column that names the system. {has}\n{shape}")
    if found["system"] and not (found["item"] or found["input"]):
        raise UserError(f"{path} has no column that says which outputs belong together. {has}\n{shape}")


def _share_out(settings: Any, path: Path) -> Iterator[str]:
    """Give each person about ten minutes of items, and set the quota that the raters take."""
    task = settings["task"]
    task["items_per_person"] = 1
    materials = LabellingMaterials(_study(settings, path), Path())
    seconds = _seconds_per_screen(materials)
    items = materials.deck.in_play
    shares = math.ceil(items / min(max(_TRIAL_SECONDS // seconds, 1), MAX_ITEMS))
    task["items_per_person"] = math.ceil(items / shares)
    people = math.ceil(materials.deck.people_needed(task["raters"]) / task["items_per_person"])
    settings["recruitment"]["per_condition"] = people
    yield f"Each person gets {task['items_per_person']} items, so {task['raters']} raters take {people:,} people."
    yield set_minutes(task, task["items_per_person"] * seconds)


def _seconds_per_screen(materials: LabellingMaterials) -> float:
    def seconds(item: Item) -> float:
        columns = [each.column for each in materials.shared_fields]
        columns += [column for question in item.questions for column in question.option_columns]
        characters = sum(len(materials.source.cell(item.documents[0], column)) for column in columns)
        characters += sum(len(document.text) for document in item.documents)
        return characters / CHARACTERS_PER_SECOND + sum(question.rules.seconds for question in item.questions)

    return mean(seconds(materials.items[unit]) for unit in materials.deck.units)


def set_minutes(task: Any, seconds: float) -> str:
    """Set how long the task takes, and return the sentence that says so."""
    task["typical_minutes"] = min(math.ceil(seconds / 60), 240)
    return f"task.typical_minutes is {task['typical_minutes']}, a guess from the texts' length. Time it in a pilot."


def corpus_settings(settings: Any, path: Path) -> ItemsCorpus:
    return ItemsCorpus.model_validate(settings["corpus"].unwrap() | {"path": str(path)})


def _study(settings: Any, path: Path) -> LabellingStudy:
    given = settings.unwrap()
    given["corpus"]["path"] = str(path)
    study = parse_study(given)
    assert isinstance(study, LabellingStudy)
    return study
