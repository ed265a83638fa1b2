"""The one exception that the command line turns into a short message, and a list of names that keeps one short."""

from collections.abc import Iterable
from textwrap import shorten

_MOST_NAMES_SHOWN = 12


class UserError(Exception):
    """A problem that the researcher can fix. The message names the cause and the remedy in one or two lines."""


def first_few(names: Iterable[str], most: int = _MOST_NAMES_SHOWN) -> str:
    """Return the first few names for a message, each cut short."""
    texts = [shorten(name, 60, placeholder="") or name[:60] for name in names]
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most:,} more"
    return shown
