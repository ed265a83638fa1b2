"""The type of question whose answer is passages of the item's text.

A widget knows the text only as numbered words. It sends a passage as `FIRST-LAST-CLASS`, with the numbers of two words
and of an option. So the offsets in an answer are the server's own, whatever a browser takes for a character.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from crowdtrial.config.question_types.base import Answer, Generator, QuestionType, f1, pick
from crowdtrial.config.question_types.options import check_options, find_option
from crowdtrial.config.question_types.settings import QuestionSettings, Word

Passage = tuple[int, int, str]
"""This is a start, an end and a class, which is empty if the question has no classes."""

NOTHING = "none"
"""The widget sends this for someone who says that there is nothing to mark."""
_SENT = re.compile(r"([0-9]{1,7})-([0-9]{1,7})-([0-9]{1,3})")
MOST_SPAN_CLASSES = 10


class Spans(QuestionType):
    """Passages of whole words that do not overlap, each with a class if the question has options."""

    name = "spans"
    keys = frozenset({"options", "tolerance"})
    seconds = 20
    gold_measure = "F1"
    needs_item = True
    blank = "[]"

    @staticmethod
    def passages(answer: Answer) -> list[Passage]:
        """Return the passages of an answer. Raise `ValueError` if it is no list of them."""
        try:
            entries = json.loads(str(answer) or "[]")
            return [(int(start), int(end), str(rest[0]) if rest else "") for start, end, *rest in entries]
        except (ValueError, TypeError, RecursionError):
            raise ValueError(f'{str(answer)[:40]!r} is no list such as [[0, 5, "class"]].') from None

    @staticmethod
    def written(passages: Iterable[Passage]) -> str:
        """Return passages as an answer."""
        return json.dumps(sorted(passages), ensure_ascii=False)

    @classmethod
    def cutting_words(cls, answer: Answer, words: Sequence[Word]) -> list[Passage]:
        """Return the passages that start or end inside a word, as they do if they were counted in another text."""
        inside = {position for start, end in words for position in range(start + 1, end)}
        return [passage for passage in cls.passages(answer) if inside.intersection(passage[:2])]

    @classmethod
    def classes_by_word(cls, answer: Answer, words: Sequence[Word]) -> list[str | None]:
        """Return the class of each word that a passage touches, and None for the others."""
        classes: list[str | None] = [None] * len(words)
        for start, end, name in sorted(cls.passages(answer), reverse=True):
            for number in _words_within(start, end, words):
                classes[number] = name
        return classes

    def check(self, question: QuestionSettings) -> None:
        check_options(question.options, 0, self.name)
        if len(question.options) > MOST_SPAN_CLASSES:
            raise ValueError(f"a spans question has at most {MOST_SPAN_CLASSES} classes; ask two questions for more")

    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        if list(values) == [NOTHING]:
            return self.written([])
        found = [_SENT.fullmatch(value) for value in values]
        if not all(found):
            return None
        classes = question.options or ("",)
        passages = []
        free_from = 0
        for first, last, option in sorted(tuple(map(int, match.groups())) for match in found if match):
            if not (free_from <= first <= last < len(question.words) and option < len(classes)):
                return None
            passages.append((question.words[first][0], question.words[last][1], classes[option]))
            free_from = last + 1
        return self.written(passages)

    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        """Widen each passage to whole words. Where two overlap, the first keeps the words that they share."""
        classes = question.options or ("",)
        values = []
        free_from = 0
        for start, end, name in sorted(self.passages(answer)):
            numbers = [number for number in _words_within(start, end, question.words) if number >= free_from]
            if numbers:
                values.append(f"{numbers[0]}-{numbers[-1]}-{classes.index(name)}")
                free_from = numbers[-1] + 1
        return values or [NOTHING]

    def parse(self, question: QuestionSettings, written: str) -> Answer:
        """Read a list as an answer has it. A question without classes passes over those of the list."""
        return self.written(
            (start, end, find_option(question.options, name) if question.options else "")
            for start, end, name in self.passages(written)
        )

    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        """Mark one passage of up to three words."""
        count = len(question.words)
        if not count:
            return [NOTHING]
        first = pick(count, rng, level)
        last = min(first + pick(3, rng, level), count - 1)
        return [f"{first}-{last}-{pick(len(question.options) or 1, rng, level)}"]

    def distance(self, one: Answer, other: Answer, words: Sequence[Word] = ()) -> float:
        """Return 1 less the F1 over words. Where the words are not known, each character counts as one."""
        return 1 - f1(self._marked(one, words), self._marked(other, words))

    def tolerance(self, question: QuestionSettings) -> float:
        """Allow an F1 of a half, since honest people draw a passage's ends differently."""
        return 0.5

    def _marked(self, answer: Answer, words: Sequence[Word]) -> set[tuple[int, str]]:
        if not words:
            return {(at, name) for start, end, name in self.passages(answer) for at in range(start, end)}
        return {(at, name) for at, name in enumerate(self.classes_by_word(answer, words)) if name is not None}


def _words_within(start: int, end: int, words: Sequence[Word]) -> range:
    """Return the numbers of the words that a passage touches."""
    return range(
        bisect_right(words, start, key=lambda word: word[1]), bisect_left(words, end, key=lambda word: word[0])
    )
