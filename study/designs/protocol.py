"""The protocol: the settings, corpus and analysis plan that a live launch freezes, and the refusal of later changes."""

from crowdtrial.config.differences import differences
from crowdtrial.config.errors import UserError
from crowdtrial.config.questionnaires import measures
from crowdtrial.config.study import Study
from crowdtrial.config.upgrade import TODAYS_DEFAULTS, KeptDefaults, protocol_settings
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.design import settings_digest
from crowdtrial.study.designs.variants import digest
from crowdtrial.study.store.models import Json

_PROMISES = ("reward_cents", "best_bonus_cents", "score_bonus_cents")
_QUOTA = "the quota of "


def protocol_of(study: Study) -> Json:
    """Return the settings that may not change once people take part, by their key in the study file.

    The corpus is frozen by its fingerprint instead of its settings, so that it can move to another folder.
    """
    return {
        "name": study.name,
        "seed": study.seed,
        "conditions": [condition.name for condition in study.conditions],
        **{_QUOTA + name: quota for name, quota in study.quotas.items()},
        "recruitment.marketplace": study.recruitment.marketplace,
        "the currency": policy_for(study.recruitment).currency,
        "corpus.classes": study.corpus.classes,
        **{f"corpora.{name}.classes": corpus.classes for name, corpus in study.corpora.items()},
        **measures(study.questionnaires),
        **_frozen_tables(study.model_dump(mode="json")),
    }


def _frozen_tables(settings: Json) -> Json:
    """Return the settings of the task, the promised pay, the design and the conditions, by their key."""
    tables = {
        "task": settings["task"],
        "payment": {key: settings["payment"][key] for key in _PROMISES},
        "design": settings["design"],
    }
    for condition in settings["conditions"]:
        without_quota = {key: value for key, value in condition.items() if key != "participants"}
        tables[f"conditions.{condition['name']}"] = without_quota
    return {f"{table}.{key}": value for table, values in tables.items() for key, value in values.items()}


def protocol_hash(study: Study) -> str:
    return settings_digest(protocol_of(study))


def freeze(study: Study, fingerprint: str, now: float, kept: KeptDefaults = TODAYS_DEFAULTS) -> Json:
    """Return what `Run.frozen` holds. Its `hash` covers the settings, the corpus and the plan."""
    hashed = {"design": protocol_of(study), "corpus": fingerprint, "plan": study.plan.model_dump(mode="json")}
    return {"hash": digest(hashed), "at": now, **hashed, "defaults": kept.to_store(study.task.kind)}


def exported_protocol(frozen: Json | None) -> Json | None:
    """Return the frozen protocol as `study.json` has it, with its plan in today's shape."""
    if not frozen:
        return None
    kept = {key: value for key, value in frozen.items() if key != "defaults"}
    return kept | {"plan": protocol_settings(frozen)["plan"]}


def frozen_quotas(frozen: Json) -> dict[str, int]:
    """Return each sequence's quota at the launch."""
    return {key.removeprefix(_QUOTA): quota for key, quota in frozen["design"].items() if key.startswith(_QUOTA)}


def check_settings(frozen: Json | None, study: Study) -> None:
    """Refuse a study whose settings differ from the frozen ones."""
    if not frozen:
        return
    at_launch = frozen["design"] | _frozen_tables(protocol_settings(frozen))
    changes = differences(at_launch, protocol_of(study))
    if changes:
        raise _changed(f"{changes[0].setting} was {changes[0].before} and is now {changes[0].after}")


def check_corpus(frozen: Json, fingerprint: str) -> None:
    """Refuse a corpus other than the frozen one."""
    if frozen["corpus"] != fingerprint:
        raise _changed("the corpus, or its split, is not the one that was launched")


def check_segmenter(then: Json, now: Json) -> None:
    """Refuse a corpus's facts if its words are now split by another version of ICU, which changes its fingerprint."""
    before, after = _segmenters(then), _segmenters(now)
    if before and after and before != after:
        raise UserError(
            f"This study split its texts into words with {min(before)}, and this installation has {min(after)}, "
            "so people would not get the same words.\n"
            "Install the version of icu4py that the study began with, as in `pip install icu4py==1.2.0`."
        )


def _segmenters(facts: Json) -> set[str]:
    of_each_task = facts["variants"].values() if "variants" in facts else [facts]
    return {each["segmenter"] for each in of_each_task if each.get("segmenter")}


def _changed(what: str) -> UserError:
    return UserError(
        f"The live launch froze the design, so that all trials can be compared, but {what}.\n"
        "Change it back, or start a new study with `crowdtrial init`."
    )
