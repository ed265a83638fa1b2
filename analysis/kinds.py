"""What a kind of task supplies to the analysis. The rest of `analysis` reaches a kind only through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.screening_rules import SpamScreening
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import Outcome, OutcomeShape
from crowdtrial.analysis.tables.schema import TableSchema
from crowdtrial.config.errors import UserError
from crowdtrial.config.plugins import TASKS, installed, task_part


@dataclass(frozen=True)
class TaskAnalysis:
    """What a kind's entry point names as its `analysis`. The server imports it to screen, so it imports little."""

    schemas: tuple[TableSchema, ...]
    """The tables beside those of `analysis/tables/model.py`, which every kind has."""
    tidy: Callable[[Tables], Tables]
    """Checks that span columns, and any sorting. Runs once, after each column has its type."""
    screening: SpamScreening
    """The kind's own screening rules, and the evidence that they test."""
    chapter: Callable[[Sequence[Cohort]], Chapter]
    """The kind's share of the report, for one task or several side by side. `Cohort.parts` has one trial a person."""
    outcomes: Callable[[Cohort], Sequence[Outcome]] = lambda cohort: ()
    """Every outcome of the kind, for everyone who was randomised, even if it has no values. The first that has some is
    the primary outcome, unless the plan names another."""
    outcome_names: Callable[[Any], Sequence[str]] = lambda study: ()
    """The outcomes that a study file of this kind can give, in the same order."""
    outcome_shape: Callable[[Any, str], OutcomeShape] = lambda study, name: OutcomeShape()
    """What a study file of this kind says of one of those outcomes."""
    outcome_definition: Callable[[Any, str], str] = lambda study, name: ""
    """How it is measured, where that depends on the study file."""

    def has_data(self, tables: Tables) -> bool:
        """Say whether the tables include any of the kind's own. A study of questionnaires alone has none."""
        has_own_table = any(schema.name in tables.sources for schema in self.schemas)
        return has_own_table or bool(tables.info.questions) or not self.schemas


def kind_named(name: str) -> TaskAnalysis:
    """Return the analysis of an installed kind of task."""
    if name not in installed(TASKS):
        raise UserError(f"study.json: kind cannot be {name[:60]!r}. Write {' or '.join(installed(TASKS))}.")
    kind: TaskAnalysis = task_part(name, "analysis")
    return kind
