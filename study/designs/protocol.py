"""Freezing a live study's design and analysis plan, and noticing a later change."""

import hashlib
import json
from typing import TYPE_CHECKING, Any

from crowdtrial.config.errors import UserError
from crowdtrial.config.study import Study

if TYPE_CHECKING:
    from crowdtrial.study.workspace import Workspace

_PROMISES = {"reward_cents", "best_bonus_cents", "score_bonus_cents"}
_SHOWN_CHARACTERS = 40


def protocol_of(study: Study) -> dict[str, Any]:
    """The settings that may not change once people take part, by their key in the study file.

    The corpus is frozen by its fingerprint instead of its settings, so that it can move to another folder.
    """
    tables = {
        "task": study.task.model_dump(mode="json"),
        "payment": study.payment.model_dump(mode="json", include=_PROMISES),
        **{f"conditions.{c.name}": c.model_dump(mode="json", exclude={"participants"}) for c in study.conditions},
    }
    return {
        "name": study.name,
        "seed": study.seed,
        "conditions": [condition.name for condition in study.conditions],
        **{f"the quota of {name}": quota for name, quota in study.quotas.items()},
        "recruitment.marketplace": study.recruitment.marketplace,
        "the currency": study.recruitment.currency,
        "corpus.classes": study.corpus.classes,
        **{f"{table}.{key}": value for table, values in tables.items() for key, value in values.items()},
    }


def protocol_hash(study: Study) -> str:
    return _digest(protocol_of(study))


def frozen_record(workspace: "Workspace", now: float) -> dict[str, Any]:
    """What `Run.frozen` holds. Its `hash` covers the design, the corpus and the plan."""
    parts = {
        "design": protocol_of(workspace.study),
        "corpus": workspace.task.facts()["fingerprint"],
        "plan": workspace.study.plan.model_dump(mode="json"),
    }
    return {"hash": _digest(parts), "at": now, **parts}


def check_protocol(workspace: "Workspace") -> None:
    """Refuses settings or a corpus that differ from the frozen ones."""
    frozen = check_settings(workspace)
    if frozen and frozen["corpus"] != workspace.task.facts()["fingerprint"]:
        raise _changed("the corpus, or its split, is not the one that was launched")


def check_settings(workspace: "Workspace", prefix: str = "") -> dict[str, Any] | None:
    """Refuses a change to a frozen setting whose key starts with `prefix`. Returns the frozen record, if any."""
    with workspace.store.read() as session:
        frozen = workspace.store.run(session).frozen
    design = protocol_of(workspace.study)
    for key, was in frozen["design"].items() if frozen else ():
        if key.startswith(prefix) and design.get(key) != was:
            raise _changed(f"{key} was {_brief(was)} and is now {_brief(design.get(key))}")
    return frozen


def _changed(what: str) -> UserError:
    return UserError(
        f"The live launch froze the design, so that all trials can be compared, but {what}.\n"
        "Change it back, or start a new study with `crowdtrial init`."
    )


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
