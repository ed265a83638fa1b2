"""Finding the schema of a kind of task's study file, and the tables in it."""

import difflib
from collections.abc import Iterable, Iterator
from typing import get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.plugins import TASKS, installed, task_part
from crowdtrial.config.question_types.base import label_key
from crowdtrial.config.study import Study

_MISSPELLING = 0.8
"""The least likeness of a misspelling. `minuets` reaches it for `minutes`, and `image_column` not for `item_column`."""


def study_model(kind: str) -> type[Study]:
    """Return the class that validates a study file of this kind of task."""
    if kind not in installed(TASKS):
        raise UserError(f"task.kind cannot be {kind!r}. Did you mean {nearest(kind, installed(TASKS))!r}?")
    model: type[Study] = task_part(kind, "settings")
    return model


def plan_model(kind: str) -> type[AnalysisPlan]:
    """Return the class that validates the `[plan]` of this kind of task."""
    model = table_model(study_model(kind).model_fields["plan"])
    assert model and issubclass(model, AnalysisPlan)
    return model


def table_model(setting: FieldInfo) -> type[BaseModel] | None:
    """Return the class of the table, or tables, that a key holds. Return None for a plain setting."""
    for candidate in (setting.annotation, *get_args(setting.annotation)):
        if isinstance(candidate, type) and issubclass(candidate, BaseModel):
            return candidate
    return None


def tables_of(model: type[BaseModel], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], type[BaseModel]]]:
    """Yield every table of a study file with its path, the top one first."""
    yield path, model
    for name, setting in model.model_fields.items():
        if nested := table_model(setting):
            yield from tables_of(nested, (*path, name))


def refuse_other_kinds(plan: object, kind: str) -> None:
    """Refuse, by name, a setting or primary outcome of an unchecked plan that only other kinds of task have."""
    if not isinstance(plan, dict):
        return
    own = plan_model(kind)
    for key in plan:
        if key in own.model_fields:
            continue
        owners = [other for other in installed(TASKS) if key in plan_model(other).model_fields]
        if owners:
            raise UserError(f"plan.{key} is for a {' or '.join(owners)} study, and this is a {kind} study. Remove it.")
    outcome = plan.get("primary_outcome")
    if outcome is None or not own.outcomes or outcome in own.outcomes:
        return
    owners = [other for other in installed(TASKS) if outcome in plan_model(other).outcomes]
    if owners:
        raise UserError(
            f"plan.primary_outcome cannot be {outcome!r}, which is an outcome of a {' or '.join(owners)} study. "
            f"A {kind} study has {', '.join(own.outcomes)} and survey_<name>."
        )


def nearest(word: str, known: Iterable[str]) -> str:
    """Return the known word that is most like this one."""
    return max(known, key=lambda other: _likeness(word, other))


def misspelt_setting(name: str, known: Iterable[str]) -> str | None:
    """Return the setting that this name misspells or cuts short, or None if it is like none of them."""
    candidates = [
        other for other in known if _likeness(name, other) >= _MISSPELLING or other.startswith(f"{name.lower()}_")
    ]
    return nearest(name, candidates) if candidates else None


def _likeness(word: str, other: str) -> float:
    return difflib.SequenceMatcher(None, label_key(word[:200]), label_key(other)).ratio()
