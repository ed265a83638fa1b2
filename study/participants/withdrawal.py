"""Let a participant withdraw from the study."""

from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import ParticipantStatus
from crowdtrial.study.trials.closing import end_participation
from crowdtrial.study.trials.lookup import by_token


def withdraw(store: Store, token: str, now: float) -> None:
    """Take a participant out of every table. Someone who has a code keeps it, and is paid in full.

    Others are paid for their time. Once their trial has closed, their pay is that for leaving, and no time is added.
    """
    with store.write() as session:
        participant = by_token(session, token, lock=True)
        trial = participant.trial
        if not trial or participant.status is ParticipantStatus.WITHDRAWN:
            return
        if trial.is_active(now):
            participant.cut_short(now)
        else:
            end_participation(participant, now)
            if not participant.code and not participant.screened_out:
                participant.ended_at = None
        participant.status = ParticipantStatus.WITHDRAWN
