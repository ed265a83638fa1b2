"""The researcher's read-only pages, behind a password."""

import hmac
import os
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.routing import APIRoute
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, HTMLResponse, Response

from crowdtrial.config.errors import UserError
from crowdtrial.hits.money import show
from crowdtrial.study.monitoring.curves import outcome_curves, shows_outcomes
from crowdtrial.study.monitoring.progress import progress_of
from crowdtrial.study.monitoring.timeline import timeline
from crowdtrial.study.web.guards import RateLimit
from crowdtrial.study.workspace import Workspace

PASSWORD_VARIABLE = "CROWDTRIAL_DASHBOARD_PASSWORD"
_TEMPLATES = Path(__file__).with_name("templates") / "dashboard"
_NOT_SIGNED_IN = f"""\
<!doctype html>
<html lang="en"><title>The dashboard needs its password</title>
<main><h1>The dashboard needs its password</h1>
<p>Reload this page and sign in with any user name. The password is the value that <code>{PASSWORD_VARIABLE}</code> had
when <code>crowdtrial serve</code> was started. If it is lost, set a new one and start the server again.</p>
<p>If you came to take part in a study, open the link that you were given instead.</p></main></html>
"""


class _ExplainingRoute(APIRoute):
    """The app's own error pages speak to participants."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def explaining(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as error:
                if error.status_code != 401:
                    raise
                return HTMLResponse(_NOT_SIGNED_IN, 401, error.headers)

        return explaining


def dashboard_router(workspace: Workspace, clock: Callable[[], float]) -> APIRouter:
    """`/dashboard` and what is under it. Without a password in the environment there are no such pages."""
    password = os.environ.get(PASSWORD_VARIABLE, "")
    if not password:
        return APIRouter()
    if not password.isascii():
        raise UserError(f"{PASSWORD_VARIABLE} may hold only ASCII characters, since browsers differ on the others.")
    basic = HTTPBasic(realm="crowdtrial dashboard")
    attempts = RateLimit(per_second=1, burst=60, clock=clock)

    def signed_in(request: Request, given: Annotated[HTTPBasicCredentials, Depends(basic)]) -> None:
        # The right password counts too, or the answer past the limit would still tell it from a wrong one.
        attempts.spend(request.client.host if request.client else "")
        if not hmac.compare_digest(given.password.encode(), password.encode()):
            raise HTTPException(401, headers={"WWW-Authenticate": f'Basic realm="{basic.realm}"'})

    router = APIRouter(prefix="/dashboard", dependencies=[Depends(signed_in)], route_class=_ExplainingRoute)
    templates = Environment(loader=FileSystemLoader(_TEMPLATES), autoescape=True, undefined=StrictUndefined)
    templates.filters["money"] = show
    templates.filters["utc"] = lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"

    def page(name: str, root: str, **values: object) -> Response:
        shared = {"study": workspace.study, "mode": workspace.mode, "simulated": workspace.is_simulated, "root": root}
        return HTMLResponse(templates.get_template(name).render(shared | values), headers={"Cache-Control": "no-store"})

    @router.get("")
    def overview(outcomes: str = "") -> Response:
        curves = outcome_curves(workspace) if shows_outcomes(workspace, outcomes == "show") else None
        return page("overview.html", "dashboard", progress=progress_of(workspace, clock()), curves=curves)

    @router.get("/")
    def with_slash() -> Response:
        return Response(status_code=308, headers={"Location": "../dashboard"})

    @router.get("/style.css")
    def style() -> Response:
        return FileResponse(_TEMPLATES / "style.css", media_type="text/css")

    @router.get("/trials/{pseudonym}")
    def trial(pseudonym: str, outcomes: str = "") -> Response:
        scores = shows_outcomes(workspace, outcomes == "show")
        try:
            moments = timeline(workspace, pseudonym, scores=scores)
        except UserError:
            raise HTTPException(404) from None
        return page("trial.html", "../../dashboard", pseudonym=pseudonym, moments=moments, scores=scores)

    return router
