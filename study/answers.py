"""Read the answers that a page of questions sends, or make up those of a simulated worker."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from crowdtrial.config.question_types.base import Answer, Generator
from crowdtrial.config.questions import Question

Sent = Mapping[str, Sequence[str]]
"""These are the form's values for each question or row, by its name. Its type says what they mean."""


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
        answer = part.rules.read(part, values) if values else None
        if answer is not None:
            given[part.name] = answer
        elif part.needs_answer or (values and part.type != "text"):
            problems.append(part.name)
    return Answers(given, problems)


def made_up_answers(
    questions: Iterable[Question], rng: Generator, *, careless: bool = False, reversed_items: Collection[str] = ()
) -> dict[str, list[str]]:
    """Return a simulated worker's answers to a page, as its form would send them.

    Their ratings on one page hang together, and owe nothing to the condition.
    """
    leaning = rng.random()
    sent = {}
    for part in (part for question in questions for part in question.parts):
        level = rng.random()
        if part.is_numeric and not careless:
            level = 0.6 * (1 - leaning if part.name in reversed_items else leaning) + 0.4 * level
        if part.expected is not None and not careless:
            sent[part.name] = part.rules.values(part, part.expected)
        else:
            sent[part.name] = part.rules.simulate(part, rng, level)
    return sent
