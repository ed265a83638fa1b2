"""These records are the state of MTurk's stand-in, with the rules that time and money impose on it."""

import base64
import hashlib
from typing import Any, Literal

from pydantic import BaseModel

from crowdtrial.hits.mturk.qualifications import MASTERS, SANDBOX_MASTERS
from crowdtrial.hits.standins.ageing import Ageing
from crowdtrial.hits.standins.base import Payment

DAY = 86_400
_DISPOSED_AFTER = 120 * DAY


class Refusal(Exception):
    """The stand-in refuses a call. The client sees a `RequestError`."""

    def __init__(self, message: str, code: str = "InvalidParameterValue") -> None:
        super().__init__(message)
        self.code = f"AWS.MechanicalTurk.{code}"


def new_id(subject: str) -> str:
    """Return an ID of MTurk's form, which is the same in every rehearsal."""
    return "3" + base64.b32encode(hashlib.sha256(subject.encode()).digest()).decode()[:29]


def fee(cents: int, percent: int = 20) -> int:
    """Return the fee. It is worked out apart from `hits.money`, whose estimates are tested against it."""
    whole, rest = divmod(cents * percent, 100)
    return max(1, whole + (rest >= 50))


class Assignment(BaseModel):
    worker: str
    accepted: float
    status: Literal["Accepted", "Submitted", "Approved", "Rejected"] = "Accepted"
    submitted: float = 0
    answers: dict[str, str] = {}


class Hit(BaseModel):
    id: str
    given: dict[str, Any]
    """These are the parameters of CreateHIT."""
    reward: int
    places: int
    created: float
    expires: float
    disposed: bool = False
    assignments: dict[str, Assignment] = {}

    @property
    def requirements(self) -> list[dict[str, Any]]:
        return list(self.given.get("QualificationRequirements", ()))

    @property
    def fee(self) -> int:
        masters = any(each["QualificationTypeId"] in (MASTERS, SANDBOX_MASTERS) for each in self.requirements)
        return fee(self.reward, (40 if self.places >= 10 else 20) + (5 if masters else 0))

    @property
    def available(self) -> int:
        return self.places - len(self.assignments)

    def count(self, *statuses: str) -> int:
        return sum(assignment.status in statuses for assignment in self.assignments.values())

    def status(self, now: float) -> str:
        if self.disposed:
            return "Disposed"
        if self.available and now < self.expires:
            return "Assignable"
        return "Unassignable" if self.count("Accepted") else "Reviewable"

    def held(self, now: float) -> int:
        on_offer = self.available if self.status(now) == "Assignable" else 0
        return (self.reward + self.fee) * (on_offer + self.count("Accepted", "Submitted"))

    def free_assignment_id(self) -> str:
        """Return an unused ID. That of a place which was returned or has lapsed goes to the next worker."""
        ids = (new_id(f"{self.id} place {number}") for number in range(self.places))
        return next(each for each in ids if each not in self.assignments)


class QualificationType(BaseModel):
    name: str
    created: float
    scores: dict[str, int] = {}


class GrantedBonus(BaseModel):
    hit: str
    assignment: str
    worker: str
    cents: int
    reason: str
    time: float


class Records(Ageing, BaseModel):
    hits: dict[str, Hit] = {}
    qualifications: dict[str, QualificationType] = {}
    bonuses: list[GrantedBonus] = []
    tokens: dict[str, tuple[float, str]] = {}
    """This says when each request token was used, and on which HIT."""
    emailed: list[str] = []

    def advance(self, now: float) -> None:
        """Lapse places, approve overdue work, dispose of old HITs and forget tokens."""
        self.tokens = {token: use for token, use in self.tokens.items() if now < use[0] + DAY}
        for hit in self.hits.values():
            allowed = hit.given["AssignmentDurationInSeconds"]
            delay = hit.given["AutoApprovalDelayInSeconds"]
            for assignment_id, assignment in list(hit.assignments.items()):
                if assignment.status == "Accepted" and now >= assignment.accepted + allowed:
                    del hit.assignments[assignment_id]
                elif assignment.status == "Submitted" and now >= assignment.submitted + delay:
                    assignment.status = "Approved"
            if now >= hit.expires + _DISPOSED_AFTER:
                hit.disposed = True

    def payments(self) -> list[Payment]:
        rewards = [
            Payment("reward", assignment.worker, assignment_id, hit.reward, hit.fee)
            for hit in self.hits.values()
            for assignment_id, assignment in hit.assignments.items()
            if assignment.status == "Approved"
        ]
        return rewards + [Payment("bonus", b.worker, b.assignment, b.cents, fee(b.cents)) for b in self.bonuses]

    def committed(self, now: float) -> int:
        """Return what is spent, or held for open places and undecided work."""
        hits = sum(hit.held(now) + (hit.reward + hit.fee) * hit.count("Approved") for hit in self.hits.values())
        return hits + sum(bonus.cents + fee(bonus.cents) for bonus in self.bonuses)

    def hit_of(self, assignment_id: str) -> Hit | None:
        return next((hit for hit in self.hits.values() if assignment_id in hit.assignments), None)
