"""Decide whether a worker meets a HIT's qualification requirements."""

import operator
from collections.abc import Mapping
from typing import Any

from crowdtrial.hits.standins.mturk.records import Hit, Records

Scores = Mapping[str, int | str | None]
"""For each qualification type, a worker has a number, a locale such as `US-PA`, or None if they lack it."""

_ORDERS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}


def unmet(records: Records, hit: Hit, worker: str, scores: Scores) -> set[str]:
    """Return the `ActionsGuarded` of each requirement that fails. One that is not known here counts as met."""
    known = {type_id: each.scores.get(worker) for type_id, each in records.qualifications.items()} | dict(scores)
    return {
        each.get("ActionsGuarded", "Accept")
        for each in hit.requirements
        if each["QualificationTypeId"] in known and not _holds(each, known[each["QualificationTypeId"]])
    }


def _holds(requirement: dict[str, Any], score: int | str | None) -> bool:
    comparator = requirement["Comparator"]
    if score is None or comparator in ("Exists", "DoesNotExist"):
        return bool(comparator == ("DoesNotExist" if score is None else "Exists"))
    if comparator in _ORDERS:
        return bool(_ORDERS[comparator](score, requirement["IntegerValues"][0]))
    if isinstance(score, str):
        country, _, part = score.partition("-")
        listed = any(
            place["Country"] == country and place.get("Subdivision", part) == part
            for place in requirement["LocaleValues"]
        )
    else:
        listed = score in requirement["IntegerValues"]
    return listed == (comparator in ("EqualTo", "In"))
