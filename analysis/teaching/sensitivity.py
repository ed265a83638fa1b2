"""Whether the comparisons depend on who is counted."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from crowdtrial.analysis.report.model import Block, Chapter, Note, Section, Table
from crowdtrial.analysis.report.wording import coverage, listed, p_value, shown, table_of
from crowdtrial.analysis.stats.ks import ks_test
from crowdtrial.analysis.teaching.comparisons import adjusted, difference, gap_headings
from crowdtrial.analysis.teaching.outcomes import Teachers

_SAMPLES = ("analysed", "everyone who finished", "everyone randomised")


def sensitivity(tasks: Sequence[Teachers]) -> Chapter:
    records = (
        {
            "task": task.name,
            "sample": sample,
            "outcome": task.primary,
            **difference(people, a, b, task.primary, task.alpha),
        }
        | {"ks_p": ks_test(*(people[task.primary][people["condition"] == name] for name in (a, b))).p}
        for task in tasks
        for samples in [_samples(task)]
        for b, a in combinations(task.cohort.conditions, 2)
        for sample, people in samples.items()
        if {a, b} <= set(people["condition"])
    )
    data = adjusted(
        table_of(records, "task sample outcome a b n_a n_b difference low high p p_holm ks_p"), ["task", "sample"]
    )
    gap = gap_headings(listed(dict.fromkeys(coverage(task.alpha) for task in tasks)))
    headings = {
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
        verdicts = ((own["p_holm"] < task.alpha) * own["difference"].gt(0).map({True: 1, False: -1})).groupby(
            [own["a"], own["b"]]
        )
        if changed := [f"{a} with {b}" for (a, b), kinds in verdicts.nunique().to_dict().items() if kinds > 1]:
            warnings.append(f"{task.title}: the verdict on comparing {listed(changed)} depends on who is counted.")
        elif len(own):
            blocks.append(f"{task.title}: every comparison has the same verdict in each sample.")
    blocks += map(Note, warnings) if len(data) else [Note("There are no two conditions to compare.")]
    return Chapter([], [Section("Do exclusions matter?", [*blocks, table])], warnings=warnings)


def _samples(task: Teachers) -> dict[str, pd.DataFrame]:
    everyone = task.everyone
    start = task.cohort.tables["accuracy"].groupby("participant")["accuracy"].first().median()
    samples = task.analysed, everyone[everyone["status"] == "complete"], everyone.fillna({task.primary: start})
    return {name: people.dropna(subset=task.primary) for name, people in zip(_SAMPLES, samples, strict=True)}
