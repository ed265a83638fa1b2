"""The exports of annotation tools, whose records are JSON objects that hold their labels each in a way of its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.config.question_types.base import label_key
from crowdtrial.files.grids import TableFile, cell_text, column_key
from crowdtrial.study.corpus.records import CorpusRecord


def tool_of(records: Sequence[CorpusRecord]) -> str | None:
    """Return the `corpus.format` of these records, if an annotation tool wrote them."""
    for record in records:
        values = record.values
        if isinstance(values.get("data"), dict) and ("annotations" in values or "completions" in values):
            return "label-studio"
        if values.get("answer") in ("accept", "reject", "ignore"):
            return "prodigy"
        if isinstance(values.get("cats"), dict):
            return "spacy"
    return None


def label_studio(file: TableFile, tasks: Sequence[CorpusRecord], settings: CorpusSettings) -> Iterator[CorpusRecord]:
    """Yield a record for each task, with the labels of its ground truth, or else all that its annotators chose.

    With several questions, each becomes a column of its name.
    """
    read = []
    for task in tasks:
        with _shape_of("Label Studio", file, task) as values:
            annotations = values.get("annotations") or values.get("completions") or []
            done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
            if settings.annotations == "ground_truth":
                done = [each for each in done if each.get("ground_truth")] or done
            answers: dict[str, list[str]] = defaultdict(list)
            for annotation in done:
                for result in annotation["result"]:
                    if "choices" in result.get("value", {}):
                        answers[column_key(result["from_name"])] += result["value"]["choices"]
            data = {column_key(name): value for name, value in values["data"].items()} | {"id": values.get("id")}
            read.append((task.place, data, answers, "cancelled" if annotations and not done else ""))
    questions = list(dict.fromkeys(name for _, _, answers, _ in read for name in answers))
    if not questions:
        raise UserError(f"{file} has no annotation with a choice. Export the tasks of a text classification project.")
    for place, data, answers, left_out in read:
        labels = {name if len(questions) > 1 else "label": answers[name] for name in questions}
        yield CorpusRecord(place, data | labels, left_out)


def prodigy(file: TableFile, answers: Sequence[CorpusRecord], settings: CorpusSettings) -> Iterator[CorpusRecord]:
    """Yield a record for each answer. The first about a text gets the labels of all, and the rest are left out.

    A rejection gives a class only if every question was about one label.
    """
    asked = {label_key(str(answer.values.get("label"))) for answer in answers}
    labels_of: dict[str, list[str]] = {}
    for answer in answers:
        with _shape_of("Prodigy", file, answer) as values:
            is_choice = "accept" in values
            if values["answer"] == "accept":
                labels = _option_names(values, settings) if is_choice else [values["label"]]
            elif values["answer"] == "reject" and not is_choice and len(asked) == 1:
                labels = [f"not {values['label']}"]
            else:
                yield CorpusRecord(answer.place, values, "rejected" if values["answer"] == "reject" else "ignored")
                continue
            text = str(values.get("_input_hash", answer.place))
        if text in labels_of:
            labels_of[text] += labels
            yield CorpusRecord(answer.place, values, "about a text that was answered before")
        else:
            labels_of[text] = labels
            yield CorpusRecord(answer.place, {**values, "label": labels})


def _option_names(values: Any, settings: CorpusSettings) -> list[Any]:
    """Return the accepted options. A numbered one is named by its text, unless `corpus.classes` lists its number."""
    if settings.rows_as_written:
        return list(values["accept"])
    names = {}
    for option in values.get("options") or ():
        number = cell_text(option.get("id"))
        if number.isdecimal() and number not in settings.classes and option.get("text"):
            names[number] = option["text"]
    return [names.get(cell_text(accepted), accepted) for accepted in values["accept"]]


def spacy(file: TableFile, documents: Sequence[CorpusRecord]) -> Iterator[CorpusRecord]:
    """Yield a record for each document. With a single category, the other class is its absence."""
    cats = []
    for document in documents:
        with _shape_of("spaCy", file, document) as values:
            cats.append({name: float(score) > 0.5 for name, score in (values.get("cats") or {}).items()})
    is_binary = len(set().union(*cats)) == 1
    for document, own in zip(documents, cats, strict=True):
        labels = [name if holds else f"not {name}" for name, holds in own.items() if holds or is_binary]
        yield CorpusRecord(document.place, {**document.values, "label": labels})


@contextmanager
def _shape_of(tool: str, file: TableFile, record: CorpusRecord) -> Iterator[Any]:
    """Yield the record's values, and turn any surprise in their shape into a message for the user."""
    try:
        yield record.values
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise UserError(
            f"{file}, {record.place} is not as {tool} exports a classified text. Export it again."
        ) from error
