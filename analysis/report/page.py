"""The report as one HTML page."""

import base64
import re
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from crowdtrial.analysis.report import markup
from crowdtrial.analysis.report.drawing import Picture
from crowdtrial.analysis.report.model import Figure, Note, Report, Table
from crowdtrial.analysis.report.style import RIGHT_TO_LEFT


def page(report: Report, pictures: Mapping[str, Picture]) -> str:
    """`pictures` has each figure by its name."""

    def image(figure: Figure) -> str:
        picture = pictures[figure.name]
        form, content = ("svg+xml", picture.svg) if picture.svg else ("png", picture.png)
        return f"data:image/{form};base64,{base64.b64encode(content).decode()}"

    templates = Environment(
        loader=PackageLoader("crowdtrial.analysis.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(image=image, text=_text, layout=markup.layout_of)
    templates.tests.update(
        note=lambda block: isinstance(block, Note),
        table=lambda block: isinstance(block, Table),
        figure=lambda block: isinstance(block, Figure),
    )
    return templates.get_template("page.html").render(report=report)


def _text(text: str) -> Markup:
    """Escaped, with no line break inside `p = 0.02`, and with right-to-left names kept from reordering the rest."""
    parts = RIGHT_TO_LEFT.split(re.sub(r"(?<=\b[pgnDF]) ([<=]) (?=[−\d])", "\u00a0\\1\u00a0", text))
    return Markup().join(Markup("<bdi>%s</bdi>") % part if at % 2 else escape(part) for at, part in enumerate(parts))
