"""Say where a participant stands, and how that counts toward a quota.

This is the part of `payment.rules.state.participant_state` that needs no money, so that admission can afford it.
"""

from enum import StrEnum

from crowdtrial.study.store.models import Participant, ParticipantStatus


class Standing(StrEnum):
    """A standing is where someone is now, in the words that `status` prints."""

    UNDECIDED = "at the consent page"
    DECLINED = "declined"
    TURNED_AWAY = "turned away"
    BARRED = "barred"
    WORKING = "working"
    COMPLETE = "complete"
    TOO_LATE = "finished too late"
    """They have a code and are paid in full, but their last trial had closed, and so it is not analysed."""
    LEFT = "left"
    GAVE_BACK = "gave the place back"
    """They hold no place and hold nothing up. A running block ends as soon as their page is heard from."""
    SCREENED_OUT = "screened out"
    WITHDRAWN = "withdrawn"
    FORGOTTEN = "forgotten"


class Tally(StrEnum):
    """A tally is the column of their sequence's quota in which someone is counted."""

    USABLE = "usable"
    ACTIVE = "active"
    EXCLUDED = "excluded"
    DROPPED = "dropped"


_BY_STATUS = {
    ParticipantStatus.ARRIVED: Standing.UNDECIDED,
    ParticipantStatus.DECLINED: Standing.DECLINED,
    ParticipantStatus.TURNED_AWAY: Standing.TURNED_AWAY,
    ParticipantStatus.BARRED: Standing.BARRED,
    ParticipantStatus.COMPLETE: Standing.COMPLETE,
    ParticipantStatus.WITHDRAWN: Standing.WITHDRAWN,
    ParticipantStatus.FORGOTTEN: Standing.FORGOTTEN,
}


def standing_from(
    status: ParticipantStatus, *, has_code: bool, is_screened_out: bool, gave_back: bool, has_time: bool
) -> Standing:
    """Return the standing that these facts give. `has_time` says that a trial is open, with time left."""
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if has_code:
        return Standing.TOO_LATE
    if is_screened_out:
        return Standing.SCREENED_OUT
    if gave_back:
        return Standing.GAVE_BACK
    return Standing.WORKING if has_time else Standing.LEFT


def standing_of(participant: Participant, now: float) -> Standing:
    """Return where a participant stands at this time."""
    return standing_from(
        participant.status,
        has_code=participant.code is not None,
        is_screened_out=participant.screened_out is not None,
        gave_back=participant.gave_back,
        has_time=participant.is_active(now),
    )


def tally_of(standing: Standing, *, excluded: bool) -> Tally:
    """Return how someone with a sequence counts toward its quota."""
    if standing is Standing.COMPLETE:
        return Tally.EXCLUDED if excluded else Tally.USABLE
    return Tally.ACTIVE if standing is Standing.WORKING else Tally.DROPPED
