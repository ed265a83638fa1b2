"""Check a study as Prolific does before it saves or publishes it."""

import math
from typing import Any

from crowdtrial.hits.addresses import is_secure
from crowdtrial.hits.standins.prolific.records import Refusal

_REQUIRED = ("name", "description", "external_study_url", "prolific_id_option", "completion_codes")
_WHOLE = ("total_available_places", "estimated_completion_time", "maximum_allowed_time", "reward")
_HOURLY_FLOORS = {"USD": 800, "GBP": 600}


def check_draft(given: dict[str, Any], project: str) -> None:
    problems = {name: "This field is required." for name in _REQUIRED if not given.get(name)}
    for name in _WHOLE:
        if not isinstance(given.get(name), int) or given[name] < 1:
            problems[name] = "A whole number above zero is required."
    if not problems:
        estimate = given["estimated_completion_time"]
        codes = [each["code"] for each in given["completion_codes"]]
        filters = [set(each) - {"filter_id"} for each in given.get("filters", ())]
        checks = {
            "maximum_allowed_time": given["maximum_allowed_time"] >= least_time_limit(estimate),
            "external_study_url": is_secure(given["external_study_url"]),
            "completion_codes": len(set(codes)) == len(codes),
            "filters": all(each in ({"selected_values"}, {"selected_range"}) for each in filters),
            "project": given.get("project", project) == project,
        }
        problems = {name: "This value is not allowed." for name, passed in checks.items() if not passed}
    if problems:
        raise Refusal({name: [problem] for name, problem in problems.items()})


def least_time_limit(estimate: int) -> int:
    return math.ceil(2 + 2 * estimate + 2 * math.sqrt(estimate))


def check_pay(given: dict[str, Any], currency: str) -> None:
    if given["reward"] * 60 < _HOURLY_FLOORS[currency] * given["estimated_completion_time"]:
        raise Refusal(f"The reward is below the minimum of {_HOURLY_FLOORS[currency] // 100} {currency} an hour.")
