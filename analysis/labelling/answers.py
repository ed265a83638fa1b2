"""From actions to the answer that stands on each item, and the outcomes of each trial."""

from collections.abc import Iterator

import pandas as pd

from crowdtrial.analysis.labelling.schemas import LABEL, REQUEST, UNDO, UNSURE
from crowdtrial.analysis.outcomes.reliance import RELIANCE, Exposure
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome
from crowdtrial.config.labelling import LabellingStudy

_KEPT = ["item", "label", "confidence", "confidence_rating", "attention"]


def standing(tables: Tables) -> pd.DataFrame:
    """Return the last answer to each item of each trial, attention items included. "Not sure" has no label.

    What is known of the item may be on any of its rows: a suggestion, say, only on that of the revised answer.
    """
    actions = tables["actions"].reset_index(drop=True)
    visit = actions.groupby([*TRIAL, "item"], sort=False).ngroup()
    given = actions["action"].isin([LABEL, UNSURE])
    facts = pd.DataFrame(
        {
            **{name: actions[name].where(actions[name] != "").groupby(visit).last() for name in ("gold", "suggested")},
            "suggestion_confidence": actions["suggestion_confidence"].groupby(visit).last(),
            "suggestion_shown": actions["suggestion_shown"].groupby(visit).max(),
            "first_label": actions["label"].where(given).groupby(visit).first(),
            "revised": given.groupby(visit).sum() > 1,
            "requested": (actions["action"] == REQUEST).groupby(visit).any(),
            "seconds": actions["item_seconds"]
            .groupby(visit)
            .last()
            .fillna(_gaps(actions).groupby(visit).sum(skipna=False)),
        }
    ).fillna({"gold": "", "suggested": ""})
    last = actions.assign(visit=visit)[given | (actions["action"] == UNDO)].drop_duplicates("visit", keep="last")
    answers = last.loc[last["action"] != UNDO, [*TRIAL, "visit", *_KEPT]].join(facts, on="visit")
    return answers.drop(columns="visit").merge(tables["trials"][[*TRIAL, "condition", "corpus"]], on=TRIAL)


def _gaps(actions: pd.DataFrame) -> "pd.Series[float]":
    """Return the time since the action before. Actions at one instant share it, and one at 0 has none that is known."""
    moment = [*TRIAL, "seconds"]
    at_once = actions.groupby(moment).size().rename("together").reset_index()
    since = at_once.groupby(TRIAL)["seconds"].diff().fillna(at_once["seconds"].where(at_once["seconds"] > 0))
    gaps = actions[moment].merge(at_once.assign(gap=since / at_once["together"]), how="left", on=moment)["gap"]
    return gaps.astype(float)


def counted(tables: Tables) -> pd.DataFrame:
    """Return the final answers that count for outcomes. Two corpora may use the same IDs, so `item` has its corpus."""
    answers = standing(tables).query("not attention")
    several = tables["trials"]["corpus"].nunique() > 1
    return answers.assign(
        id=answers["item"], item=answers["corpus"] + "/" + answers["item"] if several else answers["item"]
    )


def outcomes(cohort: Cohort) -> list[Outcome]:
    return list(outcomes_of(cohort, counted(cohort.tables)))


def outcomes_of(cohort: Cohort, answers: pd.DataFrame) -> Iterator[Outcome]:
    graded = answers[answers["gold"] != ""]
    yield Outcome.of_items("label_accuracy", "label accuracy", graded.assign(value=graded["label"] == graded["gold"]))
    yield from Exposure(cohort, answers).outcomes()
    differed = _where_possible(cohort, answers, "after", "revised").query(
        "suggested != '' and first_label != suggested"
    )
    switched = differed.assign(value=differed["label"] == differed["suggested"])
    yield Outcome.of_items("switch_rate", "the switch rate", switched)
    offered = _where_possible(cohort, answers, "on_request", "requested")
    yield Outcome.of_items("request_rate", "the request rate", offered.assign(value=offered["requested"]))
    trials = answers.groupby(TRIAL)
    yield Outcome("seconds_per_item", "seconds per item", trials["seconds"].median())
    yield Outcome("confidence", "confidence", trials["confidence"].mean(), bounds=(0, 1))
    rating = pd.to_numeric(answers["confidence_rating"], errors="coerce").astype(float)
    yield Outcome("confidence_rating", "rated confidence", answers.assign(value=rating).groupby(TRIAL)["value"].mean())


def _where_possible(cohort: Cohort, answers: pd.DataFrame, when: str, column: str) -> pd.DataFrame:
    """Return the answers of the conditions with this timing or, if `study.json` does not say, where anyone did it."""
    possible = answers.groupby("condition")[column].any().to_dict()
    for condition in cohort.info.conditions:
        if "suggestions" in condition.switches:
            possible[condition.name] = condition.switches["suggestions"] == when
    return answers[answers["condition"].isin([name for name, allowed in possible.items() if allowed])]


def outcome_names(study: LabellingStudy) -> list[str]:
    timings = {condition.suggestions for condition in study.conditions}
    possible = {
        "label_accuracy": True,
        **dict.fromkeys(RELIANCE, any(study.for_block(b).task.has_model for s in study.sequences for b in s.blocks)),
        "switch_rate": "after" in timings,
        "request_rate": "on_request" in timings,
        "seconds_per_item": True,
        "confidence": any(condition.ask_confidence for condition in study.conditions),
    }
    return [name for name, given in possible.items() if given]
