"""The gettext catalogues in `locales`. `en.po` lists every string; the others translate them.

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
    """Of the longest part of the tag that CLDR knows."""
    parts = language.split("-")
    for length in range(len(parts), 0, -1):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse("_".join(parts[:length]))
    return None


def shipped() -> list[str]:
    return sorted(path.stem for path in LOCALES.glob("*.po"))


def catalogue_for(language: str) -> str | None:
    """The shipped language that serves this tag: `de` for `de-AT`, but none for `zh-TW`, which has another script."""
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
    return {key_of(message): message for message in read_catalogue(ENGLISH) if message.id}


@cache
def translations(language: str) -> dict[str, Text]:
    name = catalogue_for(language)
    if name is None or name == ENGLISH:
        return {}
    catalogue = read_catalogue(name)
    form_of, index_of = Locale.parse(name).plural_form, c2py(catalogue.plural_expr)
    indices = {"other": catalogue.num_plurals - 1} | {form_of(count): index_of(count) for count in range(200)}
    found: dict[str, Text] = {}
    for message in catalogue:
        if message.id and (text := message.string) and all(text) and not message.fuzzy:
            found[key_of(message)] = text if isinstance(text, str) else {f: text[i] for f, i in indices.items()}
    return found
