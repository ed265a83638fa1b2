"""Turn what a page of questions sends into the answers that are stored."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from crowdtrial.config.questions import SEPARATOR, Question

MAX_ANSWER_LENGTH = 5000

Answer = str | int | float
Sent = Mapping[str, Sequence[str]]
"""The form's values for each question or row, by its name. An option is sent as its position in the file, from 0."""


@dataclass(frozen=True)
class Answers:
    given: dict[str, Answer]
    """These are as in `answers.csv`, in the order asked. A question that was left out is not here."""
    problems: list[str]
    """The questions that need an answer and have none, or have one that they cannot take."""


def read_answers(questions: Iterable[Question], sent: Sent) -> Answers:
    """Return the valid answers among those that were sent, and the questions whose answers are missing or invalid."""
    given, problems = {}, []
    for part in (part for question in questions for part in question.parts):
        values = [value for value in sent.get(part.name, ()) if value.strip()]
        answer = _answer(part, values) if values else None
        if answer is not None and answer != "":
            given[part.name] = answer
        elif part.needs_answer or (values and part.is_numeric):
            problems.append(part.name)
    return Answers(given, problems)


def is_expected(expected: Answer, answer: Answer) -> bool:
    """Return whether an answer passes an attention check. See `Question.expected`."""
    if not isinstance(expected, str):
        return answer == expected
    return _normalised(expected) == _normalised(str(answer))


def _clean_text(sent: str) -> str:
    text = sent.replace("\r\n", "\n").strip()[:MAX_ANSWER_LENGTH]
    return "".join(character for character in text if character.isspace() or not _is_junk(character))


def _answer(question: Question, values: Sequence[str]) -> Answer | None:
    """Return one question's answer as it is stored, or None if the values are no answer to it."""
    if question.type == "text":
        return _clean_text(values[-1])
    if question.type in ("slider", "number"):
        try:
            number = float(values[-1])
        except ValueError:
            return None
        return _int_if_whole(number) if question.allows(number) else None
    positions = [at for at in range(len(question.options)) if str(at) in values]
    if question.type == "choices":
        return SEPARATOR.join(question.options[at] for at in positions)
    if len(positions) != 1:
        return None
    return _int_if_whole(question.point(positions[0])) if question.type == "likert" else question.options[positions[0]]


def _int_if_whole(number: float) -> int | float:
    return int(number) if float(number).is_integer() else number


def _normalised(text: str) -> list[str]:
    """Return a text without regard to case, spacing, a full stop or the order of several choices."""
    return sorted(" ".join(part.split()).strip(".") for part in text.casefold().split(SEPARATOR))


def _is_junk(character: str) -> bool:
    """Return whether this is a control character or half a surrogate pair. Joiners and direction marks are text."""
    return unicodedata.category(character) in ("Cc", "Cs")
