"""Whether the confirmatory test depends on who is counted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.headings import Format
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.report.model import Chapter, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import Headings, listed, p_value, shown

_COLUMNS = "task sample outcome a b n_a n_b difference low high p p_holm ks_p contrast n"


def sensitivity(tasks: Sequence[Results]) -> Chapter:
    if not (tasks := [task for task in tasks if task.primary]):
        return Chapter([], [])
    each = [_repeated(task) for task in tasks]
    data = pd.concat([own for own in each if len(own)] or each[:1], ignore_index=True)
    blocks: list[SectionContent] = []
    warnings = []
    for task, own in zip(tasks, each, strict=True):
        if (own := own[own["p"].notna()]).empty:
            continue
        side = 1 if task.planned.test in ("anova", "equivalence") else np.sign(own["difference"])
        verdicts = pd.Series(np.where(own["p_holm"] < task.alpha, side, 0)).groupby(
            own["contrast"].to_numpy(), sort=False
        )
        if changed := list(verdicts.nunique().loc[lambda kinds: kinds > 1].index):
            which = listed(changed) if len(changed) <= 3 else f"{len(changed)} comparisons"
            warnings.append(f"{task.cohort.title}: the verdict on {which} depends on who is counted.")
        elif len(task.trials()) == len(task.cohort.tables["trials"]):
            blocks.append(f"{task.cohort.title}: nobody was left out.")
        else:
            blocks.append(f"{task.cohort.title}: every comparison has the same verdict in each sample.")
    tested = data[data["p"].notna()].drop_duplicates(["task", "contrast", "n", "p"])
    headings: Headings = {
        "Comparison": "contrast",
        "Sample": "sample",
        "People": "n",
        **(Format(tasks).estimate if tested["difference"].notna().any() else {}),
        "Holm p" if (tested["p_holm"] != tested["p"]).any() else "p": lambda row: p_value(row.p_holm),
    }
    if tested["ks_p"].notna().any():
        headings["KS p"] = lambda row: p_value(row.ks_p)
    filled = any(task.primary and task.primary.outcome.unstarted is not None for task in tasks)
    table = Table(
        "sensitivity",
        "The confirmatory test with and without exclusions, and for everyone who was randomised, where these differ.",
        data,
        shown(tested, headings),
        "An unfinished trial counts with its last accuracy or, with none, the accuracy before any label."
        if filled
        else "An unfinished trial counts with what was done in it, if that gives a value.",
        folded=not warnings,
        on_page=bool((tested["sample"] != "analysed").any()),
    )
    section = ReportSection("Do exclusions matter?", [*blocks, *map(Note, warnings), table])
    if tested.empty:
        section = replace(section, blocks=[table])
    return Chapter([], [section], warnings=warnings)


def _repeated(task: Results) -> pd.DataFrame:
    table = pd.concat(_samples(task), ignore_index=True)
    order = {name: at for at, name in enumerate(table["contrast"][::-1].drop_duplicates()[::-1])}
    return table.sort_values("contrast", key=lambda names: names.map(order), kind="stable")[_COLUMNS.split()]


def _samples(task: Results) -> Iterator[pd.DataFrame]:
    assert task.primary
    outcome, people, trials = task.primary.outcome, task.cohort.people, task.cohort.tables["trials"]
    finished = trials["participant"].isin(people.index[people["status"] == "complete"])
    samples = {
        "analysed": task.primary,
        "everyone who finished": task.sample(outcome, trials[finished & (trials["status"] == "complete")]),
        "everyone randomised": task.sample(outcome, trials, outcome.unstarted),
    }
    for name, sample in samples.items():
        same = len(sample.rows) == len(task.primary.rows)
        comparisons = task.planned_comparisons if same else task.comparisons(sample)
        table = task.confirmatory if same else task.tested(sample, comparisons)
        ks = [each.ks_p for each in comparisons] or np.nan
        yield table.assign(sample=name, outcome=outcome.short_name or outcome.name, ks_p=ks)
