"""Finding installed fonts for the characters that matplotlib's own font lacks."""

from contextlib import suppress
from functools import cache

import regex
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font

USUAL = "DejaVu Sans"
"""It comes with matplotlib, and has Latin, Greek, Cyrillic, Hebrew and Arabic letters."""

_UNDRAWN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cc}]")


def beyond_usual(text: str) -> frozenset[str]:
    """Return the characters of the text that the usual font cannot draw."""
    characters = frozenset(_UNDRAWN.sub("", text))
    return characters - _drawn_by(USUAL, characters)


@cache
def fallbacks(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Return a few font families that have these characters between them, and the characters that none has."""
    offers = {family: _drawn_by(family, characters) for family in _families()} if characters else {}
    chosen = []
    while offers:
        best = max(offers, key=lambda family: len(offers[family] & characters))
        if not offers[best] & characters:
            break
        chosen.append(best)
        characters -= offers[best]
    return tuple(chosen), characters


def _drawn_by(family: str, characters: frozenset[str]) -> frozenset[str]:
    font = get_font(findfont(FontProperties(family=[family])))
    return frozenset(character for character in characters if font.get_char_index(ord(character)))


@cache
def _families() -> list[str]:
    """Return the installed families that have a regular face, those most like the usual font first."""
    installed = set(findSystemFonts())
    # matplotlib lists the fonts once, on its first run, so it knows of none that was installed since.
    for path in sorted(installed - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # such as a font of colour bitmaps
            fontManager.addfont(path)
    regular = (font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400))
    names = {font.name for font in regular if font.fname in installed and "lastresort" not in font.name.lower()}
    return sorted(names, key=lambda name: ("Sans" not in name, "Mono" in name, name))
