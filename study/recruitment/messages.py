"""Write to a participant through the marketplace, by pseudonym."""

from collections.abc import Callable

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import OutcomeUnknown, Submission, SubmissionStatus
from crowdtrial.study.recruitment.market_session import MarketSession, refuse_another_marketplace

MAX_MESSAGE_LENGTH = 10_000


def send_message(market_session: MarketSession, pseudonym: str, text: str, confirm: Callable[[], None]) -> None:
    """Send a message once, and never again unasked. `confirm` is called when all is in order, and can raise."""
    policy = market_session.policy
    refuse_another_marketplace(market_session.workspace)
    if not policy.can_message:
        raise UserError(f"crowdtrial cannot send messages through {policy.name}.")
    if not text.strip() or len(text) > MAX_MESSAGE_LENGTH:
        raise UserError(f"A message needs some text, and at most {MAX_MESSAGE_LENGTH:,} characters.")
    recipient = _recipient(market_session, pseudonym)
    confirm()
    try:
        market_session.client.message(recipient, text.strip())
    except OutcomeUnknown:
        raise OutcomeUnknown(
            f"{policy.name} did not answer, so the message may have been sent. "
            "Look at your messages on its site before you send it again."
        ) from None


def _recipient(market_session: MarketSession, pseudonym: str) -> Submission:
    """Return the submission to write to. An error does not repeat what was typed, which could be a worker's ID."""
    person = next((each for each in market_session.snapshot().people if each.name == pseudonym.strip().lower()), None)
    if person is None:
        raise UserError("No participant has that pseudonym. `crowdtrial review` lists them, such as p0001.")
    if not person.worker_id or not person.visits:
        raise UserError(f"{person.name} was forgotten, so the study no longer knows who they are.")
    visit = min(person.visits, key=lambda each: each.repeat)
    return Submission(person.worker_id, visit.assignment, visit.batch, SubmissionStatus.OTHER)
