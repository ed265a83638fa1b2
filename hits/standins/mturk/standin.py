"""MTurk's stand-in answers boto3, simulated workers and browsers."""

import html
import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from botocore import xform_name

from crowdtrial.hits.addresses import MTURK_PREVIEW, MTURK_SUBMIT_PATH, MTURK_WORKER, with_query
from crowdtrial.hits.context import key_of
from crowdtrial.hits.money import show
from crowdtrial.hits.standins.ageing import AgeingFile
from crowdtrial.hits.standins.base import AcceptedPlace, StandIn, TrueBatch, Truth, WorkerRefused
from crowdtrial.hits.standins.mturk.eligibility import Scores, unmet
from crowdtrial.hits.standins.mturk.operations import Operation
from crowdtrial.hits.standins.mturk.records import Assignment, Hit, Records, Refusal
from crowdtrial.hits.standins.mturk.validation import check_limits, read_question
from crowdtrial.hits.standins.pages import HTML, notice, page, redirect
from crowdtrial.hits.standins.wire import Call, Reply, Request, json_reply

_TARGET = r"MTurkRequesterServiceV20170117\.([A-Z][A-Za-z]+)"
_JSON = "application/x-amz-json-1.1"
_RESERVED = ("assignmentId", "hitId", "turkSubmitTo", "workerId")
_LINK = re.compile(r'(?<= href=")[^"]+')


class MTurkStandIn(StandIn):
    def __init__(self, state: Path, clock: Callable[[], float], balance_cents: int) -> None:
        super().__init__(clock)
        self._state = AgeingFile(state, Records, clock)
        self._opening_cents = balance_cents
        self.scores: dict[str, Scores] = {}
        """A worker without an entry here meets every requirement, except those on the requester's own types."""

    def worker_id(self, number: int) -> str:
        return f"ASIMULATED{number:05d}"

    def accept(self, worker: str, batch: str | None = None) -> AcceptedPlace | None:
        with self._state.edit() as records:
            for hit in records.hits.values():
                if batch in (None, hit.id) and self._may_accept(records, hit, worker):
                    assignment = hit.free_assignment_id()
                    hit.assignments[assignment] = Assignment(worker=worker, accepted=self.clock())
                    return AcceptedPlace(worker, assignment, hit.id, self._study_url(hit, worker, assignment))
        return None

    def hand_in(self, place: AcceptedPlace, code: str) -> None:
        self._submit(place.assignment, place.worker, {"code": code})

    def give_back(self, place: AcceptedPlace) -> None:
        with self._state.edit() as records:
            del _holding(records, place.assignment, place.worker).assignments[place.assignment]

    def truth(self) -> Truth:
        records = self._state.read()
        batches = (
            TrueBatch(hit.id, key_of(hit.given.get("RequesterAnnotation", "")), hit.places, published=True)
            for hit in records.hits.values()
        )
        return Truth(tuple(batches), tuple(records.payments()))

    def emailed(self) -> list[str]:
        """Return the workers to whom MTurk would have sent an e-mail about a qualification."""
        return self._state.read().emailed

    def respond(self, request: Request) -> Reply:
        target = re.fullmatch(_TARGET, request.headers.get("x-amz-target", ""))
        if target:
            call = Call(target[1], writes=not target[1].startswith(("Get", "List")))
            return self._through_hook(call, partial(self._operate, call, request))
        try:
            return self._browse(request)
        except WorkerRefused as refusal:
            return notice("That did not work", str(refusal), 409)

    def _operate(self, call: Call, request: Request) -> Reply:
        if not request.headers.get("authorization", "").startswith("AWS4-HMAC-SHA256 "):
            return json_reply(400, {"__type": "MissingAuthenticationTokenException"}, _JSON)
        method = vars(Operation).get(xform_name(call.name))
        if not method:
            return json_reply(400, {"__type": "UnknownOperationException"}, _JSON)
        try:
            given = json.loads(request.body)
            check_limits(given)
            with self._state.open(writing=call.writes) as records:
                return json_reply(200, method(Operation(records, self.clock(), self._opening_cents, given)), _JSON)
        except Refusal as refusal:
            message = f"{refusal} ({round(self.clock() * 1000)})"
            return json_reply(400, {"__type": "RequestError", "Message": message, "TurkErrorCode": refusal.code}, _JSON)
        except (KeyError, ValueError):
            return json_reply(
                400, {"__type": "ValidationException", "Message": "A parameter is missing or bad."}, _JSON
            )

    def _may_accept(self, records: Records, hit: Hit, worker: str) -> bool:
        return (
            hit.status(self.clock()) == "Assignable"
            and all(assignment.worker != worker for assignment in hit.assignments.values())
            and not unmet(records, hit, worker, self.scores.get(worker, {}))
        )

    def _submit(self, assignment_id: str, worker: str | None, fields: Mapping[str, str]) -> None:
        with self._state.edit() as records:
            assignment = _holding(records, assignment_id, worker).assignments[assignment_id]
            assignment.answers = {name: text for name, text in fields.items() if name not in _RESERVED}
            if not assignment.answers:
                raise WorkerRefused("A submission needs a field besides assignmentId.")
            assignment.status = "Submitted"
            assignment.submitted = self.clock()

    def _parameters(self, hit: Hit, worker: str, assignment: str | None) -> dict[str, str]:
        if assignment is None:
            return {"assignmentId": MTURK_PREVIEW, "hitId": hit.id}
        return {"assignmentId": assignment, "hitId": hit.id, "workerId": worker, "turkSubmitTo": self.url}

    def _study_url(self, hit: Hit, worker: str, assignment: str) -> str | None:
        question = read_question(hit.given["Question"])
        parameters = self._parameters(hit, worker, assignment)
        if question.url:
            return with_query(self._entry(question.url), parameters)
        del parameters["turkSubmitTo"]
        link = _LINK.search(question.html)
        return with_query(self._entry(html.unescape(link[0])), parameters) if link else None

    def _browse(self, request: Request) -> Reply:
        """Serve a worker's page. There is no log-in, so the `worker` parameter says who is looking."""
        fields = request.fields
        records = self._state.read()
        worker = fields.get("worker") or _visitor(records)
        hit = records.hits.get(fields.get("hitId", ""))
        if not re.fullmatch(MTURK_WORKER, worker):
            raise WorkerRefused("A worker's ID is an A followed by capital letters and digits.")
        match request.method, request.path:
            case "GET", "/":
                shown = [self._view(records, hit, worker) for hit in records.hits.values() if not hit.disposed]
                return page("mturk_list", worker=worker, hits=[hit for hit in shown if hit["listed"]])
            case "GET", "/hit" if hit:
                return page("mturk_hit", worker=worker, hit=self._view(records, hit, worker))
            case "GET", "/question" if hit:
                content = read_question(hit.given["Question"]).html
                content = _LINK.sub(lambda link: html.escape(self._entry(html.unescape(link[0]))), content)
                return Reply(200, content.encode(), HTML)
            case "POST", "/accept" if hit:
                if not self.accept(worker, hit.id):
                    raise WorkerRefused("This HIT has no place for you.")
                return redirect("/hit", hitId=hit.id, worker=worker)
            case "POST", "/return" if hit:
                self.give_back(AcceptedPlace(worker, fields.get("assignmentId", ""), hit.id, None))
                return redirect("/", worker=worker)
            case "POST", path if path == MTURK_SUBMIT_PATH:
                self._submit(fields.get("assignmentId", ""), None, fields)
                return notice("HIT submitted", "The requester can now collect, review and pay for it.")
        return notice("Not found", "There is no such page or HIT.", 404)

    def _view(self, records: Records, hit: Hit, worker: str) -> dict[str, object]:
        own = next((each for each, assignment in hit.assignments.items() if assignment.worker == worker), None)
        guarded = set() if own else unmet(records, hit, worker, self.scores.get(worker, {}))
        url = read_question(hit.given["Question"]).url
        parameters = self._parameters(hit, worker, own)
        on_offer = hit.status(self.clock()) == "Assignable" and "DiscoverPreviewAndAccept" not in guarded
        return {
            "id": hit.id,
            "title": hit.given["Title"],
            "description": hit.given["Description"],
            "reward": show(hit.reward, "USD"),
            "available": hit.available if on_offer else 0,
            "listed": on_offer or bool(own),
            "acceptable": self._may_accept(records, hit, worker),
            "assignment": own,
            "status": hit.assignments[own].status if own else None,
            "frame": with_query(self._entry(url) if url else "/question", parameters)
            if guarded <= {"Accept"}
            else None,
        }


def _holding(records: Records, assignment_id: str, worker: str | None) -> Hit:
    hit = records.hit_of(assignment_id)
    held = hit.assignments[assignment_id] if hit else None
    if not hit or not held or held.status != "Accepted" or worker not in (None, held.worker):
        raise WorkerRefused("You do not hold this HIT: it was not accepted, is already submitted, or ran out of time.")
    return hit


def _visitor(records: Records) -> str:
    """Return a worker ID that holds no place and no qualification."""
    seen = {each.worker for hit in records.hits.values() for each in hit.assignments.values()}
    seen.update(*(each.scores for each in records.qualifications.values()))
    candidates = (f"AVISITOR{number:05d}" for number in range(1, len(seen) + 2))
    return next(worker for worker in candidates if worker not in seen)
