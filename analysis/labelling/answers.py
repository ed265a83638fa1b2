"""The answers to the task's questions, and the outcomes of each trial."""

from collections.abc import Iterable, Iterator

import pandas as pd

from crowdtrial.analysis.labelling.actions import LABEL_QUESTION
from crowdtrial.analysis.outcomes.reliance import RELIANCE, Exposure
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.info import QuestionInfo
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome
from crowdtrial.config.labelling import LabellingStudy

PREFERENCE_VALUES = {"A": 1.0, "tie": 0.5, "B": 0.0}


def task_answers(tables: Tables) -> pd.DataFrame:
    """Return every final answer to a question of the task, attention items included.

    Beside the columns of `TASK_ANSWERS` and each `judge_NAME`, a row has its trial's `condition` and `corpus`, and:

    - `unit`, which names what was judged: the item, one system's output, or a pair in either order.
    - `value`, which is a numeric answer as a number, or 1, 0.5 or 0 for the preferences A, tie and B.
    """
    answers = tables["task_answers"].merge(tables["trials"][[*TRIAL, "condition", "corpus"]], on=TRIAL)
    in_order = answers["system_a"] <= answers["system_b"]
    first = answers["system_a"].where(in_order, answers["system_b"])
    second = answers["system_b"].where(in_order, answers["system_a"])
    unit = answers["corpus"] + "\t" + answers["item"] + "\t" + answers["system"] + "\t" + first + "\t" + second
    return answers.assign(unit=unit, value=values_of(answers, "answer", tables.info.questions))


def values_of(answers: pd.DataFrame, column: str, questions: Iterable[QuestionInfo]) -> "pd.Series[float]":
    """Return a column of answers, such as a judge's, as numbers. Other types than ratings and preferences give NaN."""
    values = pd.Series(float("nan"), answers.index)
    for question in questions:
        is_own = answers["question"] == question.name
        if question.is_numeric:
            values[is_own] = pd.to_numeric(answers.loc[is_own, column], errors="coerce").astype(float)
        elif question.type == "preference":
            values[is_own] = answers.loc[is_own, column].map(PREFERENCE_VALUES).astype(float)
    return values


def standing(tables: Tables) -> pd.DataFrame:
    """Return the labels, with the answer as `label` and the first one as `first_label`.

    They answer the question `label` or else the first choice question, so long as it is about items and not systems.
    """
    answers = task_answers(tables)
    of_systems = set(answers["question"][(answers["system"] != "") | (answers["system_a"] != "")])
    choices = [each.name for each in tables.info.questions if each.type == "choice" and each.name not in of_systems]
    name = LABEL_QUESTION if LABEL_QUESTION in choices else next(iter(choices), None)
    labels = answers[answers["question"] == name].reset_index(drop=True)
    return labels.rename(columns={"answer": "label", "first_answer": "first_label"})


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
    differed = revisable(cohort, answers).query("suggested != '' and first_label != suggested")
    switched = differed.assign(value=differed["label"] == differed["suggested"])
    yield Outcome.of_items("switch_rate", "the switch rate", switched)
    offered = _where_possible(cohort, answers, "on_request", "requested")
    yield Outcome.of_items("request_rate", "the request rate", offered.assign(value=offered["requested"]))
    yield Outcome.of_item_medians("seconds_per_item", "seconds per item", answers.assign(value=answers["seconds"]))
    yield Outcome.of_items("confidence", "confidence", answers.assign(value=answers["confidence"]))
    rating = pd.to_numeric(answers["confidence_rating"], errors="coerce")
    yield Outcome.of_items("confidence_rating", "rated confidence", answers.assign(value=rating), None)


def revisable(cohort: Cohort, answers: pd.DataFrame) -> pd.DataFrame:
    """Return the answers of the conditions in which people answered first, and then saw the advice."""
    return _where_possible(cohort, answers, "after", "revised")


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
