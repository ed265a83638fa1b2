"""The report's section on who took part: flow, drop-out, exclusions, overrides and survey answers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from crowdtrial.analysis.report.model import Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import MAX_SHOWN, count, cut_note, listed, p_is, percent, plain, rows, shown
from crowdtrial.analysis.stats.dropout import fisher_test
from crowdtrial.analysis.tables.cohort import Cohort, Rule

MAX_OPTIONS = 8
_MAX_GROUPS = 30
_NOT_RANDOMISED = {
    "declined": "declined",
    "turned_away": "found the study full or closed",
    "barred": "had taken part in an earlier study",
    "arrived": "left before consenting",
}


def participants(cohorts: Sequence[Cohort]) -> tuple[ReportSection, list[str]]:
    """The section, and its warnings."""
    flow = pd.DataFrame([row for cohort in cohorts for row in _flow(cohort)])
    tests = pd.DataFrame(
        [row for cohort in cohorts for row in _dropout(cohort)], columns=["task", "test", "p", "exact"]
    )
    group = _group(cohorts)
    headings = {group.title(): "condition", "Randomised": "randomised", "Finished": "finished"}
    headings |= {"Excluded": "excluded", "Analysed": "analysed", "Why excluded": "why"}
    blocks: list[SectionContent] = [
        *(text for cohort in cohorts if (text := _arrivals(cohort, group))),
        Table(
            "flow",
            "Participant flow. Excluded counts people who finished.",
            flow,
            shown(flow, headings),
            folded=len(flow) > _MAX_GROUPS,
        ),
    ]
    warnings = []
    for cohort in cohorts:
        own = tests[tests["task"] == cohort.name]
        said = [f"{p_is(row.p)}{'' if row.exact else ' (sampled)'} for {row.test}" for row in rows(own)]
        if said:
            blocks.append(f"{cohort.title}: Fisher's exact test of equal rates across {group}s gives {listed(said)}.")
        warnings += [
            f"{cohort.title}: {row.test} differs between {group}s ({p_is(row.p)}), which can bias their comparison."
            for row in rows(own[own["p"] < cohort.info.plan.alpha])
        ]
        warnings += _doubts(cohort)
    blocks += [*_exclusions(cohorts), Table("dropout", "The tests of unequal drop-out and exclusion.", tests)]
    return ReportSection("Participants", [*blocks, *_answers(cohorts)]), warnings


def _group(cohorts: Sequence[Cohort]) -> str:
    return "sequence" if any(set(cohort.sequences) != set(cohort.conditions) for cohort in cohorts) else "condition"


def _flow(cohort: Cohort) -> Iterator[dict[str, object]]:
    for condition in cohort.sequences:
        people = cohort.people[cohort.people["condition"] == condition]
        finished = people[people["status"] == "complete"]
        rules = finished["rule"][finished["excluded"]].value_counts().sort_index()
        yield {
            "task": cohort.name,
            "condition": condition,
            "randomised": len(people),
            "active": int((people["status"] == "active").sum()),
            "withdrawn": int((people["status"] == "withdrawn").sum()),
            "finished": len(finished),
            "excluded": int(rules.sum()),
            "analysed": len(finished) - int(rules.sum()),
            "why": ", ".join(f"{rule} ({n})" for rule, n in rules.items()),
        }


def _dropout(cohort: Cohort) -> Iterator[tuple[str, str, float, bool]]:
    """People who are still working have not dropped out."""
    ended = cohort.people[cohort.people["status"] != "active"]
    finished = ended[ended["status"] == "complete"]
    for test, lost in (("drop-out", ended["status"] != "complete"), ("exclusion", finished["excluded"])):
        counts = lost.groupby(cohort.people["condition"]).agg(["sum", "size"])
        if len(counts) > 1 and lost.any():
            p, exact = fisher_test(counts["sum"].tolist(), counts["size"].tolist(), cohort.generator(test))
            yield cohort.name, test, p, exact


def screened_out_counts(verdicts: pd.DataFrame) -> list[str]:
    """Such as `4 were screened out for failing attention checks`."""
    stopped = verdicts["reason"][verdicts["rule"] == Rule.SCREENED_OUT].value_counts()
    return [f"{n} {'was' if n == 1 else 'were'} {str(why).lower().rstrip('.')}" for why, n in stopped.items()]


def _arrivals(cohort: Cohort, group: str) -> str:
    outside = {why: n for why, n in cohort.info.not_randomised.items() if n}
    status = cohort.people["status"].value_counts()
    parts = [f"{n} {_NOT_RANDOMISED.get(why, why)}" for why, n in outside.items()]
    left = [
        f"{status[key]} {text}"
        for key, text in (("withdrawn", "withdrew"), ("active", "had not yet ended"))
        if key in status
    ]
    left += screened_out_counts(cohort.people)
    arrived = count(len(cohort.people) + sum(outside.values()), "person", "people")
    return (
        f"{cohort.title}: {arrived} arrived"
        + (
            f", of whom {listed(parts)}. The other {len(cohort.people)} were randomised."
            if parts
            else f" and got a {group}."
        )
        + (f" Of those, {listed(left)}." if left else "")
    )


def _doubts(cohort: Cohort) -> Iterator[str]:
    """Evidence against people whom the plan keeps and the researcher has not ruled on."""
    kept = cohort.people[~cohort.people["excluded"] & ~cohort.people["overridden"]]
    for column, doubt in (("automation_signs", "a sign of automation"), ("possible_repeat", "a possible repeat visit")):
        if column in kept and (doubted := kept[column].astype(bool).sum()):
            who = count(doubted, "person", "people")
            yield f"{cohort.title}: the analysis includes {who} with {doubt}. See tables/screening.csv."


def _exclusions(cohorts: Sequence[Cohort]) -> Iterator[SectionContent]:
    verdicts = pd.concat([cohort.people.assign(task=cohort.name) for cohort in cohorts]).reset_index()
    if cohorts[0].keep_all:
        yield Note("Spam screening was skipped. Unfinished trials, outages and the researcher's overrides still count.")
    decided = verdicts[(verdicts["excluded"] & (verdicts["status"] == "complete")) | verdicts["overridden"]]
    if len(decided):
        headings = {"Participant": "participant", _group(cohorts).title(): "condition", "Reason": "reason"}
        yield Table(
            "exclusions",
            "Finished trials that were excluded, and the researcher's overrides. Exclusion does not affect pay.",
            decided[["task", "participant", "condition", "excluded", "overridden", "reason"]],
            shown(decided.head(MAX_SHOWN), headings),
            cut_note(decided),
            folded=len(decided) > 50,
        )
    yield Table("screening", "Every participant's verdict, with the evidence.", verdicts)


def _answers(cohorts: Sequence[Cohort]) -> Iterator[SectionContent]:
    """Survey and demographic columns: counts where a few answers recur, a summary of numbers, and the rest in full."""
    tallies, free = [], []
    for cohort in cohorts:
        people = cohort.analysed["participants"]
        for column in people.columns[people.columns.str.startswith(("survey_", "demographic_"))]:
            question = column.split("_", 1)[1].replace("_", " ")
            given = people[people[column] != ""]
            counts = given[column].value_counts()
            numbers = pd.to_numeric(given[column], errors="coerce")
            if len(counts) > MAX_OPTIONS and np.isfinite(numbers).mean() > 0.5:
                summary = f"median {plain(numbers.median())}, from {plain(numbers.min())} to {plain(numbers.max())}"
                tallies.append((cohort.name, question, summary, int(numbers.count()), len(people)))
            elif len(counts) <= MAX_OPTIONS or column.startswith("demographic_"):
                tallies += [(cohort.name, question, str(answer), n, len(people)) for answer, n in counts.items()]
            else:
                free += [(cohort.name, question, *row) for row in given[["participant", column]].to_numpy()]
    if tallies:
        data = pd.DataFrame(tallies, columns=["task", "question", "answer", "n", "asked"])
        headings = {"Question": "question", "Answer": "answer", "People": "n"}
        table = shown(data, {**headings, "Share": lambda row: percent(row.n / row.asked)})
        yield Table("survey", "Survey answers and demographics of the people analysed.", data, table)
    if free:
        data = pd.DataFrame(free, columns=["task", "question", "participant", "answer"])
        table = shown(data.head(MAX_SHOWN), {"Question": "question", "Participant": "participant", "Answer": "answer"})
        yield Table("comments", "Answers in the participants' own words.", data, table, cut_note(data), folded=True)
