"""Prolific's stand-in answers the client, simulated participants and browsers."""

import html
import json
import re
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from crowdtrial.config.recruitment import ProlificSettings
from crowdtrial.hits.addresses import (
    PROLIFIC_COMPLETE_PATH,
    PROLIFIC_ID,
    PROLIFIC_KEYS_PATH,
    PROLIFIC_PARAMETERS,
    PROLIFIC_TOKEN_PARAMETER,
    with_query,
)
from crowdtrial.hits.context import key_of
from crowdtrial.hits.money import show
from crowdtrial.hits.standins.ageing import AgeingFile
from crowdtrial.hits.standins.base import AcceptedPlace, Payment, StandIn, TrueBatch, Truth, WorkerRefused
from crowdtrial.hits.standins.pages import notice, page, redirect
from crowdtrial.hits.standins.prolific.operations import ROUTES, Operation
from crowdtrial.hits.standins.prolific.records import (
    AccountSettings,
    Message,
    ProlificStudy,
    Records,
    Refusal,
    Session,
    new_id,
)
from crowdtrial.hits.standins.prolific.signing import key_set, sign
from crowdtrial.hits.standins.wire import Call, Reply, Request, json_reply

_ROOT = "/api/v1"
_PAY = "POST /bulk-bonus-payments/{id}/pay/"
_READS = ("POST /study-cost-calculator/", "POST /eligibility-count/")


class ProlificStandIn(StandIn):
    """Its participants pass every filter except the blocklists."""

    def __init__(self, state: Path, clock: Callable[[], float], balance_cents: int, settings: ProlificSettings) -> None:
        super().__init__(clock)
        self._state = AgeingFile(state, Records, clock)
        workspace = settings.workspace or new_id("workspace")
        project = settings.project or new_id("project")
        self.terms = AccountSettings(
            workspace, project, settings.currency, settings.fee_percent, settings.vat_percent, balance_cents
        )
        """These are as the study file describes the account, until a test changes them."""
        self._paying = threading.Lock()

    def worker_id(self, number: int) -> str:
        return new_id(f"simulated participant {number}")

    def accept(self, worker: str, batch: str | None = None) -> AcceptedPlace | None:
        with self._state.edit() as records:
            for study in records.studies.values():
                if batch in (None, study.id) and _may_take(records, study, worker):
                    session = new_id(f"{study.id} {worker}")
                    study.sessions[session] = Session(participant=worker, started=self.clock())
                    return AcceptedPlace(worker, session, study.id, self._study_url(records, study, session))
        return None

    def hand_in(self, place: AcceptedPlace, code: str) -> None:
        self._complete(place.assignment, None)

    def give_back(self, place: AcceptedPlace) -> None:
        with self._state.edit() as records:
            _holding(records, place.assignment, "ACTIVE", "AWAITING REVIEW")[1].status = "RETURNED"

    def hand_in_declined(self, place: AcceptedPlace) -> None:
        """Follow the link for those who decline or are turned away, and do not go on to return the place."""
        codes = self._state.read().studies[place.batch].given["completion_codes"]
        self._complete(place.assignment, next(each["code"] for each in codes if each["code_type"] == "NO_CONSENT"))

    def raise_reward(self, batch: str, cents: int) -> None:
        """Raise the reward, as the researcher can on the site. Those already approved get the difference."""
        with self._state.edit() as records:
            if cents <= records.studies[batch].reward:
                raise ValueError("A reward can only be raised.")
            records.studies[batch].raised_reward = cents

    def move_on_site(self, batch: str, action: Literal["PUBLISH", "PAUSE", "START", "STOP"]) -> None:
        """Change the study's status, as the researcher can. Raise `Refusal` where the site would not offer it."""
        with self._state.edit() as records:
            Operation(records, self.clock(), self.terms, batch, {"action": action}).move_study()

    def drop_bonuses(self, count: int = 1) -> None:
        """Have so many of the next bonuses accepted and never paid."""
        with self._state.edit() as records:
            records.bonuses_to_drop = count

    def messages(self) -> list[Message]:
        return self._state.read().messages

    def truth(self) -> Truth:
        records = self._state.read()
        studies = records.studies.values()
        sessions = {name: (study, session) for study in studies for name, session in study.sessions.items()}

        def payment(kind: Literal["reward", "bonus"], session: str, cents: int) -> Payment:
            return Payment(kind, sessions[session][1].participant, session, cents, sum(self.terms.fees(cents)))

        approved = [(name, study) for name, (study, session) in sessions.items() if session.status == "APPROVED"]
        rewards = [payment("reward", name, study.reward) for name, study in approved]
        bonuses = [payment("bonus", name, cents) for name, cents, _ in records.paid_bonuses()]
        batches = (
            TrueBatch(
                study.id, key_of(study.given.get("internal_name", "")), study.places, study.phase != "UNPUBLISHED"
            )
            for study in studies
        )
        return Truth(tuple(batches), (*rewards, *bonuses))

    def respond(self, request: Request) -> Reply:
        if request.path.startswith(f"{_ROOT}/"):
            name = f"{request.method} {re.sub(PROLIFIC_ID, '{id}', request.path.removeprefix(_ROOT))}"
            call = Call(name, writes=request.method != "GET" and name not in _READS)
            answer = partial(self._through_hook, call, partial(self._operate, call, request))
            return self._one_at_a_time(answer) if name == _PAY else answer()
        if request.path == PROLIFIC_KEYS_PATH:
            return self._through_hook(Call(f"GET {PROLIFIC_KEYS_PATH}", writes=False), self._keys)
        try:
            return self._browse(request)
        except WorkerRefused as refusal:
            return notice("That did not work", str(refusal), 409)

    def _one_at_a_time(self, pay: Callable[[], Reply]) -> Reply:
        """Accept a request to pay that overlaps another, and never pay it, as Prolific may."""
        if not self._paying.acquire(blocking=False):
            return json_reply(202, {})
        try:
            return pay()
        finally:
            self._paying.release()

    def _operate(self, call: Call, request: Request) -> Reply:
        if not re.fullmatch(r"Token \S+", request.headers.get("authorization", "")):
            return _error(401, "Authentication credentials were not provided.")
        if call.name not in ROUTES:
            return _error(404, "Not found.")
        method, status = ROUTES[call.name]
        named = re.search(PROLIFIC_ID, request.path)
        try:
            given = json.loads(request.body) if request.body else request.fields
            with self._state.open(writing=call.writes) as records:
                operation = Operation(records, self.clock(), self.terms, named[0] if named else "", given)
                answer = method(operation)
            if isinstance(answer, bytes):
                return Reply(status, answer, {"content-type": "text/csv"})
            return Reply(status) if status == 204 else json_reply(status, answer)
        except Refusal as refusal:
            return _error(refusal.status, refusal.detail)
        except (KeyError, ValueError):
            return _error(400, "A field is missing or bad.")

    def _study_url(self, records: Records, study: ProlificStudy, session: str) -> str:
        url = self._entry(study.given["external_study_url"])
        ids = dict(zip(PROLIFIC_PARAMETERS, (study.sessions[session].participant, session, study.id), strict=True))
        for name, value in ids.items():
            url = url.replace(f"{{{{%{name}%}}}}", value)
        if not study.given.get("is_external_study_url_secure"):
            return url
        token = sign(records.signing_key, url, ids | {"workspace_id": self.terms.workspace}, self.clock())
        return with_query(url, {PROLIFIC_TOKEN_PARAMETER: token})

    def _keys(self) -> Reply:
        key = self._state.read().signing_key
        return json_reply(200, key_set(key) if key else {"keys": []})

    def _complete(self, session_id: str, code: str | None) -> Session:
        """Complete a submission. Any code is taken, as on Prolific, and None stands for the right one."""
        with self._state.edit() as records:
            study, session = _holding(records, session_id, "ACTIVE")
            codes = study.given["completion_codes"]
            if code is None:
                code = next(each["code"] for each in codes if each["code_type"] == "COMPLETED")
            session.status = "AWAITING REVIEW"
            session.completed = self.clock()
            session.code = code or "NOCODE"
            actions = [action["action"] for each in codes if each["code"] == code for action in each["actions"]]
            if "REQUEST_RETURN" in actions:
                session.return_requested = self.clock()
            return session

    def _browse(self, request: Request) -> Reply:
        """Serve a participant's page. There is no log-in, so the `worker` parameter says who is looking."""
        fields = request.fields
        records = self._state.read()
        taken = sum(len(study.sessions) for study in records.studies.values())
        worker = fields.get("worker") or new_id(f"visitor {taken}")
        if not re.fullmatch(PROLIFIC_ID, worker):
            raise WorkerRefused("A participant's ID is 24 characters from 0-9 and a-f.")
        match request.method, request.path:
            case "GET", "/":
                shown = [self._view(records, study, worker) for study in records.studies.values()]
                offered = [study.id for study in records.studies.values() if _may_take(records, study, worker)]
                return page(
                    "prolific_list", worker=worker, studies=[s for s in shown if s["session"] or s["id"] in offered]
                )
            case "POST", "/accept":
                if not self.accept(worker, fields.get("study")):
                    raise WorkerRefused("This study has no place for you.")
                return redirect("/", worker=worker)
            case "POST", "/return":
                self.give_back(AcceptedPlace(worker, fields.get("session", ""), "", None))
                return redirect("/", worker=worker)
            case _, path if path == PROLIFIC_COMPLETE_PATH:
                session = self._complete(fields.get("session", ""), fields.get("cc", "").strip())
                return redirect("/", worker=session.participant)
        return notice("Not found", "There is no such page.", 404)

    def _view(self, records: Records, study: ProlificStudy, worker: str) -> dict[str, object]:
        own = next((name for name, session in study.sessions.items() if session.participant == worker), None)
        return {
            "id": study.id,
            "name": study.given["name"],
            "paragraphs": [html.unescape(text) for text in re.split("<[^>]*>", study.given["description"]) if text],
            "warning": study.given.get("content_warning_details"),
            "reward": show(study.reward, self.terms.currency),
            "minutes": study.given["estimated_completion_time"],
            "available": study.available if study.status == "ACTIVE" else 0,
            "session": own,
            "status": study.sessions[own].status if own else None,
            "asked_to_return": bool(own and study.sessions[own].return_requested is not None),
            "url": self._study_url(records, study, own) if own else None,
        }


def _may_take(records: Records, study: ProlificStudy, worker: str) -> bool:
    earlier = [
        records.studies[name] for name in study.selected("previous_studies_blocklist") if name in records.studies
    ]
    groups = [records.groups[name] for name in study.selected("participant_group_blocklist") if name in records.groups]
    most = study.given.get("submissions_config", {}).get("max_concurrent_submissions", -1)
    return (
        study.status == "ACTIVE"
        and study.available > 0
        and (most < 0 or study.count("ACTIVE") < most)
        and all(session.participant != worker for each in (study, *earlier) for session in each.sessions.values())
        and all(worker not in group.members for group in groups)
    )


def _holding(records: Records, session_id: str, *statuses: str) -> tuple[ProlificStudy, Session]:
    study = records.study_of(session_id)
    if not study or study.sessions[session_id].status not in statuses:
        raise WorkerRefused("You do not hold this place: it is already submitted or returned, or ran out of time.")
    return study, study.sessions[session_id]


def _error(status: int, detail: object) -> Reply:
    return json_reply(status, {"error": {"status": status, "error_code": 0, "title": "Refused", "detail": detail}})
