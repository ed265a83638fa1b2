"""What a study's status on Prolific means.

AWAITING REVIEW is the status of a study that was stopped, of one that is merely full and will offer a returned place
again, and of one whose added places wait for START. Its places, and the client's notes, tell them apart.
"""

from crowdtrial.hits.marketplace import BatchState
from crowdtrial.hits.notes import Notes
from crowdtrial.hits.prolific.api import Json

_STATES = {
    "UNPUBLISHED": BatchState.DRAFT,
    "ACTIVE": BatchState.OPEN,
    "PAUSED": BatchState.PAUSED,
    "AWAITING REVIEW": BatchState.CLOSED,
    "COMPLETED": BatchState.CLOSED,
}


def shown_state(study: Json) -> BatchState:
    """By the status alone. A passing or unknown one counts as open, so that nothing is published in its place."""
    return _STATES.get(study["status"], BatchState.OPEN)


def is_draft(study: Json) -> bool:
    return shown_state(study) is BatchState.DRAFT


def is_passing(study: Json) -> bool:
    return study["status"] not in _STATES


def true_state(study: Json, notes: Notes) -> BatchState:
    full = study["status"] == "AWAITING REVIEW" and study.get("places_taken", 0) >= places_of(study)
    if awaits_start(study, notes) or (full and study["id"] not in notes.stopped):
        return BatchState.OPEN
    return shown_state(study)


def awaits_start(study: Json, notes: Notes) -> bool:
    """Whether places were added to it that have never been on offer."""
    before = notes.growing.get(study["id"], places_of(study))
    return shown_state(study) is BatchState.CLOSED and study.get("places_taken", 0) <= before < places_of(study)


def places_of(study: Json) -> int:
    return int(study["total_available_places"])
