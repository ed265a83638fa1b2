"""What Settles and Zhu 2012 report (sections 3 and 4, Tables 1 and 2), set beside the user's values."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from crowdtrial.analysis.report.model import TASK, Chapter, ReportColumn, ReportSection, Table
from crowdtrial.analysis.report.wording import MISSING, number, p_is, rows, stars
from crowdtrial.analysis.stats.regression import Regression
from crowdtrial.analysis.teaching.outcomes import Teachers
from crowdtrial.analysis.teaching.predictors import TERMS, coefficient
from crowdtrial.analysis.teaching.volunteering import word_range

PRESETS = ("science", "movies")
PUBLISHED = {
    "People in passive-doc": ("25", "33"),
    "People in active-doc": ("25", "33"),
    "People in dualist": ("23", "32"),
    "KS, dualist and active-doc": ("dualist ahead, p < 0.005", "not significant"),
    "KS, dualist and passive-doc": ("dualist ahead, p < 0.005", "not significant"),
    "DV++ people (words)": ("5 (24–42)", "8 (21–62)"),
    "DV+ people (words)": ("9 (2–19)", "13 (1–15)"),
    "DV- people (words)": ("9 (0)", "11 (0)"),
    "β (SE), (intercept)": ("0.473 (0.147) **", "0.505 (0.038) ***"),
    "β (SE), label query docs": ("0.005 (0.005)", "0.001 (0.001)"),
    "β (SE), label query words": ("0.000 (0.001)", "−0.001 (0.001)"),
    "β (SE), volunteer words": ("0.000 (0.002)", "0.002 (0.001) *"),
    "β (SE), human error rate": ("−0.328 (0.230)", "−0.036 (0.109)"),
    "β (SE), word label entropy": ("0.201 (0.102) .", "0.053 (0.051)"),
    "R²": ("0.3342", "0.4608 **"),
    "Spearman's ρ": ("0.03", "0.51, p = 0.02"),
}
_COLUMNS = (
    TASK,
    ReportColumn("measure", "What is compared with the paper.", "Measure"),
    ReportColumn("published", "The value in Settles and Zhu 2012.", "Published"),
    ReportColumn("observed", "This study's value.", "Here"),
)


def preset_of(task: Teachers) -> str:
    """Return the preset that the study began as or, in tables without `study.json`, its name."""
    info = task.cohort.info
    return (info.preset or "") if info.name or info.preset else task.cohort.task.casefold()


def replication(
    tasks: Sequence[Teachers],
    ks: pd.DataFrame,
    subgroups: pd.DataFrame,
    spearman: pd.DataFrame,
    fits: Mapping[str, Regression | str],
) -> Chapter:
    """Return the section that sets each preset's results beside the paper's, or an empty chapter without one."""
    entries = []
    for task in tasks:
        preset = preset_of(task)
        if preset not in PRESETS:
            continue
        own = (table[table["task"] == task.name] for table in (ks, subgroups, spearman))
        found = dict(_observed(task, fits[task.name], *own))
        for measure, published in PUBLISHED.items():
            entries.append((task.name, measure, published[PRESETS.index(preset)], found.get(measure, MISSING)))
    if not entries:
        return Chapter([], [])
    values = pd.DataFrame(entries, columns=[column.name for column in _COLUMNS])
    table = Table(
        "replication",
        "The values published by Settles and Zhu (2012), beside this study's.",
        values,
        _COLUMNS,
        "Spearman's ρ is that of the people who volunteered a word, as the published p-value implies.",
        page_rows=values[values["observed"] != MISSING],
    )
    return Chapter([], [ReportSection("Beside the paper", [table])])


def _observed(task: Teachers, fit: Regression | str, *tables: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Yield each measure that the task has, under its key in `PUBLISHED`."""
    ks, subgroups, spearman = map(rows, tables)
    for condition, n in task.analysed["condition"].value_counts().items():
        yield f"People in {condition}", str(n)
    for row in ks:
        ahead = max(row.a, row.b, key=lambda name: task.values(name, "final_accuracy").mean())
        verdict = f"{ahead} ahead, {p_is(row.p)}" if row.p < task.alpha else p_is(row.p)
        yield from ((f"KS, {a} and {b}", verdict) for a, b in ((row.a, row.b), (row.b, row.a)))
    for row in subgroups:
        yield f"{row.subgroup} people (words)", f"{row.n} ({word_range(row.least, row.most)})" if row.n else "0"
    if isinstance(fit, Regression):
        for term, name in TERMS.items():
            beta, se, p = fit.terms[["beta", "se", "p"]].T[term].tolist()
            yield f"β (SE), {name}", coefficient(beta, se, p)
        yield "R²", f"{number(fit.r2, 4)} {stars(fit.f_p)}".strip()
    for row in spearman:
        if pd.notna(row.p_volunteers):
            yield "Spearman's ρ", f"{number(row.rho_volunteers, 2)}, {p_is(row.p_volunteers)}, n = {row.n_volunteers}"
