"""List submissions on Prolific, approve or reject them, and pay bonuses for them."""

import re
from datetime import UTC, datetime

from filelock import FileLock, Timeout

from crowdtrial.hits.addresses import PROLIFIC_ID
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import Bonus, NotYet, PaidBonus, Refused, Submission, SubmissionStatus, status_named
from crowdtrial.hits.money import show, to_decimal
from crowdtrial.hits.policy import policy_for
from crowdtrial.hits.prolific.api import Api, BadRequest, Json
from crowdtrial.hits.prolific.policy import ProlificPolicy


class ProlificWork:
    """This is the half of `Marketplace` that concerns one participant."""

    def __init__(self, context: ClientContext) -> None:
        self._context = context
        self._api = Api(context)
        self._fees = policy_for(context.settings).fees

    def submissions(self, batch_id: str) -> list[Submission]:
        rows = self._api.listing("/submissions/", study=batch_id, ordering="started_at")
        return [_submission(row, batch_id) for row in rows]

    def message(self, submission: Submission, text: str) -> None:
        study = self._own_detail(submission)["study_id"]
        self._api.call_once("POST", "/messages/", recipient_id=submission.worker, body=text, study_id=study)

    def approve(self, submission: Submission) -> None:
        status = self._finished_status(submission)
        if status is SubmissionStatus.REJECTED:
            self._transition(submission, (SubmissionStatus.SUBMITTED, SubmissionStatus.APPROVED), action="UNREJECT")
            status = self._finished_status(submission)
        if status is not SubmissionStatus.APPROVED:
            self._transition(submission, (SubmissionStatus.APPROVED,), action="APPROVE")

    def reject(self, submission: Submission, reason: str) -> None:
        reason = reason.strip()
        least, _ = ProlificPolicy.reason_lengths
        if len(reason) < least:
            raise Refused(f"Prolific needs a reason of {least} characters or more, not {len(reason)}.")
        status = self._finished_status(submission)
        if status is SubmissionStatus.APPROVED:
            raise Refused("This work is already approved, and an approval cannot be undone.")
        if status is not SubmissionStatus.REJECTED:
            self._transition(
                submission, (SubmissionStatus.REJECTED,), action="REJECT", message=reason, rejection_category="OTHER"
            )

    def request_return(self, submission: Submission, reason: str) -> None:
        detail = self._own_detail(submission)
        if not detail.get("return_requested") and status_named(detail["status"]) is not SubmissionStatus.RETURNED:
            self._api.call_once("POST", f"/submissions/{detail['id']}/request-return/", request_return_reasons=[reason])

    def prepare_bonus(self, bonus: Bonus) -> str:
        """Get a quote, and check it: bonuses go in decimal currency and come back in cents, which shows any slip."""
        self._context.check_bonus(bonus)
        detail = self._own_detail(bonus)
        line = f"{bonus.assignment},{to_decimal(bonus.cents)}"
        quote = self._api.call("POST", "/submissions/bonus-payments/", study_id=detail["study_id"], csv_bonuses=line)
        if round(quote["amount"]) != bonus.cents:
            asked = self._show(bonus.cents)
            understood = self._show(round(quote["amount"]))
            raise Refused(f"Prolific read a bonus of {asked} as {understood}, so it was not paid. Pay it on the site.")
        self._check_quote(quote["total_amount"], self._fees.bonus_cost(bonus.cents))
        return str(quote["id"])

    def send_bonus(self, bonus: Bonus, ticket: str) -> None:
        """Ask Prolific to pay. It takes only one of these requests at a time."""
        try:
            with FileLock(self._context.notes.with_suffix(".bonus.lock"), timeout=0):
                self._api.call_once("POST", f"/bulk-bonus-payments/{ticket}/pay/")
        except Timeout:
            raise NotYet("Another bonus is being sent to Prolific. Try again in a moment.") from None

    def bonuses(self, batch_id: str, assignment: str) -> list[PaidBonus]:
        return [PaidBonus(round(cents), None) for cents in self._detail(assignment).get("bonus_payments") or ()]

    def _check_quote(self, quoted: float, expected: int) -> None:
        if round(quoted) > expected:
            raise Refused(
                f"Prolific quotes {self._show(round(quoted))} where the budget allows for {self._show(expected)}. "
                "Set recruitment.prolific.fee_percent and vat_percent to your account's rates."
            )

    def _show(self, cents: int) -> str:
        return show(cents, self._context.settings.prolific.currency)

    def _detail(self, assignment: str) -> Json:
        if not re.fullmatch(PROLIFIC_ID, assignment):
            raise Refused("That is not the ID of a submission on Prolific.")
        return self._api.call("GET", f"/submissions/{assignment}/")

    def _own_detail(self, work: Submission | Bonus) -> Json:
        detail = self._detail(work.assignment)
        if detail.get("participant") != work.worker:
            raise Refused("Prolific has this submission under another participant, so nothing was done.")
        return detail

    def _finished_status(self, submission: Submission) -> SubmissionStatus:
        status = status_named(self._own_detail(submission)["status"])
        if status is SubmissionStatus.WORKING:
            raise NotYet("The participant has not submitted on Prolific yet. Try again later.")
        return status

    def _transition(self, submission: Submission, wanted: tuple[SubmissionStatus, ...], **body: object) -> None:
        try:
            self._api.call_once("POST", f"/submissions/{submission.assignment}/transition/", **body)
        except BadRequest:
            if self._finished_status(submission) not in wanted:
                raise


def _submission(row: Json, study: str) -> Submission:
    times = _seconds(row.get("started_at")), _seconds(row.get("completed_at"))
    status = status_named(row["status"])
    code = row.get("study_code") or ""
    return Submission(row["participant_id"], row["id"], study, status, code, *times)


def _seconds(moment: str | None) -> float | None:
    if not moment:
        return None
    parsed = datetime.fromisoformat(moment)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
