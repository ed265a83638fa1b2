"""The seam for a kind of task. `study.json` names the kind, and everything else in `analysis` goes through here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import Outcome
from crowdtrial.analysis.tables.schema import TableSchema
from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.plugins import TASKS, installed, task_part


@dataclass(frozen=True)
class TaskAnalysis:
    """What a kind's entry point names as its `analysis`. The server imports it to screen, so it imports little."""

    schemas: tuple[TableSchema, ...]
    """The tables beside those of `analysis/tables/model.py`, which every kind has."""
    tidy: Callable[[Tables], Tables]
    """Checks that span columns, and any sorting. Runs once, after each column has its type."""
    evidence: Callable[[Tables], pd.DataFrame]
    """Spam screening, indexed by participant: `rule` (a few words, for the flow table) and `reason` (a sentence), both
    empty for whoever stays, and any columns of evidence. A person's row depends only on their own rows. It is
    given one block and one corpus at a time."""
    chapter: Callable[[Sequence[Cohort]], Chapter]
    """The kind's share of the report, for one task or several side by side. `Cohort.parts` has one trial a person."""
    outcomes: Callable[[Cohort], Sequence[Outcome]] = lambda cohort: ()
    """Every outcome of the kind, for everyone who was randomised, even if it has no values. The first that has some is
    the primary outcome, unless the plan names another."""
    outcome_names: Callable[[Any], Sequence[str]] = lambda study: ()
    """The outcomes that a study file of this kind can give, in the same order."""
    screening_doubts: Callable[[pd.DataFrame, AnalysisPlan], Iterable[str]] = lambda finished, plan: ()
    """From the verdicts of everyone who finished one task: signs that the rules do not fit it."""
    exclusions: Callable[[AnalysisPlan], Sequence[str]] = lambda plan: ()
    """The rules of `evidence`, for a preregistration. Each is the rest of a sentence that begins with `whoever`."""


def kind_named(name: str) -> TaskAnalysis:
    if name not in installed(TASKS):
        raise UserError(f"study.json: kind cannot be {name[:60]!r}. Write {' or '.join(installed(TASKS))}.")
    kind: TaskAnalysis = task_part(name, "analysis")
    return kind
