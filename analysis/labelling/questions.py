"""The answers to one of the task's questions, and all that depends on its type: outcomes, distances and consensus."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

import pandas as pd

from crowdtrial.analysis.stats.agreement import Agreement, Metric, krippendorff_alpha
from crowdtrial.analysis.tables.info import QuestionInfo
from crowdtrial.analysis.tables.outcome import Outcome
from crowdtrial.config.question_types import TYPES, QuestionType
from crowdtrial.config.question_types.options import NONE_CHOSEN, SEPARATOR, Choices, Preference
from crowdtrial.config.question_types.settings import Word
from crowdtrial.config.question_types.spans import Spans

MOST_OPTIONS = 12
"""The share of each option is an outcome, for a question with no more options than this."""
_GOLD_SUFFIXES = {"accuracy": "accuracy", "F1": "f1", "absolute error": "error"}
_YES = ("yes", "true", "1")


@cache
def _words(offsets: str) -> tuple[Word, ...]:
    return tuple((int(start), int(end)) for start, end in json.loads(offsets or "[]"))


def answer_outcome_names(question: QuestionInfo) -> dict[str, str | None]:
    """Return the names of the outcomes that are read off the answers, each with the option that it counts, if any."""
    if question.is_numeric or question.type in ("preference", "spans"):
        return {question.name: None}
    if question.type == "choice" and len(question.options) == 2:
        yes = [option for option in question.options if option.casefold() in _YES]
        return {question.name: (yes or question.options)[0]}
    if question.type in ("choice", "choices") and len(question.options) <= MOST_OPTIONS:
        return {f"{question.name}:{option}": option for option in question.options}
    return {}


def gold_outcome_names(question: QuestionInfo) -> list[str]:
    """Return the name of the score against gold, if the type has one."""
    measure = TYPES[question.type].gold_measure
    return [f"{question.name}_{_GOLD_SUFFIXES[measure]}"] if measure else []


def reliance_outcome_names(question: QuestionInfo) -> list[str]:
    """Return the names of the measures of reliance on a suggestion."""
    measures = ["agreement", "over_reliance", "under_reliance"]
    if question.type not in ("choice", "preference", "text"):
        measures.append("distance")
    return [f"{question.name}_{measure}" for measure in measures]


@dataclass(frozen=True)
class Answered:
    """One of the task's questions, with its answers."""

    question: QuestionInfo
    answers: pd.DataFrame
    """These are rows of `answers.counted_answers`."""
    is_label: bool = False
    """The label's accuracy and reliance have names without a prefix, and are `answers.label_outcomes`."""

    @property
    def type(self) -> QuestionType:
        return TYPES[self.question.type]

    @property
    def title(self) -> str:
        return f"“{self.question.name.replace('_', ' ')}”"

    @property
    def given(self) -> pd.DataFrame:
        """Return the rows that have an answer. “Not sure” and a question that was skipped have none."""
        return self.answers[self.answers["answer"] != ""]

    @property
    def metric(self) -> str:
        """Return the name of the distance that fits the question."""
        if self.question.is_numeric:
            return "ordinal" if self.question.type == "likert" else "interval"
        return {"choices": "MASI", "spans": "words"}.get(self.question.type, "nominal")

    def distances(self, rows: pd.DataFrame, one: str, other: str) -> "pd.Series[float]":
        """Return the distance between two columns of answers, row by row."""
        return _row_by_row(self.type.distance, rows, one, other)

    def against_gold(self, rows: pd.DataFrame) -> "pd.Series[float]":
        """Return each answer's accuracy, F1 or absolute error."""
        return _row_by_row(self.type.against_gold, rows, "answer", "gold")

    def answer_outcomes(self) -> Iterator[Outcome]:
        """Yield the rating or preference, each option's share, or the number of passages that were marked."""
        question, given = self.question, self.given
        for name, option in answer_outcome_names(question).items():
            if option is not None:
                chosen = given["answer"].map(Choices.chosen if question.type == "choices" else lambda cell: {cell})
                shares = given.assign(value=[option in each for each in chosen])
                yield Outcome.of_items(
                    name, f"the share of “{option}” for {self.title}", shares, question=question.name
                )
            elif question.type == "spans":
                marked = given.assign(value=[len(Spans.passages(cell)) for cell in given["answer"]])
                yield Outcome.of_items(name, f"the passages marked for {self.title}", marked, None, question=name)
            else:
                is_preference = question.type == "preference"
                bounds = (0, 1) if is_preference else question.bounds
                outcome = Outcome.of_items(
                    name, self.title, given, bounds, question=name, is_the_answer=True, is_preference=is_preference
                )
                if question.type == "likert":
                    outcome = replace(outcome, answer_range=(given["value"].min(), given["value"].max()))
                yield outcome

    def gold_outcomes(self) -> Iterator[Outcome]:
        """Yield the score against gold. A choice of “not sure” is not right, and any other blank does not count."""
        rows = self.answers if self.question.type == "choice" else self.given
        graded = rows[rows["gold"] != ""]
        if graded.empty or self.is_label:
            return
        for name in gold_outcome_names(self.question):
            title = f"the {self.type.gold_measure} of {self.title}"
            bounds = None if self.question.is_numeric else (0, 1)
            yield Outcome.of_items(name, title, graded.assign(value=self.against_gold(graded)), bounds)

    def reliance_outcomes(self) -> Iterator[Outcome]:
        """Yield how often the answer is the suggestion, shown or not, and how far from it it is."""
        advised = self.given[self.given["suggested"] != ""]
        if advised.empty or self.is_label:
            return
        distance = self.distances(advised, "answer", "suggested")
        graded = advised[advised["gold"] != ""]
        is_wrong = self.distances(graded, "suggested", "gold") > 0
        measures = [
            ("agreement with the model", advised.assign(value=distance == 0)),
            ("over-reliance", graded.assign(value=distance[graded.index] == 0)[is_wrong]),
            ("under-reliance", graded.assign(value=distance[graded.index] > 0)[~is_wrong]),
            ("distance from the suggestion", advised.assign(value=distance)),
        ]
        for name, (title, rows) in zip(reliance_outcome_names(self.question), measures, strict=False):
            bounds = None if name.endswith("_distance") and self.question.is_numeric else (0, 1)
            yield Outcome.of_items(name, f"{title} on {self.title}", rows, bounds)

    def in_one_order(self, rows: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        """Return the rows with these columns of preferences as if each pair had been shown in alphabetical order."""
        if self.question.type != "preference":
            return rows
        is_turned = rows["system_a"] > rows["system_b"]
        turned = {name: rows[name].mask(is_turned, rows[name].map(Preference.swapped)) for name in columns}
        turned["system_a"] = rows["system_a"].mask(is_turned, rows["system_b"])
        turned["system_b"] = rows["system_b"].mask(is_turned, rows["system_a"])
        return rows.assign(**turned)

    def alpha(self, rows: pd.DataFrame, level: float, metric: str | None = None) -> Agreement:
        """Return Krippendorff's alpha of rows that are `in_one_order`, by default with the distance that fits."""
        metric = metric or self.metric
        ratings = rows[["item", "answer"]].assign(unit=pd.factorize(rows["unit"])[0])
        if self.question.type == "preference":  # each pair counts in both orders, so that neither side is special
            turned = ratings.assign(unit=-1 - ratings["unit"], answer=ratings["answer"].map(Preference.swapped))
            ratings = pd.concat([ratings, turned])
        elif metric == "words":
            ratings = _by_word(ratings, rows["word_offsets"])
        elif metric in ("ordinal", "interval"):
            ratings["answer"] = pd.to_numeric(ratings["answer"])
        metrics: dict[str, Metric] = {"MASI": self.type.distance, "ordinal": "ordinal", "interval": "interval"}
        distance = metrics.get(metric, "nominal")
        return krippendorff_alpha(ratings["unit"], ratings["answer"], distance, level, ratings["item"])

    def combined(self, answers: Sequence[str], offsets: str) -> str:
        """Return one item's mean, its commonest answer unless that is tied, or what more than half chose or marked."""
        if self.question.is_numeric:
            return f"{math.fsum(map(float, answers)) / len(answers):.10g}"
        if self.question.type == "choices":
            votes = Counter(option for answer in answers for option in sorted(Choices.chosen(answer)))
            return SEPARATOR.join(option for option, n in votes.items() if 2 * n > len(answers)) or NONE_CHOSEN
        if self.question.type == "spans":
            return _majority_passages(answers, _words(offsets))
        (commonest, most), *rest = Counter(answers).most_common(2)
        return "" if rest and rest[0][1] == most else commonest


def _row_by_row(
    measure: Callable[[str, str, Sequence[Word]], float], rows: pd.DataFrame, one: str, other: str
) -> "pd.Series[float]":
    """Measure one column of answers against another, once for each distinct pair of cells."""
    remembered = cache(lambda a, b, offsets: measure(a, b, _words(offsets)))
    cells = zip(rows[one].tolist(), rows[other].tolist(), rows["word_offsets"].tolist(), strict=True)
    return pd.Series([remembered(*each) for each in cells], rows.index, dtype=float)


def _by_word(ratings: pd.DataFrame, offsets: "pd.Series[str]") -> pd.DataFrame:
    """Return a rating for each word of each answer. An item whose words are not known has none."""
    classes = [Spans.classes_by_word(*each) for each in zip(ratings["answer"], map(_words, offsets), strict=True)]
    words = ratings.assign(answer=pd.Series(classes, ratings.index), rating=range(len(ratings)))
    words = words[[bool(own) for own in classes]].explode("answer")
    position = words.groupby("rating").cumcount()
    unit = words.groupby([words["unit"].to_numpy(), position.to_numpy()]).ngroup()
    return words.assign(unit=unit.to_numpy(), answer=pd.factorize(words["answer"])[0])


def _majority_passages(answers: Sequence[str], words: Sequence[Word]) -> str:
    """Return the runs of words to which more than half of the answers give one class."""
    if not words:
        return ""
    majorities = []
    for classes in zip(*(Spans.classes_by_word(answer, words) for answer in answers), strict=True):
        ((name, votes),) = Counter(classes).most_common(1)
        majorities.append(name if 2 * votes > len(answers) else None)
    passages = []
    for name, run in groupby(zip(majorities, words, strict=True), key=lambda each: each[0]):
        marked = [word for _, word in run]
        if name is not None:
            passages.append((marked[0][0], marked[-1][1], name))
    return Spans.written(passages)
