"""The type of question whose answer is free text."""

import unicodedata
from collections.abc import Sequence

from crowdtrial.config.question_types.base import Answer, Generator, QuestionType
from crowdtrial.config.question_types.settings import QuestionSettings, Word

MAX_ANSWER_LENGTH = 5000


class Text(QuestionType):
    """Text that is typed. Two texts are the same whatever their case, spacing and full stops."""

    name = "text"
    seconds = 40
    gold_measure = None

    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        text = values[-1].replace("\r\n", "\n").strip()[:MAX_ANSWER_LENGTH]
        return "".join(character for character in text if character.isspace() or not _is_junk(character)) or None

    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        return [str(answer)]

    def parse(self, question: QuestionSettings, written: str) -> Answer:
        if not written.strip():
            raise ValueError("the text is empty.")
        return written.strip()

    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        return ["A simulated answer."] if question.needs_answer else []

    def distance(self, one: Answer, other: Answer, words: Sequence[Word] = ()) -> float:
        return float(_normalised(str(one)) != _normalised(str(other)))


def _normalised(text: str) -> str:
    return " ".join(text.casefold().split()).strip(".")


def _is_junk(character: str) -> bool:
    """Return whether this is a control character or half a surrogate pair. Joiners and direction marks are text."""
    return unicodedata.category(character) in ("Cc", "Cs")
