"""Serve the participant's routes. One URL shows whichever step they are at, so reloading or going back is safe."""

import json
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from crowdtrial.config.design import MAX_BLOCKS
from crowdtrial.config.study import Study
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance, Exit
from crowdtrial.study.participants.places import names_another_study
from crowdtrial.study.participants.questionnaires import AnsweredDifferently, due_pages, store_answers
from crowdtrial.study.participants.withdrawal import withdraw
from crowdtrial.study.recruitment.admission_refresh import open_admission
from crowdtrial.study.store.models import Json, Participant
from crowdtrial.study.trials.engine import Engine
from crowdtrial.study.trials.intake import MAX_ACTIONS_PER_REQUEST, SentAction
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.web import notices, questionnaires
from crowdtrial.study.web.guards import RateLimit
from crowdtrial.study.web.participant_pages import ParticipantPages
from crowdtrial.study.web.promised_pay import terms_on_offer
from crowdtrial.study.web.rendering import Templates
from crowdtrial.study.web.request_queue import RequestQueue, leave_the_queue
from crowdtrial.study.web.slow_work import reply_when_ready
from crowdtrial.study.web.visitor_cookie import VisitorCookie
from crowdtrial.study.web.waiting_room import LoadGauge, WaitingRoom
from crowdtrial.study.workspace import Workspace

_SMALL_NUMBERS = {str(number): number for number in range(1, MAX_BLOCKS + 1)}
_TICKET = "crowdtrial_ticket"


class _SyncRequest(BaseModel):
    """The body of a request to `sync`."""

    actions: list[SentAction] = Field([], max_length=MAX_ACTIONS_PER_REQUEST)
    block: int = Field(1, ge=1, le=MAX_BLOCKS)
    rounds: int = 0
    finish: bool = False
    patience: float | None = Field(None, ge=0.1, le=600)
    """How many seconds the page will wait for a slow learner before it asks again."""


class ParticipantRoutes:
    def __init__(
        self, workspace: Workspace, templates: Templates, clock: Callable[[], float], entrance: Entrance
    ) -> None:
        self._workspace = workspace
        self._templates = templates
        self._clock = clock
        self._policy = workspace.policy
        self._entrance = entrance
        self._admission = open_admission(workspace, leave_the_queue)
        self._gauge = LoadGauge()
        self._engine = Engine(workspace, clock, self._is_busy)
        self._pages = ParticipantPages(workspace, templates, self._engine, clock, entrance)
        self._per_address = RateLimit(per_second=10, burst=1000, clock=clock)
        self._per_trial = RateLimit(per_second=20, burst=100, clock=clock)
        self._waiting_room = WaitingRoom(self._gauge)
        self._waiting_html: bytes | memoryview | None = None
        self._heeds_load = not workspace.is_simulated  # A simulation's results must not depend on the computer.
        self._queue = RequestQueue(workspace.store.database, self._gauge)
        self._just_started = deque[str](maxlen=100)
        """These participants' clocks are running, so their trial pages do not queue behind other pages."""
        self.routes = [
            Route("/t/{token}/sync", self.sync, methods=["POST"]),
            Route("/t/{token}", self.participant_route, methods=["GET", "POST"]),
            Route("/join", self.join_route),
            Route("/", self.preview),
        ]

    def _is_busy(self) -> bool:
        return self._heeds_load and self._gauge.is_busy(time.monotonic())

    async def participant_route(self, request: Request) -> Response:
        """Queue a request to a participant's own URL: a form that they sent, or else a view of their page."""
        token = request.path_params["token"]
        self._per_trial.spend(token[:64])
        if request.method == "POST":
            form = await request.form(max_files=0)
            response = await self._queue.run(partial(self.step, request, token, form), kind=str(form.get("step")))
            if response.status_code == 303 and request.headers.get("X-Requested-With") == "fetch":
                response.status_code = 200  # A script cannot read where a redirect leads without fetching that page.
            return response
        show = partial(self._pages.show, request, token)
        return await self._queue.run(show, urgent=token in self._just_started, kind="show")

    async def join_route(self, request: Request) -> Response:
        """Queue an arrival. A HEAD request, which a mail scanner sends to a link, takes no place."""
        self._per_address.spend(request.client.host if request.client else "")
        if request.method == "HEAD":
            raise HTTPException(405, headers={"Allow": "GET"})
        ticket = request.query_params.get(_TICKET, "")
        now = time.monotonic()
        arrival = self._waiting_room.arrival_of(ticket, now)
        if self._heeds_load and not self._waiting_room.may_enter(ticket, now):
            if arrival is None:
                arrival = await self._queue.run(partial(self._newcomer, request), urgent=True)
                ticket = self._waiting_room.hold(arrival, time.monotonic()) if arrival else ""
            if arrival:
                return self._waiting_page(request, ticket)
        self._waiting_room.enter(ticket, now)
        return await self._queue.run(partial(self.join, request, arrival), kind="join")

    def _newcomer(self, request: Request) -> Arrival | None:
        """Return the arrival of someone who has not been here before. Nobody else is ever kept waiting."""
        try:
            arrival = self._policy.read_arrival(request.query_params, self._entrance)
        except BadArrival:
            return None
        if arrival is None:
            return None
        if arrival.worker:
            return None if self._entrance.has_visited(arrival) else arrival
        return None if VisitorCookie(self._workspace, request).earlier_visitor() else arrival

    def _waiting_page(self, request: Request, ticket: str) -> Response:
        """Return the page that asks again in a moment. It is rendered once, since a long line asks for it often."""
        if self._waiting_html is None:
            self._waiting_html = self._templates.render(request, "notice.html", notice=notices.BUSY).body
        others = [pair for pair in request.query_params.multi_items() if pair[0] != _TICKET]
        query = urlencode([*others, (_TICKET, ticket)])
        seconds = self._waiting_room.ask_to_wait(ticket, time.monotonic())
        return HTMLResponse(self._waiting_html, headers={"Refresh": f"{seconds}; url=join?{query}"})

    def preview(self, request: Request) -> Response:
        terms = terms_on_offer(self._workspace)
        return self._templates.render(request, "preview.html", terms=terms, how_to_join=self._policy.how_to_join)

    def join(self, request: Request, waited: Arrival | None) -> Response:
        """Admit an arrival and send them to their own URL, or tell them why not.

        The link of someone who `waited` is not read again, since its signature may have expired meanwhile.
        """
        try:
            arrival = waited or self._policy.read_arrival(request.query_params, self._entrance)
        except BadArrival as problem:
            return self._templates.render(request, "notice.html", 400, notice=(notices.BAD_LINK, str(problem)))
        if arrival is None:
            return self.preview(request)
        if names_another_study(self._workspace.store, self._policy, arrival):
            return self._templates.render(request, "notice.html", 400, notice=notices.OTHER_STUDY)
        cookie = VisitorCookie(self._workspace, request)
        earlier = None if arrival.worker else cookie.earlier_visitor()
        token = earlier or self._admission.arrive(arrival, self._clock())
        if token and arrival.worker:
            token = cookie.token_on_arrival(token)
            if token is None:
                return self._templates.render(request, "notice.html", notice=notices.BEGUN_ELSEWHERE)
        if token:
            return RedirectResponse(f"t/{token}", 303)
        notice = notices.USED_LINK if self._policy.one_link_each else notices.REPEAT
        return self._templates.render(
            request, "notice.html", notice=notice, way=self._pages.way_out(arrival, Exit.OTHER)
        )

    def step(self, request: Request, token: str, form: FormData) -> Response:
        """Carry out the step that a form names, and send the browser to the page that follows."""
        match form.get("step"):
            case "consent":
                return self._consent(VisitorCookie(self._workspace, request), token, form)
            case "decline":
                self._admission.decline(token)
            case "start":
                if not self._start(token, form):
                    return RedirectResponse(f"{token}?retry#check", 303)
                self._just_started.append(token)
            case "survey":
                key, sent = questionnaires.read_form(form)
                try:
                    refusal = store_answers(self._workspace, token, key, sent, self._clock())
                except AnsweredDifferently:
                    _, study = self._participant_and_study(token)
                    return self._templates.render(request, "answered_already.html", 409, study=study, token=token)
                if refusal:
                    page, problems = refusal
                    participant, study = self._participant_and_study(token)
                    values = questionnaires.template_values(page, participant, study, sent, problems)
                    return self._templates.render(request, "questionnaire.html", 422, study=study, **values)
            case "withdraw":
                withdraw(self._workspace.store, token, self._clock())
            case _:
                raise HTTPException(400)
        return RedirectResponse(token, 303)

    def _consent(self, cookie: VisitorCookie, token: str, form: FormData) -> Response:
        own = cookie.token_for_consent(token)
        self._admission.consent(own, self._clock(), str(form["design"]) if "design" in form else None)
        cookie.flag_if_refused(own)
        return cookie.keep(own, RedirectResponse(own, 303))

    def _start(self, token: str, form: FormData) -> bool:
        """Start their block, unless a questionnaire is due.

        Return False if the comprehension check must be taken again.
        """
        participant, study = self._participant_and_study(token)
        answers = [str(form.get(f"check{number}")) for number in range(len(study.pages.comprehension))]
        block = _SMALL_NUMBERS.get(str(form["block"]), 0) if "block" in form else None
        attempt = _SMALL_NUMBERS.get(str(form.get("attempt")))
        return bool(due_pages(participant, study)) or self._engine.start(token, answers, self._clock(), block, attempt)

    async def sync(self, request: Request) -> Response:
        """Store the actions that a trial page sends, and reply with what it should show."""
        token = request.path_params["token"]
        self._per_trial.spend(token[:64])
        try:
            # json.loads lets a broken character through, so that only the action that holds it is refused.
            sent = _SyncRequest.model_validate(json.loads(await request.body()))
        except (ValueError, RecursionError) as error:
            raise HTTPException(400) from error

        def attempt() -> Awaitable[Json]:
            return self._queue.run(partial(self._reply, token, sent, self._clock()), urgent=True)

        reply = await reply_when_ready(attempt, sent.patience)
        self._gauge.note_worker(token, time.monotonic())
        return JSONResponse(reply)

    def _reply(self, token: str, sent: _SyncRequest, now: float) -> Json:
        reply = self._engine.sync(token, sent.actions, now, block=sent.block, rounds=sent.rounds, finish=sent.finish)
        if reply["refused"]:
            _, study = self._participant_and_study(token)
            wording = study.pages.wording
            reply["refused"] = {action: wording.say(reason) for action, reason in reply["refused"].items()}
        return reply

    def _participant_and_study(self, token: str) -> tuple[Participant, Study]:
        with self._workspace.store.read() as session:
            participant = by_token(session, token)
            return participant, self._workspace.study_of(participant.design)
