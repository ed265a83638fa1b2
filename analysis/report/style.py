"""How figures look. Series differ by dash and marker as well as by colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING, Any

import regex

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness."""
GREY = "#6b7280"
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^v"

RC: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # finding a place for each title takes a third of the drawing time
    "figure.constrained_layout.hspace": 0.07,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8eaee",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#1f2933",
    "ytick.labelcolor": "#1f2933",
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # publishers refuse Type 3. Each face costs time to embed, so nothing is bold
    "svg.fonttype": "none",
    "svg.hashsalt": "",  # or the same figure would get new IDs each time
    "text.parse_math": False,
}

_RTL = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
_PHRASE = rf"{_RTL}(?:[^\p{{Bidi_Class=L}}\n−,:;/]*{_RTL})?\p{{M}}*(?:[ _-]?\d++(?![.,]\d|%))?"
RIGHT_TO_LEFT = regex.compile(rf"(^{_PHRASE}[ \d.!?]*$|{_PHRASE})")
"""A name or phrase in Arabic, Hebrew or the like. Unless each is isolated, `a − b` is shown as `b − a`."""
_ISOLATED = "\N{RIGHT-TO-LEFT ISOLATE}\\1\N{HAIR SPACE}\N{RIGHT-TO-LEFT MARK}\N{POP DIRECTIONAL ISOLATE}"
"""The hair space is for PDF, in which matplotlib pulls a name's closing number against what stands before it."""
_WIDE = regex.compile(r"\p{East_Asian_Width=Wide}|\p{East_Asian_Width=Fullwidth}")


@dataclass(frozen=True)
class Look:
    colour: str
    dash: str
    marker: str


def look(position: int) -> Look:
    """Return the look of the series at this position. No two of the first 140 are alike."""
    return Look(COLOURS[position % len(COLOURS)], _DASHES[position % len(_DASHES)], _MARKERS[position % len(_MARKERS)])


def label(text: str, width: int = 24, lines: int = 3) -> str:
    """Wrap a name of any length. If it is too long its middle goes, since names often differ only at the end."""
    letters = regex.findall(r"\X", " ".join(text.split()))  # each with its marks, which no break may part from it
    width = width * len(letters) // _width("".join(letters)) if letters else width
    room = width * lines
    if len(letters) > room:
        letters = [*letters[: room // 2], "…", *letters[len(letters) - (room - 1) // 2 :]]
    whole = (letter for letter in letters if letter[0] != " ")
    without_marks = fill("".join(letter[0] for letter in letters), width)
    wrapped = "".join(character if character in " \n" else next(whole) for character in without_marks)
    return str(RIGHT_TO_LEFT.sub(_ISOLATED, wrapped))


def _width(text: str) -> int:
    """Return the width in Latin letters, of which a Chinese character or an emoji takes two."""
    return sum(2 if _WIDE.match(letter) else 1 for letter in regex.findall(r"\X", text))


def say_instead(axes: "Axes", text: str) -> None:
    """Stand in for a panel that has nothing to show."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, fill(text, 30), ha="center", va="center", color=GREY, transform=axes.transAxes)


def name_ticks(axes: "Axes", names: Sequence[str]) -> None:
    """Put names at 0, 1, ... along the x axis, slanted if they would collide."""
    slant = sum(map(_width, names)) > 32
    texts = [label(name, 24, 1 if len(names) > 4 else 2) for name in names]
    axes.set_xticks(range(len(names)), texts, rotation=35 if slant else 0, ha="right" if slant else "center")
    axes.set_xlim(-0.6, len(names) - 0.4)
