"""Choose the words that participants read: the study's replacements, then its language's catalogue, then English."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from babel import Locale
from babel.numbers import format_decimal

from crowdtrial.config.catalogues import ENGLISH, PLURAL_FORMS, Text, catalogue_for, english, locale_of, translations
from crowdtrial.config.phrases import PLACEHOLDER, Phrase, fill

_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"
_STANDS_FOR = {
    "Document {number} of {total}": "Item {number} of {total}",
    "That document was answered already.": "That item was answered already.",
    "That document has not been shown.": "That item has not been shown.",
}
"""A study's own wording of a sentence about a document also serves for an item, unless it words that too."""


@dataclass(frozen=True)
class Wording:
    language: str = ENGLISH
    replacements: Mapping[str, Text] = field(default_factory=dict, hash=False)

    @cached_property
    def texts(self) -> dict[str, Text]:
        """Return the strings that differ from the English ones, by key."""
        implied = {_STANDS_FOR[key]: text for key, text in self.replacements.items() if key in _STANDS_FOR}
        return {**translations(self.language), **implied, **self.replacements}

    @cached_property
    def locale(self) -> Locale:
        return locale_of(self.language) or Locale(ENGLISH)

    @property
    def direction(self) -> str:
        return self.locale.text_direction

    @property
    def left_in_english(self) -> list[str]:
        """Return the keys of the strings that have no translation."""
        return [] if catalogue_for(self.language) == ENGLISH else [key for key in english() if key not in self.texts]

    @property
    def caveat(self) -> str:
        """Return what the researcher should know about the translation before a launch. It is empty for English."""
        left = self.left_in_english
        if left:
            examples = ", ".join(repr(key) for key in sorted(left, key=len)[:3])
            return (
                f"{len(left)} of {len(english())} strings have no translation into {self.language}, and stay in "
                f"English, such as {examples}. Fill in [pages.strings] from `crowdtrial strings --missing`."
            )
        if translations(self.language).keys() - self.replacements.keys():
            return (
                f"The {self.locale.english_name} pages are model-translated: have a speaker check `crowdtrial strings` "
                "before use. The title, description, consent and questions are shown as the study file has them."
            )
        return ""

    @cached_property
    def for_scripts(self) -> dict[str, Text]:
        """Return the translated strings that the pages' scripts use."""
        used = (key for key, message in english().items() if any(at.endswith(".js") for at, _ in message.locations))
        return {key: self.texts[key] for key in used if key in self.texts}

    def say(self, text: str) -> str:
        """Return a phrase in this wording. A text that no catalogue has, such as a plug-in's, comes back as it is."""
        source, values = (text.source, text.values) if isinstance(text, Phrase) else (text, {})
        return fill(self.form(source), {name: self.show(value) for name, value in values.items()})

    def form(self, key: str, count: float | None = None, singular: str = "") -> str:
        """Return the text for a key, in the plural form for `count`, with its placeholders still in it."""
        text = self.texts.get(key, singular if count == 1 else key)
        return text if isinstance(text, str) else text.get(self.locale.plural_form(count or 0), text["other"])

    def show(self, value: object) -> str:
        """Format a value for a placeholder. In right-to-left text, a name or an address keeps its own direction."""
        if isinstance(value, int | float):
            return format_decimal(value, locale=self.locale)
        return f"{_ISOLATE}{value}{_END_ISOLATE}" if self.direction == "rtl" else str(value)


def check_replacement(key: str, text: object) -> None:
    """Raise `ValueError` unless `text` can stand for the string with this key."""
    if key not in english():
        nearest = difflib.get_close_matches(key[:500], english(), 1, 0)[0]
        raise ValueError(f"no page says {key[:80]!r}. Did you mean {nearest!r}? `crowdtrial strings` lists them all")
    name, is_plural = repr(key[:80]), english()[key].pluralizable
    if is_plural and isinstance(text, dict) and ("other" not in text or text.keys() - set(PLURAL_FORMS)):
        raise ValueError(f"the forms of {name} can be {', '.join(PLURAL_FORMS)}, and must include other")
    wanted = set(PLACEHOLDER.findall(key))
    forms = list(text.values()) if is_plural and isinstance(text, dict) else [text]
    for form in forms:
        if not isinstance(form, str) or not form.strip():
            raise ValueError(f"{name} needs some text, in quotes")
        if "{" in PLACEHOLDER.sub("", form) or set(PLACEHOLDER.findall(form)) - wanted:
            allowed = ", ".join(f"{{{each}}}" for each in sorted(wanted)) or "none"
            raise ValueError(f"the text for {name} has an unknown placeholder. It can have {allowed}")
        # A form may put its number in words.
        needed = wanted - {"count"} if isinstance(text, dict) else wanted
        missing = needed - set(PLACEHOLDER.findall(form))
        if missing:
            raise ValueError(f"the text for {name} lacks {{{min(missing)}}}")
