"""Make up a simulated worker's answers to a page of questions."""

import math
from collections.abc import Collection, Iterable
from typing import Protocol

from crowdtrial.config.questions import SEPARATOR, Question


class _Generator(Protocol):
    def random(self) -> float: ...


def made_up_answers(
    questions: Iterable[Question], rng: _Generator, *, careless: bool = False, reversed_items: Collection[str] = ()
) -> dict[str, list[str]]:
    """Return a simulated worker's answers to a page, as its form would send them.

    Their ratings on one page hang together, and owe nothing to the condition.
    """
    leaning, sent = rng.random(), {}
    for part in (part for question in questions for part in question.parts):
        share = rng.random()
        if part.is_numeric and not careless:
            share = 0.6 * (1 - leaning if part.name in reversed_items else leaning) + 0.4 * share
        if part.expect is not None and not careless:
            sent[part.name] = _passing_values(part)
        elif part.options:
            sent[part.name] = [str(int(share * len(part.options)))]
        elif part.is_numeric:
            sent[part.name] = [repr(_number_at(part, share))]
        elif part.needs_answer:
            sent[part.name] = ["A simulated answer."]
    return sent


def _passing_values(check: Question) -> list[str]:
    """Return the field values that pass an attention check."""
    if check.type == "likert":
        return [str(at) for at in range(len(check.options)) if check.point(at) == check.expected]
    if check.options:
        chosen = str(check.expected).split(SEPARATOR) if check.type == "choices" else [check.expected]
        return [str(at) for at, option in enumerate(check.options) if option in chosen]
    return [str(check.expected)]


def _number_at(question: Question, share: float) -> float:
    """Return the allowed number at this share of a question's range. An open end is taken to be 100 from the other."""
    low, high = question.bounds
    step, origin = question.increment or 1, low or 0
    if low is None:
        low = 0 if high is None else high - 100
    if high is None:
        high = low + 100
    first, last = math.ceil((low - origin) / step), math.floor((high - origin) / step)
    return round(origin + step * (first + int(share * (last - first + 1))), 9)
