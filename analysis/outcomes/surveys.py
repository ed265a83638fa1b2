"""Numeric answers as outcomes, named `survey_<question>`."""

import numpy as np
import pandas as pd

from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome
from crowdtrial.config.study import Study

PREFIX = "survey_"
_NO_ANSWER = ["", "na", "n/a", "#n/a", "nan", "null"]


def survey_outcomes(cohort: Cohort) -> list[Outcome]:
    """A question counts if most of its answers are numbers. One asked after each item counts by its mean."""
    answers = _answers(cohort)
    answers = answers.assign(value=_numbers(answers["answer"]))
    return [
        Outcome(PREFIX + str(name), f"“{str(name).replace('_', ' ')}”", own.groupby(TRIAL)["value"].mean())
        for name, own in answers.groupby("question", sort=False)
        if own["value"].notna().mean() > 0.5
    ]


def survey_outcome_names(study: Study) -> list[str]:
    """Those that a study file can give."""
    return [PREFIX + question.name for question in study.pages.survey]


def _answers(cohort: Cohort) -> pd.DataFrame:
    """The rows of `answers.csv`, and the survey columns of `participants.csv` that it lacks."""
    listed, people = cohort.tables["answers"], cohort.tables["participants"]
    columns = [
        people[["participant"]].assign(block=0, question=question, answer=people[name])
        for name in people.columns
        if (question := name.removeprefix(PREFIX)) != name and not (listed["question"] == question).any()
    ]
    answers = pd.concat([listed[[*TRIAL, "question", "answer"]], *columns], ignore_index=True)
    return answers[~answers["answer"].str.casefold().isin(_NO_ANSWER)]


def _numbers(answers: "pd.Series[str]") -> "pd.Series[float]":
    """With a decimal comma, unless it could part thousands."""
    pointed = answers.str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    values = pd.to_numeric(pointed, errors="coerce").astype(float)
    return values.where(np.abs(values) < 1e100)
