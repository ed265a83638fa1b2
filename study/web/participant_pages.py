"""Render the page that a participant is at, from their own design."""

import math
from collections.abc import Callable
from functools import partial

from sqlalchemy import select
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from crowdtrial.config.phrases import phrase
from crowdtrial.hits.arrival import Arrival, Entrance, Exit, WayBack, only_told
from crowdtrial.study.participants.questionnaires import due_pages, keep_place
from crowdtrial.study.participants.standing import Standing, standing_of
from crowdtrial.study.store.models import Json, Participant
from crowdtrial.study.store.money import BatchRow
from crowdtrial.study.trials.checks import failed_attempts
from crowdtrial.study.trials.closing import TUTORIAL_SECONDS
from crowdtrial.study.trials.engine import Engine, pause_left
from crowdtrial.study.trials.lookup import arrival_of
from crowdtrial.study.web import notices, questionnaires
from crowdtrial.study.web.flow import BlockView, Page, next_page
from crowdtrial.study.web.promised_pay import bonuses_before, state_for, terms_for
from crowdtrial.study.web.rendering import Templates
from crowdtrial.study.web.visitor_cookie import VisitorCookie
from crowdtrial.study.workspace import Workspace

_Render = Callable[..., Response]
_END_OF_PREVIEW = only_told(phrase("This was a preview, and counts for nothing. You can close this page."))
_EXITS = {Standing.DECLINED: Exit.DECLINED, Standing.SCREENED_OUT: Exit.SCREENED_OUT}


class ParticipantPages:
    def __init__(
        self, workspace: Workspace, templates: Templates, engine: Engine, clock: Callable[[], float], entrance: Entrance
    ) -> None:
        self._workspace = workspace
        self._policy = workspace.policy
        self._templates = templates
        self._engine = engine
        self._clock = clock
        self._entrance = entrance

    def show(self, request: Request, token: str) -> Response:
        """Render the page of whichever step they are at."""
        participant = self._engine.visit(token, self._clock())
        design = self._workspace.design_named(participant.design)
        render = partial(self._templates.render, request, study=design.study)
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
        design = self._workspace.design_named(participant.design)
        trial = participant.trial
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
            way=self.way_out(arrival, _EXITS.get(state.standing, Exit.OTHER)) if arrival else _END_OF_PREVIEW,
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
                return page(way=self.way_out(arrival, Exit.OTHER), owed=owed, how=how)
        way = self._policy.way_back(arrival, participant.code, self._entrance) if arrival else _END_OF_PREVIEW
        return page(way=way, owed="", how="")

    def way_out(self, arrival: Arrival, reason: Exit) -> WayBack:
        """Return how someone without a code leaves. A batch that knows of only one exit is told that one."""
        with self._workspace.store.read() as session:
            has_return_codes = session.scalar(select(BatchRow.has_return_codes).filter_by(id=arrival.batch))
        return self._policy.way_out(arrival, reason if has_return_codes else Exit.DECLINED, self._entrance)
