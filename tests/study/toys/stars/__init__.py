"""A toy type of question: one class here, and one widget beside it."""

from pathlib import Path

from crowdtrial.config.question_types import QuestionType
from crowdtrial.config.question_types.base import pick


class Stars(QuestionType):
    """One to three stars, stored as so many asterisks."""

    name = "stars"
    widget_folder = Path(__file__).parent

    def read(self, question, values):
        return "*" * int(values[0]) if values[0] in ("1", "2", "3") else None

    def values(self, question, answer):
        return [str(len(answer))]

    def parse(self, question, written):
        if written not in ("*", "**", "***"):
            raise ValueError("write one to three asterisks.")
        return written

    def simulate(self, question, rng, level=None):
        return [str(1 + pick(3, rng, level))]
