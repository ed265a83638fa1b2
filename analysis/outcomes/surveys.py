"""Turn numeric answers and the scores of scales into outcomes, named `survey_<name>`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome
from crowdtrial.config.questionnaires import Questionnaire
from crowdtrial.config.questions import Question, Scale
from crowdtrial.config.study import Study
from crowdtrial.files.cells import BLANKS

PREFIX = "survey_"
SCORE_NAMES = {"mean": "mean", "sum": "sum", "sus": "SUS score", "raw_tlx": "raw NASA-TLX score"}
_ASKED = [*TRIAL, "item"]


def survey_outcomes(tables: Tables) -> list[Outcome]:
    """Return the outcomes of the scales, and then of the single questions.

    A question that is asked after each item counts by its mean. A question that `study.json` does not describe counts
    if most of its answers are numbers.
    """
    answers, questionnaires = answers_of(tables), tables.info.questionnaires
    outcomes = [_score(answers, each, scale) for each in questionnaires for scale in each.scales]
    described, scales = questions_of(questionnaires), {outcome.name for outcome in outcomes}
    asked = {str(name): own for name, own in answers.groupby("question", sort=False)}
    for name in dict.fromkeys([*described, *asked]):
        own = asked.get(name)
        if own is None or PREFIX + name in scales:
            continue
        is_outcome = _is_outcome(described[name]) if name in described else is_mostly_numbers(own)
        if is_outcome:
            outcomes.append(_outcome(name, own.set_index(_ASKED)["value"], _bounds(described.get(name))))
    return outcomes


def is_mostly_numbers(answers: pd.DataFrame) -> bool:
    """Return whether most of these rows of `answers_of` are numbers."""
    return bool(answers["value"].notna().mean() > 0.5)


def survey_outcome_names(study: Study) -> list[str]:
    """Return the names of the outcomes that a study's questionnaires can give."""
    names = [scale.name for each in study.questionnaires for scale in each.scales]
    names += [name for name, question in questions_of(study.questionnaires).items() if _is_outcome(question)]
    names += supplementary_questions(study.questionnaires)
    return [PREFIX + name for name in names]


def questions_of(questionnaires: Iterable[Questionnaire]) -> dict[str, Question]:
    """Return the questions by name, with each row of a matrix as one.

    Those of a supplementary page are left out: they can change during a study, so only the answers say what they are.
    """
    return {part.name: part for page in questionnaires if not page.supplementary for part in page.parts}


def supplementary_questions(questionnaires: Iterable[Questionnaire]) -> list[str]:
    """Return the names of the questions on supplementary pages."""
    return [part.name for page in questionnaires if page.supplementary for part in page.parts]


def answers_of(tables: Tables) -> pd.DataFrame:
    """Return every answer that was given, with its numeric `value`.

    These are the rows of `answers.csv`, and the `survey_` columns of `participants.csv` for questions that it lacks.
    """
    listed, people = tables.questionnaire_answers, tables["participants"]
    parts = [listed[[*_ASKED, "question", "answer"]]]
    for column in people.columns[people.columns.str.startswith(PREFIX)]:
        question = column.removeprefix(PREFIX)
        if not (listed["question"] == question).any():
            parts.append(people[["participant"]].assign(block=0, item="", question=question, answer=people[column]))
    answers = pd.concat(parts, ignore_index=True)
    choices = [part.name for page in tables.info.questionnaires for part in page.parts if part.options]
    is_option = answers["question"].isin(choices) & (answers["answer"] != "")  # "N/A" can be one.
    is_blank = answers["answer"].str.casefold().isin(BLANKS - {"none"})  # "None" answers "What went wrong?".
    answers = answers[is_option | ~is_blank]
    return answers.assign(value=_numbers(answers["answer"]))


def item_scores(answers: pd.DataFrame, questionnaire: Questionnaire, scale: Scale) -> pd.DataFrame:
    """Return a column for each question of a scale, as it counts, and a row for each time that all were answered."""
    parts, reversed_items = questionnaire.parts_of(scale), questionnaire.reversed_in(scale)
    names = [part.name for part in parts]
    own = answers[answers["question"].isin(names)]
    scores = own.groupby([*_ASKED, "question"])["value"].mean().unstack().reindex(columns=names).astype(float).dropna()
    for part in parts:
        low, high = _bounds(part) or (np.nan, np.nan)
        if part.name in reversed_items:
            scores[part.name] = low + high - scores[part.name]
        if scale.score in ("sus", "raw_tlx"):
            scores[part.name] = 100 * (scores[part.name] - low) / (high - low)
    return scores


def scale_scores(answers: pd.DataFrame, questionnaire: Questionnaire, scale: Scale) -> "pd.Series[float]":
    """Return a scale's score for each time that all its questions were answered.

    SUS (Brooke 1996) and raw NASA-TLX (Hart 2006) are both the mean of their items, each put on 0 to 100.
    """
    scores = item_scores(answers, questionnaire, scale)
    return scores.sum(axis=1) / (1 if scale.score == "sum" else len(scores.columns))


def _score(answers: pd.DataFrame, questionnaire: Questionnaire, scale: Scale) -> Outcome:
    """Return a scale's outcome."""
    parts = questionnaire.parts_of(scale)
    divisor = 1 if scale.score == "sum" else len(parts)
    ends = list(filter(None, map(_bounds, parts)))
    bounds = None
    if scale.score in ("sus", "raw_tlx"):
        bounds = 0.0, 100.0
    elif len(ends) == len(parts):
        bounds = sum(low for low, _ in ends) / divisor, sum(high for _, high in ends) / divisor
    return _outcome(scale.name, scale_scores(answers, questionnaire, scale), bounds)


def _outcome(name: str, values: "pd.Series[float]", bounds: tuple[float, float] | None) -> Outcome:
    """Return the outcome of these values, whose index is participant, block and item."""
    title = f"“{name.replace('_', ' ')}”"
    answers = values.rename("value").reset_index()
    if len(answers) and (answers["item"] != "").all():
        return Outcome.of_items(PREFIX + name, title, answers, bounds)
    return Outcome(PREFIX + name, title, values.groupby(TRIAL).mean(), bounds=bounds)


def _is_outcome(question: Question) -> bool:
    numbers = question.type == "choice" and _numbers(pd.Series(question.options)).notna().mean() > 0.5
    return question.expect is None and (question.is_numeric or bool(numbers))


def _bounds(question: Question | None) -> tuple[float, float] | None:
    low, high = question.bounds if question else (None, None)
    return None if low is None or high is None else (low, high)


def _numbers(answers: "pd.Series[str]") -> "pd.Series[float]":
    """Read answers as numbers. A comma is a decimal comma, unless it could separate thousands."""
    pointed = answers.str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    values = pd.to_numeric(pointed, errors="coerce").astype(float)
    return values.where(np.abs(values) < 1e100)
