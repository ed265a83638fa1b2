"""The report's section on judges: models whose answers are set beside people's, and never pooled with them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.answers import values_of
from crowdtrial.analysis.labelling.headings import UNFOLDED, level
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.labelling.questions import Answered
from crowdtrial.analysis.labelling.schemas import JUDGE_PREFIX, judge_columns
from crowdtrial.analysis.outcomes.columns import estimate_columns, frame, number_column
from crowdtrial.analysis.outcomes.item_grouping import grouped_by_items, panel_of
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Finding,
    ReportColumn,
    ReportSection,
    Table,
)
from crowdtrial.analysis.report.wording import MAX_SHOWN, MISSING, count, cut_note, listed, number, percent, plain, rows
from crowdtrial.analysis.stats.alternative_annotator import MIN_ANSWERS, PASSING_RATE, alternative_annotator_test
from crowdtrial.config.labelling import LabellingPlan

Row = dict[str, object]
_MOST_FINDINGS = 3
_UNTESTED = f"The alternative annotator test needs a rater with {MIN_ANSWERS} items that another rater also answered."
_QUESTION = ReportColumn("question", "The question.", "Question")
_JUDGE = ReportColumn("judge", "The judge, as in the column judge_NAME of answers.csv.", "Judge")
_SYSTEMS = [
    TASK,
    _QUESTION,
    _JUDGE,
    ReportColumn("system", "The system.", "System"),
    number_column("people_score", "Its mean or win rate by people, on the items that the judge answered.", "People"),
    number_column("judge_score", "Its mean or win rate by the judge.", "The judge"),
    ReportColumn(
        "people_rank", "Its place by people, from 1. For pairs that is by Bradley-Terry strength.", "People's place"
    ),
    ReportColumn("judge_rank", "Its place by the judge.", "The judge's place"),
]


@dataclass(frozen=True)
class _Judged:
    """One judge's answers to one question, beside people's."""

    task: Labellers
    answered: Answered
    column: str

    @property
    def keys(self) -> Row:
        name = self.column.removeprefix(JUDGE_PREFIX)
        return {"task": self.task.name, "question": self.answered.question.name, "judge": name}

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Return the people's answers for which the judge has one too."""
        given = self.answered.given
        kept = ["participant", "block", "item", "unit", "system", "system_a", "system_b", "word_offsets", "answer"]
        both = given.loc[given[self.column] != "", [*kept, self.column]].rename(columns={self.column: "judge"})
        return self.answered.in_one_order(both, ["answer", "judge"]).reset_index(drop=True)

    def summary(self) -> Row:
        """Return the row of `judges.csv`."""
        rows, answered = self.rows, self.answered
        apart = rows.assign(unit=rows.index)
        with_people = answered.alpha(pd.concat([apart, apart.assign(answer=rows["judge"])]), self.task.alpha)
        among_people = answered.alpha(rows, self.task.alpha)
        others = self._from_the_others
        margin = LabellingPlan.of(self.task.cohort.info.plan).judge_margin
        test = alternative_annotator_test(rows["participant"][others.index], others["judge"], others["answer"], margin)
        return {
            **self.keys,
            **asdict(test),
            **self._ranks_alike(),
            "items": rows["unit"].nunique(),
            "raters": rows["participant"].nunique(),
            "distance": answered.metric,
            "judge_alpha": with_people.alpha,
            "judge_alpha_low": with_people.low,
            "judge_alpha_high": with_people.high,
            "people_alpha": among_people.alpha,
            "people_alpha_low": among_people.low,
            "people_alpha_high": among_people.high,
            "judge_agreement": (answered.distances(rows, "answer", "judge") == 0).mean(),
            "people_agreement": (others["alike"] / others["others"]).mean(),
            "margin": margin,
            "passes": test.winning_rate >= PASSING_RATE if test.raters_tested else None,
        }

    @cached_property
    def _from_the_others(self) -> pd.DataFrame:
        """Return, for each answer that has others on its item, its summed distance from them, and the judge's.

        Ratings count by squared distance. `alike` is how many of the `others` gave the same answer.
        """
        rows = self.rows[self.rows["unit"].duplicated(keep=False)]
        tallies = rows.groupby(["unit", "answer"]).size().reset_index(name="others")
        tallies = tallies.rename(columns={"answer": "other"})
        pairs = rows[["unit", "answer", "judge", "word_offsets"]].reset_index(names="row").merge(tallies, on="unit")
        pairs["others"] -= pairs["answer"] == pairs["other"]
        power = 2 if self.answered.question.is_numeric else 1
        distances = {name: self.answered.distances(pairs, name, "other") for name in ("answer", "judge")}
        sums = pd.DataFrame({name: pairs["others"] * distance**power for name, distance in distances.items()})
        sums = sums.assign(others=pairs["others"], alike=pairs["others"] * (distances["answer"] == 0))
        return sums.groupby(pairs["row"]).sum()

    @cached_property
    def systems(self) -> pd.DataFrame:
        """Return each system's score and place, by people and by the judge, or nothing if no systems are scored."""
        question = self.answered.question
        groupings = {}
        for whose, column in (("people", "answer"), ("judge", "judge")):
            answers = self.rows.assign(question=question.name, answer=self.rows[column])
            answers["value"] = values_of(answers, "answer", [question])
            outcomes = list(Answered(question, answers).answer_outcomes())
            if len(outcomes) != 1 or len(outcomes[0].values_of("system")) < 2:
                return pd.DataFrame()
            groupings[whose] = grouped_by_items(self.task.results.sample(outcomes[0]), "system")
        by_strength = question.type == "preference"
        by_strength = by_strength and not any(each.bradley_terry.finite_set.any() for each in groupings.values())
        table = pd.DataFrame({**self.keys, "system": groupings["people"].names})
        for whose, grouping in groupings.items():
            fit = grouping.bradley_terry.fit if by_strength else None
            table[f"{whose}_score"] = grouping.scores.means
            strengths = pd.Series(fit.coefficients if fit else grouping.scores.means).round(9)
            table[f"{whose}_rank"] = strengths.rank(method="min", ascending=False).astype(int)
        return table.sort_values("people_rank", kind="stable")

    def _ranks_alike(self) -> Row:
        from scipy.stats import kendalltau

        if len(self.systems) < 2:
            return {}
        people, judge = self.systems["people_rank"], self.systems["judge_rank"]
        varies = people.nunique() > 1 and judge.nunique() > 1
        return {
            "systems": len(people),
            "kendall_tau": kendalltau(people, judge).statistic if varies else math.nan,
            "same_order": bool((people == judge).all()),
            "same_best": bool(((people == 1) == (judge == 1)).all()),
        }


def judges(tasks: Sequence[Labellers]) -> Chapter:
    """Return the section and its findings, if any judge answered anything that people did."""
    judged = [
        _Judged(task, answered, column)
        for task in tasks
        for answered in task.questions
        for column in judge_columns(answered.answers)
        if answered.question.type != "text" and (answered.given[column] != "").any()
    ]
    if not judged:
        return Chapter([], [])
    columns = _columns(level(tasks), several_questions=len({each.answered.question.name for each in judged}) > 1)
    summary = frame((each.summary() for each in judged), columns)
    findings = [finding for task in tasks for finding in _findings(task, summary[summary["task"] == task.name])]
    footnote = (
        "Alpha is Krippendorff's, by the distance that fits the question, on the items that the judge answered. τ is "
        "Kendall's, between people's order of the systems and the judge's. Advantage is how often the judge is at "
        "least as near the other raters as a rater is. The winning rate is the share of raters whose place it could "
        f"take, and it passes at {PASSING_RATE:g}."
    )
    caption = "Each judge beside the people, with the alternative annotator test."
    contents = [Table("judges", caption, summary, columns, footnote, folded=len(summary) > 2 * UNFOLDED)]
    ranked = [each.systems for each in judged if len(each.systems)]
    if ranked:
        systems = pd.concat(ranked, ignore_index=True)
        caption = "The systems by people and by each judge."
        shown = systems.head(MAX_SHOWN)
        folded = len(systems) > UNFOLDED
        contents.append(Table("judge_systems", caption, systems, _SYSTEMS, cut_note(systems), folded, page_rows=shown))
    methods = (
        "Judges were kept apart from the raters, and put to the alternative annotator test (Calderon, Reichart and "
        f"Dror 2025) with a margin of {listed(plain(margin) for margin in summary['margin'].unique())}, and Benjamini "
        "and Yekutieli's correction at 0.05."
    )
    return Chapter(findings, [ReportSection("Judges", contents)], methods)


def _columns(interval_level: str, *, several_questions: bool) -> list[ReportColumn]:
    return [
        TASK,
        _QUESTION.shown_as("Question" if several_questions else ""),
        _JUDGE,
        ReportColumn("items", "The items, outputs or pairs that both the judge and a person answered."),
        ReportColumn("raters", "The number of people who answered any of them."),
        ReportColumn("distance", "The distance that both alphas use."),
        *estimate_columns(
            "judge_alpha", "Alpha between the judge and a rater.", f"Alpha with people [{interval_level}]", digits=2
        ),
        *estimate_columns("people_alpha", "Alpha among the raters, on the same items.", "Among people", digits=2),
        ReportColumn("judge_agreement", "The share of people's answers that are the same as the judge's."),
        ReportColumn("people_agreement", "The mean share of an item's other raters who gave the same answer."),
        ReportColumn("systems", "The number of systems that both rank."),
        number_column("kendall_tau", "Kendall's tau-b between the two rankings of the systems.", "τ", 2),
        ReportColumn("same_order", "Whether the two rankings are the same."),
        ReportColumn("same_best", "Whether they have the same system first."),
        ReportColumn("raters_tested", f"The raters with {MIN_ANSWERS} answers that the judge and another rater share."),
        ReportColumn("margin", "How far the judge may trail a rater."),
        number_column(
            "advantage_probability",
            "The mean over those raters of the share on which the judge is at least as near the others as they are.",
            "Advantage",
            2,
        ),
        number_column(
            "winning_rate", "The share of them whose lead is shown to be under the margin.", "Winning rate", 2
        ),
        ReportColumn(
            "passes",
            f"Whether the winning rate is {PASSING_RATE:g} or more.",
            "Verdict",
            _verdict,
        ),
    ]


def _verdict(row: Any) -> str:
    if pd.isna(row.passes):
        return MISSING
    return "passes" if row.passes else "fails"


def _findings(task: Labellers, summary: pd.DataFrame) -> Iterator[Finding]:
    """Yield a finding on each judge and question or, if those are many, on each question."""
    if len(summary) <= _MOST_FINDINGS:
        yield from (_one_judge(task, row) for row in rows(summary))
        return
    by_question = list(summary.groupby("question", sort=False))
    for place, (question, own) in enumerate(by_question[: 2 * _MOST_FINDINGS]):
        best = rows(own.sort_values("judge_alpha", ascending=False))[0]
        text = f"for “{question!s}”, {_agreement(best)}."
        if len(own) > 1:
            text += f" That is the highest of the {len(own)} judges."
        tested = own[own["raters_tested"] > 0]
        if len(tested):
            passing = listed(tested["judge"][tested["passes"].astype(bool)]) or "no judge"
            text += f" By the alternative annotator test{_panel(best)}, {passing} could take a rater's place."
        elif place == 0:
            text += f" {_UNTESTED}"
        yield Finding(task.title, text)


def _agreement(row: Any) -> str:
    """Return a clause on how far a judge agrees with people."""
    if pd.isna(row.judge_alpha):
        return f"the judge {row.judge} gave the same answer as a person {percent(row.judge_agreement)} of the time"
    among = f", against {number(row.people_alpha, 2)} among people" if pd.notna(row.people_alpha) else ""
    return f"the judge {row.judge} agreed with people at an alpha of {number(row.judge_alpha, 2)}{among}"


def _panel(row: Any) -> str:
    panel = panel_of(row.raters)
    return f", as judged {panel}" if panel else ""


def _one_judge(task: Labellers, row: Any) -> Finding:
    brief = [f"for “{row.question}”, {_agreement(row)}."]
    in_full = brief.copy()
    if pd.notna(row.systems):
        ranking = f"It ranks the {row.systems:g} systems as people do"
        tau = ""
        if not row.same_order:
            first = "the same system" if row.same_best else "another system"
            ranking = f"It puts {first} first, in an order that differs from people's"
            tau = f" (Kendall's τ = {number(row.kendall_tau, 2)})" if pd.notna(row.kendall_tau) else ""
        brief.append(f"{ranking}.")
        in_full.append(f"{ranking}{tau}.")
    if row.raters_tested:
        won = round(row.winning_rate * row.raters_tested)
        verdict = f"It {_verdict(row)} the alternative annotator test{_panel(row)}"
        places = f"it could take the place of {won or 'none'} of the {count(row.raters_tested, 'rater')} tested."
        brief.append(f"{verdict}: {places}")
        in_full.append(f"{verdict}: within a margin of {plain(row.margin)}, {places}")
    else:
        brief.append(_UNTESTED)
        in_full.append(_UNTESTED)
    return Finding(task.title, " ".join(brief), " ".join(in_full))
