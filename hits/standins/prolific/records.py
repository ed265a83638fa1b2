"""These records are the state of Prolific's stand-in, with the rules that time and money impose on it."""

import hashlib
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from pydantic import BaseModel

from crowdtrial.hits.standins.ageing import Ageing

_AUTO_APPROVAL_SECONDS = 21 * 86_400
BONUS_LAG_SECONDS = 300


class Refusal(Exception):
    def __init__(self, detail: object, status: int = 400) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status


def new_id(subject: str) -> str:
    """Return an ID of Prolific's form, which is the same in every rehearsal."""
    return hashlib.sha256(subject.encode()).hexdigest()[:24]


@dataclass
class AccountSettings:
    """These settings describe the researcher's account, and the behaviour of Prolific that is unconfirmed."""

    workspace: str
    project: str
    currency: str
    fee_percent: float
    vat_percent: float
    opening_cents: int
    raise_reopens: bool = False
    """Added places go on offer without START."""
    stops_when_full: bool = True
    """A full study takes STOP. Otherwise nothing keeps it from offering a returned place again."""
    time_limit: int | None = None
    """A place can be held for this many minutes. If it is None, the limit is a quarter less than a study asks."""
    signs_links: bool = True
    """It signs links. Otherwise a study's request for signed links is silently dropped."""

    def fees(self, cents: int) -> tuple[int, int]:
        """Return the fee and its tax, worked out apart from `hits.money`, whose estimates are tested against it."""
        fee = _share(cents, self.fee_percent)
        return fee, _share(fee, self.vat_percent)

    def cost(self, cents: int) -> int:
        return cents + sum(self.fees(cents))


def _share(cents: int, percent: float) -> int:
    return int((cents * Decimal(str(percent)) / 100).to_integral_value(ROUND_HALF_UP))


class Session(BaseModel):
    """A session is what Prolific calls a submission, from the moment that a place is taken."""

    participant: str
    started: float
    status: str = "ACTIVE"
    completed: float | None = None
    code: str | None = None
    return_requested: float | None = None


class ProlificStudy(BaseModel):
    id: str
    given: dict[str, Any]
    phase: str = "UNPUBLISHED"
    """The other phases are ACTIVE, PAUSED and STOPPED."""
    sessions: dict[str, Session] = {}
    awaits_start: bool = False
    """Places were added while it was full or stopped."""
    raised_reward: int | None = None
    exported_filters: list[Any] = []
    """Its demographics were exported with these different sets of filters."""

    @property
    def reward(self) -> int:
        return self.raised_reward or int(self.given["reward"])

    @property
    def places(self) -> int:
        return int(self.given["total_available_places"])

    @property
    def available(self) -> int:
        """Count the free places. The place of rejected work is offered again."""
        return max(0, self.places - self.count("ACTIVE", "AWAITING REVIEW", "APPROVED"))

    @property
    def status(self) -> str:
        """Return the status. A study awaits review as soon as its places are taken, while people still work."""
        if self.phase == "STOPPED" or (self.phase == "ACTIVE" and not self.available):
            return "AWAITING REVIEW" if self.count("ACTIVE", "AWAITING REVIEW") else "COMPLETED"
        return self.phase

    def count(self, *statuses: str) -> int:
        return sum(session.status in statuses for session in self.sessions.values())

    def selected(self, filter_id: str) -> list[str]:
        filters = [each for each in self.given.get("filters", ()) if each["filter_id"] == filter_id]
        return [value for each in filters for value in each["selected_values"]]


class Group(BaseModel):
    name: str
    members: list[str] = []


class BulkBonus(BaseModel):
    lines: list[tuple[str, int]]
    """Each line has a session and its cents."""
    payments: list[float] = []
    """It was paid at these times, in full each time."""


class Message(BaseModel):
    participant: str
    study: str
    text: str


class Records(Ageing, BaseModel):
    created: int = 0
    studies: dict[str, ProlificStudy] = {}
    groups: dict[str, Group] = {}
    bonuses: dict[str, BulkBonus] = {}
    bonuses_to_drop: int = 0
    """So many of the next requests to pay are accepted and never paid."""
    messages: list[Message] = []
    signing_key: str = ""
    """This is made when a study first asks for signed links."""

    def next_id(self) -> str:
        self.created += 1
        return new_id(f"record {self.created}")

    def advance(self, now: float) -> None:
        for study in self.studies.values():
            for session in study.sessions.values():
                if session.status == "ACTIVE" and now >= session.started + 60 * study.given["maximum_allowed_time"]:
                    session.status = "TIMED-OUT"
                elif session.status == "AWAITING REVIEW" and now >= (session.completed or 0) + _AUTO_APPROVAL_SECONDS:
                    session.status = "APPROVED"

    def study_of(self, session_id: str) -> ProlificStudy | None:
        return next((study for study in self.studies.values() if session_id in study.sessions), None)

    def paid_bonuses(self) -> list[tuple[str, int, float]]:
        """Return each paid bonus's session, cents and time."""
        return [(*line, time) for bulk in self.bonuses.values() for time in bulk.payments for line in bulk.lines]

    def shown_bonuses(self, now: float) -> list[tuple[str, int]]:
        """Return the bonuses that are no longer on their way."""
        return [(session, cents) for session, cents, time in self.paid_bonuses() if time <= now - BONUS_LAG_SECONDS]

    def balance(self, terms: AccountSettings) -> int:
        committed = sum(terms.cost(cents) for _, cents, _ in self.paid_bonuses())
        for study in self.studies.values():
            on_offer = study.available if study.phase in ("ACTIVE", "PAUSED") else 0
            taken = study.count("ACTIVE", "AWAITING REVIEW", "APPROVED")
            committed += (on_offer + taken) * terms.cost(study.reward)
        return terms.opening_cents - committed
