"""The types of question whose answers are options. A widget sends an option as its position in the file, from 0."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from crowdtrial.config.question_types.base import Answer, Generator, QuestionType, f1, label_key, pick
from crowdtrial.config.question_types.settings import QuestionSettings, Word
from crowdtrial.config.section import repeated

SEPARATOR = "; "
"""This stands between the options of one answer to a `choices` question."""
NONE_CHOSEN = "[]"
FIRST, SECOND, TIE = "A", "B", "tie"


def check_options(labels: Sequence[str], fewest: int, kind: str) -> None:
    """Raise `ValueError` if there are too few options, or if one is empty or repeated."""
    if len(labels) < fewest:
        raise ValueError(f"a {kind} question needs two options or more")
    if not all(label.strip() for label in labels):
        raise ValueError("an option is empty")
    twice = repeated(labels)
    if twice is not None:
        raise ValueError(f"the option {twice[:60]!r} is there twice")


def find_option(options: Sequence[str], written: str) -> str:
    """Return the option that is written so, or in another case. A column with gaps often has 1.0 for 1."""
    if written in options:
        return written
    by_key = {label_key(option): option for option in options}
    key = label_key(written)
    for candidate in (key, key.removesuffix(".0")):
        if candidate in by_key:
            return by_key[candidate]
    raise ValueError(f"{written[:40]!r} is none of the options, which are {', '.join(options)[:200]}.")


class Choice(QuestionType):
    """One of the options. "Not sure" comes after them, and is the empty answer."""

    name = "choice"
    keys = frozenset({"options", "order", "not_sure", "option_columns"})

    def check(self, question: QuestionSettings) -> None:
        # A single option that can be left is a box to tick.
        check_options(question.options, 2 if question.needs_answer else 1, self.name)

    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        answers = {str(at): question.options[at] for at in question.offered}
        if question.not_sure:
            answers[str(len(question.options))] = ""
        given = [answer for value, answer in answers.items() if value in values]
        return given[0] if len(given) == 1 else None

    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        return [str((*question.options, "").index(str(answer)))]

    def parse(self, question: QuestionSettings, written: str) -> Answer:
        return find_option([question.options[at] for at in question.offered], written)

    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        return [str(question.offered[pick(len(question.offered), rng, level)])]


class Choices(QuestionType):
    """Any number of the options."""

    name = "choices"
    keys = frozenset({"options", "order", "option_columns", "tolerance"})
    seconds = 12
    gold_measure = "F1"
    blank = NONE_CHOSEN

    @staticmethod
    def chosen(answer: Answer) -> frozenset[str]:
        """Return the options that an answer holds."""
        return frozenset(option.strip() for option in str(answer).split(";")) - {"", NONE_CHOSEN}

    def check(self, question: QuestionSettings) -> None:
        check_options(question.options, 2, self.name)
        if any(SEPARATOR.strip() in option for option in question.options):
            raise ValueError("a semicolon parts the chosen options in answers.csv, so no option can hold one")

    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        return SEPARATOR.join(question.options[at] for at in question.offered if str(at) in values) or None

    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        chosen = self.chosen(answer)
        return [str(at) for at, option in enumerate(question.options) if option.strip() in chosen]

    def parse(self, question: QuestionSettings, written: str) -> Answer:
        """Read options that are parted by semicolons, or a list as JSON or pandas writes it."""
        offered = [question.options[at] for at in question.offered]
        chosen = {find_option(offered, name) for name in _listed(written)}
        return SEPARATOR.join(option for option in offered if option in chosen) or NONE_CHOSEN

    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        count = 1 if level is not None else 1 + pick(2, rng)
        positions = {question.offered[pick(len(question.offered), rng, level)] for _ in range(count)}
        return [str(at) for at in sorted(positions)]

    def distance(self, one: Answer, other: Answer, words: Sequence[Word] = ()) -> float:
        """Return the MASI distance (Passonneau 2006): 1 less the Jaccard index times a weight for how the sets nest."""
        first, second = self.chosen(one), self.chosen(other)
        if first == second:
            return 0.0
        weight = 2 / 3 if first <= second or second <= first else 1 / 3
        return 1 - weight * len(first & second) / len(first | second)

    def against_gold(self, answer: Answer, gold: Answer, words: Sequence[Word] = ()) -> float:
        return f1(self.chosen(answer), self.chosen(gold))


class Preference(QuestionType):
    """The better of two outputs. `A` is the one that was shown first."""

    name = "preference"
    keys = frozenset({"tie"})
    is_graded = True
    needs_item = True

    @staticmethod
    def swapped(answer: Answer) -> Answer:
        """Return the same judgement of the pair in its other order."""
        return {FIRST: SECOND, SECOND: FIRST}.get(str(answer), answer)

    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        allowed = (FIRST, SECOND, TIE) if question.tie else (FIRST, SECOND)
        return values[0] if len(values) == 1 and values[0] in allowed else None

    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        return [str(answer)]

    def parse(self, question: QuestionSettings, written: str) -> Answer:
        return find_option((FIRST, SECOND, TIE) if question.tie else (FIRST, SECOND), written)

    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        """Prefer the second output at a high `level`, and call a tie near the middle."""
        share = rng.random() if level is None else level
        if question.tie and abs(share - 0.5) < 0.08:
            return [TIE]
        return [FIRST if share < 0.5 else SECOND]


def _listed(written: str) -> list[str]:
    """Return the names in a cell that holds several."""
    if written.startswith("[") and written.endswith("]"):
        with suppress(ValueError, RecursionError):
            return [str(name) for name in json.loads(written)]
        quoted = re.findall(r"""'([^']*)'|"([^"]*)\"""", written)
        if quoted:
            return [single or double for single, double in quoted]
    return [name.strip() for name in written.split(";") if name.strip()]
