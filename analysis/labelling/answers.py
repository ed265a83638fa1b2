"""The answers to the task's questions, and the outcomes of each trial."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from crowdtrial.analysis.labelling.actions import LABEL_QUESTION
from crowdtrial.analysis.labelling.questions import Answered
from crowdtrial.analysis.outcomes.planned import item_columns_of, refuse_unknown, splits_of
from crowdtrial.analysis.outcomes.reliance import Exposure
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.info import QuestionInfo
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome, item_column
from crowdtrial.analysis.tables.schema import as_text
from crowdtrial.config.question_types.options import FIRST, SECOND, TIE

_PREFERENCE_VALUES = {FIRST: 1.0, TIE: 0.5, SECOND: 0.0}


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
            values[is_own] = answers.loc[is_own, column].map(_PREFERENCE_VALUES).astype(float)
    return values


def counted_answers(tables: Tables) -> pd.DataFrame:
    """Return the answers that count for outcomes, with what `items.csv` adds to them.

    Two corpora may use the same IDs, so `item` has its corpus, and `id` is without it.
    """
    answers = task_answers(tables).query("not attention")
    items = tables["items"]
    added = {"id": answers["item"], "word_offsets": _of_items(answers, items, "word_offsets", "system")}
    for column in item_columns_of(tables.info.plan):
        setting = "split_by" if column in splits_of(tables.info.plan) else "compare"
        refuse_unknown(setting, column, map(str, items.columns), "column of the items")
        added[item_column(column)] = _of_items(answers, items, column, "system")
    if items["length"].notna().any() and (answers["system_a"] != "").any():
        for side in "ab":
            lengths = _of_items(answers, items, "length", f"system_{side}")
            added[f"length_{side}"] = pd.to_numeric(lengths, errors="coerce")
    if tables["trials"]["corpus"].nunique() > 1:
        added["item"] = answers["corpus"] + "/" + answers["item"]
    return answers.assign(**added)


def _of_items(answers: pd.DataFrame, items: pd.DataFrame, column: str, system: str) -> "pd.Series[str]":
    """Return each answer's value in `items.csv`: its output's, or else one that all its item's outputs share."""
    items = items.assign(value=as_text(items[column]))
    items = items[items["value"] != ""]
    if items.empty:
        return pd.Series("", answers.index, dtype=str)
    keys = ["corpus", "item"] if (items["corpus"] != "").any() else ["item"]
    wanted = answers[keys].assign(system=answers[system])
    of_output = wanted.merge(items.drop_duplicates([*keys, "system"])[[*keys, "system", "value"]], how="left")["value"]
    shared = items.drop_duplicates([*keys, "value"]).drop_duplicates(keys, keep=False)
    of_item = wanted.merge(shared[[*keys, "value"]], how="left")["value"]
    return of_output.fillna(of_item).fillna("").set_axis(answers.index)


def label_question(questions: Sequence[QuestionInfo], *, has_systems: bool) -> str | None:
    """Return the name of the question that counts as the label: `label` or else, without systems, the first choice."""
    choices = [question.name for question in questions if question.type == "choice"]
    if LABEL_QUESTION in choices:
        return LABEL_QUESTION
    return choices[0] if choices and not has_systems else None


def has_systems(answers: pd.DataFrame) -> bool:
    return bool((answers["system"] != "").any() or (answers["system_a"] != "").any())


def labels_among(answers: pd.DataFrame, questions: Sequence[QuestionInfo]) -> pd.DataFrame:
    """Return the labels, with the answer as `label` and the first one as `first_label`."""
    name = label_question(questions, has_systems=has_systems(answers))
    labels = answers[answers["question"] == name].reset_index(drop=True)
    return labels.rename(columns={"answer": "label", "first_answer": "first_label"})


def by_question(answers: pd.DataFrame, questions: Sequence[QuestionInfo]) -> list[Answered]:
    """Split the answers by question."""
    label = label_question(questions, has_systems=has_systems(answers))
    return [Answered(each, answers[answers["question"] == each.name], each.name == label) for each in questions]


def outcomes(cohort: Cohort) -> list[Outcome]:
    """Return every outcome, in the order of `study_outcomes.outcome_names`."""
    answers = counted_answers(cohort.tables)
    of_systems = has_systems(answers)
    questions = by_question(answers, cohort.info.questions)
    others = [each for each in questions if of_systems or not each.is_label]
    of_answers = [outcome for each in others if not each.is_label for outcome in each.answer_outcomes()]
    of_gold = [outcome for each in questions for outcome in each.gold_outcomes()]
    of_label = []
    if not questions or any(each.is_label for each in questions):
        of_label = list(label_outcomes(cohort, labels_among(answers, cohort.info.questions)))
    found = [*of_answers, *of_label, *of_gold] if of_systems else [*of_label, *of_gold, *of_answers]
    found += [outcome for each in others if each.is_label for outcome in each.answer_outcomes()]
    found += [outcome for each in questions for outcome in each.reliance_outcomes()]
    found += screen_outcomes(answers)
    by_name: dict[str, Outcome] = {}
    for outcome in found:
        if outcome.question or outcome.name not in by_name:  # a question may be called `confidence`
            by_name[outcome.name] = outcome
    return list(by_name.values())


def label_outcomes(cohort: Cohort, answers: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the accuracy of the labels, the reliance on suggestions, and how often people switched or asked."""
    graded = answers[answers["gold"] != ""]
    yield Outcome.of_items("label_accuracy", "label accuracy", graded.assign(value=graded["label"] == graded["gold"]))
    yield from Exposure(cohort, answers).outcomes()
    differed = revisable(cohort, answers).query("suggested != '' and first_label != suggested")
    switched = differed.assign(value=differed["label"] == differed["suggested"])
    yield Outcome.of_items("switch_rate", "the switch rate", switched)
    offered = _where_possible(cohort, answers, "on_request", "requested")
    yield Outcome.of_items("request_rate", "the request rate", offered.assign(value=offered["requested"]))


def screen_outcomes(answers: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the time and the confidence, which all the questions about one item share."""
    if answers["question"].nunique() > 1:
        repeat = answers.groupby([*TRIAL, "unit", "question"]).cumcount()
        answers = answers[~answers[[*TRIAL, "unit"]].assign(repeat=repeat).duplicated()]
    yield Outcome.of_item_medians("seconds_per_item", "seconds per item", answers.assign(value=answers["seconds"]))
    yield Outcome.of_items("confidence", "confidence", answers.assign(value=answers["confidence"]))
    rating = pd.to_numeric(answers["confidence_rating"], errors="coerce")
    rated = answers.assign(value=rating)
    ends = (rating.min(), rating.max())
    yield Outcome.of_items("confidence_rating", "rated confidence", rated, None, answer_range=ends)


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
