"""The tables that hold what was published, handed in, decided and paid. Amounts are cents, times epoch seconds."""

from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.store.models import OUTLASTS_ERASURE, Base, InMode, Json


class BatchKind(StrEnum):
    MAIN = "main"
    PILOT = "pilot"
    COMPENSATION = "compensation"


class BatchStage(StrEnum):
    INTENDED = "intended"
    """Written before the call that publishes it, and not yet seen on the marketplace."""
    DRAFT = "draft"
    OPEN = "open"
    PAUSED = "paused"
    CLOSED = "closed"
    GONE = "gone"
    """Deleted, or given up before it was published. Its key is never used again."""


class BatchRow(InMode, Base):
    """A HIT, a Prolific study or a set of links."""

    __tablename__ = "batches"

    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int]
    kind: Mapped[BatchKind]
    marketplace: Mapped[str]
    stage: Mapped[BatchStage]
    id: Mapped[str | None]
    """The marketplace's ID, once it is known."""
    currency: Mapped[str]
    reward_cents: Mapped[int]
    place_cost_cents: Mapped[int]
    """The reward, and any raise, with its fees."""
    raise_cents: Mapped[int] = mapped_column(default=0)
    """What the researcher added to the reward on the marketplace's own site."""
    charged_cents: Mapped[int | None]
    """What the marketplace says that it has charged for this batch, where it says."""
    allowed_minutes: Mapped[int | None]
    """How long a place can be held, where the marketplace says."""
    places: Mapped[int]
    """As the marketplace last said."""
    wanted_places: Mapped[int]
    """Written before the call that adds places."""
    open_places: Mapped[int] = mapped_column(default=0)
    working: Mapped[int] = mapped_column(default=0)
    seen_at: Mapped[float]
    has_return_codes: Mapped[bool] = mapped_column(default=False)
    """Whether the marketplace was told of a code for each `Exit`. Otherwise it knows only the code for declining."""

    @property
    def is_pending(self) -> bool:
        """Return whether a call to publish or enlarge it has not been seen to work."""
        return self.stage in (BatchStage.INTENDED, BatchStage.DRAFT) or self.wanted_places > self.places

    @property
    def is_over(self) -> bool:
        """Return whether nobody else can take a place in it."""
        return self.stage in (BatchStage.CLOSED, BatchStage.GONE) and not self.is_pending


class Decision(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    RETURN = "return"


class SubmissionRow(InMode, Base):
    """A marketplace's word on one place, and the researcher's decision about it."""

    __tablename__ = "submissions"

    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """A keyed hash of worker and assignment together, since MTurk reissues assignment IDs."""
    worker_key: Mapped[str]
    worker_id: Mapped[str | None]
    """Kept only when no participant has this ID."""
    assignment: Mapped[str]
    batch: Mapped[str]
    listed: Mapped[bool]
    """Whether the marketplace listed it in one of this study's batches. Otherwise it comes from an export."""
    status: Mapped[SubmissionStatus]
    code_key: Mapped[str]
    """A keyed hash of the code as entered, because people type their own ID there."""
    accepted_at: Mapped[float | None]
    submitted_at: Mapped[float | None]
    decision: Mapped[Decision | None]
    reason: Mapped[str] = mapped_column(default="")
    delivered: Mapped[bool] = mapped_column(default=False)
    """Whether the marketplace has been told of the decision."""
    problem: Mapped[str] = mapped_column(default="")
    """Why a rejection or a request to return could not be delivered."""
    forgotten: Mapped[bool] = mapped_column(default=False)
    """Its IDs, code and times were erased, and are not to be collected again."""


class Purpose(StrEnum):
    """In the order in which a tight budget pays them."""

    REWARD = "reward"
    WORK = "work"
    """The reward of someone who finished but has no submission to approve."""
    BEST = "best"
    SCORE = "score"
    HOURLY_FLOOR = "top-up"
    """A bonus that raises pay to the hourly floor. Its payment token is made from this value, so a new value would
    pay the bonus again."""
    COMPENSATION = "compensation"
    EXTRA = "extra"
    """A bonus that the researcher gave to one person."""
    EARLIER = "earlier"
    """Found by a restored copy: the original paid it, and the copy cannot tell what for."""


class Route(StrEnum):
    APPROVAL = "approval"
    BONUS = "bonus"
    HIT = "hit"
    """A compensation HIT that only its recipients can take."""
    HAND = "hand"
    """The researcher paid it some other way."""


class PaymentState(StrEnum):
    UNKNOWN = "unknown"
    """Written before each call, so it is also what a crash leaves."""
    ACCEPTED = "accepted"
    """The marketplace has taken it on, and its records do not show it as paid yet."""
    PAID = "paid"
    OFFERED = "offered"
    """In a compensation HIT."""
    DOUBTED = "doubted"
    """Not sent, because the marketplace shows a payment of this amount that the ledger does not."""
    WAITING = "waiting"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def can_be_sent(self) -> bool:
        """Return whether certainly nothing was paid, and it is still wanted."""
        return self in (PaymentState.WAITING, PaymentState.FAILED)

    @property
    def is_under_way(self) -> bool:
        """Return whether it was sent, and may or may not have been paid."""
        return self in (PaymentState.UNKNOWN, PaymentState.ACCEPTED)


class LedgerRow(InMode, Base):
    """One payment. Its token follows from who is paid and why, so every run of `pay` arrives at the same row."""

    __tablename__ = "ledger"
    __table_args__ = ({"info": {OUTLASTS_ERASURE: True}},)

    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"), primary_key=True)
    token: Mapped[str] = mapped_column(primary_key=True)
    participant_id: Mapped[int | None] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"))
    purpose: Mapped[Purpose]
    reason: Mapped[str]
    cents: Mapped[int]
    cost_cents: Mapped[int]
    """The amount with its fees."""
    route: Mapped[Route]
    submission_key: Mapped[str | None]
    batch_key: Mapped[str | None]
    """The compensation HIT."""
    state: Mapped[PaymentState]
    note: Mapped[str] = mapped_column(default="")
    foreign_bonuses: Mapped[int] = mapped_column(default=0)
    """How many bonuses of this amount in Prolific's records the researcher says are other payments."""
    checked: Mapped[bool] = mapped_column(default=False)
    """The researcher has looked, and says that the original of this restored copy did not pay it."""
    handed_over: Mapped[bool] = mapped_column(default=False)
    """Where paying only lists a payment on the payout sheet, the researcher has recorded that they made it."""
    payee: Mapped[Json | None]
    """The `participant`, `worker` and `code` on the original's payout sheet, if this restored copy lacks the person."""
    round: Mapped[int]
    """Which run of `pay` made it, counting from 1."""
    changed_at: Mapped[float]
