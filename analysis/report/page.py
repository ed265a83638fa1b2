"""The report as one HTML page."""

import base64
import re
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from crowdtrial.analysis.report import markup
from crowdtrial.analysis.report.drawing import Image, Picture
from crowdtrial.analysis.report.model import Caution, Figure, Note, Report, Table
from crowdtrial.analysis.report.style import RIGHT_TO_LEFT


def page(report: Report, pictures: Mapping[str, Picture]) -> str:
    """Return the HTML. `pictures` has each figure by its name."""
    templates = Environment(
        loader=PackageLoader("crowdtrial.analysis.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(data_url=_data_url, text=_text, layout=markup.layout_of, width_class=_width_class)
    templates.tests.update(
        caution=lambda content: isinstance(content, Caution),
        note=lambda content: isinstance(content, Note),
        table=lambda content: isinstance(content, Table),
        figure=lambda content: isinstance(content, Figure),
    )
    return templates.get_template("page.html").render(report=report, pictures=pictures)


def _data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(image.content).decode()}"


def _width_class(layout: markup.TableLayout) -> str:
    """Return a table's CSS class, by the characters that it needs across. Only `slim` stays a grid on a phone."""
    columns = zip(*(row for _, rows in layout.groups for row in rows), strict=True)
    needed = 0
    for heading, numeric, cells in zip(layout.headings, layout.numeric, columns, strict=True):
        longest_word = max(map(len, heading.split()), default=0)
        longest_cell = min(max(map(len, cells)), 30 if numeric else 20)  # a longer one wraps
        needed += 2 + max(longest_word, longest_cell)
    if needed <= 46:
        return "slim"
    return "broad" if needed <= 100 else "broad dense"


def _text(text: str) -> Markup:
    """Escape the text, keep `p = 0.02` on one line, and keep right-to-left names from reordering the rest."""
    unbroken = re.sub(r"(?<=\b[pgnrDFβρ]) ([<=]) (?=[−\d])", "\u00a0\\1\u00a0", text)
    parts = RIGHT_TO_LEFT.split(unbroken)
    return Markup().join(Markup("<bdi>%s</bdi>") % part if at % 2 else escape(part) for at, part in enumerate(parts))
