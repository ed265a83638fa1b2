"""Mark the comprehension check, and end the study for someone who has failed a check."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from crowdtrial.config.study import Study
from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Participant, ScreenOut, TrialStatus
from crowdtrial.study.trials.intake import MAX_ENTRIES

CHECK_FAILED = "check_failed"
"""The event of one failed attempt at the comprehension check."""
_MAX_LOGGED_ATTEMPTS = MAX_ENTRIES // 100


def screen_out(participant: Participant, reason: ScreenOut, now: float) -> None:
    """End the study for a locked participant who is about to start a block, and free their place.

    Anyone who is in a block, or past their last, is left to go on.
    """
    trial = participant.trial
    if trial and trial.status is TrialStatus.TUTORIAL:
        participant.cut_short(min(now, trial.expires_at or now))
        participant.screened_out = reason


def failed_attempts(session: Session, participant: Participant) -> int:
    """Return how many attempts at the comprehension check a participant has failed."""
    return sum(entry.name == CHECK_FAILED for entry in log.read(session, participant.trials[0].id))


def may_start(
    session: Session, participant: Participant, study: Study, answers: Sequence[str], now: float, attempt: int | None
) -> bool:
    """Mark an attempt at the comprehension check, and return whether the participant may start.

    After the last attempt, they are screened out or else let through. `attempt` is the number that the page gave this
    one, from 1, so that a page which is sent twice counts once.
    """
    checks = study.pages.comprehension
    limit = study.pages.comprehension_attempts
    if not checks:
        return True
    failed = failed_attempts(session, participant)
    if limit and attempt not in (None, failed + 1) and failed < limit:
        return False
    right_answers = [str(check.options.index(check.answer)) for check in checks]
    if list(answers) == right_answers or (limit and failed >= limit):
        return True
    if failed < _MAX_LOGGED_ATTEMPTS:
        entry = LogEntry(f"@attempt:{failed}", EntryKind.EVENT, CHECK_FAILED, 0, {})
        log.append(session, participant.trials[0].id, [entry])
    if failed + 1 == limit and ScreenOut.COMPREHENSION in study.screen_out_rules:
        screen_out(participant, ScreenOut.COMPREHENSION, now)
    return False
