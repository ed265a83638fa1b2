"""The report's section on the model's advice: who followed it, what it did, and the model alone."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from crowdtrial.analysis.labelling import figures
from crowdtrial.analysis.labelling.headings import UNFOLDED, estimate, level, only, share_columns
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.outcomes.reliance import RELIANCE
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.report import wording
from crowdtrial.analysis.report.model import Caution, Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    Headings,
    count,
    coverage,
    interval,
    listed,
    number,
    p_value,
    percent,
    rows,
    shown,
    signed,
    span,
    table_of,
    with_interval,
)

_RATES = (*RELIANCE, "switch_rate", "request_rate")
_RELIANCE = "task condition aided people shown " + " ".join(f"{name} {name}_low {name}_high" for name in _RATES)
_EFFECTS = "task outcome a b mean_a mean_b difference low high p item_p items unscreened_difference"
_AGAINST = (
    "task condition people items people_right people_right_low people_right_high model_right gain gain_low gain_high"
)
_NAMED = 3
_FEW_ITEMS = 10


def advice(tasks: Sequence[Labellers]) -> Chapter:
    if not (tasks := [task for task in tasks if (task.answers["suggested"] != "").any()]):
        return Chapter([], [])
    reliance = table_of((row for task in tasks for row in _reliance(task)), _RELIANCE)
    effects = table_of((row for task in tasks for row in _effects(task)), _EFFECTS)
    against = table_of((row for task in tasks for row in _against_the_model(task)), _AGAINST)
    said = [
        (task.title, text)
        for task in tasks
        for text in (
            *_reliance_finding(task, reliance[reliance["task"] == task.name], effects[effects["task"] == task.name]),
            *_model_finding(against[against["task"] == task.name]),
        )
    ]
    blocks: list[SectionContent] = [
        *map(Caution, dict.fromkeys(text for task in tasks for text in _assumptions(task))),
        "People also agree with suggestions that they never saw. So only the excess over an unaided condition is an "
        "effect of the advice.",
        *(f"{task.title}: {_the_model(task)}" for task in tasks),
        *_figure(tasks, reliance, against),
        _reliance_table(tasks, reliance),
        *(Note(f"{task.title}: {text}") for task in tasks for text in _no_effect(task, effects)),
        _effects_table(tasks, effects),
        _against_table(tasks, against),
    ]
    return Chapter(
        wording.findings(said),
        [ReportSection("The model's advice", blocks)],
        methods="Agreement with the model was counted whether or not its suggestion was shown. Over-reliance is "
        "agreement with its wrong suggestions, and under-reliance is disagreement with its right ones.",
        results=wording.results(said),
    )


def _assumptions(task: Labellers) -> Sequence[str]:
    stated = (task.cohort.info.model_extra or {}).get("assumptions")
    return list(map(str, stated)) if task.cohort.tables.simulated and isinstance(stated, list) else []


def _the_model(task: Labellers) -> str:
    pairs = task.answers.drop_duplicates(["item", "gold", "suggested"])
    advised = pairs[pairs["suggested"] != ""]
    graded, items = advised[advised["gold"] != ""], pairs["item"].nunique()
    right = int((graded["suggested"] == graded["gold"]).sum())
    varied = "" if advised["item"].is_unique else f", {len(advised):,} different ones in all"
    text = f"the model made a suggestion on {advised['item'].nunique():,} of {count(items, 'item')}{varied}."
    return f"{text} It was right on {right:,} and wrong on {len(graded) - right:,}." if len(graded) else text


def _reliance(task: Labellers) -> Iterator[dict[str, object]]:
    for condition, answers in task.conditions.items():
        advised = answers[answers["suggested"] != ""]
        row: dict[str, object] = {
            "task": task.name,
            "condition": condition,
            "aided": task.exposure.aided.get(condition),
        }
        row["people"] = answers["participant"].nunique()
        row["shown"] = advised["suggestion_shown"].astype(float).mean()
        for name in _RATES:
            row |= share_columns(name, task.outcome_mean(name, condition))
        yield row


def _effects(task: Labellers) -> Iterator[dict[str, object]]:
    results, trials = Results(task.cohort), task.cohort.tables["trials"]
    pairs = [(a, b) for b in task.exposure.unaided for a, aided in task.exposure.aided.items() if aided]
    if not pairs or not results.layout.compares_conditions:
        return
    finishers = task.cohort.people.index[task.cohort.people["status"] == "complete"]
    finished = trials[(trials["status"] == "complete") & trials["participant"].isin(finishers)]
    for outcome in (task.outcomes[name] for name in ("label_accuracy", *RELIANCE)):
        view = unscreened = results.sample(outcome).view("condition")
        if len(finished) > len(task.cohort.analysed["trials"]):
            unscreened = results.sample(outcome, finished).view("condition")
        for a, b in pairs:
            if len(view.present([a, b])) == 2 and (comparison := view.compare({a: 1, b: -1})).n:
                test = comparison.t
                row: dict[str, object] = {"task": task.name, "outcome": outcome.name, "a": a, "b": b}
                row |= {"mean_a": comparison.values(a).mean(), "mean_b": comparison.values(b).mean()}
                row |= {"difference": test.difference, "low": test.low, "high": test.high, "p": test.p}
                row |= {"item_p": comparison.item_p, "items": view.items[a]["item"].nunique()}
                yield row | {"unscreened_difference": unscreened.compare({a: 1, b: -1}).t.difference}


def _no_effect(task: Labellers, effects: pd.DataFrame) -> Iterator[str]:
    own = effects[effects["task"] == task.name]
    if not task.exposure.aided:
        yield "the tables do not say who saw the suggestions, so nothing here is an effect of the advice."
    elif not task.exposure.unaided:
        yield "no condition was unaided, so nothing here is an effect of the advice."
    elif not any(task.exposure.aided.values()):
        yield "nobody saw a suggestion, so all of this agreement is the people's own."
    elif not Results(task.cohort).layout.compares_conditions:
        yield "everyone began in one condition, so take the advice's effect from the comparison of sequences."
    elif own.empty:
        yield "the advice's effect needs people in an aided and an unaided condition."
    elif not own["outcome"].isin(RELIANCE).any():
        yield (
            f"{listed(task.exposure.unaided)} has no suggestions in the tables, so its agreement is not known. "
            "Fill in `suggested` there too, or import with --unaided."
        )


def _reliance_finding(task: Labellers, reliance: pd.DataFrame, effects: pd.DataFrame) -> Iterator[str]:
    outcome = "over_reliance" if reliance["over_reliance"].notna().any() else "agreement"
    what = "the model's wrong suggestions" if outcome == "over_reliance" else "the model's suggestions"
    assumed = " Simulated reliance is an assumption." if _assumptions(task) else ""
    own = effects[(effects["outcome"] == outcome) & effects["p"].notna()]
    if own.empty:
        if not task.exposure.unaided and len(known := reliance[outcome].dropna()):
            share = span(known, partial(percent, digits=1))
            yield (
                f"people agreed with {share} of {what}. No condition is known to be unaided, so the tables cannot say "
                f"how much of that the advice caused.{assumed}"
            )
        return
    base = own["b"].iloc[0]
    each = rows(own[own["b"] == base].sort_values("difference", ascending=False))
    named = each if len(each) <= _NAMED else [each[0], each[-1]]
    excess = [
        f"{signed(100 * row.difference, 1)} points {interval(100 * row.low, 100 * row.high, 1)} in {row.a}"
        for row in named
    ]
    said = listed(excess) if named is each else f"from {excess[1]} to {excess[0]}"
    planned = "" if task.cohort.info.plan.primary_outcome == outcome else "exploratory; "
    text = (
        f"people in {base} agreed with {percent(each[0].mean_b, 1)} of {what} without seeing them. Only the excess "
        f"over that is an effect of the advice: {said} ({planned}unadjusted {coverage(task.alpha)} intervals)."
    )
    if doubted := [row.a for row in each if row.p < task.alpha and not row.item_p < task.alpha]:
        where = "" if len(doubted) == len(each) else f"in {listed(doubted)} "
        text += f" It rests on {count(each[0].items, 'item')}, and {where}is not shown to hold for others (item p)."
    elif each[0].items < _FEW_ITEMS:
        text += f" It rests on only {count(each[0].items, 'item')}."
    yield text + assumed


def _against_the_model(task: Labellers) -> Iterator[dict[str, object]]:
    for condition, answers in task.conditions.items():
        if len(both := answers[(answers["suggested"] != "") & (answers["gold"] != "")]):
            person, model = ((both[name] == both["gold"]).astype(float) for name in ("label", "suggested"))
            yield {
                "task": task.name,
                "condition": condition,
                "people": both["participant"].nunique(),
                "items": both["item"].nunique(),
                **share_columns("people_right", task.mean(both, person)),
                "model_right": task.mean(both, model).difference,
                **share_columns("gain", task.mean(both, person - model), -1),
            }


def _model_finding(against: pd.DataFrame) -> Iterator[str]:
    if against.empty:
        return

    model, people = (span(against[name], partial(percent, digits=1)) for name in ("model_right", "people_right"))
    above, below = against["condition"][against["gain_low"] > 0], against["condition"][against["gain_high"] < 0]
    verdicts = [
        f"{way} than the model in {'every condition' if len(names) == len(against) else listed(names)}"
        for way, names in (("better", above), ("worse", below))
        if len(names)
    ]
    verdict = (
        f" On these items they did {', and '.join(verdicts)} (exploratory)." if verdicts and len(against) > 1 else ""
    )
    yield (
        f"where the model made a suggestion, it alone was right on {model} of the items, and people on {people}."
        + verdict
    )


def _figure(tasks: Sequence[Labellers], reliance: pd.DataFrame, against: pd.DataFrame) -> Iterator[Figure]:
    data = reliance.merge(against.drop(columns="people"), how="left", on=["task", "condition"])
    drawn = [own for _, own in data.groupby("task", sort=False) if len(own) > 1 and own["gain_low"].notna().any()]
    if drawn := drawn[: figures.MAX_PANELS]:
        caption = (
            f"Means of people, with {level(tasks)} intervals, on the items that have a suggestion. A hollow mark is an "
            "unaided condition."
        )
        yield Figure("reliance", caption + only(tasks, drawn), partial(figures.reliance, drawn), (9, 3 * len(drawn)))


def _reliance_table(tasks: Sequence[Labellers], data: pd.DataFrame) -> Table:
    headings: Headings = {
        "Condition": "condition",
        "People": "people",
        "Seen": lambda row: percent(row.shown),
        "Agreement": estimate("agreement"),
        "Over-reliance": estimate("over_reliance"),
        "Under-reliance": estimate("under_reliance"),
        "Switched": lambda row: number(row.switch_rate),
        "Asked": lambda row: number(row.request_rate),
    }
    meanings = {
        "shown": "Seen is the share of suggestions that were shown.",
        "over_reliance": "Over-reliance is agreement with wrong suggestions.",
        "under_reliance": "Under-reliance is disagreement with right ones.",
        "switch_rate": "Switched is the share of differing first answers that were changed to the suggestion.",
        "request_rate": "Asked is the share of items on which it was asked for.",
    }
    footnote = " ".join(text for column, text in meanings.items() if data[column].notna().any())
    caption = f"Agreement with the model, seen or not: means of people, with {level(tasks)} intervals."
    return Table("reliance", caption, data, shown(data, headings), footnote, len(data) > UNFOLDED)


def _effects_table(tasks: Sequence[Labellers], data: pd.DataFrame) -> Table:
    headings: Headings = {
        "Outcome": lambda row: tasks[0].outcomes[row.outcome].title,
        "Comparison": lambda row: f"{row.a} − {row.b}",
        f"Effect [{level(tasks)}]": lambda row: with_interval(row.difference, row.low, row.high, sign=True),
        "p": lambda row: p_value(row.p),
        "Items": "items",
        "Item p": lambda row: p_value(row.item_p),
    }
    footnote = "No p is adjusted. Item p asks whether the effect would hold for new items too."
    if ((data["unscreened_difference"] - data["difference"]).abs() > 1e-9).any():
        headings["Unscreened"] = lambda row: signed(row.unscreened_difference)
        footnote += " Unscreened is the effect among everyone who finished."
    caption = "Exploratory: the effect of the advice, as each aided condition minus the unaided one."
    return Table("advice_effects", caption, data, shown(data, headings), footnote, len(data) > UNFOLDED + 1)


def _against_table(tasks: Sequence[Labellers], data: pd.DataFrame) -> Table:
    headings: Headings = {
        "Condition": "condition",
        "Items": "items",
        "People right": estimate("people_right"),
        "Model right": lambda row: number(row.model_right),
        "People − model": estimate("gain", sign=True),
    }
    caption = f"Accuracy against the model alone, on the same items, with {level(tasks)} intervals."
    footnote = "Items without a suggestion are left out. The intervals take the items as given."
    return Table("against_model", caption, data, shown(data, headings), footnote, len(data) > UNFOLDED)
