"""The protocol: the settings, corpus and analysis plan that a live launch freezes. And noticing a later change."""

import json

from crowdtrial.config.errors import UserError
from crowdtrial.config.questionnaires import measures
from crowdtrial.config.study import Study
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.variants import digest
from crowdtrial.study.store.models import Json

_PROMISES = {"reward_cents", "best_bonus_cents", "score_bonus_cents"}
_SHOWN_CHARACTERS = 40


def protocol_of(study: Study, *, defaults: bool = True) -> Json:
    """The settings that may not change once people take part, by their key in the study file.

    The corpus is frozen by its fingerprint instead of its settings, so that it can move to another folder.
    """
    tables = {
        "task": study.task.model_dump(mode="json", exclude_defaults=not defaults),
        "payment": study.payment.model_dump(mode="json", include=_PROMISES, exclude_defaults=not defaults),
        "design": study.design.model_dump(mode="json", exclude_defaults=True),
        **{
            f"conditions.{c.name}": c.model_dump(mode="json", exclude={"participants"}, exclude_defaults=not defaults)
            for c in study.conditions
        },
    }
    return {
        "name": study.name,
        "seed": study.seed,
        "conditions": [condition.name for condition in study.conditions],
        **{f"the quota of {name}": quota for name, quota in study.quotas.items()},
        "recruitment.marketplace": study.recruitment.marketplace,
        "the currency": policy_for(study.recruitment).currency,
        "corpus.classes": study.corpus.classes,
        **{f"corpora.{name}.classes": corpus.classes for name, corpus in study.corpora.items()},
        **measures(study.questionnaires),
        **{f"{table}.{key}": value for table, values in tables.items() for key, value in values.items()},
    }


def protocol_hash(study: Study) -> str:
    return digest(protocol_of(study))


def freeze(study: Study, fingerprint: str, now: float) -> Json:
    """What `Run.frozen` holds. Its `hash` covers the settings, the corpus and the plan."""
    parts = {"design": protocol_of(study), "corpus": fingerprint, "plan": study.plan.model_dump(mode="json")}
    return {"hash": digest(parts), "at": now, **parts}


def check_settings(frozen: Json | None, study: Study) -> None:
    """Refuses a setting that changed, went or came. One that did not exist at the launch may have only its default."""
    if frozen:
        then, now = frozen["design"], protocol_of(study)
        for key in then | protocol_of(study, defaults=False):
            if key not in then or then[key] != now.get(key):
                raise _changed(f"{key} was {_brief(then, key)} and is now {_brief(now, key)}")


def check_corpus(frozen: Json, fingerprint: str) -> None:
    if frozen["corpus"] != fingerprint:
        raise _changed("the corpus, or its split, is not the one that was launched")


def _changed(what: str) -> UserError:
    return UserError(
        f"The live launch froze the design, so that all trials can be compared, but {what}.\n"
        "Change it back, or start a new study with `crowdtrial init`."
    )


def _brief(settings: Json, key: str) -> str:
    text = json.dumps(settings[key], ensure_ascii=False) if key in settings else "not set"
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
