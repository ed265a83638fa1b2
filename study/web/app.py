"""Assemble the trial server. It keeps no participant's state, so any number of processes can serve one study."""

import logging
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from sqlalchemy import bindparam, select
from sqlalchemy.exc import SQLAlchemyError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Study
from crowdtrial.hits.arrival import Arrival, Entrance
from crowdtrial.hits.connect import open_standin
from crowdtrial.study.designs.protocol import protocol_hash
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Visit, Worker
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.task import StillWorking
from crowdtrial.study.trials.lookup import UnknownToken
from crowdtrial.study.trials.maintenance import resume_open_trials
from crowdtrial.study.web import notices
from crowdtrial.study.web.guards import Guard, security_headers
from crowdtrial.study.web.participant import ParticipantRoutes
from crowdtrial.study.web.rendering import Templates
from crowdtrial.study.web.slow_work import reload_when_ready
from crowdtrial.study.workspace import Workspace

_VISITS = RawSql(
    select(Visit.id)
    .join(Worker, Worker.participant_id == Visit.participant_id)
    .where(Worker.mode == bindparam("mode"), Worker.key == bindparam("key"))
    .where(Visit.assignment == bindparam("assignment"))
)


def create_app(workspace: Workspace, clock: Callable[[], float], standin_url: str | None = None) -> Starlette:
    """Load the corpus, and return the server. `standin_url` is where the rehearsal marketplace is served."""
    study = workspace.study
    store = workspace.store
    resume_open_trials(workspace, clock())
    templates = Templates(workspace)
    protocol = protocol_hash(study)
    entrance = _entrance_for(workspace, clock, standin_url)

    def health(request: Request) -> Response:
        store.current_run()
        return JSONResponse({"status": "ok", "study": store.keys.identity, "mode": workspace.mode, "design": protocol})

    async def error_page(request: Request, error: Exception) -> Response:
        if isinstance(error, SQLAlchemyError):
            logging.getLogger(__name__).error("The database failed: %s", str(error).splitlines()[0])
            error = HTTPException(503)
        if not isinstance(error, HTTPException):
            error = HTTPException(404 if isinstance(error, UnknownToken) else 400)
        notice = notices.BY_HTTP_STATUS.get(error.status_code, notices.OTHERWISE)
        response = templates.render(request, "notice.html", error.status_code, notice=notice)
        response.headers.update(error.headers or {})
        return response

    errors = (HTTPException, UnknownToken, SQLAlchemyError, ClientDisconnect)
    app = Starlette(
        routes=[
            *ParticipantRoutes(workspace, templates, clock, entrance).routes,
            templates.static.route,
            Route("/health", health),
        ],
        middleware=[
            Middleware(Guard, headers=security_headers(workspace.policy.frame_ancestors(entrance))),
            Middleware(_under_prefix, study=study),
        ],
        exception_handlers={**dict.fromkeys(errors, error_page), StillWorking: reload_when_ready},
    )
    app.router.redirect_slashes = False
    return app


def _under_prefix(app: ASGIApp, study: Study) -> ASGIApp:
    return lambda scope, receive, send: app({**scope, "path": without_prefix(study, scope["path"])}, receive, send)


def without_prefix(study: Study, path: str) -> str:
    """Take the public address's path off a request's, so that a proxy may either pass it on or take it off."""
    prefix = urlsplit(study.recruitment.public_url or "").path.rstrip("/")
    return path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path


def _entrance_for(workspace: Workspace, clock: Callable[[], float], standin_url: str | None) -> Entrance:
    """Return what a marketplace's policy must know about this server to read an arrival."""
    standin = None
    store = workspace.store
    if workspace.mode is Mode.REHEARSAL and workspace.policy.needs_signed_links:
        standin = open_standin(workspace.study.recruitment, workspace.folder, clock)
    return Entrance(workspace.mode, store.keys.secret, standin_url, standin, clock, partial(_has_visited, store))


def _has_visited(store: Store, arrival: Arrival) -> bool:
    with store.read() as session:
        return bool(_VISITS.within(session, key=store.keys.worker(arrival.worker), assignment=arrival.assignment))
