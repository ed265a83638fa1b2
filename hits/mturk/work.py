"""List submitted work on MTurk, approve or reject it, and pay bonuses for it."""

import re

from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import (
    KEY_PATTERN,
    Bonus,
    NotYet,
    OutcomeUnknown,
    PaidBonus,
    Refused,
    Submission,
    SubmissionStatus,
    status_named,
)
from crowdtrial.hits.money import to_cents, to_decimal
from crowdtrial.hits.mturk.api import Api, Json, RequestError
from crowdtrial.hits.mturk.policy import MTurkPolicy
from crowdtrial.hits.mturk.questions import code_in


class MTurkWork:
    """This is the half of `Marketplace` that comes after submission."""

    def __init__(self, context: ClientContext) -> None:
        self._context = context
        self._api = Api(context)

    def submissions(self, batch_id: str) -> list[Submission]:
        listed = self._api.listing("ListAssignmentsForHIT", "Assignments", HITId=batch_id)
        return list({found["AssignmentId"]: _submission(found) for found in listed}.values())

    def approve(self, submission: Submission) -> None:
        status = self._status(submission)
        if status is not SubmissionStatus.APPROVED:
            self._decide(
                "ApproveAssignment",
                submission,
                SubmissionStatus.APPROVED,
                OverrideRejection=status is SubmissionStatus.REJECTED,
            )

    def reject(self, submission: Submission, reason: str) -> None:
        least, most = MTurkPolicy.reason_lengths
        if not least <= len(reason.strip()) <= most:
            raise Refused(f"MTurk needs a reason of {least} to {most:,} characters for a rejection.")
        status = self._status(submission)
        if status is SubmissionStatus.APPROVED:
            raise Refused("This work is already approved, and an approval cannot be undone.")
        if status is not SubmissionStatus.REJECTED:
            self._decide("RejectAssignment", submission, SubmissionStatus.REJECTED, RequesterFeedback=reason.strip())

    def request_return(self, submission: Submission, reason: str) -> None:
        raise Refused("MTurk cannot ask a worker to return submitted work. Approve or reject it.")

    def prepare_bonus(self, bonus: Bonus) -> str:
        self._context.check_bonus(bonus)
        return self._context.digest(f"bonus {bonus.token}")

    def send_bonus(self, bonus: Bonus, ticket: str) -> None:
        """Pay once. The request token covers 24 hours, and the reference in the reason covers the time after that."""
        token = self.prepare_bonus(bonus)
        self._status(bonus)
        if self._is_paid(bonus):
            return
        try:
            self._api.call_once(
                "SendBonus",
                WorkerId=bonus.worker,
                AssignmentId=bonus.assignment,
                BonusAmount=to_decimal(bonus.cents),
                Reason=f"{bonus.reason.strip()} [ref {bonus.token}]",
                UniqueRequestToken=token,
            )
        except RequestError as error:
            if self._is_paid(bonus):
                return
            if error.is_repeat or token in str(error):
                raise OutcomeUnknown("MTurk has seen this bonus but does not list it yet. Run `pay` later.") from None
            raise

    def bonuses(self, batch_id: str, assignment: str) -> list[PaidBonus]:
        try:
            paid = list(self._api.listing("ListBonusPayments", "BonusPayments", AssignmentId=assignment))
        except RequestError:  # MTurk knows no assignment before it is submitted, but it knows the HIT.
            paid = list(self._api.listing("ListBonusPayments", "BonusPayments", HITId=batch_id))
        return [_paid_bonus(each) for each in paid if each["AssignmentId"] == assignment]

    def _is_paid(self, bonus: Bonus) -> bool:
        return any(paid.token == bonus.token for paid in self.bonuses(bonus.batch, bonus.assignment))

    def _status(self, work: Submission | Bonus) -> SubmissionStatus:
        try:
            found = _submission(self._api.call("GetAssignment", AssignmentId=work.assignment)["Assignment"])
        except RequestError:
            if self._api.call("GetHIT", HITId=work.batch)["HIT"]["HITStatus"] == "Disposed":
                raise Refused("This work's HIT has been deleted. Pay through a compensation HIT instead.") from None
            raise NotYet("MTurk does not list this work as submitted yet. Try again later.") from None
        if found.worker != work.worker:
            raise Refused("MTurk gave this assignment to another worker. Pay through a compensation HIT instead.")
        return found.status

    def _decide(self, operation: str, submission: Submission, wanted: SubmissionStatus, **parameters: object) -> None:
        try:
            self._api.call_once(operation, AssignmentId=submission.assignment, **parameters)
        except RequestError:
            if self._status(submission) is not wanted:
                raise


def _submission(found: Json) -> Submission:
    accepted, submitted = (found[name].timestamp() if name in found else None for name in ("AcceptTime", "SubmitTime"))
    status = status_named(found["AssignmentStatus"])
    code = code_in(found.get("Answer", ""))
    return Submission(found["WorkerId"], found["AssignmentId"], found["HITId"], status, code, accepted, submitted)


def _paid_bonus(found: Json) -> PaidBonus:
    reference = re.search(rf"\[ref ({KEY_PATTERN})\]\s*$", found.get("Reason", ""))
    return PaidBonus(to_cents(found["BonusAmount"]), reference[1] if reference else None)
