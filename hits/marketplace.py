"""This is the interface of every marketplace. `hits.connect.open_marketplace` opens one.

Amounts are integer cents and times are epoch seconds. A *batch* is a HIT, a Prolific study or a set of links.

Every method is safe to call again after any error or a crash, because it first looks at what already happened. The
exceptions are `message`, and `send_bonus` where `Policy.bonus_is_repeatable` is false. No error holds a worker's ID.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol
from unicodedata import normalize

from crowdtrial.config.errors import UserError

if TYPE_CHECKING:
    from crowdtrial.hits.exports import ExportRow

MTURK_CLOSURE = (
    "Amazon closed MTurk to new customers on 2026-07-30 and announced its permanent closure for 2026-09-30. "
    'To recruit elsewhere, set recruitment.marketplace to "prolific" or "link".'
)
KEY_PATTERN = r"[A-Za-z0-9_.:-]{1,64}"
"""A batch's key and a bonus's token have this form. They need only be unique within one study and mode."""
_UNABLE = "This marketplace cannot do that."


class MarketplaceError(UserError):
    """A call did not succeed. The error is always one of the three kinds below."""


class Refused(MarketplaceError):
    """The call certainly had no effect, and will be refused again until something changes (funds, settings)."""


class NotYet(MarketplaceError):
    """The call certainly published and paid nothing, and may work later.

    The work is not submitted yet, the marketplace is throttling or cannot be reached, or a read or a preparatory
    step failed.
    """


class OutcomeUnknown(MarketplaceError):
    """A write was sent and no clear answer came back. It may or may not have taken effect."""


@dataclass(frozen=True)
class Account:
    """This is the researcher's account on a marketplace."""

    name: str
    """This names the AWS account and identity, or the Prolific workspace."""
    currency: str
    balance_cents: int | None
    """This much is available after what open batches hold. It is None for the link."""


@dataclass(frozen=True)
class Offer:
    """An offer is what workers are told, in plain text."""

    title: str
    description: str
    reward_cents: int
    minutes: float
    """Taking part is expected to last this long."""
    entry_url: str
    """This is `<public_url>/join`. It uses HTTPS or, in a rehearsal, HTTP on loopback."""
    content_warning: str = ""

    @property
    def allowed_minutes(self) -> int:
        return allowed_minutes(self.minutes)


def allowed_minutes(expected_minutes: float) -> int:
    """Return how long a worker may hold a place, which is always above Prolific's minimum of 2 + 2t + 2√t."""
    return max(60, 3 * math.ceil(expected_minutes))


class BatchState(StrEnum):
    DRAFT = "draft"
    """It is saved and not on offer. `publish` with the same key publishes it, and `delete` drops it."""
    OPEN = "open"
    """It is on offer, or merely full: a place that is returned or added can be taken."""
    PAUSED = "paused"
    CLOSED = "closed"
    """It is stopped, expired or, on Prolific, wholly approved. Those who hold a place can still submit."""


@dataclass(frozen=True)
class Batch:
    """A batch is a HIT, a Prolific study or a set of links, as the marketplace has it now."""

    id: str
    """This is the marketplace's ID, which is also `Arrival.batch` and `Submission.batch`."""
    key: str
    state: BatchState
    reward_cents: int
    """An approval pays this now. After a raise on Prolific's site, earlier approvals have been made up to it too."""
    places: int
    open_places: int
    """This many places could be taken now. It is 0 unless the batch is open."""
    working: int
    """This many places are held by people who have not submitted. The link does not see them, and gives 0."""
    links: tuple[str, ...] = ()
    """Only the link has these: the open link, or one single-use link for each place."""
    allowed_minutes: int | None = None
    """The marketplace reports that a place can be held this long. If it is None, `Offer.allowed_minutes` applies."""
    url: str = ""
    """The researcher can look at the batch here, if anywhere."""
    signs_links: bool = False
    """The marketplace signs the link with which it sends each person."""


class SubmissionStatus(StrEnum):
    """MTurk and the link list only submitted, approved and rejected work."""

    WORKING = "working"
    SUBMITTED = "submitted"
    APPROVED = "approved"
    REJECTED = "rejected"
    RETURNED = "returned"
    TIMED_OUT = "timed_out"
    OTHER = "other"
    """It was screened out or partly approved, or has a status that is unknown here. The researcher must look."""


_STATUSES = {
    "reserved": SubmissionStatus.WORKING,
    "active": SubmissionStatus.WORKING,
    "submitted": SubmissionStatus.SUBMITTED,
    "awaitingreview": SubmissionStatus.SUBMITTED,
    "approved": SubmissionStatus.APPROVED,
    "rejected": SubmissionStatus.REJECTED,
    "returned": SubmissionStatus.RETURNED,
    "timedout": SubmissionStatus.TIMED_OUT,
}


def status_named(name: str) -> SubmissionStatus:
    """Return the status for a marketplace's word, as its API or its export spells it."""
    return _STATUSES.get(re.sub("[^a-z]", "", normalize("NFKC", name).lower()), SubmissionStatus.OTHER)


@dataclass(frozen=True)
class Submission:
    """A submission is the marketplace's record of one place. MTurk reissues assignment IDs, so match the worker too."""

    worker: str = field(repr=False)
    assignment: str
    batch: str
    status: SubmissionStatus
    code: str = field(default="", repr=False)
    """This is the code as the worker entered it."""
    accepted_at: float | None = None
    submitted_at: float | None = None


@dataclass(frozen=True)
class Bonus:
    """This is a bonus that is to be sent."""

    token: str
    """This is the ledger's token, never one from the clock. It must match `KEY_PATTERN`, and MTurk's workers see it."""
    worker: str = field(repr=False)
    assignment: str
    batch: str
    cents: int
    reason: str
    """MTurk shows this to the worker."""


@dataclass(frozen=True)
class PaidBonus:
    """This is a bonus in the marketplace's own records."""

    cents: int
    token: str | None
    """This is None on Prolific, which records only amounts, and for a bonus that was paid by hand."""


@dataclass(frozen=True)
class Charges:
    """Charges are what a batch has cost so far, without places on offer, undecided work or bonuses on their way."""

    rewards_cents: int
    bonuses_cents: int
    fees_cents: int
    """These are the fees on rewards and bonuses, with tax."""

    @property
    def total_cents(self) -> int:
        return self.rewards_cents + self.bonuses_cents + self.fees_cents


@dataclass(frozen=True)
class Filter:
    """A filter chooses a study's audience, either among `choices` or within `bounds`."""

    id: str
    title: str
    question: str
    choices: dict[str, str]
    """This says what each choice means, by the ID that the study file gives."""
    bounds: tuple[float | str | None, float | str | None] | None


class Marketplace(Protocol):
    """A client acts for one study, on one marketplace, in one mode.

    Call a method that *needs* a flag of `Policy` only where that is set. A client need not have the others.
    """

    def account(self) -> Account:
        """Return the account. This also tests the credentials and the endpoint."""

    def publish(self, key: str, offer: Offer, places: int) -> Batch:
        """Put a batch on offer. If one has this key already, return that one, and publish it if it is a draft."""

    def publish_compensation(self, key: str, workers: Collection[str], reward_cents: int, message: str) -> Batch:
        """Publish a one-click HIT with a place for each of `workers`, whom MTurk e-mails, and for nobody else.

        It needs no trial server. Its submissions are approved, and can get bonuses, like any others. At most
        `Policy.compensation_places` workers.
        """

    def batches(self) -> list[Batch]:
        """Return this study's batches, except deleted ones. After a lost reply, look for the key here."""

    def batch(self, batch_id: str) -> Batch: ...

    def set_places(self, batch_id: str, total: int) -> Batch:
        """Raise the batch to `total` places, unless it has as many already.

        On Prolific and the link this reopens a closed batch. On MTurk it is refused: publish another.
        """

    def pause(self, batch_id: str) -> None:
        """Take the batch off offer until `resume`. On MTurk, and for a full Prolific study, this is `close`."""

    def resume(self, batch_id: str) -> None:
        """Put a paused batch back on offer. This is refused for a closed one."""

    def close(self, batch_id: str) -> None:
        """End recruitment at once. People who are working can finish."""

    def delete(self, batch_id: str) -> None:
        """Remove a draft, or a closed HIT whose work is all decided (else raise `NotYet`). Pay its bonuses first.

        A published Prolific study and a set of links cannot be removed, and are left as they are.
        """

    def submissions(self, batch_id: str) -> list[Submission]:
        """Return all of the batch's submissions, from every page of the listing."""

    def approve(self, submission: Submission) -> None:
        """Pay the reward once, even after a rejection. Raise `NotYet` until it is submitted. Needs `moves_money`."""
        raise Refused(_UNABLE)

    def reject(self, submission: Submission, reason: str) -> None:
        """Reject the work, and show the worker `reason`, whose length `Policy.reason_lengths` limits."""

    def request_return(self, submission: Submission, reason: str) -> None:
        """Ask the participant to give the place back. This is refused except on Prolific."""

    def prepare_bonus(self, bonus: Bonus) -> str:
        """Do all that can be done without paying, and return the ticket for `send_bonus`. Needs `moves_money`.

        It never raises `OutcomeUnknown`. Write "sending" to the ledger between the two calls.
        """
        raise Refused(_UNABLE)

    def send_bonus(self, bonus: Bonus, ticket: str) -> None:
        """Pay, or with `Policy.bonus_is_queued` only ask for that. On MTurk, raise `NotYet` until the work is listed.

        Unless `Policy.bonus_is_repeatable`, **each call pays again**: after `OutcomeUnknown` or a crash, settle it
        from `bonuses` or by the researcher's decision.
        """
        raise Refused(_UNABLE)

    def bonuses(self, batch_id: str, assignment: str) -> list[PaidBonus]:
        """Return the bonuses on record. Prolific's record lags by minutes, so a missing one there proves nothing."""
        return []

    def bar(self, workers: Collection[str]) -> None:
        """Silently keep workers out of this study's batches, present and future, except for compensation.

        IDs of another marketplace's form are skipped. This only spares people a wasted visit: it takes effect after
        an unknown delay, if at all, and the trial server has the last word.
        """

    def draft(self, key: str, offer: Offer, places: int) -> Batch:
        """Save a batch without publishing it. One that is published is returned as it is. Needs `can_draft`."""
        raise Refused(_UNABLE)

    def charges(self, batch_id: str) -> Charges:
        """Return what the batch has cost so far. Needs `reports_charges`."""
        raise Refused(_UNABLE)

    def quote(self, reward_cents: int, places: int) -> int:
        """Return what so many rewards would cost this account, with fees and tax. Needs `reports_charges`."""
        raise Refused(_UNABLE)

    def demographics(self, batch_id: str) -> "list[ExportRow]":
        """Return a row for everyone who took a place. It may be called again. Needs `has_demographics`."""
        raise Refused(_UNABLE)

    def filters(self) -> list[Filter]:
        """Return the filters by which a study can choose its audience. Needs `has_filters`."""
        raise Refused(_UNABLE)

    def audience(self) -> int:
        """Count who passes the study file's filters, as 0 if under `least_audience_shown`. Needs `has_filters`."""
        raise Refused(_UNABLE)

    def message(self, submission: Submission, text: str) -> None:
        """Send a message. **Each call sends it again**, so look after `OutcomeUnknown`. Needs `can_message`."""
        raise Refused(_UNABLE)
