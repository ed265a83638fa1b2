"""How a blank or a number is written in one cell. This needs no pandas, so a server can start without it."""

import re
from collections.abc import Iterable

MISSING_VALUE_CODES = frozenset({"NA", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"})
"""Programs write a missing value in exactly these ways, so they mean nothing even where any word could be a value."""
BLANKS = frozenset({"", "n/a", "none", *(code.casefold() for code in MISSING_VALUE_CODES)})
"""People leave a cell blank in these ways, in any letter case. Look for a class or an option of that name first."""

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in (",", ".", r"\s'’")}
LONGEST_VALUE = 100


def _digits(text: str) -> str:
    return text.replace("−", "-").removesuffix("%").strip()


def _readings(digits: str) -> dict[str, str]:
    """Return each decimal mark under which this is a number, and that number as Python writes it."""
    found = {}
    for mark, other in (".,", ",."):
        whole, has_mark, fraction = digits.partition(mark)
        if any(_GROUPED[group].fullmatch(whole) for group in (other, r"\s'’")):
            whole = re.sub(r"[^\d+-]", "", whole)
        plain = f"{whole}.{fraction}" if has_mark else whole
        if other not in whole + fraction and _PLAIN.fullmatch(plain):
            found[mark] = plain
    return found


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """Return the decimal marks that some value can only be read with."""
    readings = (_readings(_digits(text.strip())) for text in texts if len(text) <= LONGEST_VALUE)
    return {mark for reading in readings if len(reading) == 1 for mark in reading}


def plain_number(text: str, marks: set[str]) -> str | None:
    """Return a number as Python writes it, without any % sign, or None if the text is no number.

    `marks` are the `decimal_marks` of its column. Raise `ValueError` if they leave open what `1,234` means.
    """
    readings = _readings(_digits(text))
    if len(set(readings.values())) > 1:
        if len(marks) == 2 or (not marks and "," in text):
            options = " or ".join(readings.values())
            raise ValueError(f"could mean {options}. Write decimals with a point, and no thousands marks.")
        readings = {mark: readings[mark] for mark in marks or "."}
    return next(iter(readings.values()), None)
