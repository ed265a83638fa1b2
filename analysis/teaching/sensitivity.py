"""Whether the comparisons depend on who is counted."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from crowdtrial.analysis.report.model import Block, Chapter, Note, ReportSection, Table
from crowdtrial.analysis.report.wording import Headings, coverage, listed, p_value, shown, table_of
from crowdtrial.analysis.stats.ks import ks_test
from crowdtrial.analysis.teaching.comparisons import adjusted, difference, gap_headings
from crowdtrial.analysis.teaching.outcomes import Floats, Teachers, by_condition

_SAMPLES = ("analysed", "everyone who finished", "everyone randomised")


def sensitivity(tasks: Sequence[Teachers]) -> Chapter:
    entries = (
        {"task": task.name, "sample": sample, "outcome": task.primary, "ks_p": ks_test(groups[a], groups[b]).p}
        | difference(a, b, groups[a], groups[b], task.alpha)
        for task in tasks
        for samples in [_samples(task)]
        for b, a in combinations(task.cohort.conditions, 2)
        for sample, groups in samples.items()
        if a in groups and b in groups
    )
    data = adjusted(
        table_of(entries, "task sample outcome a b n_a n_b difference low high p p_holm ks_p"), ["task", "sample"]
    )
    gap = gap_headings(listed(dict.fromkeys(coverage(task.alpha) for task in tasks)))
    headings: Headings = {
        "Comparison": gap.pop("Comparison"),
        "Sample": "sample",
        "People": lambda row: f"{row.n_a}, {row.n_b}",
        **gap,
        "Holm p": lambda row: p_value(row.p_holm),
        "KS p": lambda row: p_value(row.ks_p),
    }
    table = Table(
        "sensitivity",
        "The primary outcome with and without exclusions, and for everyone who was randomised.",
        data,
        shown(data, headings),
        "An unfinished trial counts with its last accuracy or, with none, the accuracy before any label.",
    )
    blocks: list[Block] = []
    warnings = []
    for task in tasks:
        own = data[data["task"] == task.name]
        verdicts = (np.sign(own["difference"]) * (own["p_holm"] < task.alpha)).groupby([own["a"], own["b"]], sort=False)
        if changed := [f"{a} − {b}" for a, b in verdicts.nunique().loc[lambda kinds: kinds > 1].index]:
            which = listed(changed) if len(changed) <= 3 else f"{len(changed)} comparisons"
            warnings.append(f"{task.title}: the verdict on {which} depends on who is counted.")
        elif len(own):
            blocks.append(f"{task.title}: every comparison has the same verdict in each sample.")
    blocks += map(Note, warnings) if len(data) else [Note("There are no two conditions to compare.")]
    return Chapter([], [ReportSection("Do exclusions matter?", [*blocks, table])], warnings=warnings)


def _samples(task: Teachers) -> dict[str, dict[str, Floats]]:
    everyone = task.everyone
    start = task.cohort.tables["accuracy"].groupby("participant")["accuracy"].first().median()
    samples = task.analysed, everyone[everyone["status"] == "complete"], everyone.fillna({task.primary: start})
    return {name: by_condition(people, task.primary) for name, people in zip(_SAMPLES, samples, strict=True)}
