"""The report's section on `answers.csv`: how ratings and choices fell by condition, and how reliable each scale is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes import likert
from crowdtrial.analysis.outcomes.surveys import PREFIX, answers_of, item_scores, questions_of, survey_outcomes
from crowdtrial.analysis.report.model import Caution, Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.participants import MAX_OPTIONS, screened_out_counts
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    Headings,
    count,
    coverage,
    cut_note,
    listed,
    number,
    percent,
    rows,
    shown,
    table_of,
    with_interval,
)
from crowdtrial.analysis.stats.reliability import cronbach, with_the_rest
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.config.questions import SEPARATOR, Question

_COUNTS = "task question condition answer label n answered"
_MOST_BARS, _MOST_FIGURES = 36, 4
_FEWEST_TO_DOUBT = 10
_EVERYONE = "everyone"
_RULES = {"mean": "mean", "sum": "sum", "sus": "SUS score", "raw_tlx": "raw NASA-TLX score"}
_GLOSSARY = {
    "ratings.question": "The name of a rating in answers.csv.",
    "choices.question": "The name of a question in answers.csv.",
    "written_answers.question": "The name of a question in answers.csv.",
    "ratings.label": "The words on that point of the rating.",
    "ratings.n": "How often that answer was given.",
    "choices.n": "How often that answer was given.",
    "asked_once.question": "The name of a question or scale.",
    "asked_once.mean": "The mean of the answers.",
    "asked_once.sd": "Their standard deviation.",
    "asked_once.median": "Their median.",
    "asked_once.lowest": "The lowest answer.",
    "asked_once.highest": "The highest answer.",
    "answered": "How often the question was answered in that condition.",
    "scale": "The name of a scale. Its score is the outcome survey_<name>.",
    "reliability.condition": "Empty where everyone answered once, and all are taken together.",
    "reliability.rule": "How the scale is scored.",
    "reliability.questions": "The number of its questions.",
    "reliability.n": "People who answered all of them.",
    "reliability.alpha": "Cronbach's alpha, after reversing.",
    "reliability.low": "The lower end of Feldt's interval for alpha.",
    "reliability.high": "Its upper end.",
    "reliability.opposed": "Questions that correlate negatively with the sum of the others.",
}


@dataclass(frozen=True)
class _Answered:
    cohort: Cohort

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Those of the analysed, each with its block's condition or, if it was asked once, the person's sequence."""
        tables = self.cohort.analysed
        answers = answers_of(tables)
        # The section on participants counts the answers that are columns of participants.csv.
        is_column = (PREFIX + answers["question"]).isin(tables["participants"].columns)
        answers = answers[~is_column | answers["question"].isin(self.described)]
        return answers.assign(condition=self.conditions_of(answers))

    @cached_property
    def described(self) -> dict[str, Question]:
        return questions_of(self.cohort.info.questionnaires)

    @cached_property
    def by_question(self) -> dict[str, pd.DataFrame]:
        """In the order of the study file."""
        found = {str(name): own for name, own in self.answers.groupby("question", sort=False)}
        return {name: found[name] for name in dict.fromkeys([*self.described, *found]) if name in found}

    @cached_property
    def points(self) -> dict[str, dict[float, str]]:
        """The labelled points of each rating. One that is not described is taken for one by its small whole numbers."""
        values = {name: own["value"] for name, own in self.by_question.items() if name not in self.described}
        seen = {name: own for name, own in values.items() if own.isin(range(11)).all() and own.max() > 1}
        found = {}
        for name in self.by_question:
            if name in seen:
                top = next(top for top in (5, 7, 10) if seen[name].max() <= top)
                found[name] = {float(at): str(at) for at in range(int(min(seen[name].min(), 1)), top + 1)}
            elif (question := self.described.get(name)) and question.type == "likert" and question.expect is None:
                found[name] = {question.point(at): text for at, text in enumerate(question.option_labels)}
        return found

    def conditions_of(self, answers: pd.DataFrame) -> list[str]:
        own = answers[TRIAL].merge(self.cohort.tables["trials"][[*TRIAL, "condition"]], how="left", on=TRIAL)
        sequences = _EVERYONE if self.all_met_the_same else own["participant"].map(self.cohort.people["condition"])
        return list(own["condition"].fillna(sequences))

    @cached_property
    def all_met_the_same(self) -> bool:
        """Whether sequences differ only in order, so that there is nothing to set a question asked once against."""
        met = self.cohort.analysed["trials"].groupby("participant")["condition"]
        return self.cohort.several_blocks and len({tuple(sorted(own)) for _, own in met}) == 1

    def by_condition(self, answers: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        found = dict(iter(answers.groupby("condition")))
        for name in dict.fromkeys([*self.cohort.conditions, *self.cohort.sequences, _EVERYONE]):
            if name in found:
                yield name, found[name]

    def counts(
        self, name: str, condition: str, given: "pd.Series[Any]", options: Mapping[Any, str], answered: int
    ) -> list[dict[str, object]]:
        shared, tally = {"task": self.cohort.name, "question": name, "condition": condition}, given.value_counts()
        return [
            shared | {"answer": answer, "label": text, "n": int(tally.get(answer, 0)), "answered": answered}
            for answer, text in options.items()
        ]


def questionnaires(cohorts: Sequence[Cohort]) -> Chapter:
    tasks = [_Answered(cohort) for cohort in cohorts if len(cohort.analysed["answers"])]
    tasks = [task for task in tasks if len(task.answers)]
    blocks = [*_ratings(tasks), *_reliability(tasks), *_asked_once(tasks), *_other_answers(tasks)] if tasks else []
    sections = [ReportSection("Questionnaires", blocks)] if blocks else []
    return Chapter([], sections, " ".join(dict.fromkeys(_methods(cohorts))), glossary=_GLOSSARY)


def _ratings(tasks: Sequence[_Answered]) -> Iterator[SectionContent]:
    """A figure for each set of labels."""
    entries: list[dict[str, object]] = []
    alike: dict[tuple[str, ...], list[list[likert.Rating]]] = defaultdict(lambda: [[]])
    for task in tasks:
        for name, points in task.points.items():
            own, counts = task.by_question[name], {}
            for condition, given in task.by_condition(own[own["value"].isin(points)]):
                entries += task.counts(name, condition, given["value"], points, len(given))
                counts[condition] = [int((given["value"] == point).sum()) for point in points]
            title = task.described[name].question if name in task.described else name.replace("_", " ")
            figures = alike[tuple(points.values())]
            if figures[-1] and sum(len(rating.counts) for rating in figures[-1]) + len(counts) > _MOST_BARS:
                figures.append([])
            if counts:
                figures[-1].append(likert.Rating(f"{task.cohort.name}: {title}" if len(tasks) > 1 else title, counts))
    drawn = [(labels, ratings) for labels, figures in alike.items() for ratings in figures if ratings]
    caption = (
        f"Ratings by condition, in {listed(task.cohort.title for task in tasks)}. In brackets is the number of answers."
    )
    if any(name not in task.described for task in tasks for name in task.points):
        caption += " Where the tables do not give a rating's points, they are inferred from the answers."
    for at, (labels, ratings) in enumerate(drawn[:_MOST_FIGURES], 1):
        name = "ratings" if at == 1 else f"ratings_{at}"
        yield Figure(name, caption, partial(likert.draw, ratings, labels), likert.size_of(ratings))
    if left := sum(len(ratings) for _, ratings in drawn[_MOST_FIGURES:]):
        yield Note(f"Only tables/ratings.csv has the other {count(left, 'rating')}.")
    if entries:
        yield Table("ratings", "How often each point of each rating was given.", table_of(entries, _COUNTS))


def _reliability(tasks: Sequence[_Answered]) -> Iterator[SectionContent]:
    columns = "task scale rule questions condition n alpha low high opposed"
    data = table_of((row for task in tasks for row in _alphas(task)), columns)
    if data["alpha"].notna().any():
        interval = f"Alpha [{coverage(tasks[0].cohort.info.plan.alpha)} interval]"
        named = {"Condition": "condition"} if data["condition"].any() else {}
        headings: Headings = {
            "Scale": "scale",
            "Score": lambda row: f"{_RULES[row.rule]} of {row.questions}",
            **named,
            "People": "n",
        }
        table = shown(data, {**headings, interval: lambda row: with_interval(row.alpha, row.low, row.high, 2)})
        yield Table("reliability", "Cronbach's alpha of each scale, among those who answered all of it.", data, table)
    elif len(data):
        yield Note("Cronbach's alpha needs three people who answered a whole scale, with scores that differ.")
    for row in rows(data[(data["opposed"] != "") & (data["n"] >= _FEWEST_TO_DOUBT)].drop_duplicates(["task", "scale"])):
        yield Caution(
            f"In the scale {row.scale}, answers to {row.opposed} run against the rest. Check which are reversed."
        )


def _alphas(task: _Answered) -> Iterator[dict[str, object]]:
    """Nobody counts twice in one: a scale that people answered again has one for each condition, or for each block."""
    for questionnaire in task.cohort.info.questionnaires:
        for scale in questionnaire.scales:
            scores = item_scores(task.answers, questionnaire, scale).groupby(TRIAL).mean()
            trials = scores.index.to_frame(index=False)
            trials["condition"] = task.conditions_of(trials) if trials["participant"].duplicated().any() else ""
            if trials.duplicated(["participant", "condition"]).any():
                trials["condition"] += ", block " + trials["block"].astype(str)
            for condition in sorted(set(trials["condition"])) or [""]:
                own = scores[(trials["condition"] == condition).to_numpy()].to_numpy(float)
                opposed = (name for name, r in zip(scores.columns, with_the_rest(own), strict=True) if r < 0)
                yield {
                    "task": task.cohort.name,
                    "scale": scale.name,
                    "rule": scale.score,
                    "questions": own.shape[1],
                    "condition": condition,
                    "n": len(own),
                    "opposed": ", ".join(opposed),
                    **asdict(cronbach(own, task.cohort.info.plan.alpha)),
                }


def _asked_once(tasks: Sequence[_Answered]) -> Iterator[Table]:
    """Numbers that no comparison of conditions shows."""
    entries = []
    for task in (task for task in tasks if task.all_met_the_same):
        for outcome in survey_outcomes(task.cohort.analysed):
            name, values = outcome.name.removeprefix(PREFIX), outcome.values.dropna()
            is_listed = name in task.by_question or outcome.name not in task.cohort.tables["participants"]
            if is_listed and len(values) and not values.index.get_level_values("block").to_numpy().any():
                summary = values.agg(["mean", "std", "median", "min", "max"])
                entries.append((task.cohort.name, name, len(values), *summary))
    if entries:
        data = pd.DataFrame(entries, columns=["task", "question", "n", "mean", "sd", "median", "lowest", "highest"])
        headings: Headings = {"Question": "question", "People": "n", "Mean": lambda row: number(row.mean, 2)}
        headings |= {"SD": lambda row: number(row.sd, 2), "Median": "median", "Lowest": "lowest", "Highest": "highest"}
        yield Table("asked_once", "Numbers and scales that were asked once.", data, shown(data, headings))


def _other_answers(tasks: Sequence[_Answered]) -> Iterator[SectionContent]:
    tallies, written = [], []
    for task in tasks:
        for name, own in task.by_question.items():
            question = task.described.get(name)
            if (question.is_numeric or question.expect is not None) if question else own["value"].notna().mean() > 0.5:
                continue
            options = question.options if question else sorted(own["answer"].unique())
            if not options or (not question and len(options) > MAX_OPTIONS):
                written += own.assign(task=task.cohort.name).to_dict("records")
                continue
            for condition, given in task.by_condition(own):
                chosen = given["answer"]
                chosen = chosen.str.split(SEPARATOR).explode() if question and question.type == "choices" else chosen
                tallies += task.counts(name, condition, chosen, dict.fromkeys([*options, *chosen], ""), len(given))
    headings = {"Question": "question", "Condition": "condition", "Answer": "answer"}
    if tallies:
        data = table_of(tallies, _COUNTS).drop(columns="label")
        table = shown(
            data[data["n"] > 0], {**headings, "Share": lambda row: f"{percent(row.n / row.answered)} ({row.n})"}
        )
        yield Table("choices", "What people chose, by condition.", data, table, folded=len(table) > 20)
    if written:
        data = pd.DataFrame(written)[["task", "question", "participant", "condition", "answer"]]
        table = shown(data.head(MAX_SHOWN), headings)
        caption = "Answers in the participants' own words."
        yield Table("written_answers", caption, data, table, cut_note(data), folded=True)


def _methods(cohorts: Sequence[Cohort]) -> Iterator[str]:
    for cohort in cohorts:
        if stopped := screened_out_counts(cohort):
            yield f"Of those who did not finish{f' {cohort.name}' if len(cohorts) > 1 else ''}, {listed(stopped)}."
    for each in (each for cohort in cohorts for each in cohort.info.questionnaires):
        for scale in each.scales:
            turned = f", {len(scale.reversed)} of them reversed" if scale.reversed else ""
            size = count(len(each.parts_of(scale)), "answer")
            yield f"The scale “{scale.name.replace('_', ' ')}” was the {_RULES[scale.score]} of {size}{turned}."
