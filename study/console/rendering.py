"""Render the console's pages. Their links are relative, so they work under any path prefix."""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from crowdtrial.config.modes import Mode
from crowdtrial.hits.money import show


@dataclass(frozen=True)
class Frame:
    """What every page knows of its study and its request. It can be sent to another process."""

    folder: Path
    mode: Mode
    name: str
    root: str
    """This is the relative address of the console's first page."""
    query: dict[str, str]
    form_token: str = ""
    """It is empty for someone who has no session."""
    last_change: int = 0
    file_version: str = ""
    is_simulated: bool = False
    standin_url: str | None = None


def render(template: str, frame: Frame, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(frame=frame, root=frame.root, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(money=show, utc=_utc, prose=_prose, sentence=_sentence)
    environment.globals["new_form_key"] = lambda: secrets.token_hex(16)
    return environment


def _utc(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def _prose(text: str) -> Markup:
    """Return a message as HTML, with what it has between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
