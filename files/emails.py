"""Hiding e-mail addresses, in the texts that participants see and in what they type."""

import re
from collections.abc import Callable

EMAIL_MASK = "[e-mail address]"
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ"
"""Only Latin letters count. Chinese and Thai put no space around an address, and their words must stay."""
_WORD = f"{_LETTER}0-9_"
_LOCAL = f"[{_WORD}.+%!=-]"
_WITH_DOMAIN = rf"[.+%!=-]*[{_WORD}]{_LOCAL}*@(?:[{_WORD}-]+\.)+[{_LETTER}][{_WORD}-]*"
_WITH_HOST_ONLY = f"[{_WORD}]{_LOCAL}{{2,}}@[{_LETTER}][{_WORD}-]{{2,}}"
"""Old mail has such addresses. Both names need three characters, so that `pass@k` and `RT@someone` are none."""
_ADDRESS = re.compile(f"(?<!{_LOCAL})(?:{_WITH_DOMAIN}|{_WITH_HOST_ONLY})")


def mask_emails(text: str) -> str:
    """Return the text with `EMAIL_MASK` in place of each address."""
    return _replace(text, lambda address: EMAIL_MASK)


def blot_out_emails(text: str) -> str:
    """Return the text with a dot for each character of an address but its @, so that offsets into it still hold."""
    return _replace(text, lambda address: re.sub("[^@]", "•", address[0]))


def _replace(text: str, replacement: Callable[[re.Match[str]], str]) -> str:
    """Replace each address. The pattern is slow, so it runs only on the lines that have an @."""
    return "\n".join(_ADDRESS.sub(replacement, line) if "@" in line else line for line in text.split("\n"))
