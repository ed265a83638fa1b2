"""Work out what a study's status on Prolific means.

AWAITING REVIEW is the status of a study that was stopped, of one that is merely full and will offer a returned place
again, and of one whose added places wait for START. Its places, and the client's notes, tell them apart.
"""

from crowdtrial.hits.marketplace import BatchState
from crowdtrial.hits.prolific.api import Json
from crowdtrial.hits.statefile import Notes

_STATES = {
    "UNPUBLISHED": BatchState.DRAFT,
    "ACTIVE": BatchState.OPEN,
    "PAUSED": BatchState.PAUSED,
    "AWAITING REVIEW": BatchState.CLOSED,
    "COMPLETED": BatchState.CLOSED,
}


def shown_state(study: Json) -> BatchState:
    """Return the state by the status alone. An unknown one counts as open, so nothing is published in its place."""
    return _STATES.get(study["status"], BatchState.OPEN)


def is_draft(study: Json) -> bool:
    return shown_state(study) is BatchState.DRAFT


def is_processing(study: Json) -> bool:
    """Return whether Prolific is still moving the study from one status to another."""
    return study["status"] not in _STATES


def true_state(study: Json, notes: Notes) -> BatchState:
    """Return the state, in which a study that is merely full, or waits for START, is open."""
    full = study["status"] == "AWAITING REVIEW" and study.get("places_taken", 0) >= places_of(study)
    if awaits_start(study, notes) or (full and study["id"] not in notes.stopped):
        return BatchState.OPEN
    return shown_state(study)


def awaits_start(study: Json, notes: Notes) -> bool:
    """Return whether places were added to the study that have never been on offer."""
    before = notes.growing.get(study["id"], places_of(study))
    return shown_state(study) is BatchState.CLOSED and study.get("places_taken", 0) <= before < places_of(study)


def places_of(study: Json) -> int:
    return int(study["total_available_places"])
