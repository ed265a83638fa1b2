"""Find the questionnaires that a participant has yet to answer, and store their answers.

`study` is always that of the participant's own design.
"""

from crowdtrial.config.questionnaires import Scheduled, schedule
from crowdtrial.config.questions import Question
from crowdtrial.config.study import Study
from crowdtrial.study.answers import Sent, read_answers
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role, ScreenOut, TrialStatus
from crowdtrial.study.trials.checks import screen_out
from crowdtrial.study.trials.closing import TUTORIAL_SECONDS
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.workspace import Workspace

_SLOWEST = 3
"""A place is kept for this many times as long as the questionnaires should take."""


class AnsweredDifferently(Exception):
    """A page was sent a second time with other answers, as from a second tab. The first answers stand."""


def scheduled_pages(participant: Participant, study: Study) -> list[Scheduled]:
    """Return the pages of the participant's sequence, in order.

    A reconstructed design may lack their sequence, and then its first one stands in.
    """
    if not study.questionnaires:
        return []
    sequences = study.sequences
    sequence = next((each for each in sequences if each.name == participant.sequence), sequences[0])
    return schedule(study.questionnaires, sequence.blocks)


def due_pages(participant: Participant, study: Study) -> list[Scheduled]:
    """Return the pages that a participant must pass before their next block or their code."""
    trial = participant.trial
    if not trial or not (participant.code or trial.status is TrialStatus.TUTORIAL):
        return []
    done = trial.block if participant.code else trial.block - 1
    return [page for page in scheduled_pages(participant, study) if page.after == done and _is_open(page, participant)]


def questions_on(page: Scheduled, participant: Participant, study: Study) -> tuple[Question, ...]:
    """Return a page's questions in this participant's order."""
    return page.questionnaire.shown_to(participant.pseudonym, page.conditions, study.seed)


def keep_place(workspace: Workspace, token: str) -> None:
    """Add the time of the questionnaires that are due to the time that a participant has to start their next block."""
    with workspace.store.write() as session:
        participant = by_token(session, token, lock=True)
        trial = participant.trial
        if not trial or trial.status is not TrialStatus.TUTORIAL:
            return
        previous = participant.trial_in(trial.block - 1)
        since = (previous.ended_at if previous else participant.consented_at) or 0
        pages = scheduled_pages(participant, workspace.study_of(participant.design))
        minutes = sum(page.minutes for page in pages if page.after == trial.block - 1)
        trial.expires_at = max(trial.expires_at or 0, since + TUTORIAL_SECONDS + _SLOWEST * 60 * minutes)


def store_answers(
    workspace: Workspace, token: str, key: str | None, sent: Sent, now: float
) -> tuple[Scheduled, list[str]] | None:
    """Store a page's answers once, however late they come. Without a `key`, they are for the last page.

    If answers are missing or invalid, store nothing, and return the page with the names of those questions.
    """
    with workspace.store.write() as session:
        participant = by_token(session, token, lock=True)
        study = workspace.study_of(participant.design)
        pages = scheduled_pages(participant, study)
        page = next((page for page in reversed(pages) if key in (page.key, None)), None)
        is_open = page is not None and _is_open(page, participant)
        if not page:
            return None
        questions = questions_on(page, participant, study)
        answers = read_answers(questions, sent)
        given = {part.name: answers.given.get(part.name, "") for question in questions for part in question.parts}
        earlier = (participant.answers or {}).get(page.key)
        if earlier and any(earlier["given"].get(name, "") != answer for name, answer in given.items()):
            raise AnsweredDifferently
        if answers.problems and (is_open or participant.role is Role.PREVIEW):
            return page, answers.problems
        if is_open:
            # Paid time runs until the last page that has a time.
            record = {"given": given} if page.questionnaire.supplementary else {"at": now, "given": given}
            participant.answers = {**(participant.answers or {}), page.key: record}
            _screen_out_or_extend(participant, study, now)
    return None


def attention_failures(participant: Participant, study: Study) -> int:
    """Return how many attention checks a participant has answered wrongly."""
    checks = {name: check for each in study.questionnaires for name, check in each.attention_checks.items()}
    failures = 0
    for page in (participant.answers or {}).values():
        given = page["given"]
        failures += sum(not checks[name].passes(given[name]) for name in given if name in checks)
    return failures


def unanswered_attention_checks(participant: Participant, study: Study) -> int:
    """Return how many attention checks are on the pages that a participant has not sent since their last block."""
    if not participant.code:
        return 0
    return sum(
        part.name in page.questionnaire.attention_checks
        for page in scheduled_pages(participant, study)
        if _is_open(page, participant)
        for question in questions_on(page, participant, study)
        for part in question.parts
    )


def is_awaited(participant: Participant, study: Study, now: float) -> bool:
    """Return whether a participant who has finished their blocks still has time to answer an attention check."""
    if not unanswered_attention_checks(participant, study):
        return False
    minutes = sum(page.minutes for page in scheduled_pages(participant, study) if page.after == len(participant.trials))
    return now < (participant.ended_at or 0) + TUTORIAL_SECONDS + _SLOWEST * 60 * minutes


def _is_open(page: Scheduled, participant: Participant) -> bool:
    """Return whether a participant has come as far as this page, and has not sent it."""
    if participant.status is ParticipantStatus.WITHDRAWN or participant.screened_out or not participant.trials:
        return False
    if page.key in (participant.answers or {}):
        return False
    before = participant.trial_in(page.after)
    return bool(participant.code) or before is None or before.status is TrialStatus.COMPLETE


def _screen_out_or_extend(participant: Participant, study: Study, now: float) -> None:
    """Screen out a participant who has failed too many attention checks, or else renew their time to start."""
    trial = participant.trial
    failures = attention_failures(participant, study)
    assert trial
    if failures > study.screen_out_rules.get(ScreenOut.ATTENTION, failures):
        screen_out(participant, ScreenOut.ATTENTION, now)
    elif trial.status is TrialStatus.TUTORIAL and trial.is_active(now):
        trial.expires_at = max(trial.expires_at or 0, now + TUTORIAL_SECONDS)
