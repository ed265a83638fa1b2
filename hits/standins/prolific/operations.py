"""Answer the calls that crowdtrial makes to Prolific. Where its behaviour is unknown, take the less convenient one."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from crowdtrial.hits.money import to_cents
from crowdtrial.hits.standins.prolific.audience import FILTERS, count_passing, demographics_file
from crowdtrial.hits.standins.prolific.records import (
    AccountSettings,
    BulkBonus,
    Group,
    Message,
    ProlificStudy,
    Records,
    Refusal,
    Session,
)
from crowdtrial.hits.standins.prolific.signing import new_key
from crowdtrial.hits.standins.prolific.validation import check_draft, check_pay, least_time_limit

Json = dict[str, Any]
Record = TypeVar("Record")
_LISTED = ("id", "name", "internal_name", "status", "reward", "total_available_places", "places_taken")
_MOST_FILTER_SETS = 2
_STUDY_MOVES = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("ACTIVE", "STOP"): "STOPPED",
    ("PAUSED", "START"): "ACTIVE",
    ("PAUSED", "STOP"): "STOPPED",
}
_SESSION_MOVES = {
    ("AWAITING REVIEW", "APPROVE"): "APPROVED",
    ("APPROVED", "APPROVE"): "APPROVED",
    ("AWAITING REVIEW", "REJECT"): "REJECTED",
    ("REJECTED", "UNREJECT"): "AWAITING REVIEW",
}


@dataclass(frozen=True)
class Operation:
    """An operation is one call. A `Refusal` undoes whatever it had changed."""

    records: Records
    now: float
    terms: AccountSettings
    id: str
    """This is the ID in the call's path."""
    given: Json

    def workspaces(self) -> Json:
        return self._slice([{"id": self.terms.workspace, "title": "the rehearsal marketplace"}])

    def balance(self) -> Json:
        return {"currency_code": self.terms.currency, "available_balance": self.records.balance(self.terms)}

    def projects(self) -> Json:
        return self._slice([{"id": self.terms.project, "title": "Rehearsals"}])

    def cost(self) -> Json:
        return {"total_cost": self.terms.cost(self.given["reward"]) * self.given["total_available_places"]}

    def filters(self) -> Json:
        return self._slice(FILTERS)

    def audience(self) -> Json:
        return {"count": count_passing(self.given["filters"])}

    def studies(self) -> Json:
        shown = map(_show_study, self.records.studies.values())
        return self._page([{name: study.get(name) for name in _LISTED} for study in shown])

    def create_study(self) -> Json:
        study = ProlificStudy(id=self.records.next_id(), given={})
        self._save_draft(study)
        self.records.studies[study.id] = study
        return _show_study(study)

    def study(self) -> Json:
        return _show_study(self._study())

    def change_study(self) -> Json:
        study = self._study()
        if study.phase == "UNPUBLISHED":
            self._save_draft(study)
            return _show_study(study)
        total = self.given.get("total_available_places", study.places)
        if total < study.places or self.given.keys() - {"total_available_places", "internal_name"}:
            raise Refusal("A published study can only be renamed or given more places.")
        if total > study.places and study.status in ("AWAITING REVIEW", "COMPLETED"):
            study.phase, study.awaits_start = ("ACTIVE", False) if self.terms.raise_reopens else ("STOPPED", True)
        study.given |= self.given
        self._check_funds()
        return _show_study(study)

    def charges(self) -> Json:
        study = self._study()
        rewarded = study.places if self.given.get("is_projected") == "true" else study.count("APPROVED")
        bonuses = [cents for whose, cents in self.records.shown_bonuses(self.now) if whose in study.sessions]
        return {"rewards": self._breakdown([study.reward] * rewarded), "bonuses": self._breakdown(bonuses)}

    def demographics(self) -> bytes:
        study = self._study()
        filters = self.given.get("filters", [])
        if filters not in study.exported_filters:
            study.exported_filters.append(filters)
        if len(study.exported_filters) > _MOST_FILTER_SETS:
            raise Refusal("A study can be exported with only two different sets of filters.")
        return demographics_file(study)

    def delete_study(self) -> Json:
        if self._study().phase != "UNPUBLISHED":
            raise Refusal("Only a draft can be deleted.")
        del self.records.studies[self.id]
        return {}

    def move_study(self) -> Json:
        study = self._study()
        action = self.given["action"]
        status = study.status
        if action == "START" and study.awaits_start:
            status = "PAUSED"
        elif action == "STOP" and study.phase == "ACTIVE" and self.terms.stops_when_full:
            status = "ACTIVE"
        study.phase = _move(_STUDY_MOVES, status, action)
        study.awaits_start = False
        check_pay(study.given, self.terms.currency)
        self._check_funds()
        return _show_study(study)

    def sessions(self) -> Json:
        rows = [
            _show_session(session_id, session) | {"participant_id": session.participant, "study_code": session.code}
            for session_id, session in self._study(self.given["study"]).sessions.items()
        ]
        return self._page(rows)

    def session(self) -> Json:
        study, session = self._session()
        paid = [cents for whose, cents in self.records.shown_bonuses(self.now) if whose == self.id]
        names = {"participant": session.participant, "entered_code": session.code, "study_id": study.id}
        return _show_session(self.id, session) | names | {"bonus_payments": paid}

    def move_session(self) -> Json:
        _, session = self._session()
        given = self.given
        if given["action"] == "REJECT" and (len(given.get("message", "")) < 100 or "rejection_category" not in given):
            raise Refusal("A rejection needs a category, and a message of at least 100 characters.")
        session.status = _move(_SESSION_MOVES, session.status, given["action"])
        self._check_funds()
        return self.session()

    def request_return(self) -> Json:
        _, session = self._session()
        if session.status not in ("ACTIVE", "AWAITING REVIEW") or not all(self.given["request_return_reasons"]):
            raise Refusal(f"A return needs a reason, and undecided work. This is {session.status}.")
        session.return_requested = self.now
        return self.session()

    def prepare_bonuses(self) -> Json:
        sessions = self._study(self.given["study_id"]).sessions
        names = {name: key for key, session in sessions.items() for name in (key, session.participant)}
        rows = [line.split(",") for line in self.given["csv_bonuses"].splitlines()]
        unknown = [name for name, _ in rows if name not in names]
        if unknown:
            raise Refusal({"csv_bonuses": [f"{name} has no submission in this study." for name in unknown]})
        bulk_id = self.records.next_id()
        bulk = BulkBonus(lines=[(names[who], to_cents(what)) for who, what in rows])
        self.records.bonuses[bulk_id] = bulk
        amount = sum(cents for _, cents in bulk.lines)
        fee, vat = self.terms.fees(amount)
        return {"id": bulk_id, "amount": amount, "fees": fee, "vat": vat, "total_amount": amount + fee + vat}

    def pay_bonuses(self) -> Json:
        bulk = _found(self.records.bonuses.get(self.id))
        if self.records.bonuses_to_drop:
            self.records.bonuses_to_drop -= 1
        else:
            bulk.payments.append(self.now)
            self._check_funds()
        return {}

    def message(self) -> Json:
        study = self._study(self.given["study_id"])
        recipient = self.given["recipient_id"]
        if not self.given["body"].strip() or all(each.participant != recipient for each in study.sessions.values()):
            raise Refusal("A message needs a body, and a recipient who took part in the study.")
        self.records.messages.append(Message(participant=recipient, study=study.id, text=self.given["body"]))
        return {}

    def groups(self) -> Json:
        return self._slice([{"id": group_id, "name": group.name} for group_id, group in self.records.groups.items()])

    def create_group(self) -> Json:
        group_id = self.records.next_id()
        self.records.groups[group_id] = Group(name=self.given["name"])
        return {"id": group_id, "name": self.given["name"]}

    def add_to_group(self) -> Json:
        group = _found(self.records.groups.get(self.id))
        group.members = sorted({*group.members, *self.given["participant_ids"]})
        return {"results": [{"participant_id": member} for member in group.members]}

    def _study(self, study_id: str | None = None) -> ProlificStudy:
        return _found(self.records.studies.get(study_id or self.id))

    def _session(self) -> tuple[ProlificStudy, Session]:
        study = _found(self.records.study_of(self.id))
        return study, study.sessions[self.id]

    def _save_draft(self, study: ProlificStudy) -> None:
        study.given |= self.given
        check_draft(study.given, self.terms.project)
        asked = study.given["maximum_allowed_time"]
        least = least_time_limit(study.given["estimated_completion_time"])
        study.given["maximum_allowed_time"] = self.terms.time_limit or max(least, asked * 3 // 4)
        if not self.terms.signs_links:
            study.given["is_external_study_url_secure"] = False
        if study.given.get("is_external_study_url_secure") and not self.records.signing_key:
            self.records.signing_key = new_key()

    def _breakdown(self, amounts: list[int]) -> Json:
        fees = [self.terms.fees(cents) for cents in amounts]
        parts = {"rewards": sum(amounts), "fees": sum(fee for fee, _ in fees), "tax": sum(vat for _, vat in fees)}
        return {name: {"amount": float(cents), "currency": self.terms.currency} for name, cents in parts.items()}

    def _slice(self, rows: list[Json]) -> Json:
        """Cut a listing by `limit` and `offset`, taking no notice of a page number."""
        start = int(self.given.get("offset", 0))
        size = int(self.given.get("limit", 20))
        following = f"?limit={size}&offset={start + size}" if start + size < len(rows) else None
        return {"results": rows[start : start + size], "_links": {"next": {"href": following}}}

    def _check_funds(self) -> None:
        if self.records.balance(self.terms) < 0:
            raise Refusal("The workspace has insufficient funds.")

    def _page(self, rows: list[Json]) -> Json:
        number = int(self.given.get("page", 1))
        size = int(self.given.get("page_size", 20))
        if number > 1 and (number - 1) * size >= len(rows):
            raise Refusal("Invalid page.", 404)
        following = f"?page={number + 1}" if number * size < len(rows) else None
        return {"results": rows[(number - 1) * size : number * size], "_links": {"next": {"href": following}}}


ROUTES: dict[str, tuple[Callable[[Operation], Json | bytes], int]] = {
    "GET /workspaces/": (Operation.workspaces, 200),
    "GET /workspaces/{id}/balance/": (Operation.balance, 200),
    "GET /workspaces/{id}/projects/": (Operation.projects, 200),
    "POST /study-cost-calculator/": (Operation.cost, 200),
    "GET /filters/": (Operation.filters, 200),
    "POST /eligibility-count/": (Operation.audience, 200),
    "POST /messages/": (Operation.message, 204),
    "GET /studies/{id}/cost/": (Operation.charges, 200),
    "POST /studies/{id}/demographic-export/": (Operation.demographics, 200),
    "GET /studies/": (Operation.studies, 200),
    "POST /studies/": (Operation.create_study, 201),
    "GET /studies/{id}/": (Operation.study, 200),
    "PATCH /studies/{id}/": (Operation.change_study, 200),
    "DELETE /studies/{id}/": (Operation.delete_study, 200),
    "POST /studies/{id}/transition/": (Operation.move_study, 200),
    "GET /submissions/": (Operation.sessions, 200),
    "GET /submissions/{id}/": (Operation.session, 200),
    "POST /submissions/{id}/transition/": (Operation.move_session, 200),
    "POST /submissions/{id}/request-return/": (Operation.request_return, 200),
    "POST /submissions/bonus-payments/": (Operation.prepare_bonuses, 201),
    "POST /bulk-bonus-payments/{id}/pay/": (Operation.pay_bonuses, 202),
    "GET /participant-groups/": (Operation.groups, 200),
    "POST /participant-groups/": (Operation.create_group, 201),
    "POST /participant-groups/{id}/participants/": (Operation.add_to_group, 200),
}
"""Each call has its operation, and the HTTP status of a success."""


def _found(record: Record | None) -> Record:
    if record is None:
        raise Refusal("Not found.", 404)
    return record


def _move(moves: dict[tuple[str, str], str], status: str, action: str) -> str:
    if (status, action) not in moves:
        raise Refusal(f"{action} is not possible in the status {status}.")
    return moves[status, action]


def _show_study(study: ProlificStudy) -> Json:
    """Describe a study. Its `reward` stays as it was published, even after a raise."""
    taken = study.places - study.available
    raised = study.raised_reward is not None
    return study.given | {"id": study.id, "status": study.status, "places_taken": taken, "has_had_adjustment": raised}


def _show_session(session_id: str, session: Session) -> Json:
    times = {
        "started_at": session.started,
        "completed_at": session.completed,
        "return_requested": session.return_requested,
    }
    shown = {
        name: None if time is None else datetime.fromtimestamp(time, UTC).isoformat() for name, time in times.items()
    }
    return {"id": session_id, "status": session.status} | shown
