"""The report's section on the model's advice: who followed it, what it did, and the model alone.

The means and tests come from `analysis.outcomes`. This module only chooses the pairs of an aided and an unaided
condition, and puts them into words.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling import figures
from crowdtrial.analysis.labelling.answers import revisable
from crowdtrial.analysis.labelling.headings import UNFOLDED, tasks_left_out
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.outcomes import columns
from crowdtrial.analysis.outcomes.columns import estimate_columns, estimate_values, number_column
from crowdtrial.analysis.outcomes.comparison import Comparison
from crowdtrial.analysis.outcomes.reliance import RELIANCE
from crowdtrial.analysis.report.model import (
    TASK,
    Caution,
    Chapter,
    Figure,
    Finding,
    Note,
    Paragraph,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import (
    count,
    coverage,
    interval,
    listed,
    number,
    p_value,
    percent,
    rows,
    signed,
    span,
    with_interval,
)
from crowdtrial.config.plan import MIN_TESTED

_NAMED = 3
_FEW_ITEMS = 10
_RATES = (*RELIANCE, "switch_rate", "request_rate")
_PEOPLE = ReportColumn("people", "The number of people.", "People")
_ITEMS = ReportColumn("items", "The number of items.", "Items")
_RELIANCE = [
    TASK,
    columns.CONDITION,
    ReportColumn("aided", "Whether the condition had the model's help. Empty if the tables do not say."),
    _PEOPLE,
    ReportColumn("shown", "The share of the suggestions that were shown.", "Seen", lambda row: percent(row.shown)),
    *estimate_columns(
        "agreement", "Of the items with a suggestion, shown or not, the share where the label equals it.", "Agreement"
    ),
    *estimate_columns(
        "over_reliance", "Of the items whose suggestion is wrong, the share where the label equals it.", "Over-reliance"
    ),
    *estimate_columns(
        "under_reliance", "Of the items whose suggestion is right, the share where the label differs.", "Under-reliance"
    ),
    *estimate_columns("switch_rate", "Of first answers that differed from the suggestion, the share changed to it."),
    *estimate_columns("request_rate", "The share of items on which the suggestion was asked for."),
    ReportColumn.page_only("Switched", lambda row: number(row.switch_rate)),
    ReportColumn.page_only("Asked", lambda row: number(row.request_rate)),
]
_UNSCREENED = ReportColumn(
    "unscreened_difference",
    "The same difference among everyone who finished, excluded or not.",
    format=lambda row: signed(row.unscreened_difference),
)
_AGAINST_MODEL = [
    TASK,
    columns.CONDITION,
    _PEOPLE.shown_as(""),
    _ITEMS,
    *estimate_columns("people_right", "People's accuracy on the items with a suggestion and gold.", "People right"),
    number_column("model_right", "The model's accuracy on the items that the people labelled.", "Model right"),
    *estimate_columns("gain", "People's accuracy minus the model's, on the same items.", "People − model", sign=True),
]
_BEFORE_AFTER = [
    TASK,
    columns.CONDITION,
    _PEOPLE,
    *estimate_columns("before", "The accuracy of the first answers, given before the advice.", "Before"),
    *estimate_columns("after", "The accuracy of the last answers to the same items.", "After"),
    *estimate_columns("change", "after minus before.", "Change", sign=True),
    columns.P,
]


def advice(all_tasks: Sequence[Labellers]) -> Chapter:
    """Return the section, for the tasks in which a model made any suggestion."""
    tasks = [task for task in all_tasks if (task.answers["suggested"] != "").any()]
    if not tasks:
        return Chapter([], [])
    level = coverage(*(task.alpha for task in tasks))
    reliance = columns.frame((row for task in tasks for row in _reliance(task)), _RELIANCE)
    effects = columns.frame((row for task in tasks for row in _effects(task)), _effect_columns(tasks[0], level))
    against = columns.frame((row for task in tasks for row in _against_the_model(task)), _AGAINST_MODEL)
    before_after = columns.frame((row for task in tasks for row in _before_and_after(task)), _BEFORE_AFTER)

    findings: list[Finding] = []
    notes = []
    for task in tasks:
        own_reliance, own_effects, own_against = (
            table[table["task"] == task.name] for table in (reliance, effects, against)
        )
        findings += _reliance_finding(task, own_reliance, own_effects)
        findings += _model_finding(task, own_against)
        findings += _before_after_finding(task, before_after[before_after["task"] == task.name])
        notes += [Note(text, lead=task.title) for text in _why_no_effect(task, own_effects)]
    contents: list[SectionContent] = [
        *map(Caution, dict.fromkeys(text for task in tasks for text in _assumptions(task))),
        "People also agree with suggestions that they never saw. So only the excess over an unaided condition is an "
        "effect of the advice.",
        *(Paragraph(_the_model(task), lead=task.title) for task in tasks),
        *_figure(tasks, reliance, against, level),
        _reliance_table(reliance, level),
        *notes,
        _effects_table(tasks[0], effects, level),
        _against_table(tasks[0], against, level),
    ]
    if len(before_after):
        caption = f"Accuracy before and after the advice: means over people, with {level} intervals."
        footnote = "Only items with a gold label count. A first answer that was not revised is also the last."
        contents.append(Table("before_after", caption, before_after, _BEFORE_AFTER, footnote))
    return Chapter(
        findings,
        [ReportSection("The model's advice", contents)],
        methods="Agreement with the model was counted whether or not its suggestion was shown. Over-reliance is "
        "agreement with its wrong suggestions, and under-reliance is disagreement with its right ones.",
    )


def _assumptions(task: Labellers) -> Sequence[str]:
    """Return what a simulation took for granted about how people rely on advice."""
    stated = (task.cohort.info.model_extra or {}).get("assumptions")
    return list(map(str, stated)) if task.cohort.tables.simulated and isinstance(stated, list) else []


def _the_model(task: Labellers) -> str:
    """Return a sentence on how many suggestions the model made, and how many were right."""
    distinct = task.answers.drop_duplicates(["item", "gold", "suggested"])
    advised = distinct[distinct["suggested"] != ""]
    items = count(distinct["item"].nunique(), "item")
    varied = "" if advised["item"].is_unique else f", {len(advised):,} different ones in all"
    text = f"the model made a suggestion on {advised['item'].nunique():,} of {items}{varied}."
    graded = advised[advised["gold"] != ""]
    if graded.empty:
        return text
    right = int((graded["suggested"] == graded["gold"]).sum())
    return f"{text} It was right on {right:,} and wrong on {len(graded) - right:,}."


def _reliance(task: Labellers) -> Iterator[dict[str, object]]:
    rates = {name: task.results.by_condition(task.outcomes[name]) for name in _RATES}
    for condition, answers in task.conditions.items():
        advised = answers[answers["suggested"] != ""]
        row: dict[str, object] = {
            "task": task.name,
            "condition": condition,
            "aided": task.exposure.aided.get(condition),
            "people": answers["participant"].nunique(),
            "shown": advised["suggestion_shown"].astype(float).mean(),
        }
        for name, grouping in rates.items():
            row |= estimate_values(name, grouping.mean(condition))
        yield row


def _effects(task: Labellers) -> Iterator[dict[str, object]]:
    """Yield each aided condition minus each unaided one."""
    results = task.results
    pairs = [(a, b) for b in task.exposure.unaided for a, aided in task.exposure.aided.items() if aided]
    if not pairs or not results.design.compares_conditions:
        return
    for name in ("label_accuracy", *RELIANCE):
        analysed = results.by_condition(task.outcomes[name])
        unscreened = results.by_condition(task.outcomes[name], results.finished_trials)
        for a, b in pairs:
            comparison = Comparison(analysed, {a: 1, b: -1})
            if len(analysed.present([a, b])) < 2 or not comparison.n:
                continue
            yield {
                "task": task.name,
                "outcome": name,
                **comparison.row(),
                "items": analysed.items[a]["item"].nunique(),
                "unscreened_difference": Comparison(unscreened, comparison.weights).t.difference,
            }


def _why_no_effect(task: Labellers, effects: pd.DataFrame) -> Iterator[str]:
    if not task.exposure.aided:
        yield "the tables do not say who saw the suggestions, so nothing here is an effect of the advice."
    elif not task.exposure.unaided:
        yield "no condition was unaided, so nothing here is an effect of the advice."
    elif not any(task.exposure.aided.values()):
        yield "nobody saw a suggestion, so all of this agreement is the people's own."
    elif not task.results.design.compares_conditions:
        yield "everyone began in one condition, so take the advice's effect from the comparison of sequences."
    elif effects.empty:
        yield "the advice's effect needs people in an aided and an unaided condition."
    elif not effects["outcome"].isin(RELIANCE).any():
        yield (
            f"{listed(task.exposure.unaided)} has no suggestions in the tables, so its agreement is not known. "
            "Fill in `suggested` there too, or import with --unaided."
        )


def _reliance_finding(task: Labellers, reliance: pd.DataFrame, effects: pd.DataFrame) -> Iterator[Finding]:
    """Yield how often people agreed with the model, and how much of that the advice caused."""
    outcome = "over_reliance" if reliance["over_reliance"].notna().any() else "agreement"
    what = "the model's wrong suggestions" if outcome == "over_reliance" else "the model's suggestions"
    assumed = " Simulated reliance is an assumption." if _assumptions(task) else ""
    tested = effects[(effects["outcome"] == outcome) & effects["test_p"].notna()]
    if tested.empty:
        known = reliance[outcome].dropna()
        if len(known) and not task.exposure.unaided:
            yield Finding(
                task.title,
                f"people agreed with {span(known, partial(percent, digits=1))} of {what}. No condition is known to be "
                f"unaided, so the tables cannot say how much of that the advice caused.{assumed}",
            )
        return

    unaided = tested["b"].iloc[0]
    aided = rows(tested[tested["b"] == unaided].sort_values("difference", ascending=False))
    baseline = f"people in {unaided} agreed with {percent(aided[0].mean_b, 1)} of {what} without seeing them."
    if len(aided) <= _NAMED:
        rates = listed(f"{percent(row.mean_a, 1)} in {row.a}" for row in aided)
        excess = listed(map(_excess, aided))
    else:
        least, most = aided[-1], aided[0]
        rates = f"from {percent(least.mean_a, 1)} in {least.a} to {percent(most.mean_a, 1)} in {most.a}"
        excess = f"from {_excess(least)} to {_excess(most)}"
    status = "" if task.cohort.info.plan.primary_outcome == outcome else "exploratory; "
    ending = _few_items(task, aided) + assumed
    yield Finding(
        task.title,
        f"{baseline} With the advice, that was {rates}. {_effect_verdict(task, aided, is_planned=not status)}{ending}",
        f"{baseline} Only the excess over that is an effect of the advice: {excess} ({status}unadjusted "
        f"{coverage(task.alpha)} intervals).{ending}",
    )


def _effect_verdict(task: Labellers, aided: Sequence[Any], *, is_planned: bool) -> str:
    """Return a sentence on which of the aided conditions differ from the unaided one."""
    clear = [row.a for row in aided if row.test_p < task.alpha]
    if not clear:
        return "The data cannot say whether the advice changed it."
    where = "" if len(clear) == len(aided) else f" only in {listed(clear)}"
    caveat = "not adjusted for other tests" if is_planned else "exploratory, and not adjusted for other tests"
    return f"The change is significant{where} ({caveat})."


def _few_items(task: Labellers, aided: Sequence[Any]) -> str:
    """Return a sentence, after a space, if the effect may be peculiar to these items."""
    items = count(aided[0].items, "item")
    doubted = [row.a for row in aided if row.test_p < task.alpha and not row.item_p < task.alpha]
    if doubted:
        where = "" if len(doubted) == len(aided) else f" in {listed(doubted)}"
        return f" The effect rests on {items}, and{where} may not hold for others."
    if aided[0].items < _FEW_ITEMS and not task.cohort.info.plan.items_as_sample:
        return f" The effect rests on only {items}."
    return ""


def _excess(row: Any) -> str:
    return f"{signed(100 * row.difference, 1)} points {interval(100 * row.test_low, 100 * row.test_high, 1)} in {row.a}"


def _against_the_model(task: Labellers) -> Iterator[dict[str, object]]:
    both = task.answers[(task.answers["suggested"] != "") & (task.answers["gold"] != "")]
    people_right = (both["label"] == both["gold"]).astype(float)
    model_right = (both["suggested"] == both["gold"]).astype(float)
    people = task.by_condition(both, people_right)
    model = task.by_condition(both, model_right)
    gain = task.by_condition(both, people_right - model_right, (-1, 1))
    for condition in people.present(task.cohort.conditions):
        yield {
            "task": task.name,
            "condition": condition,
            "people": len(people.values(condition)),
            "items": people.items[condition]["item"].nunique(),
            **estimate_values("people_right", people.mean(condition)),
            "model_right": model.mean(condition).difference,
            **estimate_values("gain", gain.mean(condition)),
        }


def _model_finding(task: Labellers, against: pd.DataFrame) -> Iterator[Finding]:
    if against.empty:
        return
    model, people = (span(against[name], partial(percent, digits=1)) for name in ("model_right", "people_right"))
    text = f"where the model made a suggestion, it alone was right on {model} of the items, and people on {people}."
    verdicts = []
    for way, is_clear in (("better", against["gain_low"] > 0), ("worse", against["gain_high"] < 0)):
        if is_clear.any():
            where = "every condition" if is_clear.all() else listed(against["condition"][is_clear])
            verdicts.append(f"{way} than the model in {where}")
    if verdicts and len(against) > 1:
        text += f" They did {', and '.join(verdicts)} (exploratory)."
    yield Finding(task.title, text)


def _before_and_after(task: Labellers) -> Iterator[dict[str, object]]:
    """Yield a row for each condition in which people answered before the advice, and could then revise."""
    answers = revisable(task.cohort, task.answers)
    graded = answers[answers["gold"] != ""]
    right_before = (graded["first_label"] == graded["gold"]).astype(float)
    right_after = (graded["label"] == graded["gold"]).astype(float)
    before = task.by_condition(graded, right_before)
    after = task.by_condition(graded, right_after)
    change = task.by_condition(graded, right_after - right_before, (-1, 1))
    for condition in before.present(task.cohort.conditions):
        people = len(before.values(condition))
        test = change.mean(condition)
        yield {
            "task": task.name,
            "condition": condition,
            "people": people,
            **estimate_values("before", before.mean(condition)),
            **estimate_values("after", after.mean(condition)),
            **estimate_values("change", test),
            "p": test.p if people >= MIN_TESTED else math.nan,
        }


def _before_after_finding(task: Labellers, table: pd.DataFrame) -> Iterator[Finding]:
    def went(row: Any) -> str:
        return f"from {percent(row.before, 1)} to {percent(row.after, 1)} in {row.condition}"

    def with_change(row: Any) -> str:
        points = with_interval(100 * row.change, 100 * row.change_low, 100 * row.change_high, 1, sign=True)
        return f"{went(row)}, a change of {points} points"

    if 0 < len(table) <= _NAMED:
        unclear = table["condition"][~(table["p"] < task.alpha)]
        where = "" if len(unclear) == len(table) else f" in {listed(unclear)}"
        doubt = f" The data cannot say whether that is a real change{where}." if len(unclear) else ""
        yield Finding(
            task.title,
            f"when people could revise after the advice, accuracy went {listed(map(went, rows(table)))}.{doubt}",
            f"after the advice, accuracy went {listed(map(with_change, rows(table)))} (exploratory; "
            f"{coverage(task.alpha)} intervals).",
        )
    elif len(table):
        before, after = (span(table[name], partial(percent, digits=1)) for name in ("before", "after"))
        yield Finding(task.title, f"accuracy was {before} before the advice, by condition, and {after} after it.")


def _figure(tasks: Sequence[Labellers], reliance: pd.DataFrame, against: pd.DataFrame, level: str) -> Iterator[Figure]:
    data = reliance.merge(against.drop(columns="people"), how="left", on=["task", "condition"])
    by_task = [own for _, own in data.groupby("task", sort=False)]
    drawn = [own for own in by_task if len(own) > 1 and own["gain_low"].notna().any()][: figures.MAX_PANELS]
    if not drawn:
        return
    caption = (
        f"Means over people, with {level} intervals, on the items that have a suggestion. A hollow mark is an unaided "
        "condition."
    )
    caption += tasks_left_out(tasks, drawn)
    yield Figure("reliance", caption, partial(figures.reliance, drawn), (9, 3 * len(drawn)))


def _reliance_table(data: pd.DataFrame, level: str) -> Table:
    meanings = {
        "shown": "Seen is the share of suggestions that were shown.",
        "over_reliance": "Over-reliance is agreement with wrong suggestions.",
        "under_reliance": "Under-reliance is disagreement with right ones.",
        "switch_rate": "Switched is the share of differing first answers that were changed to the suggestion.",
        "request_rate": "Asked is the share of items on which it was asked for.",
    }
    footnote = " ".join(text for column, text in meanings.items() if data[column].notna().any())
    caption = f"Agreement with the model, seen or not: means over people, with {level} intervals."
    return Table("reliance", caption, data, _RELIANCE, footnote, folded=len(data) > UNFOLDED)


def _effect_columns(task: Labellers, level: str, *, shows_unscreened: bool = False) -> list[ReportColumn]:
    return [
        TASK,
        columns.OUTCOME.shown_as("Outcome", lambda row: task.outcomes[row.outcome].title),
        ReportColumn("a", "An aided condition.", "Comparison", columns.pair_name),
        ReportColumn("b", "An unaided condition."),
        columns.MEAN_A,
        columns.MEAN_B,
        *columns.BY_PERSON,
        columns.ITEM_P,
        ReportColumn.page_only(
            f"Effect [{level}]", lambda row: with_interval(row.difference, row.test_low, row.test_high, sign=True)
        ),
        ReportColumn.page_only("p", lambda row: p_value(row.test_p)),
        _ITEMS,
        _UNSCREENED.shown_as("Unscreened" if shows_unscreened else ""),
        *columns.TEST,
    ]


def _effects_table(task: Labellers, data: pd.DataFrame, level: str) -> Table:
    screening_matters = bool(((data["unscreened_difference"] - data["difference"]).abs() > 1e-9).any())
    footnote = f"No p is adjusted. The intervals and tests {_scope(task)}."
    if screening_matters:
        footnote += " Unscreened is the effect among everyone who finished."
    return Table(
        "advice_effects",
        "Exploratory: the effect of the advice, as each aided condition minus the unaided one.",
        data,
        _effect_columns(task, level, shows_unscreened=screening_matters),
        footnote,
        folded=len(data) > UNFOLDED + 1,
    )


def _scope(task: Labellers) -> str:
    return "treat the items as a sample too" if task.cohort.info.plan.items_as_sample else "take the items as given"


def _against_table(task: Labellers, data: pd.DataFrame, level: str) -> Table:
    caption = f"Accuracy against the model alone, on the same items, with {level} intervals."
    footnote = f"Items without a suggestion are left out. The intervals {_scope(task)}."
    return Table("against_model", caption, data, _AGAINST_MODEL, footnote, folded=len(data) > UNFOLDED)
