"""Splitting studies into screened cohorts, one for each task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from crowdtrial.analysis.screening import run_screening
from crowdtrial.analysis.tables.cohort import Cohort, original_of
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.errors import UserError

MAX_TASKS = 40
MAX_CONDITIONS = 100


def cohorts_of(studies: Sequence[Tables], *, keep_all: bool = False, seed: int | None = None) -> list[Cohort]:
    """Return a screened cohort for each task of each study. Without `seed`, each study uses its own."""
    for key in ("kind", "mode"):
        values = sorted({getattr(tables.info, key) for tables in studies} - {None})
        if len(values) > 1:
            raise UserError(f"These tables mix {values[0]} and {values[1]} data. Analyse each {key} separately.")
    if sum(tables["participants"]["task"].nunique() for tables in studies) > MAX_TASKS:
        raise UserError(f"A report holds at most {MAX_TASKS} tasks. Check the task column, or make several reports.")
    cohorts = []
    for tables in studies:
        if tables["participants"].empty:
            raise UserError(f"{tables.sources['participants']} lists nobody. Export again once people have taken part.")
        for task, people in tables["participants"].groupby("task", sort=False):
            own = tables.only(people["participant"]).without_practice()
            if own["trials"]["condition"].nunique() > MAX_CONDITIONS:
                raise UserError(f"{task} has over the limit of {MAX_CONDITIONS} conditions. Check that column.")
            screening = run_screening(own, keep_all=keep_all)
            verdicts = screening.verdicts.set_index("participant")
            own_seed = own.info.seed if seed is None else seed
            cohorts.append(Cohort(str(task), str(task), own, verdicts, own_seed, keep_all, screening.rules_applied))
    return _with_distinct_names([_screened_as_original(cohort, cohorts) for cohort in cohorts])


def _screened_as_original(cohort: Cohort, cohorts: Sequence[Cohort]) -> Cohort:
    """Give a replay its original's verdicts, since it may leave out the very actions that they rest on."""
    original = original_of(cohort, cohorts)
    return (
        replace(cohort, people=original.people.loc[cohort.people.index], rules_applied=original.rules_applied)
        if original
        else cohort
    )


def _with_distinct_names(cohorts: list[Cohort]) -> list[Cohort]:
    """Lengthen the names that cohorts share: by their replay, then their folder, then their number."""

    def by_replay(cohort: Cohort, _: int) -> str:
        return f", {cohort.info.replay.description}" if cohort.info.replay else ""

    def by_folder(cohort: Cohort, _: int) -> str:
        return f" [{cohort.tables.folder.resolve().name}]" if cohort.tables.folder else ""

    def by_number(_: Cohort, number: int) -> str:
        return f" {number}"

    for suffix in (by_replay, by_folder, by_number):
        counts = Counter(cohort.name for cohort in cohorts)
        cohorts = [
            replace(cohort, name=cohort.name + suffix(cohort, number)) if counts[cohort.name] > 1 else cohort
            for number, cohort in enumerate(cohorts, 1)
        ]
    return cohorts
