"""Render the pages that stand in for a marketplace's site."""

from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import jinja2

from crowdtrial.hits.standins.wire import Reply

HTML = {"content-type": "text/html; charset=utf-8", "cache-control": "no-store"}


def page(template: str, status: int = 200, **values: object) -> Reply:
    return Reply(status, _templates().get_template(f"{template}.html").render(values).encode(), HTML)


def notice(heading: str, text: str, status: int = 200) -> Reply:
    return page("notice", status, heading=heading, text=text)


def redirect(path: str, **query: str) -> Reply:
    return Reply(303, headers={"location": f"{path}?{urlencode(query)}" if query else path})


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
