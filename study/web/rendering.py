"""Renders the participant's pages. Links in them are relative, so a study works under any path prefix."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from crowdtrial.config.study import Study
from crowdtrial.config.wording import Wording
from crowdtrial.study.task import runner_of
from crowdtrial.study.web.translating import template_functions
from crowdtrial.study.workspace import Workspace

_HERE = Path(__file__).parent


class Templates:
    def __init__(self, workspace: Workspace) -> None:
        study, own = workspace.study, runner_of(workspace.study).pages
        self.static = {
            path.name: path
            for folder in (_HERE / "static", own)
            for path in folder.iterdir()
            if path.suffix in (".js", ".css")
        }
        self._study, self._mode = study, workspace.mode
        self._loader = FileSystemLoader([own, _HERE / "templates"])
        self._environments: dict[Wording, Environment] = {}

    def render(self, request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
        """In the wording of the `study` that is given, or else of the current one."""
        wording = context.get("study", self._study).pages.wording
        if wording not in self._environments:
            self._environments[wording] = self._environment(wording)
        page, depth = self._environments[wording].get_template(template), request.scope["path"].count("/") - 1
        return HTMLResponse(page.render(root="../" * depth, **context), status)

    def _environment(self, wording: Wording) -> Environment:
        """Each wording has its own, because imported macros see only globals."""
        environment = Environment(
            loader=self._loader,
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        environment.filters["markdown"] = _markdown
        environment.globals.update(
            template_functions(wording), study=self._study, mode=self._mode, min_width=_min_width
        )
        return environment


def _min_width(study: Study) -> int:
    return runner_of(study).min_width(study) if study.pages.min_width is None else study.pages.min_width


@lru_cache(256)
def _markdown(text: str) -> Markup:
    """HTML stays text. Links open in a new tab, so that they work in a marketplace's frame and lose no trial."""
    html = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
    return Markup(html.replace("<a href=", '<a target="_blank" rel="noopener" href='))
