"""Report the answers to questionnaires: how ratings and choices fell by condition, and how reliable each scale is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes import likert
from crowdtrial.analysis.outcomes.surveys import (
    PREFIX,
    SCORE_NAMES,
    answers_of,
    is_mostly_numbers,
    item_scores,
    questions_of,
    survey_outcomes,
)
from crowdtrial.analysis.report.model import (
    TASK,
    Caution,
    Chapter,
    Figure,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.participants import screened_out_counts
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    count,
    coverage,
    cut_note,
    listed,
    number,
    percent,
    plain,
    with_interval,
)
from crowdtrial.analysis.stats.reliability import cronbach, with_the_rest
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.config.question_types.options import SEPARATOR
from crowdtrial.config.questions import Question

_Row = dict[str, object]

_MOST_OPTIONS = 8
"""A question that is not described is taken for free text if it has more different answers than this."""
_MOST_BARS = 36
_MOST_FIGURES = 4
_FEWEST_TO_DOUBT = 10
_EVERYONE = "everyone"
_DEMOGRAPHIC = "demographic_"

_QUESTION = ReportColumn("question", "The name of a question in answers.csv.", "Question")
_PARTICIPANT = ReportColumn("participant", "The person's pseudonym.")
_CONDITION = ReportColumn("condition", "The condition or, for a question asked once, the sequence.", "Condition")
_ANSWER = ReportColumn("answer", "An answer.", "Answer")
_TIMES = ReportColumn("n", "How often that answer was given.")
_ANSWERED = ReportColumn("answered", "How often the question was answered in that condition.")
_PEOPLE = ReportColumn("n", "The number of people.", "People")


@dataclass(frozen=True)
class _TaskAnswers:
    """The answers of one task's analysed participants."""

    cohort: Cohort

    @cached_property
    def described(self) -> dict[str, Question]:
        return questions_of(self.cohort.info.questionnaires)

    @cached_property
    def all_answers(self) -> pd.DataFrame:
        return answers_of(self.cohort.analysed)

    @cached_property
    def background_questions(self) -> list[str]:
        """Return the questions that are told for everyone together: the `survey_` columns of `participants.csv`.

        One that belongs to the experiment, because it is described or was asked about a block, is not among them.
        """
        columns = self.cohort.tables["participants"].columns
        names = [column.removeprefix(PREFIX) for column in columns if column.startswith(PREFIX)]
        about_blocks = set(self.all_answers.loc[self.all_answers["block"] > 0, "question"])
        return [name for name in names if name not in self.described and name not in about_blocks]

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Return the answers to the other questions, each with its condition."""
        answers = self.all_answers[~self.all_answers["question"].isin(self.background_questions)]
        return answers.assign(condition=self.conditions_of(answers) if len(answers) else "")

    @cached_property
    def by_question(self) -> dict[str, pd.DataFrame]:
        """Return each question's answers, in the order of the study file."""
        found = {str(name): answers for name, answers in self.answers.groupby("question", sort=False)}
        return {name: found[name] for name in dict.fromkeys([*self.described, *found]) if name in found}

    @cached_property
    def points(self) -> dict[str, dict[float, str]]:
        """Return the labelled points of each rating."""
        found = {}
        for name, answers in self.by_question.items():
            question = self.described.get(name)
            if question is None:
                found[name] = _inferred_points(answers["value"])
            elif question.type == "likert" and question.expect is None:
                found[name] = {question.point(at): label for at, label in enumerate(question.option_labels)}
        return {name: points for name, points in found.items() if points}

    @cached_property
    def has_one_set_of_conditions(self) -> bool:
        """Return whether sequences differ only in order, so that a question asked once has no groups to compare."""
        conditions = self.cohort.analysed["trials"].groupby("participant")["condition"]
        return self.cohort.several_blocks and len({tuple(sorted(seen)) for _, seen in conditions}) == 1

    def conditions_of(self, answers: pd.DataFrame) -> list[str]:
        """Return the condition of each row's block or, for a question that was asked once, the person's sequence."""
        trials = answers[TRIAL].merge(self.cohort.tables["trials"][[*TRIAL, "condition"]], how="left", on=TRIAL)
        if self.has_one_set_of_conditions:
            return list(trials["condition"].fillna(_EVERYONE))
        return list(trials["condition"].fillna(trials["participant"].map(self.cohort.people["condition"])))

    def by_condition(self, answers: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        found = dict(iter(answers.groupby("condition")))
        for name in dict.fromkeys([*self.cohort.conditions, *self.cohort.sequences, _EVERYONE]):
            if name in found:
                yield name, found[name]

    def tally(self, name: str, given: "pd.Series[Any]", options: Mapping[Any, str], **shared: object) -> list[_Row]:
        """Return a row for each of the labelled options, with how often it was given."""
        times = given.value_counts()
        shared |= {"task": self.cohort.name, "question": name}
        return [
            shared | {"answer": answer, "label": label, "n": int(times.get(answer, 0))}
            for answer, label in options.items()
        ]


def questionnaires(cohorts: Sequence[Cohort]) -> Chapter:
    """Return the section on questionnaires, and the background answers for the section on participants."""
    tasks = [_TaskAnswers(cohort) for cohort in cohorts]
    asked = [task for task in tasks if len(task.cohort.analysed.questionnaire_answers) and len(task.answers)]
    contents = [*_ratings(asked), *_reliability(asked), *_asked_once(asked), *_choices_and_texts(asked)]
    sections = [ReportSection("Questionnaires", contents)] if contents else []
    methods = " ".join(dict.fromkeys(_methods(cohorts)))
    return Chapter([], sections, methods, about_participants=list(_background(tasks)))


def _inferred_points(values: "pd.Series[float]") -> dict[float, str]:
    """Return the points of a rating if the answers look like one, by being small whole numbers."""
    if not values.isin(range(11)).all() or values.max() <= 1:
        return {}
    lowest = int(min(values.min(), 1))
    highest = next(top for top in (5, 7, 10) if values.max() <= top)
    return {float(point): str(point) for point in range(lowest, highest + 1)}


def _ratings(tasks: Sequence[_TaskAnswers]) -> Iterator[SectionContent]:
    """Yield a figure for each set of labels, and the table of all ratings."""
    tallies: list[_Row] = []
    figures_by_labels: dict[tuple[str, ...], list[list[likert.Rating]]] = defaultdict(lambda: [[]])
    for task in tasks:
        for name, points in task.points.items():
            answers, counts = task.by_question[name], {}
            for condition, given in task.by_condition(answers[answers["value"].isin(points)]):
                tallies += task.tally(name, given["value"], points, condition=condition, answered=len(given))
                counts[condition] = [int((given["value"] == point).sum()) for point in points]
            title = task.described[name].question if name in task.described else name.replace("_", " ")
            figures = figures_by_labels[tuple(points.values())]
            bars = sum(len(rating.counts) for rating in figures[-1])
            if bars and bars + len(counts) > _MOST_BARS:
                figures.append([])
            if counts:
                figures[-1].append(likert.Rating(f"{task.cohort.name}: {title}" if len(tasks) > 1 else title, counts))
    drawn = [(labels, ratings) for labels, figures in figures_by_labels.items() for ratings in figures if ratings]
    if not drawn:
        return
    titles = listed(task.cohort.title for task in tasks)
    caption = f"Ratings by condition, in {titles}. In brackets is the number of answers."
    if any(name not in task.described for task in tasks for name in task.points):
        caption += " Where the tables do not give a rating's points, they are inferred from the answers."
    for position, (labels, ratings) in enumerate(drawn[:_MOST_FIGURES], 1):
        name = "ratings" if position == 1 else f"ratings_{position}"
        yield Figure(name, caption, partial(likert.draw, ratings, labels), likert.size_of(ratings))
    not_drawn = sum(len(ratings) for _, ratings in drawn[_MOST_FIGURES:])
    if not_drawn:
        yield Note(f"Only tables/ratings.csv has the other {count(not_drawn, 'rating')}.")
    label = ReportColumn("label", "The words on that point of the rating.")
    columns = [column.shown_as("") for column in (TASK, _QUESTION, _CONDITION, _ANSWER, label, _TIMES, _ANSWERED)]
    yield Table("ratings", "How often each point of each rating was given.", pd.DataFrame(tallies), columns)


def _reliability(tasks: Sequence[_TaskAnswers]) -> Iterator[SectionContent]:
    alphas = pd.DataFrame([row for task in tasks for row in _alphas(task)])
    if alphas.empty:
        return
    if alphas["alpha"].notna().any():
        columns = [
            TASK,
            ReportColumn("scale", "The name of a scale. Its score is the outcome survey_<name>.", "Scale"),
            ReportColumn(
                "rule", "How the scale is scored.", "Score", lambda row: f"{SCORE_NAMES[row.rule]} of {row.questions}"
            ),
            ReportColumn("questions", "The number of its questions."),
            ReportColumn(
                "condition",
                "Empty where everyone answered once, and all are taken together.",
                "Condition" if alphas["condition"].any() else "",
            ),
            ReportColumn("n", "People who answered all of them.", "People"),
            ReportColumn(
                "alpha",
                "Cronbach's alpha, after reversing.",
                f"Alpha [{coverage(tasks[0].cohort.info.plan.alpha)} interval]",
                lambda row: with_interval(row.alpha, row.low, row.high, 2),
            ),
            ReportColumn("low", "The lower end of Feldt's interval for alpha."),
            ReportColumn("high", "Its upper end."),
            ReportColumn("opposed", "Questions that correlate negatively with the sum of the others."),
        ]
        caption = "Cronbach's alpha of each scale, among those who answered all of it."
        yield Table("reliability", caption, alphas, columns)
    else:
        yield Note("Cronbach's alpha needs three people who answered a whole scale, with scores that differ.")
    doubtful = alphas[(alphas["opposed"] != "") & (alphas["n"] >= _FEWEST_TO_DOUBT)].drop_duplicates(["task", "scale"])
    for scale, opposed in zip(doubtful["scale"], doubtful["opposed"], strict=True):
        yield Caution(f"In the scale {scale}, answers to {opposed} run against the rest. Check which are reversed.")


def _alphas(task: _TaskAnswers) -> Iterator[_Row]:
    """Yield each scale's alpha.

    Nobody counts twice in one alpha: a scale that people answered again has one for each condition, or for each block.
    """
    for questionnaire in task.cohort.info.questionnaires:
        for scale in questionnaire.scales:
            scores = item_scores(task.answers, questionnaire, scale).groupby(TRIAL).mean()
            trials = scores.index.to_frame(index=False)
            trials["condition"] = task.conditions_of(trials) if trials["participant"].duplicated().any() else ""
            if trials.duplicated(["participant", "condition"]).any():
                trials["condition"] += ", block " + trials["block"].astype(str)
            for condition in sorted(set(trials["condition"])) or [""]:
                matrix = scores[(trials["condition"] == condition).to_numpy()].to_numpy(float)
                opposed = (name for name, r in zip(scores.columns, with_the_rest(matrix), strict=True) if r < 0)
                yield {
                    "task": task.cohort.name,
                    "scale": scale.name,
                    "rule": scale.score,
                    "questions": matrix.shape[1],
                    "condition": condition,
                    "n": len(matrix),
                    "opposed": ", ".join(opposed),
                    **asdict(cronbach(matrix, task.cohort.info.plan.alpha)),
                }


def _asked_once(tasks: Sequence[_TaskAnswers]) -> Iterator[Table]:
    """Yield a summary of the numbers that no comparison of conditions shows."""
    summaries = []
    for task in tasks:
        if not task.has_one_set_of_conditions:
            continue
        for outcome in survey_outcomes(task.cohort.analysed):
            name, values = outcome.name.removeprefix(PREFIX), outcome.values.dropna()
            is_about_blocks = values.index.get_level_values("block").to_numpy().any()
            if len(values) and not is_about_blocks and name not in task.background_questions:
                statistics = values.agg(["mean", "std", "median", "min", "max"])
                summaries.append((task.cohort.name, name, len(values), *statistics))
    if summaries:
        columns = [
            TASK,
            ReportColumn("question", "The name of a question or scale.", "Question"),
            _PEOPLE,
            ReportColumn("mean", "The mean of the answers.", "Mean", lambda row: number(row.mean, 2)),
            ReportColumn("sd", "Their standard deviation.", "SD", lambda row: number(row.sd, 2)),
            ReportColumn("median", "Their median.", "Median"),
            ReportColumn("lowest", "The lowest answer.", "Lowest"),
            ReportColumn("highest", "The highest answer.", "Highest"),
        ]
        table = pd.DataFrame(summaries, columns=[column.name for column in columns])
        yield Table("asked_once", "Numbers and scales that were asked once.", table, columns)


def _choices_and_texts(tasks: Sequence[_TaskAnswers]) -> Iterator[Table]:
    """Yield the tables of the answers that are not numbers, by condition."""
    tallies: list[_Row] = []
    written = []
    for task in tasks:
        for name, answers in task.by_question.items():
            question = task.described.get(name)
            if question:
                is_told_elsewhere = question.is_numeric or question.expect is not None
                options = list(question.options)
            else:
                is_told_elsewhere = is_mostly_numbers(answers)
                options = sorted(answers["answer"].unique()) if _has_few_values(answers["answer"]) else []
            if is_told_elsewhere:
                continue
            if not options:
                written.append(answers.assign(task=task.cohort.name))
                continue
            for condition, given in task.by_condition(answers):
                chosen = given["answer"]
                if question and question.type == "choices":
                    chosen = chosen.str.split(SEPARATOR).explode()
                unlabelled = dict.fromkeys([*options, *chosen], "")
                tallies += task.tally(name, chosen, unlabelled, condition=condition, answered=len(given))
    if tallies:
        table = pd.DataFrame(tallies)
        share = ReportColumn.page_only("Share", lambda row: f"{percent(row.n / row.answered)} ({row.n})")
        columns = [TASK, _QUESTION, _CONDITION, _ANSWER, _TIMES, _ANSWERED, share]
        on_page = table[table["n"] > 0]
        caption = "What people chose, by condition."
        yield Table("choices", caption, table, columns, folded=len(on_page) > 20, page_rows=on_page)
    if written:
        yield _written_answers("written_answers", written, [_PARTICIPANT, _CONDITION])


def _background(tasks: Sequence[_TaskAnswers]) -> Iterator[Table]:
    """Yield the tables of background answers and demographics, for everyone together.

    Answers are counted where a few options recur, summarised where they are numbers, and otherwise given in full.
    """
    tallies: list[_Row] = []
    written = []
    for task in tasks:
        asked = len(task.cohort.analysed["participants"])
        typed = {part.name for page in task.cohort.info.questionnaires for part in page.parts if part.type == "text"}
        for name, answers, is_demographic in _background_answers(task):
            title, given = name.replace("_", " "), answers["answer"]
            numbers = pd.to_numeric(given, errors="coerce")
            if not _has_few_values(given) and np.isfinite(numbers).mean() > 0.5:
                summary = f"median {plain(numbers.median())}, from {plain(numbers.min())} to {plain(numbers.max())}"
                tallies += task.tally(title, pd.Series([summary] * numbers.count()), {summary: ""}, asked=asked)
            elif is_demographic or (_has_few_values(given) and name not in typed):
                commonest_first = dict.fromkeys(given.value_counts().index, "")
                tallies += task.tally(title, given, commonest_first, asked=asked)
            else:
                written.append(answers.assign(task=task.cohort.name, question=title))
    if tallies:
        columns = [
            TASK,
            ReportColumn("question", "A survey or demographic column of participants.csv.", "Question"),
            ReportColumn("answer", "An answer, or a summary of numeric answers.", "Answer"),
            _PEOPLE,
            ReportColumn("asked", "The number of people analysed."),
            ReportColumn.page_only("Share", lambda row: percent(row.n / row.asked)),
        ]
        yield Table("survey", "Survey answers and demographics of the people analysed.", pd.DataFrame(tallies), columns)
    if written:
        yield _written_answers("comments", written, [_PARTICIPANT.shown_as("Participant")])


def _background_answers(task: _TaskAnswers) -> Iterator[tuple[str, pd.DataFrame, bool]]:
    """Yield the name and the answers of each background question and demographic, and whether it is the latter."""
    for name in task.background_questions:
        yield name, task.all_answers[task.all_answers["question"] == name], False
    people = task.cohort.analysed["participants"]
    for column in people.columns[people.columns.str.startswith(_DEMOGRAPHIC)]:
        answers = people[["participant"]].assign(answer=people[column])
        yield column.removeprefix(_DEMOGRAPHIC), answers[answers["answer"] != ""], True


def _has_few_values(answers: "pd.Series[str]") -> bool:
    return answers.nunique() <= _MOST_OPTIONS


def _written_answers(name: str, answers: Sequence[pd.DataFrame], who: Sequence[ReportColumn]) -> Table:
    table = pd.concat(answers, ignore_index=True)
    columns = [TASK, _QUESTION, *who, _ANSWER]
    caption = "Answers in the participants' own words."
    return Table(name, caption, table, columns, cut_note(table), folded=True, page_rows=table.head(MAX_SHOWN))


def _methods(cohorts: Sequence[Cohort]) -> Iterator[str]:
    for cohort in cohorts:
        stopped = screened_out_counts(cohort)
        if stopped:
            which_task = f" {cohort.name}" if len(cohorts) > 1 else ""
            yield f"Of those who did not finish{which_task}, {listed(stopped)}."
    for page in (page for cohort in cohorts for page in cohort.info.questionnaires):
        for scale in page.scales:
            size = count(len(page.parts_of(scale)), "answer")
            if scale.reversed:
                size += f", {len(scale.reversed)} of them reversed"
            yield f"The scale “{scale.name.replace('_', ' ')}” was the {SCORE_NAMES[scale.score]} of {size}."
