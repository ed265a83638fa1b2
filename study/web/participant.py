"""The participant's routes. One URL shows whichever step a trial is at, so reloading or going back is always safe."""

import json
import math
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic import BaseModel, Field
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from crowdtrial.config.design import MAX_BLOCKS
from crowdtrial.config.phrases import phrase
from crowdtrial.config.study import Study
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance, WayBack, only_told
from crowdtrial.study.participants.leaving import arrival_of, withdraw
from crowdtrial.study.participants.questionnaires import due, keep_place, take_answers
from crowdtrial.study.recruitment.admission_refresh import open_admission
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus
from crowdtrial.study.trials.checks import failed_attempts
from crowdtrial.study.trials.closing import TUTORIAL_SECONDS
from crowdtrial.study.trials.engine import Engine, pause_left
from crowdtrial.study.trials.intake import MAX_ACTIONS_PER_REQUEST, SentAction
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.web import notices, questionnaires, returning
from crowdtrial.study.web.flow import BlockView, Page, next_page
from crowdtrial.study.web.guards import RateLimit
from crowdtrial.study.web.offers import owed_on_leaving, terms_for, terms_on_offer
from crowdtrial.study.web.rendering import Templates
from crowdtrial.study.web.request_queue import Turns, leave_the_turn
from crowdtrial.study.web.waiting import reply_when_ready
from crowdtrial.study.workspace import Workspace

_BLOCKS = {str(number): number for number in range(1, MAX_BLOCKS + 1)}
_Render = Callable[..., Response]


class _Sync(BaseModel):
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
        self._admission, self._engine = open_admission(workspace, leave_the_turn), Engine(workspace, clock)
        self._per_address = RateLimit(per_second=10, burst=1000, clock=clock)
        self._per_trial = RateLimit(per_second=20, burst=100, clock=clock)
        self._turns = Turns(workspace.store.database)
        self._just_started = deque[str](maxlen=100)
        """Their clock is running, so their task's page does not queue behind other pages."""
        self.routes = [
            Route("/t/{token}/sync", self.sync, methods=["POST"]),
            Route("/t/{token}", self._at_their_address, methods=["GET", "POST"]),
            Route("/join", self._at_the_door),
            Route("/", self.preview),
        ]

    async def _at_their_address(self, request: Request) -> Response:
        token = request.path_params["token"]
        self._per_trial.spend(token[:64])
        if request.method == "POST":
            return await self._turns.take(partial(self.step, request, token, await request.form(max_files=0)))
        return await self._turns.take(partial(self.show, request, token), urgent=token in self._just_started)

    async def _at_the_door(self, request: Request) -> Response:
        """A HEAD, as a mail scanner sends to a link, takes no place."""
        self._per_address.spend(request.client.host if request.client else "")
        if request.method == "HEAD":
            raise HTTPException(405, headers={"Allow": "GET"})
        return await self._turns.take(partial(self.join, request))

    def preview(self, request: Request) -> Response:
        terms = terms_on_offer(self._workspace)
        return self._pages.render(request, "preview.html", terms=terms, how_to_join=self._policy.how_to_join)

    def join(self, request: Request) -> Response:
        try:
            arrival = self._policy.read_arrival(request.query_params, self._entrance)
        except BadArrival as problem:
            return self._pages.render(request, "notice.html", 400, notice=(notices.BAD_LINK, str(problem)))
        if arrival is None:
            return self.preview(request)
        earlier = None if arrival.worker else returning.earlier_token(self._workspace, request.cookies)
        if token := earlier or self._admission.arrive(arrival, self._clock()):
            return RedirectResponse(f"t/{token}", 303)
        notice = notices.USED_LINK if self._policy.one_link_each else notices.REPEAT
        return self._pages.render(request, "notice.html", notice=notice, way=self._way_back(arrival, None))

    def show(self, request: Request, token: str) -> Response:
        """Every page is made from the participant's own design."""
        participant = self._engine.visit(token, self._clock())
        design = self._workspace.design_named(participant.design)
        render = partial(self._pages.render, request, study=design.study)
        if page := questionnaires.asked_for(participant, design.study, request.query_params.get("questionnaire")):
            return render("survey.html", **questionnaires.about(page, participant, design.study, {}, ()))
        match next_page(participant, design.study):
            case Page.CONSENT:
                cookie = returning.cookie_for(self._workspace, participant)
                terms = terms_for(self._workspace, participant)
                return render("consent.html", terms=terms, design=design.hash, cookie=cookie)
            case Page.TUTORIAL:
                return self._tutorial(render, participant, retry="retry" in request.query_params)
            case Page.TRIAL:
                about = self._about_the_block(participant)
                reply = self._engine.sync(token, [], self._clock(), block=about["part"].number)
                return RedirectResponse(token, 303) if reply["ended"] else render("trial.html", reply=reply, **about)
            case Page.QUESTIONNAIRE:
                if not participant.code:
                    keep_place(self._workspace, token)
                page = due(participant, design.study)[0]
                return render("survey.html", **questionnaires.about(page, participant, design.study, {}, ()))
            case Page.END:
                return self._end(render, participant)

    def _about_the_block(self, participant: Participant) -> Json:
        """For its two pages, on which `study` has the block's own corpus and task settings."""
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
        study, about = self._workspace.study_of(participant.design), self._about_the_block(participant)
        part = about["part"]
        with self._workspace.store.read() as session:
            failed = failed_attempts(session, participant) if study.pages.comprehension_attempts else 0
        return render(
            "tutorial.html",
            instructions=f"{study.condition_of(part.settings).instructions}\n\n{part.settings.instructions}",
            bonuses=terms_for(self._workspace, participant).sentences_before(part.number),
            pause=math.ceil(pause_left(participant, self._workspace.design_named(participant.design), self._clock())),
            retry=retry,
            attempt=failed + 1,
            minutes_to_start=TUTORIAL_SECONDS // 60,
            **about,
        )

    def _end(self, render: _Render, participant: Participant) -> Response:
        withdrew = participant.status is ParticipantStatus.WITHDRAWN
        with self._workspace.store.read() as session:
            way = self._way_back(arrival_of(session, participant), participant.code)
        if participant.code:
            return render("code.html", code=participant.code, way=way, withdrew=withdrew)
        notice, owed = notices.notice_for(participant), ""
        if notice is notices.LEFT_EARLY or participant.screened_out or (withdrew and not self._policy.moves_money):
            owed = owed_on_leaving(self._workspace, participant)
        if owed and not self._policy.moves_money:
            reference = self._workspace.store.keys.reference(participant.pseudonym)
            return render("claim.html", notice=notice, owed=owed, reference=reference)
        return render("notice.html", notice=notice, way=way, owed=owed, how=notices.how_paid(self._policy))

    def step(self, request: Request, token: str, form: FormData) -> Response:
        match form.get("step"):
            case "consent":
                self._admission.consent(token, self._clock(), str(form["design"]) if "design" in form else None)
                if form.get("cookie") == "refused":
                    returning.flag_possible_repeat(self._workspace, token)
            case "decline":
                self._admission.decline(token)
            case "start":
                if not self._start(token, form):
                    return RedirectResponse(f"{token}?retry#check", 303)
                self._just_started.append(token)
            case "survey":
                key, sent = questionnaires.read_form(form)
                if wanting := take_answers(self._workspace, token, key, sent, self._clock()):
                    participant, study = self._whose(token)
                    about = questionnaires.about(wanting[0], participant, study, sent, wanting[1])
                    return self._pages.render(request, "survey.html", 422, study=study, **about)
            case "withdraw":
                withdraw(self._workspace.store, token, self._clock())
            case _:
                raise HTTPException(400)
        return RedirectResponse(token, 303)

    def _start(self, token: str, form: FormData) -> bool:
        """False if the comprehension check has to be taken again. A questionnaire that is due comes first."""
        participant, study = self._whose(token)
        answers = [str(form.get(f"check{number}")) for number in range(len(study.pages.comprehension))]
        block = _BLOCKS.get(str(form["block"]), 0) if "block" in form else None
        attempt = _BLOCKS.get(str(form.get("attempt")))
        return bool(due(participant, study)) or self._engine.start(token, answers, self._clock(), block, attempt)

    async def sync(self, request: Request) -> Response:
        token = request.path_params["token"]
        self._per_trial.spend(token[:64])
        try:
            # json.loads lets a broken character through, so that only the action that holds it is refused.
            sent = _Sync.model_validate(json.loads(await request.body()))
        except (ValueError, RecursionError) as error:
            raise HTTPException(400) from error

        def attempt() -> Awaitable[Json]:
            return self._turns.take(partial(self._reply, token, sent, self._clock()), urgent=True)

        return JSONResponse(await reply_when_ready(attempt, sent.patience))

    def _reply(self, token: str, sent: _Sync, now: float) -> Json:
        reply = self._engine.sync(token, sent.actions, now, block=sent.block, rounds=sent.rounds, finish=sent.finish)
        if reply["refused"]:
            wording = self._whose(token)[1].pages.wording
            reply["refused"] = {action: wording.say(reason) for action, reason in reply["refused"].items()}
        return reply

    def _whose(self, token: str) -> tuple[Participant, Study]:
        with self._workspace.store.read() as session:
            participant = by_token(session, token)
            return participant, self._workspace.study_of(participant.design)

    def _way_back(self, arrival: Arrival | None, code: str | None) -> WayBack:
        if arrival is None:
            return only_told(phrase("This was a preview, and counts for nothing. You can close this page."))
        return self._policy.way_back(arrival, code, self._entrance)
