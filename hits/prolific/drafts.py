"""Turn an offer and the study file's settings into the request that creates a study on Prolific."""

import html
import math

from crowdtrial.config.recruitment import ProlificSettings
from crowdtrial.hits.addresses import PROLIFIC_PARAMETERS, completion_code, return_code
from crowdtrial.hits.arrival import Exit
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import Offer
from crowdtrial.hits.prolific.api import Json

GROUP_BLOCKLIST = "participant_group_blocklist"
CLEARED: Json = {
    "content_warnings": [],
    "content_warning_details": "",
    "submissions_config": {"max_concurrent_submissions": -1},
}
"""These values take the optional parts out of an earlier draft."""
_EXITS = {
    Exit.DECLINED: ("NO_CONSENT", "You declined to take part."),
    Exit.SCREENED_OUT: ("SCREENED_OUT", "A check in the study ended it for you. Any pay for your time is a bonus."),
    Exit.OTHER: ("OTHER", "The study had no place for you, or you did not finish. Any pay for your time is a bonus."),
}
"""Each exit has a code of its own, with Prolific's type for it and the reason that the participant reads there."""


def draft(context: ClientContext, key: str, offer: Offer, places: int, project: str, barred_group: str | None) -> Json:
    """Return the study's body. Its minutes are rounded down, so that Prolific's sum also meets the pay floor."""
    settings = context.settings.prolific
    placeholders = "&".join(f"{name}={{{{%{name}%}}}}" for name in PROLIFIC_PARAMETERS)
    return_codes = [
        {
            "code": return_code(context.secret, reason),
            "code_type": code_type,
            "actions": [{"action": "REQUEST_RETURN", "return_reason": text}],
        }
        for reason, (code_type, text) in _EXITS.items()
    ]
    body = {
        "name": offer.title,
        "internal_name": context.label(key),
        "description": "".join(f"<p>{html.escape(line)}</p>" for line in offer.description.splitlines() if line),
        "external_study_url": f"{offer.entry_url}{'&' if '?' in offer.entry_url else '?'}{placeholders}",
        "prolific_id_option": "url_parameters",
        "completion_codes": [
            {
                "code": completion_code(context.secret),
                "code_type": "COMPLETED",
                "actions": [{"action": "MANUALLY_REVIEW"}],
            },
            *return_codes,
        ],
        "total_available_places": places,
        "estimated_completion_time": max(1, math.floor(offer.minutes)),
        "maximum_allowed_time": offer.allowed_minutes,
        "reward": offer.reward_cents,
        "device_compatibility": list(settings.devices),
        "filters": selected_filters(settings, barred_group),
        "project": project,
    }
    if offer.content_warning:
        body |= {"content_warnings": ["sensitive"], "content_warning_details": offer.content_warning}
    if settings.max_concurrent:
        body["submissions_config"] = {"max_concurrent_submissions": settings.max_concurrent}
    if settings.signed_links:
        body["is_external_study_url_secure"] = True
    return body


def selected_filters(settings: ProlificSettings, barred_group: str | None) -> list[Json]:
    ranges = {name: wanted for name, wanted in settings.filters.items() if isinstance(wanted, dict)}
    choices = {name: list(wanted) for name, wanted in settings.filters.items() if not isinstance(wanted, dict)}
    choices.setdefault("previous_studies_blocklist", []).extend(settings.exclude_studies)
    choices.setdefault(GROUP_BLOCKLIST, []).extend([barred_group] if barred_group else [])
    return [
        *({"filter_id": name, "selected_range": wanted} for name, wanted in ranges.items()),
        *({"filter_id": name, "selected_values": wanted} for name, wanted in choices.items() if wanted),
    ]
