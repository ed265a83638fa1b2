"""Read the gettext catalogues in `locales`. `en.po` lists every string, and the others translate them.

A string's key is its English text: for one that depends on a number, the English plural.
"""

from contextlib import suppress
from functools import cache
from gettext import c2py
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.core import get_global
from babel.messages import Catalog, Message
from babel.messages.pofile import read_po

LOCALES = Path(__file__).with_name("locales")
ENGLISH = "en"
PLURAL_FORMS = ("zero", "one", "two", "few", "many", "other")

Text = str | dict[str, str]
"""A string, or its plural forms by their CLDR names."""


@cache
def locale_of(language: str) -> Locale | None:
    """Return the locale of the longest part of the tag that CLDR knows."""
    parts = language.split("-")
    for length in range(len(parts), 0, -1):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse("_".join(parts[:length]))
    return None


def shipped() -> list[str]:
    """Return the languages that have a catalogue."""
    return sorted(path.stem for path in LOCALES.glob("*.po"))


def catalogue_for(language: str) -> str | None:
    """Return the shipped language that serves this tag: `de` for `de-AT`, but none for `zh-TW`, in another script."""
    locale = locale_of(language)
    if locale is None or locale.language not in shipped():
        return None
    usual = get_global("likely_subtags")[locale.language].split("_")
    return locale.language if locale.script in (None, *usual) else None


@cache
def read_catalogue(name: str) -> Catalog:
    with (LOCALES / f"{name}.po").open("rb") as file:
        return read_po(file, abort_invalid=True)


def key_of(message: Message) -> str:
    return message.id if isinstance(message.id, str) else message.id[-1]


@cache
def english() -> dict[str, Message]:
    """Return every string that participants can be shown, by key."""
    return {key_of(message): message for message in read_catalogue(ENGLISH) if message.id}


@cache
def translations(language: str) -> dict[str, Text]:
    """Return a language's finished translations, by key."""
    name = catalogue_for(language)
    if name is None or name == ENGLISH:
        return {}
    catalogue = read_catalogue(name)
    form_of, index_of = Locale.parse(name).plural_form, c2py(catalogue.plural_expr)
    indices = {"other": catalogue.num_plurals - 1} | {form_of(count): index_of(count) for count in range(200)}
    found: dict[str, Text] = {}
    for message in catalogue:
        text = message.string
        if not message.id or not text or not all(text) or message.fuzzy:
            continue
        if isinstance(text, str):
            found[key_of(message)] = text
        else:
            found[key_of(message)] = {form: text[index] for form, index in indices.items()}
    return found
