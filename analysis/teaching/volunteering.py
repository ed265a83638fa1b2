"""How people spent their effort: the subgroups of the paper's Table 1, and the balance of their word labels."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from crowdtrial.analysis.report.model import Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    MISSING,
    Headings,
    count,
    listed,
    number,
    p_is,
    p_value,
    plain,
    rows,
    shown,
    stacked,
    table_of,
)
from crowdtrial.analysis.stats import correlation
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.teaching import figures
from crowdtrial.analysis.teaching.comparisons import summary_table
from crowdtrial.analysis.teaching.labels import entropy, word_spells
from crowdtrial.analysis.teaching.outcomes import SUBGROUPS, Teachers
from crowdtrial.config.teaching import TeachingPlan

_BEHAVIOUR = ["participant", "task", "condition", "final", "docs", "words", "volunteered", "error_rate", "entropy"]


def subgroups_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    entries = (
        {"task": task.name, "subgroup": name, "n": len(people)}
        | {"least": people["volunteered"].min(), "most": people["volunteered"].max()}
        | {"mean": people["final"].mean(), "sd": people["final"].std(), "entropy": people["entropy"].mean()}
        for task in tasks
        for name in SUBGROUPS
        for people in [task.analysed[task.analysed["subgroup"] == name]]
        if (task.analysed["subgroup"] != "").any()
    )
    return table_of(entries, "task subgroup least most n mean sd entropy").astype({"least": float, "most": float})


def spearman_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    entries = []
    for task in tasks:
        people = task.analysed[task.analysed["subgroup"] != ""]
        volunteers = _spearman(people[people["volunteered"] > 0])
        if len(people):
            entries.append(
                {"task": task.name, **_spearman(people), **{f"{k}_volunteers": v for k, v in volunteers.items()}}
            )
    return table_of(entries, "task rho p n rho_volunteers p_volunteers n_volunteers")


def word_range(least: float, most: float) -> str:
    return MISSING if pd.isna(least) else plain(least) if least == most else f"{plain(least)}–{plain(most)}"


def volunteering(
    tasks: Sequence[Teachers], leading: Sequence[Teachers], subgroups: pd.DataFrame, spearman: pd.DataFrame
) -> Chapter:
    behaviour = pd.concat([task.analysed.assign(task=task.name) for task in tasks]).reset_index()
    summary = summary_table(leading)
    over_time = stacked((row for task in leading for row in _entropy_curves(task)), "task subgroup seconds entropy se")
    effort: Headings = {
        "Condition": "condition",
        "Documents": lambda row: number(row.docs, 1),
        "Error rate": lambda row: number(row.error_rate),
    }
    if any(task.with_words for task in leading):
        effort["Query words"] = lambda row: number(row.words, 1)
        effort["Volunteered"] = lambda row: number(row.volunteered, 1)
        effort["Word entropy"] = lambda row: number(row.entropy) if row.words + row.volunteered else MISSING
    groups: Headings = {
        "Group": "subgroup",
        "Words": lambda row: word_range(row.least, row.most),
        "People": "n",
        "Final accuracy": lambda row: number(row.mean),
        "SD": lambda row: number(row.sd),
        "Word entropy": lambda row: number(row.entropy),
    }
    ranks: Headings = {
        "Sample": "sample",
        "People": "n",
        "ρ": lambda row: number(row.rho, 2),
        "p": lambda row: p_value(row.p),
    }
    samples = table_of(
        (
            {"task": row["task"], "sample": sample} | {name: row[name + suffix] for name in ("n", "rho", "p")}
            for _, row in spearman.iterrows()
            for sample, suffix in (("All who could volunteer", ""), ("Those who volunteered", "_volunteers"))
        ),
        "task sample n rho p",
    )
    blocks: list[SectionContent] = [
        Table(
            "effort",
            "The labels that stood at the end of a trial, on average.",
            summary[["task", "condition", *_BEHAVIOUR[4:]]],
            shown(summary, effort),
            "Entropy is that of the word labels' classes, in nats." if "Word entropy" in effort else "",
        ),
        *(Note(text) for task in leading for text in _cautions(task, spearman)),
        Table(
            "subgroups",
            "Subgroups by the number of volunteered words, as in Settles and Zhu's Table 1.",
            subgroups,
            shown(subgroups[subgroups["n"] > 0], groups),
            " ".join(_split(task) for task in leading if task.many_words)
            + " People chose their subgroup, so a difference need not be an effect of volunteering.",
        ),
    ]
    if drawn := [task for task in leading if (task.analysed["subgroup"] != "").any()]:
        caption = (
            "How many words each person volunteered, and the mean class entropy of each subgroup's word "
            "labels over time, ±1 standard error. The grey line is perfect balance."
        )
        draw = partial(figures.volunteering, drawn, over_time)
        blocks.append(Figure("volunteering", caption, draw, (9, 0.2 + 2.8 * len(drawn))))
    blocks += [
        Table(
            "spearman",
            "Spearman's correlation of volunteered words with word-label entropy.",
            spearman,
            shown(samples[samples["n"] >= MIN_PEOPLE].dropna(subset="rho"), ranks),
            "Volunteers typed at least one word. Settles and Zhu's p-value fits that group. "
            f"A sample of under {MIN_PEOPLE} is left out.",
        ),
        Table("entropy", "Word-label entropy over time.", over_time),
        Table(
            "behaviour",
            "What each analysed participant did and achieved.",
            behaviour[[*_BEHAVIOUR, "area", "subgroup"]],
        ),
    ]
    results = " ".join(_results(task, subgroups, spearman) for task in drawn)
    return Chapter([], [ReportSection("How people taught", blocks)], results=results)


def _spearman(people: pd.DataFrame) -> dict[str, float]:
    found = correlation.spearman(people["volunteered"], people["entropy"])
    return {"rho": found.r, "p": found.p, "n": found.n}


def _entropy_curves(task: Teachers) -> Iterator[dict[str, object]]:
    spells = word_spells(task.cohort.analysed["actions"]).dropna(subset="seconds")
    for name in SUBGROUPS:
        people = task.analysed.index[task.analysed["subgroup"] == name]
        own = spells[spells["participant"].isin(people)]
        if own.empty:
            continue
        label, classes = pd.factorize(own["label"])
        person = people.get_indexer(pd.Index(own["participant"]))
        changes = np.zeros((len(people), len(task.grid) + 1, len(classes)))
        for column, change in (("seconds", 1), ("until", -1)):
            times = own[column].where(np.isinf(own[column]), own[column].clip(upper=task.duration))
            np.add.at(changes, (person, np.searchsorted(task.grid, times), label), change)
        curves = pd.DataFrame(entropy(changes.cumsum(axis=1)[:, :-1]))
        mean, se = curves.mean().to_numpy(), curves.sem().to_numpy()
        yield {"task": task.name, "subgroup": name, "seconds": task.grid, "entropy": mean, "se": se}


def _split(task: Teachers) -> str:
    how = "the plan's many_words" if TeachingPlan.of(task.cohort.info.plan).many_words else "the natural break"
    return f"In {task.name}, DV++ starts at {task.many_words} words, {how}."


def _cautions(task: Teachers, spearman: pd.DataFrame) -> Iterator[str]:
    people = task.analysed[task.analysed["subgroup"] != ""]
    if people.empty:
        yield f"{task.title}: nobody analysed could volunteer words, so there are no subgroups."
    elif not people["volunteered"].any():
        yield f"{task.title}: nobody volunteered a word, so everyone is in DV- and there is no correlation to give."
    else:
        if not task.many_words:
            yield f"{task.title}: all volunteers gave the same number of words, so there is no break, and no DV++."
        if spearman["rho"][spearman["task"] == task.name].isna().all():
            yield f"{task.title}: a correlation needs three people who differ in volunteering and in entropy."
    if len(task.volunteering) > 1:
        yield f"{task.title}: the subgroups pool the conditions {listed(task.volunteering)}."


def _results(task: Teachers, subgroups: pd.DataFrame, spearman: pd.DataFrame) -> str:
    own = subgroups[(subgroups["task"] == task.name) & subgroups["mean"].notna()]
    means = [
        f"{number(row.mean)} among {count(row.n, 'person', 'people')} who volunteered "
        + (f"{word_range(row.least, row.most)} words" if row.most else "none")
        for row in rows(own)
    ]
    sentences = []
    if (own["n"] >= MIN_PEOPLE).sum() > 1:
        sentences.append(f"In the self-selected subgroups of {task.title}, final accuracy averaged {listed(means)}.")
    sentences += [
        f"Among all {row.n} people who could volunteer words, Spearman's ρ of volunteered words with word-label "
        f"entropy was {number(row.rho, 2)} ({p_is(row.p)})"
        + (
            f", and among the {row.n_volunteers} who did, {number(row.rho_volunteers, 2)} ({p_is(row.p_volunteers)})."
            if MIN_PEOPLE <= row.n_volunteers < row.n and pd.notna(row.p_volunteers)
            else "."
        )
        for row in rows(
            spearman[(spearman["task"] == task.name) & spearman["p"].notna() & (spearman["n"] >= MIN_PEOPLE)]
        )
    ]
    return " ".join(sentences)
