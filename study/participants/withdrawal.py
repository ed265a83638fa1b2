"""Let a participant withdraw from the study."""

from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import ParticipantStatus, TrialStatus
from crowdtrial.study.trials.closing import end_participation
from crowdtrial.study.trials.lookup import by_token


def withdraw(store: Store, token: str, now: float) -> None:
    """Take a participant out of every table. Someone who has a code keeps it, and is paid in full.

    Others are paid for their time. If their trial had lapsed, that time ended when they were last heard from, or at its
    deadline if they sent their work later.
    """
    with store.write() as session:
        participant = by_token(session, token, lock=True)
        trial = participant.trial
        if not trial or participant.status is ParticipantStatus.WITHDRAWN:
            return
        if trial.is_active(now):
            trial.status = TrialStatus.INCOMPLETE
            trial.ended_at = participant.ended_at = now
        else:
            end_participation(participant, now)
            if not participant.code and not participant.screened_out:
                begun = (each for each in participant.trials if each.last_seen_at)
                heard = (min(each.last_seen_at or now, each.deadline or now) for each in begun)
                participant.ended_at = max(heard, default=participant.consented_at)
        participant.status = ParticipantStatus.WITHDRAWN
