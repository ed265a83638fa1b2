"""Serve the researcher's read-only pages, behind a password."""

import hmac
import os
from base64 import b64decode
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from crowdtrial.config.errors import UserError
from crowdtrial.hits.money import show
from crowdtrial.study.recruitment.live_scores import MOST_TRIALS_IN_A_CURVE, outcome_curves, shows_outcomes
from crowdtrial.study.recruitment.participant_timeline import timeline
from crowdtrial.study.recruitment.status import study_status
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


def dashboard_routes(workspace: Workspace, clock: Callable[[], float]) -> list[Route]:
    """Return the routes under `/dashboard`. Without a password in the environment, there are none."""
    password = os.environ.get(PASSWORD_VARIABLE, "")
    if not password:
        return []
    if not password.isascii():
        raise UserError(f"{PASSWORD_VARIABLE} may hold only ASCII characters, since browsers differ on the others.")
    attempts = RateLimit(per_second=1, burst=60, clock=clock)

    def guarded(path: str, answer: Callable[[Request], Response]) -> Route:
        def if_signed_in(request: Request) -> Response:
            given = _password_in(request)
            if given is not None:
                # The right password counts too, or the answer past the limit would still tell it from a wrong one.
                attempts.spend(request.client.host if request.client else "")
                if hmac.compare_digest(given, password.encode()):
                    return answer(request)
            return HTMLResponse(_NOT_SIGNED_IN, 401, {"WWW-Authenticate": 'Basic realm="crowdtrial dashboard"'})

        return Route(f"/dashboard{path}", if_signed_in)

    templates = Environment(loader=FileSystemLoader(_TEMPLATES), autoescape=True, undefined=StrictUndefined)
    templates.filters["money"] = show
    templates.filters["utc"] = lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"

    def page(name: str, root: str, **values: object) -> Response:
        shared = {"study": workspace.study, "mode": workspace.mode, "simulated": workspace.is_simulated, "root": root}
        return HTMLResponse(templates.get_template(name).render(shared | values), headers={"Cache-Control": "no-store"})

    def with_outcomes(request: Request) -> bool:
        return shows_outcomes(workspace, request.query_params.get("outcomes") == "show")

    def overview(request: Request) -> Response:
        curves = outcome_curves(workspace) if with_outcomes(request) else None
        progress = study_status(workspace, clock())
        return page("overview.html", "dashboard", progress=progress, curves=curves, most=MOST_TRIALS_IN_A_CURVE)

    def trial(request: Request) -> Response:
        pseudonym, scores = request.path_params["pseudonym"], with_outcomes(request)
        try:
            moments = timeline(workspace, pseudonym, scores=scores)
        except UserError:
            raise HTTPException(404) from None
        return page("trial.html", "../../dashboard", pseudonym=pseudonym, moments=moments, scores=scores)

    return [
        guarded("", overview),
        guarded("/", lambda _: Response(status_code=308, headers={"Location": "../dashboard"})),
        guarded("/style.css", lambda _: FileResponse(_TEMPLATES / "style.css", media_type="text/css")),
        guarded("/trials/{pseudonym}", trial),
    ]


def _password_in(request: Request) -> bytes | None:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    try:
        return b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None
