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
    """`pictures` has each figure by its name."""
    templates = Environment(
        loader=PackageLoader("crowdtrial.analysis.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(address=_address, text=_text, layout=markup.layout_of, breadth=_breadth)
    templates.tests.update(
        caution=lambda block: isinstance(block, Caution),
        note=lambda block: isinstance(block, Note),
        table=lambda block: isinstance(block, Table),
        figure=lambda block: isinstance(block, Figure),
    )
    return templates.get_template("page.html").render(report=report, pictures=pictures)


def _address(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(image.content).decode()}"


def _breadth(layout: markup.TableLayout) -> str:
    """The class of a table, by the characters that it needs across. Only a `slim` one stays a grid on a phone."""
    columns = zip(*(row for _, rows in layout.groups for row in rows), strict=True)
    needed = sum(
        2
        + max(
            *(len(word) for word in ["", *heading.split()]), *(min(len(cell), 30 if numeric else 20) for cell in cells)
        )
        for heading, numeric, cells in zip(layout.headings, layout.numeric, columns, strict=True)
    )
    return "slim" if needed <= 46 else "broad" if needed <= 100 else "broad dense"


def _text(text: str) -> Markup:
    """Escaped, with no line break inside `p = 0.02`, and with right-to-left names kept from reordering the rest."""
    parts = RIGHT_TO_LEFT.split(re.sub(r"(?<=\b[pgnrDFβρ]) ([<=]) (?=[−\d])", "\u00a0\\1\u00a0", text))
    return Markup().join(Markup("<bdi>%s</bdi>") % part if at % 2 else escape(part) for at, part in enumerate(parts))
