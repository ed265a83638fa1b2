"""Serve the researcher's preview: each condition's first screen on one page, which follows edits to the study file."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader
from sqlalchemy import URL
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdtrial.config.design import BlockSequence, DesignSettings
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.config.study import Study
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.participants.previews import make_previews, questionnaire_names
from crowdtrial.study.store.database import Database, Store
from crowdtrial.study.trials.engine import Engine
from crowdtrial.study.web.app import create_app
from crowdtrial.study.workspace import Workspace

OVERVIEW_PATH = "/preview"
_SCREENS_PATH = "/preview/screens"
_ANCESTORS = re.compile(rb"frame-ancestors [^;]*")
_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)


def opening_path(kind: str, name: str) -> str:
    """Return the path that opens a `sequence` or a `questionnaire` as the study file has it at that moment."""
    return f"{OVERVIEW_PATH}/open?{urlencode({kind: name})}"


@contextmanager
def preview_app(workspace: Workspace, clock: Callable[[], float], condition: str | None = None) -> Iterator[Starlette]:
    """Yield the server. If `condition` names one, the overview has only that."""
    with closing(_Preview(workspace, clock, condition)) as preview:
        yield Starlette(
            routes=[
                Route(OVERVIEW_PATH, preview.overview),
                Route(f"{OVERVIEW_PATH}/version", preview.version),
                Route(f"{OVERVIEW_PATH}/open", preview.open),
                Route(f"{OVERVIEW_PATH}/start", preview.start),
                Mount(_SCREENS_PATH, preview.screens),
                Mount("", preview.pages),
            ]
        )


class _Preview:
    """The study's own server, and another with a scratch database whose trials begin at their first screen."""

    def __init__(self, workspace: Workspace, clock: Callable[[], float], condition: str | None) -> None:
        self._workspace = workspace
        self._clock = clock
        self._condition = condition
        self._stack = ExitStack()
        self._version = self._file_version()
        self._mistake = ""
        self._make_servers()

    def close(self) -> None:
        self._stack.close()

    async def overview(self, request: Request) -> Response:
        self._follow_edits()
        study = self._workspace.study
        conditions = list(self._scratch.study.quotas)
        page = _TEMPLATES.get_template("preview_overview.html").render(
            study=study,
            conditions=[self._condition] if self._condition in conditions else conditions,
            sequences={name: opening_path("sequence", name) for name in study.quotas},
            questionnaires={name: opening_path("questionnaire", name) for name in questionnaire_names(study)},
            version=self._version,
            mistake=self._mistake,
        )
        return HTMLResponse(page, headers={"Cache-Control": "no-store"})

    async def version(self, request: Request) -> Response:
        return PlainTextResponse(self._file_version(), headers={"Cache-Control": "no-store"})

    async def open(self, request: Request) -> Response:
        """Send the browser to a new preview of a whole sequence, or of one questionnaire."""
        self._follow_edits()
        if self._mistake:
            return RedirectResponse(OVERVIEW_PATH, 303)
        asked = request.query_params
        is_sequence = asked.get("sequence") in self._workspace.study.quotas
        previews = make_previews(self._workspace, asked["sequence"] if is_sequence else None, self._clock())
        paths = previews.sequences if is_sequence else previews.questionnaires
        name = asked.get("sequence") or asked.get("questionnaire", "")
        return RedirectResponse(paths.get(name, OVERVIEW_PATH), 303)

    async def start(self, request: Request) -> Response:
        """Start a trial in a condition, and send the browser to it."""
        condition = request.query_params.get("condition", "")
        if condition not in self._scratch.study.quotas:
            raise HTTPException(404)
        admission = Admission(self._scratch)
        token = admission.preview(condition, self._clock())
        admission.consent(token, self._clock())
        Engine(self._scratch).start(token, [], self._clock())
        return RedirectResponse(f"{_SCREENS_PATH}/t/{token}", 303)

    async def pages(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._pages(scope, receive, send)

    async def screens(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve the scratch study, whose pages the overview may frame."""

        async def send_framed(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message["headers"]
                message["headers"] = [(name, _ANCESTORS.sub(b"frame-ancestors 'self'", text)) for name, text in headers]
            await send(message)

        path = scope["path"].removeprefix(_SCREENS_PATH)
        await self._screens({**scope, "path": path, "root_path": ""}, receive, send_framed)

    def _file_version(self) -> str:
        """Return a text that changes with the file. An editor may remove the file for a moment as it saves."""
        try:
            return str((self._workspace.folder / STUDY_FILE).stat().st_mtime_ns)
        except FileNotFoundError:
            return self._version

    def _follow_edits(self) -> None:
        """Take up an edited file. While it has a mistake, the overview shows that instead."""
        version = self._file_version()
        if version == self._version:
            return
        self._version = version
        try:
            self._workspace.read_again()
            self._make_servers()
            self._mistake = ""
        except UserError as error:
            self._mistake = str(error)

    def _make_servers(self) -> None:
        workspace = self._workspace
        self._pages: ASGIApp = create_app(workspace, self._clock)
        folder = self._stack.enter_context(TemporaryDirectory())
        database = self._stack.enter_context(closing(Database(URL.create("sqlite", database=f"{folder}/p.sqlite"))))
        study = _first_screens(workspace.study)
        scratch = Workspace(workspace.folder, study, Store(database, workspace.mode, study.name))
        self._screens: ASGIApp = create_app(scratch, self._clock)
        self._scratch = scratch


def _first_screens(study: Study) -> Study:
    """Return a study with one sequence for each condition, in which nothing comes before its first scored block."""
    blocks = [block for sequence in reversed(study.sequences) for block in reversed(sequence.scored)]
    first = {block.condition: block for block in blocks}
    names = [condition.name for condition in study.conditions if condition.name in first]
    return study.model_copy(
        update={
            "task": study.task.for_preview(),
            "design": DesignSettings(sequences=tuple(BlockSequence(name=n, blocks=(first[n],)) for n in names)),
            "questionnaires": tuple(each for each in study.questionnaires if each.when == "after_each_item"),
            "pages": study.pages.model_copy(update={"comprehension": (), "comprehension_attempts": None}),
        }
    )
