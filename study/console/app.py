"""Serve the console under `/dashboard`. Its routes check who is asking, and hand all other work to a `JobPool`."""

import asyncio
import hmac
import logging
import shutil
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp

from sqlalchemy.exc import SQLAlchemyError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.study.console import actions, downloads, pages
from crowdtrial.study.console.access import PASSWORD_VARIABLE, Access, is_from_another_site, is_local, is_private
from crowdtrial.study.console.actions import ACTIONS, Fields
from crowdtrial.study.console.history import History, Result, StaleForm
from crowdtrial.study.console.job_pool import JobPool, process_pool
from crowdtrial.study.console.rendering import Frame, render
from crowdtrial.study.web.app import without_prefix
from crowdtrial.study.web.guards import Guard, RateLimit, security_headers
from crowdtrial.study.web.served_study import ServedStudy

ROOT = "/dashboard"
_STATIC = Path(__file__).with_name("static")
_ACTIONS_ON_A_PAGE = 100
_MOST_FIELDS = 20_000
_QUICK_ACTION_SECONDS = 1.5
"""An action that is over within this time needs no page on which to wait for it."""
# The report shares the console's address, so it is kept from running scripts and from the console's cookie.
_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
_PROBLEMS = {
    403: "That request did not come from a page of this session, so nothing was done. Go back and reload the page.",
    404: "There is no such page.",
    413: "That was too much text.",
    429: "There have been too many attempts. Wait a minute, and try again.",
    503: "The database cannot be reached just now. Try again in a moment.",
}

_Handler = Callable[[Request, Frame], Awaitable[Response]]


class _Download(FileResponse):
    """A file after which a scratch folder is deleted, even if the browser went away. It may hold worker IDs."""

    def __init__(self, path: Path, filename: str, scratch: Path) -> None:
        super().__init__(path, filename=filename)
        self._scratch = scratch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await asyncio.to_thread(shutil.rmtree, self._scratch)


class Console:
    """The whole server as an ASGI application: the console's routes, and the served study's for every other path."""

    def __init__(
        self,
        served: ServedStudy,
        clock: Callable[[], float],
        announce: Callable[[str], None],
        new_pool: Callable[[], Executor] = process_pool,
    ) -> None:
        """`announce` shows a sign-in link's path to whoever runs the server. `new_pool` is for slow work."""
        store = served.workspace.store
        self._served = served
        self._announce = announce
        self.access = Access(store, clock)
        self._history = History(store, clock)
        self._jobs = JobPool(new_pool)
        self._new_links = RateLimit(per_second=1 / 60, burst=5, clock=clock)
        self._turn = asyncio.Lock()
        self._running: dict[int, asyncio.Task[Result]] = {}
        self.routes = [
            self._open_route("/sign-in", self._sign_in, ["GET", "POST"]),
            self._open_route("/style.css", partial(_static, "style.css"), ["GET"]),
            self._route("/console.js", partial(_static, "console.js")),
            self._route("", partial(self._page, "overview"), for_scripts=True),
            self._route("/", _to_the_overview, for_scripts=True),
            self._route("/trials/{pseudonym}", partial(self._page, "person"), for_scripts=True),
            *(
                self._route(f"/{name}", partial(self._page, name))
                for name in ("launch", "people", "comments", "pay", "files")
            ),
            self._route("/study-file", self._editor),
            self._route("/history", self._history_page),
            self._route("/history/{number:int}", self._action_page),
            self._route("/download/{name}", self._download),
            self._route("/open/{name}", self._open_report),
            self._route("/sign-out", self._sign_out, "POST"),
            self._route("/study-file", self._save_study_file, "POST"),
            *(self._route(f"/do/{name}", partial(self._act, name), "POST") for name in ACTIONS if name != "edit"),
        ]
        self._app = Starlette(
            routes=self.routes,
            middleware=[Middleware(Guard, headers=security_headers([]) | {"Referrer-Policy": "same-origin"})],
            exception_handlers=dict.fromkeys((HTTPException, UserError, SQLAlchemyError), self._problem_page),
        )
        self._app.router.redirect_slashes = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = without_prefix(self._served.workspace.study, scope["path"])
        is_ours = path == ROOT or path.startswith(f"{ROOT}/")
        if is_ours and (self.access.has_password or is_local(Request(scope))):
            await self._app({**scope, "path": path}, receive, send)
        else:
            await self._served.app(scope, receive, send)

    def announce_link(self) -> None:
        self._announce(f"{ROOT}/sign-in?key={self.access.new_link_key()}")

    def close(self) -> None:
        self._jobs.close()

    def _open_route(self, path: str, handler: _Handler, methods: list[str]) -> Route:
        """Return a route for anyone who comes by a private connection."""

        async def if_private(request: Request) -> Response:
            frame = self._bare_frame(request)
            if not is_private(request, self._served.workspace.study.recruitment.public_url or ""):
                return HTMLResponse(render("not_private", frame), 403)
            if request.method == "POST" and is_from_another_site(request):
                raise HTTPException(403)
            return await handler(request, frame)

        return Route(ROOT + path, if_private, methods=methods)

    def _route(self, path: str, handler: _Handler, method: str = "GET", *, for_scripts: bool = False) -> Route:
        """Return a route for a signed-in browser. One `for_scripts` can also be read with the password alone."""

        async def if_signed_in(request: Request, frame: Frame) -> Response:
            session = await asyncio.to_thread(self.access.session_of, request)
            if not session and not (for_scripts and self.access.has_basic_password(request)):
                return self._sign_in_page(request, frame)
            form_token = session.form_token if session else ""
            if method == "POST":
                form = await request.form(max_files=0, max_fields=_MOST_FIELDS)
                if not hmac.compare_digest(ascii(form.get("token")), ascii(form_token)):
                    raise HTTPException(403)
            request.state.session = session
            request.state.frame = await asyncio.to_thread(self._signed_in_frame, frame, form_token)
            return await handler(request, request.state.frame)

        return self._open_route(path, if_signed_in, [method])

    def _bare_frame(self, request: Request) -> Frame:
        workspace = self._served.workspace
        root = "../" * (request.scope["path"].count("/") - 1) + ROOT.lstrip("/")
        query = {**request.query_params, **{name: str(value) for name, value in request.path_params.items()}}
        return Frame(workspace.folder, workspace.mode, workspace.study.name, root, query)

    def _signed_in_frame(self, frame: Frame, form_token: str) -> Frame:
        return replace(
            frame,
            form_token=form_token,
            last_change=self._history.last_change(),
            file_version=sha256((frame.folder / STUDY_FILE).read_bytes()).hexdigest()[:16],
            standin_url=self._served.standin_url,
            is_simulated=self._served.workspace.is_simulated,
        )

    async def _problem_page(self, request: Request, error: Exception) -> Response:
        frame = getattr(request.state, "frame", None) or self._bare_frame(request)
        if isinstance(error, SQLAlchemyError):
            logging.getLogger(__name__).error("The database failed: %s", str(error).splitlines()[0])
            error = HTTPException(503)
        if not isinstance(error, HTTPException):
            return HTMLResponse(render("problem", frame, text=str(error)), 409)
        text = _PROBLEMS.get(error.status_code, "That did not work. Go back and reload the page.")
        return HTMLResponse(render("problem", frame, text=text), error.status_code, error.headers)

    def _sign_in_page(self, request: Request, frame: Frame, notice: str = "") -> Response:
        page = render(
            "sign_in", frame, has_password=self.access.has_password, variable=PASSWORD_VARIABLE, notice=notice
        )
        # A browser that is challenged hides the page behind a dialog of its own.
        is_script = "text/html" not in request.headers.get("accept", "")
        challenge = {"WWW-Authenticate": 'Basic realm="crowdtrial dashboard"'}
        return HTMLResponse(page, 401, challenge if is_script and self.access.has_password else None)

    async def _sign_in(self, request: Request, frame: Frame) -> Response:
        if request.method == "POST" and self.access.has_password:
            form = await request.form(max_files=0)
            if not self.access.is_password(request, str(form.get("password", ""))):
                return self._sign_in_page(request, frame, "That is not the password.")
        elif request.method == "POST":
            self._new_links.spend("")
            self.announce_link()
            return self._sign_in_page(request, frame, "A new link has been printed where the server runs.")
        elif request.method == "HEAD" or "key" not in request.query_params:
            return self._sign_in_page(request, frame)
        elif not self.access.use_link_key(request.query_params["key"]):
            return self._sign_in_page(request, frame, "That link has been used, or is over an hour old.")
        response = RedirectResponse(frame.root, 303)
        await asyncio.to_thread(self.access.sign_in, request, response)
        await asyncio.to_thread(self._history.note, "Sign in")
        return response

    async def _sign_out(self, request: Request, frame: Frame) -> Response:
        response = RedirectResponse(frame.root, 303)
        await asyncio.to_thread(self.access.sign_out, request.state.session, response)
        await asyncio.to_thread(self._history.note, "Sign out")
        return response

    async def _page(self, name: str, request: Request, frame: Frame) -> Response:
        return HTMLResponse(await self._jobs.run(partial(pages.render_page, name, frame)))

    async def _history_page(self, request: Request, frame: Frame) -> Response:
        before = _whole_number(frame.query.get("before", ""))
        rows = await asyncio.to_thread(self._history.latest, _ACTIONS_ON_A_PAGE, before)
        has_more = len(rows) == _ACTIONS_ON_A_PAGE
        return HTMLResponse(render("history", frame, rows=rows, running=self._running, has_more=has_more))

    async def _action_page(self, request: Request, frame: Frame) -> Response:
        number = _whole_number(frame.query["number"])
        is_running = number in self._running
        row = await asyncio.to_thread(self._history.find, number or 0)
        if row is None:
            raise HTTPException(404)
        return HTMLResponse(render("action", frame, row=row, is_running=is_running))

    async def _download(self, request: Request, frame: Frame) -> Response:
        name = frame.query["name"]
        if name not in downloads.LABELS:
            raise HTTPException(404)
        scratch = Path(mkdtemp(prefix="crowdtrial-download-"))
        try:
            path = await self._jobs.run(partial(downloads.pack, frame, name, scratch))
            await asyncio.to_thread(self._history.note, f"Download {downloads.LABELS[name]}")
        except BaseException:
            shutil.rmtree(scratch)
            raise
        return _Download(path, f"{frame.name}-{path.name}", scratch)

    async def _open_report(self, request: Request, frame: Frame) -> Response:
        name = frame.query["name"]
        if name not in ("report", "pilot-report"):
            raise HTTPException(404)
        folder = await self._jobs.run(partial(downloads.output_path, frame, name))
        await asyncio.to_thread(self._history.note, f"Open {downloads.LABELS[name]}")
        return FileResponse(folder / "report.html", headers={"Content-Security-Policy": _REPORT_POLICY})

    async def _editor(self, request: Request, frame: Frame) -> Response:
        text = (frame.folder / STUDY_FILE).read_text(encoding="utf-8-sig", errors="replace")
        return HTMLResponse(render("editor", frame, text=text, error=""))

    async def _save_study_file(self, request: Request, frame: Frame) -> Response:
        """Save an edit. One that is refused comes back in the editor, so that nothing typed is lost."""
        fields = await _fields(request)
        fields["seen"] = [str(frame.last_change)]  # Only another edit makes this form stale.
        try:
            number = await self._begin("edit", frame, fields)
        except StaleForm:
            error = "The file was changed elsewhere while you were editing. If you save again, your text replaces it."
        else:
            task = self._running.get(number)
            error = (await asyncio.shield(task)).error if task else ""
        if error:
            return HTMLResponse(render("editor", frame, text=fields.get("text", [""])[-1], error=error), 409)
        return RedirectResponse(f"{frame.root}/history/{number}", 303)

    async def _act(self, name: str, request: Request, frame: Frame) -> Response:
        fields = await _fields(request)
        if ACTIONS[name].asks and "agreed" not in fields:
            if _seen(frame, fields) != frame.last_change:
                raise StaleForm
            return HTMLResponse(await self._jobs.run(partial(actions.ask, name, frame, fields)))
        number = await self._begin(name, frame, fields)
        if number in self._running:
            await asyncio.wait([self._running[number]], timeout=_QUICK_ACTION_SECONDS)
        return RedirectResponse(f"{frame.root}/history/{number}", 303)

    async def _begin(self, name: str, frame: Frame, fields: Fields) -> int:
        """Record an action and start it, unless this very form has started it before. Return its number."""
        action = ACTIONS[name]
        form_key = sha256(ascii((name, fields.get("form_key"), frame.form_token)).encode()).hexdigest()
        seen = _seen(frame, fields) if action.is_change else None
        number, is_new = await asyncio.to_thread(self._history.begin, form_key, action.title, action.page, seen)
        if is_new:
            self._running[number] = asyncio.create_task(self._perform(number, name, frame, fields))
        return number

    async def _perform(self, number: int, name: str, frame: Frame, fields: Fields) -> Result:
        """Carry an action out, whether or not its browser waits, and record what came of it."""
        try:
            async with self._turn if ACTIONS[name].waits_its_turn else nullcontext():
                result = await self._jobs.run(partial(actions.perform, name, frame, fields))
                if name == "edit":
                    await asyncio.to_thread(self._served.take_up_edit)
        except UserError as error:
            result = Result(error=str(error))
        except Exception:
            logging.getLogger(__name__).exception("The console's action %r failed.", name)
            result = Result(error="It failed on a fault in the program. The server's log has the details.")
        try:
            await asyncio.to_thread(self._history.end, number, result)
        finally:
            del self._running[number]
        return result


async def _static(name: str, request: Request, frame: Frame) -> Response:
    return FileResponse(_STATIC / name, media_type="text/css" if name.endswith(".css") else "text/javascript")


async def _to_the_overview(request: Request, frame: Frame) -> Response:
    return RedirectResponse(frame.root, 308)


async def _fields(request: Request) -> Fields:
    form = await request.form()
    return {name: [str(value) for value in form.getlist(name)] for name in form}


def _seen(frame: Frame, fields: Fields) -> int:
    """Return the last change that a form's page had seen, or -1 if that page showed another study file."""
    seen = _whole_number(fields.get("seen", [""])[-1])
    return seen if seen is not None and fields.get("file_version") == [frame.file_version] else -1


def _whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None
