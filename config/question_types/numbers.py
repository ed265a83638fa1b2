"""The types of question whose answers are numbers."""

import math
from collections.abc import Sequence

from crowdtrial.config.question_types.base import Answer, Generator, QuestionType, pick
from crowdtrial.config.question_types.options import check_options, find_option
from crowdtrial.config.question_types.settings import LARGEST, QuestionSettings, Word

_MOST_POINTS = 11


class Number(QuestionType):
    """A number that is typed."""

    name = "number"
    keys = frozenset({"min", "max", "step", "tolerance"})
    gold_measure = "absolute error"
    is_numeric = True
    is_graded = True

    def bounds(self, question: QuestionSettings) -> tuple[float | None, float | None]:
        return question.min, question.max

    def increment(self, question: QuestionSettings) -> float | None:
        """Return the step between answers, or None if any number will do."""
        return question.step

    def allows(self, question: QuestionSettings, number: float) -> bool:
        """Return whether a number is within the bounds, and on a step."""
        if not self._is_within_bounds(question, number):
            return False
        increment = self.increment(question)
        steps = (number - (self.bounds(question)[0] or 0)) / increment if increment else 0
        return abs(steps - round(steps)) < 1e-6

    def check(self, question: QuestionSettings) -> None:
        low, high = self.bounds(question)
        if low is not None and high is not None and (low >= high or (self.increment(question) or 0) > high - low):
            raise ValueError(f"min is {low:g} and max is {high:g}, which leaves only one answer or none")

    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        try:
            number = float(values[-1])
        except ValueError:
            return None
        return _int_if_whole(number) if self.allows(question, number) else None

    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        """Return the nearest step, since a gold answer or a model's may lie between two."""
        number = float(answer)
        increment = self.increment(question)
        if increment:
            origin = self.bounds(question)[0] or 0
            number = round(origin + increment * round((number - origin) / increment), 9)
        return [str(_int_if_whole(number))]

    def parse(self, question: QuestionSettings, written: str) -> Answer:
        """Read a number within the bounds. It may lie between two steps, as a mean of ratings does."""
        is_decimal_comma = written.count(",") == 1 and len(written.partition(",")[2]) != 3
        try:
            number = float(written.replace(",", ".") if is_decimal_comma else written)
        except ValueError:
            raise ValueError(f"{written[:40]!r} is no number.") from None
        if not self._is_within_bounds(question, number):
            raise ValueError(f"{written[:40]} is outside the range of the question {question.name}.")
        return _int_if_whole(number)

    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        """Take an open end to be 100 from the other."""
        low, high = self.bounds(question)
        step = self.increment(question) or 1
        origin = low or 0
        if low is None:
            low = 0 if high is None else high - 100
        if high is None:
            high = low + 100
        first = math.ceil((low - origin) / step)
        last = math.floor((high - origin) / step)
        return [repr(round(origin + step * (first + pick(last - first + 1, rng, level)), 9))]

    def distance(self, one: Answer, other: Answer, words: Sequence[Word] = ()) -> float:
        return abs(float(one) - float(other))

    def against_gold(self, answer: Answer, gold: Answer, words: Sequence[Word] = ()) -> float:
        return self.distance(answer, gold)

    def score(self, question: QuestionSettings, answer: Answer, gold: Answer) -> float:
        """Return 1 less the error, as a share of the range. Without a range, it is a share of the gold answer."""
        low, high = self.bounds(question)
        scale = (abs(float(gold)) or 1) if low is None or high is None else high - low
        return max(1 - self.distance(answer, gold) / scale, 0.0)

    def _is_within_bounds(self, question: QuestionSettings, number: float) -> bool:
        low, high = self.bounds(question)
        return (-LARGEST if low is None else low) <= number <= (LARGEST if high is None else high)


class Slider(Number):
    """A place on a line."""

    name = "slider"
    keys = Number.keys | {"labels"}

    def bounds(self, question: QuestionSettings) -> tuple[float, float]:
        return question.min or 0.0, 100.0 if question.max is None else question.max

    def increment(self, question: QuestionSettings) -> float:
        return question.step or 1.0

    def check(self, question: QuestionSettings) -> None:
        super().check(question)
        low, high = self.bounds(question)
        if not self.allows(question, high):
            step = self.increment(question)
            raise ValueError(f"steps of {step:g} from {low:g} do not reach {high:g}; change step or max")
        if len(question.labels) == 1:
            raise ValueError("give labels for both ends of the slider")

    def tolerance(self, question: QuestionSettings) -> float:
        """Allow a tenth of the range, since nobody can hit one place on a line."""
        low, high = self.bounds(question)
        return (high - low) / 10


class Likert(Number):
    """One of a few labelled points. A widget sends a point as its position, from 0."""

    name = "likert"
    keys = frozenset({"options", "order", "rows", "min", "tolerance"})
    seconds = 6

    def bounds(self, question: QuestionSettings) -> tuple[float, float]:
        first = 1.0 if question.min is None else question.min
        return first, first + len(question.options) - 1

    def increment(self, question: QuestionSettings) -> float:
        return 1.0

    def point(self, question: QuestionSettings, position: int) -> float:
        """Return the number that the option at a position counts as."""
        return self.bounds(question)[0] + position

    def option_labels(self, question: QuestionSettings) -> tuple[str, ...]:
        return tuple(label.strip() or f"{self.point(question, at):g}" for at, label in enumerate(question.options))

    def check(self, question: QuestionSettings) -> None:
        if len(question.options) > _MOST_POINTS:
            raise ValueError(f"a likert question has at most {_MOST_POINTS} points; use a slider for more")
        if question.order == "shuffled" and not question.rows:
            raise ValueError("the points of a rating keep their order, and it has no rows to shuffle")
        check_options(self.option_labels(question), 2, self.name)

    def read(self, question: QuestionSettings, values: Sequence[str]) -> Answer | None:
        positions = [at for at in question.offered if str(at) in values]
        return _int_if_whole(self.point(question, positions[0])) if len(positions) == 1 else None

    def values(self, question: QuestionSettings, answer: Answer) -> list[str]:
        return [str(round(float(answer) - self.bounds(question)[0]))]

    def parse(self, question: QuestionSettings, written: str) -> Answer:
        """Read a point's label, or else a number."""
        labels = self.option_labels(question)
        try:
            label = find_option(labels, written)
        except ValueError:
            if any(map(str.isalpha, written)):
                raise
            return super().parse(question, written)
        return _int_if_whole(self.point(question, labels.index(label)))

    def simulate(self, question: QuestionSettings, rng: Generator, level: float | None = None) -> list[str]:
        return [str(pick(len(question.options), rng, level))]

    def tolerance(self, question: QuestionSettings) -> float:
        """Allow the next point on a scale of five or more, where honest people differ by that much."""
        return 1 if len(question.options) >= 5 else 0.5


def _int_if_whole(number: float) -> int | float:
    return int(number) if float(number).is_integer() else number
