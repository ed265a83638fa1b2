"""Serve the participant's routes. One URL shows whichever step they are at, so reloading or going back is safe."""

import json
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic import BaseModel, Field
from sqlalchemy import select
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from crowdtrial.config.design import MAX_BLOCKS
from crowdtrial.config.phrases import phrase
from crowdtrial.config.study import Study
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance, Exit, WayBack, only_told
from crowdtrial.study.participants.places import names_another_study
from crowdtrial.study.participants.questionnaires import AnsweredDifferently, due_pages, keep_place, store_answers
from crowdtrial.study.participants.standing import Standing, standing_of
from crowdtrial.study.participants.withdrawal import withdraw
from crowdtrial.study.recruitment.admission_refresh import open_admission
from crowdtrial.study.store.models import Json, Participant
from crowdtrial.study.store.money import BatchRow
from crowdtrial.study.trials.checks import failed_attempts
from crowdtrial.study.trials.closing import TUTORIAL_SECONDS
from crowdtrial.study.trials.engine import Engine, pause_left
from crowdtrial.study.trials.intake import MAX_ACTIONS_PER_REQUEST, SentAction
from crowdtrial.study.trials.lookup import arrival_of, by_token
from crowdtrial.study.web import notices, questionnaires
from crowdtrial.study.web.flow import BlockView, Page, next_page
from crowdtrial.study.web.guards import RateLimit
from crowdtrial.study.web.promised_pay import bonuses_before, state_for, terms_for, terms_on_offer
from crowdtrial.study.web.rendering import Templates
from crowdtrial.study.web.request_queue import RequestQueue, leave_the_queue
from crowdtrial.study.web.slow_work import reply_when_ready
from crowdtrial.study.web.visitor_cookie import VisitorCookie
from crowdtrial.study.web.waiting_room import REFRESH_SECONDS, LoadGauge, WaitingRoom
from crowdtrial.study.workspace import Workspace

_SMALL_NUMBERS = {str(number): number for number in range(1, MAX_BLOCKS + 1)}
_TICKET = "crowdtrial_ticket"
_Render = Callable[..., Response]
_END_OF_PREVIEW = only_told(phrase("This was a preview, and counts for nothing. You can close this page."))
_EXITS = {Standing.DECLINED: Exit.DECLINED, Standing.SCREENED_OUT: Exit.SCREENED_OUT}


class _SyncRequest(BaseModel):
    """The body of a request to `sync`."""

    actions: list[SentAction] = Field([], max_length=MAX_ACTIONS_PER_REQUEST)
    block: int = Field(1, ge=1, le=MAX_BLOCKS)
    rounds: int = 0
    finish: bool = False
    patience: float | None = Field(None, ge=0.1, le=600)
    """How many seconds the page will wait for a slow learner before it asks again."""


class ParticipantRoutes:
    def __init__(self, workspace: Workspace, pages: Templates, clock: Callable[[], float], entrance: Entrance) -> None:
        self._workspace, self._pages, self._clock = workspace, pages, clock
        self._policy, self._entrance = workspace.policy, entrance
        self._admission = open_admission(workspace, leave_the_queue)
        self._engine = Engine(workspace, clock)
        self._per_address = RateLimit(per_second=10, burst=1000, clock=clock)
        self._per_trial = RateLimit(per_second=20, burst=100, clock=clock)
        self._gauge = LoadGauge()
        self._waiting_room = WaitingRoom(self._gauge)
        self._holds_newcomers = not workspace.is_simulated  # A simulation's results must not depend on the computer.
        self._queue = RequestQueue(workspace.store.database, self._gauge)
        self._just_started = deque[str](maxlen=100)
        """These participants' clocks are running, so their trial pages do not queue behind other pages."""
        self.routes = [
            Route("/t/{token}/sync", self.sync, methods=["POST"]),
            Route("/t/{token}", self.participant_route, methods=["GET", "POST"]),
            Route("/join", self.join_route),
            Route("/", self.preview),
        ]

    async def participant_route(self, request: Request) -> Response:
        """Queue a request to a participant's own URL: a form that they sent, or else a view of their page."""
        token = request.path_params["token"]
        self._per_trial.spend(token[:64])
        if request.method == "POST":
            form = await request.form(max_files=0)
            return await self._queue.run(partial(self.step, request, token, form))
        return await self._queue.run(partial(self.show, request, token), urgent=token in self._just_started)

    async def join_route(self, request: Request) -> Response:
        """Queue an arrival. A HEAD request, which a mail scanner sends to a link, takes no place."""
        self._per_address.spend(request.client.host if request.client else "")
        if request.method == "HEAD":
            raise HTTPException(405, headers={"Allow": "GET"})
        ticket = request.query_params.get(_TICKET, "")
        now = time.monotonic()
        arrival = self._waiting_room.arrival_of(ticket, now)
        if self._holds_newcomers and not self._waiting_room.may_enter(ticket, now):
            if arrival is None:
                arrival = await self._queue.run(partial(self._newcomer, request), urgent=True)
                ticket = self._waiting_room.hold(arrival, time.monotonic()) if arrival else ""
            if arrival:
                return self._waiting_page(request, ticket)
        self._waiting_room.enter(ticket, now)
        return await self._queue.run(partial(self.join, request, arrival))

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
        page = self._pages.render(request, "notice.html", notice=notices.BUSY)
        query = request.url.include_query_params(**{_TICKET: ticket}).query
        page.headers["Refresh"] = f"{REFRESH_SECONDS}; url=join?{query}"
        return page

    def preview(self, request: Request) -> Response:
        terms = terms_on_offer(self._workspace)
        return self._pages.render(request, "preview.html", terms=terms, how_to_join=self._policy.how_to_join)

    def join(self, request: Request, waited: Arrival | None) -> Response:
        """Admit an arrival and send them to their own URL, or tell them why not.

        The link of someone who `waited` is not read again, since its signature may have expired meanwhile.
        """
        try:
            arrival = waited or self._policy.read_arrival(request.query_params, self._entrance)
        except BadArrival as problem:
            return self._pages.render(request, "notice.html", 400, notice=(notices.BAD_LINK, str(problem)))
        if arrival is None:
            return self.preview(request)
        if names_another_study(self._workspace.store, self._policy, arrival):
            return self._pages.render(request, "notice.html", 400, notice=notices.OTHER_STUDY)
        cookie = VisitorCookie(self._workspace, request)
        earlier = None if arrival.worker else cookie.earlier_visitor()
        token = earlier or self._admission.arrive(arrival, self._clock())
        if token and arrival.worker:
            token = cookie.token_on_arrival(token)
            if token is None:
                return self._pages.render(request, "notice.html", notice=notices.BEGUN_ELSEWHERE)
        if token:
            return RedirectResponse(f"t/{token}", 303)
        notice = notices.USED_LINK if self._policy.one_link_each else notices.REPEAT
        return self._pages.render(request, "notice.html", notice=notice, way=self._way_out(arrival, Exit.OTHER))

    def show(self, request: Request, token: str) -> Response:
        """Render the page that a participant is at, from their own design."""
        participant = self._engine.visit(token, self._clock())
        design = self._workspace.design_named(participant.design)
        render = partial(self._pages.render, request, study=design.study)
        page = questionnaires.previewed_page(participant, design.study, request.query_params.get("questionnaire"))
        if page:
            return render(
                "questionnaire.html", **questionnaires.template_values(page, participant, design.study, {}, ())
            )
        match next_page(participant, design.study):
            case Page.CONSENT:
                return self._consent_page(render, VisitorCookie(self._workspace, request), token, participant)
            case Page.TUTORIAL:
                return self._tutorial(render, participant, retry="retry" in request.query_params)
            case Page.TRIAL:
                values = self._block_values(participant)
                reply = self._engine.sync(token, [], self._clock(), block=values["part"].number)
                return RedirectResponse(token, 303) if reply["ended"] else render("trial.html", reply=reply, **values)
            case Page.QUESTIONNAIRE:
                if not participant.code:
                    keep_place(self._workspace, token)
                page = due_pages(participant, design.study)[0]
                return render(
                    "questionnaire.html", **questionnaires.template_values(page, participant, design.study, {}, ())
                )
            case Page.END:
                return self._last_page(render, participant)

    def _consent_page(self, render: _Render, cookie: VisitorCookie, token: str, participant: Participant) -> Response:
        own = cookie.token_for_consent(token)
        if own != token:
            return RedirectResponse(own, 303)
        terms = terms_for(self._workspace, participant)
        page = render("consent.html", terms=terms, design=participant.design, cookie=cookie.is_used)
        return cookie.keep(token, page)

    def _block_values(self, participant: Participant) -> Json:
        """Return the values for a block's two pages, in which `study` has the block's own corpus and task settings."""
        design, trial = self._workspace.design_named(participant.design), participant.trial
        assert trial
        block = design.block(participant.sequence, trial.block)
        return {
            "study": block.study,
            "pseudonym": participant.pseudonym,
            "condition": trial.condition,
            "page": self._workspace.task_for(design, participant.sequence, trial.block).page(trial.condition),
            "part": BlockView(trial.block, len(participant.trials), block.settings),
        }

    def _tutorial(self, render: _Render, participant: Participant, *, retry: bool) -> Response:
        study = self._workspace.study_of(participant.design)
        values = self._block_values(participant)
        part = values["part"]
        with self._workspace.store.read() as session:
            failed = failed_attempts(session, participant) if study.pages.comprehension_attempts else 0
        return render(
            "tutorial.html",
            instructions=f"{study.condition_of(part.settings).instructions}\n\n{part.settings.instructions}",
            bonuses=bonuses_before(self._workspace, participant, part.number),
            pause=math.ceil(pause_left(participant, self._workspace.design_named(participant.design), self._clock())),
            retry=retry,
            attempt=failed + 1,
            minutes_to_start=TUTORIAL_SECONDS // 60,
            **values,
        )

    def _last_page(self, render: _Render, participant: Participant) -> Response:
        """Render the last page, which shows their state: their code, or else why they have none and what they get."""
        with self._workspace.store.read() as session:
            arrival = arrival_of(session, participant)
        if participant.code:
            return self._code_page(render, participant, arrival)
        state = state_for(self._workspace, participant, self._clock())
        is_owed = state.earned_cents > 0 and not state.is_rewarded
        is_on_the_sheet = is_owed and not self._policy.moves_money
        return render(
            "unfinished.html",
            notice=notices.notice_for(state),
            owed=state.person.terms.show(state.earned_cents) if is_owed else "",
            how=notices.how_paid(self._policy),
            reference=self._workspace.store.keys.reference(participant.pseudonym) if is_on_the_sheet else "",
            is_promised=state.is_promised,
            left_work=participant.has_worked and state.standing in (Standing.LEFT, Standing.GAVE_BACK),
            way=self._way_out(arrival, _EXITS.get(state.standing, Exit.OTHER)) if arrival else _END_OF_PREVIEW,
        )

    def _code_page(self, render: _Render, participant: Participant, arrival: Arrival | None) -> Response:
        """Render a finisher's code. Someone whom a submission would pay twice, or not at all, is asked for none."""
        standing = standing_of(participant, self._clock())
        page = partial(render, "code.html", code=participant.code, withdrew=standing is Standing.WITHDRAWN)
        if arrival and self._policy.moves_money and standing is not Standing.COMPLETE:
            state = state_for(self._workspace, participant, self._clock())
            if state.is_paid_without_submitting:
                how = "" if state.paid_cents else notices.how_paid(self._policy)
                owed = state.person.terms.show(state.earned_cents)
                return page(way=self._way_out(arrival, Exit.OTHER), owed=owed, how=how)
        way = self._policy.way_back(arrival, participant.code, self._entrance) if arrival else _END_OF_PREVIEW
        return page(way=way, owed="", how="")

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
                    return self._pages.render(request, "answered_already.html", 409, study=study, token=token)
                if refusal:
                    page, problems = refusal
                    participant, study = self._participant_and_study(token)
                    values = questionnaires.template_values(page, participant, study, sent, problems)
                    return self._pages.render(request, "questionnaire.html", 422, study=study, **values)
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

    def _way_out(self, arrival: Arrival, reason: Exit) -> WayBack:
        """Return how someone without a code leaves. A batch that knows of only one exit is told that one."""
        with self._workspace.store.read() as session:
            has_return_codes = session.scalar(select(BatchRow.has_return_codes).filter_by(id=arrival.batch))
        return self._policy.way_out(arrival, reason if has_return_codes else Exit.DECLINED, self._entrance)
