"""Render the participant's pages.

Links in the pages are relative, so a study works under any path prefix.
"""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse

from crowdtrial.config.phrases import Phrase, fill
from crowdtrial.config.question_types import TYPES
from crowdtrial.config.study import Study
from crowdtrial.config.wording import Wording
from crowdtrial.study.task import runner_of
from crowdtrial.study.web.static_files import StaticFiles
from crowdtrial.study.workspace import Workspace

_HERE = Path(__file__).parent


class Templates:
    def __init__(self, workspace: Workspace) -> None:
        task_pages = runner_of(workspace.study).pages
        self.static = StaticFiles([_HERE / "static", task_pages])
        self._study = workspace.study
        self._mode = workspace.mode
        widget_folders = [each.widget_folder for each in TYPES.values() if each.widget_folder]
        self._loader = FileSystemLoader([task_pages, _HERE / "templates", *widget_folders])
        self._environments: dict[Wording, Environment] = {}

    def render(self, request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
        """Render a page in the wording of the `study` in `context`, or else in that of the current study."""
        wording = context.get("study", self._study).pages.wording
        if wording not in self._environments:
            self._environments[wording] = self._environment(wording)
        page = self._environments[wording].get_template(template)
        depth = request.scope["path"].count("/") - 1
        return HTMLResponse(page.render(static="../" * depth + self.static.folder, **context), status)

    def _environment(self, wording: Wording) -> Environment:
        """Make a wording's own Jinja environment. Each needs one, because imported macros see only globals."""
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
            _translation_functions(wording), study=self._study, mode=self._mode, min_width=_min_width
        )
        return environment


def _min_width(study: Study) -> int:
    return runner_of(study).min_width(study) if study.pages.min_width is None else study.pages.min_width


@lru_cache(256)
def _markdown(text: str) -> Markup:
    """Render Markdown, in which HTML stays text.

    Links open in a new tab, so that they work in a marketplace's frame and lose no trial.
    """
    html = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
    return Markup(html.replace("<a href=", '<a target="_blank" rel="noopener" href='))


def _translation_functions(wording: Wording) -> dict[str, object]:
    """Return `_` and `ngettext` for the templates. Their strings are text, in which `**` marks what is bold."""

    def html(text: str, values: dict[str, object]) -> Markup:
        escaped = {
            name: value if isinstance(value, Markup) else escape(wording.show(value)) for name, value in values.items()
        }
        with_bold = re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", str(escape(text)))
        return Markup(fill(with_bold, escaped))

    @lru_cache(1024)
    def unfilled(text: str) -> Markup:
        return html(wording.form(text), {})

    def gettext(text: str, /, **values: object) -> Markup:
        if isinstance(text, Phrase):
            return html(wording.form(text.source), dict(text.values))
        return html(wording.form(text), values) if values else unfilled(text)

    def ngettext(singular: str, plural: str, count: float, /, **values: object) -> Markup:
        return html(wording.form(plural, count, singular), {"count": count, **values})

    return {"_": gettext, "ngettext": ngettext, "wording": wording}
