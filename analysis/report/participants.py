"""The report's section on who took part: flow, drop-out, exclusions and overrides."""

from collections.abc import Iterator, Sequence

import pandas as pd

from crowdtrial.analysis.report.model import TASK, Note, Paragraph, ReportColumn, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    SCREENED_OUT_FOR,
    count,
    cut_note,
    listed,
    p_is,
    rows,
)
from crowdtrial.analysis.stats.dropout import fisher_test
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import PARTICIPANTS

_MAX_GROUPS = 30
_MIN_CONSTANT_ITEMS = 10
_NOT_RANDOMISED = {
    "declined": "declined",
    "turned_away": "found the study full or closed",
    "barred": "had taken part in an earlier study",
    "arrived": "left before consenting",
}


_CONDITION = next(ReportColumn(each.name, each.meaning) for each in PARTICIPANTS.columns if each.name == "condition")
_DROPOUT_COLUMNS = (
    TASK,
    ReportColumn("test", "drop-out (of everyone whose trial has ended) or exclusion (of those who finished)."),
    ReportColumn("p", "Fisher's test of equal rates in all conditions."),
    ReportColumn("exact", "False where the size of the data called for an approximation."),
)


def participants(cohorts: Sequence[Cohort], verdict_columns: Sequence[ReportColumn]) -> tuple[ReportSection, list[str]]:
    """Return the section and its warnings. `verdict_columns` describes the columns of `Cohort.people`."""
    has_sequences = any(set(cohort.sequences) != set(cohort.conditions) for cohort in cohorts)
    group = "sequence" if has_sequences else "condition"
    contents: list[SectionContent] = [_arrivals(cohort, group) for cohort in cohorts]
    contents.append(_flow_table(cohorts, group))
    tests = pd.DataFrame(
        [row for cohort in cohorts for row in _dropout_tests(cohort)], columns=[each.name for each in _DROPOUT_COLUMNS]
    )
    warnings = []
    for cohort in cohorts:
        own = rows(tests[tests["task"] == cohort.name])
        if own:
            results = listed(f"{p_is(row.p)}{'' if row.exact else ' (sampled)'} for {row.test}" for row in own)
            text = f"Fisher's exact test of equal rates across {group}s gives {results}."
            contents.append(Paragraph(text, lead=cohort.title))
        warnings += [
            f"{cohort.title}: {row.test} differs between {group}s ({p_is(row.p)}), which can bias their comparison."
            for row in own
            if row.p < cohort.info.plan.alpha
        ]
        warnings += _kept_despite_evidence(cohort)
        contents += _constant_answers(cohort)
    contents += _exclusions(cohorts, group, verdict_columns)
    contents.append(Table("dropout", "The tests of unequal drop-out and exclusion.", tests, _DROPOUT_COLUMNS))
    return ReportSection("Participants", contents), warnings


def _flow_table(cohorts: Sequence[Cohort], group: str) -> Table:
    flow = pd.DataFrame([row for cohort in cohorts for row in _flow(cohort)])
    is_randomised = all(cohort.info.is_from_study_file and len(cohort.sequences) > 1 for cohort in cohorts)
    everyone = "Randomised" if is_randomised else "People"
    columns = [
        TASK,
        _CONDITION.shown_as(group.title()),
        ReportColumn("randomised", "People in the condition.", everyone),
        ReportColumn("active", "People still at work when the tables were exported."),
        ReportColumn("withdrawn", "People who withdrew, and whose data are not in the tables."),
        ReportColumn("finished", "People whose trial is complete.", "Finished"),
        ReportColumn("excluded", "People who finished and were excluded.", "Excluded"),
        ReportColumn("analysed", "People who finished and were not excluded.", "Analysed"),
        ReportColumn(
            "why", "The rules that excluded people, with counts.", "Why excluded" if flow["why"].any() else ""
        ),
    ]
    caption = "Participant flow. Excluded counts people who finished."
    return Table("flow", caption, flow, columns, folded=len(flow) > _MAX_GROUPS)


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


def _dropout_tests(cohort: Cohort) -> Iterator[tuple[str, str, float, bool]]:
    """Test whether drop-out and exclusion differ between conditions. People still at work have not dropped out."""
    ended = cohort.people[cohort.people["status"] != "active"]
    finished = ended[ended["status"] == "complete"]
    for test, lost in (("drop-out", ended["status"] != "complete"), ("exclusion", finished["excluded"])):
        counts = lost.groupby(cohort.people["condition"]).agg(["sum", "size"])
        if len(counts) > 1 and lost.any():
            p, exact = fisher_test(counts["sum"].tolist(), counts["size"].tolist(), cohort.generator(test))
            yield cohort.name, test, p, exact


def screened_out_counts(cohort: Cohort) -> list[str]:
    """Return a clause for each check that ended someone's study, such as `4 were screened out for ...`."""
    people = cohort.tables["participants"]
    if "screened_out" not in people:
        return []
    checks = people["screened_out"][people["status"] != "complete"]
    counts = checks[checks.isin(SCREENED_OUT_FOR)].value_counts()
    return [
        f"{n} {'was' if n == 1 else 'were'} screened out for {SCREENED_OUT_FOR[str(check)]}"
        for check, n in counts.items()
    ]


def _arrivals(cohort: Cohort, group: str) -> Paragraph:
    not_randomised = {why: n for why, n in cohort.info.not_randomised.items() if n}
    arrived = count(len(cohort.people) + sum(not_randomised.values()), "person", "people")
    if not_randomised:
        whys = listed(f"{n} {_NOT_RANDOMISED.get(why, why)}" for why, n in not_randomised.items())
        text = f"{arrived} arrived, of whom {whys}. The other {len(cohort.people)} were randomised."
    elif cohort.info.is_from_study_file:
        text = f"{arrived} arrived and got a {group}."
    else:
        text = f"the tables hold {arrived}."
    statuses = cohort.people["status"].value_counts()
    verbs = {"withdrawn": "withdrew", "active": "had not yet ended"}
    unfinished = [f"{statuses[status]} {verb}" for status, verb in verbs.items() if status in statuses]
    unfinished += screened_out_counts(cohort)
    if unfinished:
        text += f" Of those, {listed(unfinished)}."
    return Paragraph(text, lead=cohort.title)


def _kept_despite_evidence(cohort: Cohort) -> Iterator[str]:
    """Warn of evidence against people whom the plan keeps, and on whom the researcher has not ruled."""
    kept = cohort.people[~cohort.people["excluded"] & ~cohort.people["overridden"]]
    for column, doubt in (("automation_signs", "a sign of automation"), ("possible_repeat", "a possible repeat visit")):
        doubted = kept[column].astype(bool).sum() if column in kept else 0
        if doubted:
            who = count(doubted, "person", "people")
            yield f"{cohort.title}: the analysis includes {who} with {doubt}. See tables/screening.csv."


def _constant_answers(cohort: Cohort) -> Iterator[Note]:
    """Count the analysed people who gave one answer to every item, where the evidence says."""
    kept = cohort.people[~cohort.people["excluded"]]
    if "same_answer_share" not in kept:
        return
    constant = kept["condition"][(kept["same_answer_share"] == 1) & (kept["items"] >= _MIN_CONSTANT_ITEMS)]
    if constant.empty:
        return
    counts = constant.value_counts()
    by_group = listed(f"{counts.get(name, 0):,} in {name}" for name in cohort.sequences)
    where = f" ({by_group})" if 1 < len(cohort.sequences) <= _MAX_GROUPS else ""
    yield Note(
        f"{count(len(constant), 'person', 'people')}{where} gave one answer to all of {_MIN_CONSTANT_ITEMS} or more "
        "items. They are analysed, since choosing people by their answers would bias the result.",
        lead=cohort.title,
    )


def _exclusions(
    cohorts: Sequence[Cohort], group: str, verdict_columns: Sequence[ReportColumn]
) -> Iterator[SectionContent]:
    verdicts = pd.concat([cohort.people.assign(task=cohort.name) for cohort in cohorts]).reset_index()
    columns = {column.name: column for column in verdict_columns if column.name in verdicts}
    if cohorts[0].keep_all:
        yield Note("Spam screening was skipped. Unfinished trials, outages and the researcher's overrides still count.")
    finished_and_excluded = verdicts["excluded"] & (verdicts["status"] == "complete")
    decided = verdicts[finished_and_excluded | verdicts["overridden"]]
    if len(decided):
        yield Table(
            "exclusions",
            "Finished trials that were excluded, and the researcher's overrides.",
            decided,
            [
                TASK,
                columns["participant"].shown_as("Participant"),
                columns["condition"].shown_as(group.title()),
                columns["excluded"],
                columns["overridden"],
                columns["reason"].shown_as("Reason"),
            ],
            cut_note(decided),
            folded=len(decided) > 50,
            page_rows=decided.head(MAX_SHOWN),
        )
    yield Table("screening", "Every participant's verdict, with the evidence.", verdicts, list(columns.values()))
