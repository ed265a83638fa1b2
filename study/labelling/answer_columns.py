"""Reads the answers that a corpus holds to a question: the gold one, a model's and the judges'."""

from collections.abc import Mapping

from crowdtrial.config.errors import UserError
from crowdtrial.config.item_questions import ItemQuestion
from crowdtrial.config.question_types import Answer
from crowdtrial.config.question_types.base import label_key
from crowdtrial.config.question_types.options import FIRST, SECOND, TIE
from crowdtrial.config.question_types.spans import Spans
from crowdtrial.files.values import BLANKS
from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.labelling.highlights import parse_spans
from crowdtrial.study.labelling.sources import ItemSource, written_text

_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def answer_in(
    source: ItemSource, column: str, question: ItemQuestion, outputs: Mapping[str, Document]
) -> Answer | None:
    """Return the answer that a column gives about these outputs, in this order, or None if it gives none."""
    cells = {system: source.cell(document, column) for system, document in outputs.items()}
    first = next(iter(outputs.values()))
    try:
        if question.type == "preference":
            return _preference(source, column, question, cells)
        written = [_with_plain_number(source, column, question, cell) for cell in cells.values()]
        answers = {written_answer(source, question, cell, first) for cell in written} - {None}
        if len(answers) > 1:
            raise ValueError(f"it differs between outputs, but {question.name} is asked once. Set its each_output.")
    except ValueError as error:
        raise UserError(f"The corpus's column {column!r}, at the document {first.id!r}: {error}") from error
    return answers.pop() if answers else None


def written_answer(source: ItemSource, question: ItemQuestion, cell: str, document: Document) -> Answer | None:
    """Return the answer in one cell, or None if it is blank. Raise `ValueError` if it is neither."""
    own_options = [label_key(source.cell(document, column)) for column in question.option_columns]
    is_an_option = label_key(cell) in [*map(label_key, question.options), *own_options]
    if not cell or (cell.casefold() in BLANKS and not is_an_option):
        return None
    if question.type == "spans":
        return question.rules.parse(question, _passages(question, cell, written_text(document)))
    try:
        return question.rules.parse(question, cell)
    except ValueError:
        if own_options.count(label_key(cell)) != 1 or cell.isdecimal():  # A bare number could be a position.
            raise
        return question.options[own_options.index(label_key(cell))]


def _with_plain_number(source: ItemSource, column: str, question: ItemQuestion, cell: str) -> str:
    """Return a cell without thousands marks or a decimal comma, if it is a number and no option's label."""
    if not question.is_numeric or cell in question.options or cell.endswith("%"):
        return cell
    number = source.number(cell, column)
    return cell if number is None else repr(float(number))


def _passages(question: ItemQuestion, cell: str, text: str) -> str:
    """Return passages that are written in any of the ways of highlights, as an answer has them."""
    spans = parse_spans(cell, text, text, lambda name: "" if name is None or not question.options else str(name))
    only_class = question.options[0] if len(question.options) == 1 else ""
    return Spans.written((span.start, span.end, span.label or only_class) for span in spans)


def _preference(source: ItemSource, column: str, question: ItemQuestion, cells: Mapping[str, str]) -> Answer | None:
    """Return the better output of a pair, from a cell that names the item's best system or from each output's score."""
    systems = source.systems
    given = [cell for cell in cells.values() if cell.casefold() not in BLANKS or cell in systems]
    named = set(given)
    answer: str | None = None
    if len(named) == 1 and given[0].casefold() == TIE:
        answer = TIE
    elif len(named) == 1 and given[0] in systems and not given[0].isdecimal():
        answer = dict(zip(cells, (FIRST, SECOND), strict=True)).get(given[0])
    else:
        scores = [_score(source, column, cell) for cell in given]
        if len(scores) == 2:
            better = FIRST if scores[0] > scores[1] else SECOND
            answer = TIE if scores[0] == scores[1] else better
    return None if answer == TIE and not question.tie else answer


def _score(source: ItemSource, column: str, cell: str) -> float:
    number = _FLAGS.get(cell.casefold()) or source.number(cell, column)
    if number is None:
        raise ValueError(
            f"{cell[:40]!r} tells no preference. Give each output a score, or name the item's best system in its rows."
        )
    return float(number) / (100 if cell.endswith("%") else 1)
