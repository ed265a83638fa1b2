"""Numeric answers and the scores of scales as outcomes, named `survey_<name>`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome
from crowdtrial.config.questionnaires import Questionnaire
from crowdtrial.config.questions import Question, Scale
from crowdtrial.config.study import Study

PREFIX = "survey_"
_ASKED = [*TRIAL, "item"]
_NO_ANSWER = ["", "na", "n/a", "#n/a", "nan", "null"]


def survey_outcomes(tables: Tables) -> list[Outcome]:
    """Scales, then single answers. What is asked after each item counts by its mean.

    A question that `study.json` does not describe counts if most of its answers are numbers.
    """
    answers, questionnaires = answers_of(tables), tables.info.questionnaires
    outcomes = [_score(answers, each, scale) for each in questionnaires for scale in each.scales]
    described, scales = questions_of(questionnaires), {outcome.name for outcome in outcomes}
    asked = {str(name): own for name, own in answers.groupby("question", sort=False)}
    for name in dict.fromkeys([*described, *asked]):
        if (own := asked.get(name)) is None or PREFIX + name in scales:
            continue
        if _is_outcome(described[name]) if name in described else own["value"].notna().mean() > 0.5:
            outcomes.append(_outcome(name, own.set_index(TRIAL)["value"], _bounds(described.get(name))))
    return outcomes


def survey_outcome_names(study: Study) -> list[str]:
    """Those that a study file can give."""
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
    return [part.name for page in questionnaires if page.supplementary for part in page.parts]


def answers_of(tables: Tables) -> pd.DataFrame:
    """The rows of `answers.csv` and the survey columns of `participants.csv` that it lacks, with a numeric `value`."""
    listed, people = tables["answers"], tables["participants"]
    columns = [
        people[["participant"]].assign(block=0, item="", question=question, answer=people[name])
        for name in people.columns
        if (question := name.removeprefix(PREFIX)) != name and not (listed["question"] == question).any()
    ]
    answers = pd.concat([listed[[*_ASKED, "question", "answer"]], *columns], ignore_index=True)
    choices = [name for name, question in questions_of(tables.info.questionnaires).items() if question.options]
    is_option = answers["question"].isin(choices) & (answers["answer"] != "")  # "N/A" can be one.
    answers = answers[is_option | ~answers["answer"].str.casefold().isin(_NO_ANSWER)]
    return answers.assign(value=_numbers(answers["answer"]))


def item_scores(answers: pd.DataFrame, questionnaire: Questionnaire, scale: Scale) -> pd.DataFrame:
    """A column for each question, as it counts, and a row for each time that someone answered them all."""
    parts, turned = questionnaire.parts_of(scale), questionnaire.reversed_in(scale)
    names = [part.name for part in parts]
    own = answers[answers["question"].isin(names)]
    scores = own.groupby([*_ASKED, "question"])["value"].mean().unstack().reindex(columns=names).astype(float).dropna()
    for part in parts:
        low, high = _bounds(part) or (np.nan, np.nan)
        if part.name in turned:
            scores[part.name] = low + high - scores[part.name]
        if scale.score in ("sus", "raw_tlx"):
            scores[part.name] = 100 * (scores[part.name] - low) / (high - low)
    return scores


def _score(answers: pd.DataFrame, questionnaire: Questionnaire, scale: Scale) -> Outcome:
    """SUS (Brooke 1996) and raw NASA-TLX (Hart 2006) are both the mean of their items, each put on 0 to 100."""
    scores, bounds = item_scores(answers, questionnaire, scale), None
    divisor = 1 if scale.score == "sum" else len(scores.columns)
    ends = [own for part in questionnaire.parts_of(scale) if (own := _bounds(part))]
    if scale.score in ("sus", "raw_tlx"):
        bounds = 0.0, 100.0
    elif len(ends) == len(scores.columns):
        bounds = sum(low for low, _ in ends) / divisor, sum(high for _, high in ends) / divisor
    return _outcome(scale.name, scores.sum(axis=1) / divisor, bounds)


def _outcome(name: str, values: "pd.Series[float]", bounds: tuple[float, float] | None) -> Outcome:
    return Outcome(PREFIX + name, f"“{name.replace('_', ' ')}”", values.groupby(TRIAL).mean(), bounds=bounds)


def _is_outcome(question: Question) -> bool:
    numbers = question.type == "choice" and _numbers(pd.Series(question.options)).notna().mean() > 0.5
    return question.expect is None and (question.is_numeric or bool(numbers))


def _bounds(question: Question | None) -> tuple[float, float] | None:
    low, high = question.bounds if question else (None, None)
    return None if low is None or high is None else (low, high)


def _numbers(answers: "pd.Series[str]") -> "pd.Series[float]":
    """With a decimal comma, unless it could part thousands."""
    pointed = answers.str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    values = pd.to_numeric(pointed, errors="coerce").astype(float)
    return values.where(np.abs(values) < 1e100)
