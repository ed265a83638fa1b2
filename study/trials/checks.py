"""The comprehension check, and ending the study for someone who has failed a check."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from crowdtrial.config.study import Study
from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Participant, ParticipantStatus, ScreenOut, TrialStatus
from crowdtrial.study.trials.intake import MAX_ENTRIES

CHECK_FAILED = "check_failed"
"""The event of one failed attempt at the comprehension check."""


def screen_out(participant: Participant, reason: ScreenOut, now: float) -> None:
    """Ends the study for a locked participant who is about to start a block, and frees their place. Others go on."""
    if (trial := participant.trial) and trial.status is TrialStatus.TUTORIAL:
        ended_at = min(now, trial.expires_at or now)
        trial.status, trial.ended_at = TrialStatus.INCOMPLETE, ended_at
        participant.status, participant.ended_at = ParticipantStatus.INCOMPLETE, ended_at
        participant.screened_out = reason


def failed_attempts(session: Session, participant: Participant) -> int:
    return sum(entry.name == CHECK_FAILED for entry in log.read(session, participant.trials[0].id))


def may_start(
    session: Session, participant: Participant, study: Study, answers: Sequence[str], now: float, attempt: int | None
) -> bool:
    """Marks an attempt at the comprehension check. After the last, they are screened out or else let through.

    `attempt` is the number that the page gave it, from 1, so that a page which is sent twice counts once.
    """
    checks, limit = study.pages.comprehension, study.pages.comprehension_attempts
    if not checks:
        return True
    failed = failed_attempts(session, participant)
    if limit and attempt not in (None, failed + 1) and failed < limit:
        return False
    if list(answers) == [str(check.options.index(check.answer)) for check in checks] or (limit and failed >= limit):
        return True
    if failed < MAX_ENTRIES // 100:
        entry = LogEntry(f"@attempt:{failed}", EntryKind.EVENT, CHECK_FAILED, 0, {})
        log.append(session, participant.trials[0].id, [entry])
    if failed + 1 == limit and ScreenOut.COMPREHENSION in study.screen_out_rules:
        screen_out(participant, ScreenOut.COMPREHENSION, now)
    return False
