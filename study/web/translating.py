"""`_` and `ngettext` for templates. A string is text, in which `**` marks what is bold."""

import re

from markupsafe import Markup, escape

from crowdtrial.config.phrases import Phrase, fill
from crowdtrial.config.wording import Wording


def template_functions(wording: Wording) -> dict[str, object]:
    def html(text: str, values: dict[str, object]) -> Markup:
        shown = {name: v if isinstance(v, Markup) else escape(wording.show(v)) for name, v in values.items()}
        return Markup(fill(re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", str(escape(text))), shown))

    def gettext(text: str, /, **values: object) -> Markup:
        if isinstance(text, Phrase):
            return html(wording.form(text.source), dict(text.values))
        return html(wording.form(text), values)

    def ngettext(singular: str, plural: str, count: float, /, **values: object) -> Markup:
        return html(wording.form(plural, count, singular), {"count": count, **values})

    return {"_": gettext, "ngettext": ngettext, "wording": wording}
