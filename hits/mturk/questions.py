"""Write the XML that describes a HIT's page, and read the XML in which its answers come back."""

from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

import jinja2
from defusedxml.ElementTree import ParseError, fromstring

from crowdtrial.hits.addresses import MTURK_PREVIEW, MTURK_SUBMIT_PATH

_SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"


def framed(url: str) -> str:
    """Return a question that shows the study's own page in MTurk's frame."""
    return (
        f'<ExternalQuestion xmlns="{_SCHEMAS}2006-07-14/ExternalQuestion.xsd">'
        f"<ExternalURL>{escape(url)}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
    )


def hosted(title: str, text: str, site: str, link: str | None) -> str:
    """Return a page for MTurk to host, with a `link` and a box for the code or, without a link, only a button.

    It submits to `site` if MTurk does not say where.
    """
    page = _template().render(
        title=title, text=text, link=link, site=site, path=MTURK_SUBMIT_PATH, preview=MTURK_PREVIEW
    )
    return (
        f'<HTMLQuestion xmlns="{_SCHEMAS}2011-11-11/HTMLQuestion.xsd">'
        f"<HTMLContent><![CDATA[{page}]]></HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>"
    )


def code_in(answers: str) -> str:
    """Return the code among the answers, or nothing if they are broken, which must not hide anyone else's."""
    try:
        document = fromstring(answers)
    except (ParseError, ValueError):
        return ""
    fields = {field.findtext("{*}QuestionIdentifier"): field.findtext("{*}FreeText") for field in document}
    return fields.get("code") or ""


@cache
def _template() -> jinja2.Template:
    source = (Path(__file__).parent / "templates" / "hit.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
