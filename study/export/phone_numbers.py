"""Hide the phone numbers in typed text, and leave amounts, dates, ranges and lists of numbers as they are."""

import re

PHONE_MASK = "[phone number]"
_START = r"(?<![0-9A-Za-z])(?<![0-9][.,/+-])"
_END = r"(?![0-9A-Za-z]|[.,/:-][0-9])"
_NORTH_AMERICAN = re.compile(
    _START + r"(?:\+?1[ .-]?)?(?:\([2-9][0-9]{2}\) ?[0-9]{3}[ .-]?|[2-9][0-9]{2}([.-])[0-9]{3}\1)[0-9]{4}" + _END
)
_DIGIT_GROUPS = re.compile(_START + r"(?:\((?=\+?[0-9]+\)))?\+?[0-9]+(?:(?:[ .-]|\)[ -]?| ?\()[0-9]+)*" + _END)
_DECIMAL = re.compile(r"\+?[0-9]+\.[0-9]+")
_DATE = re.compile(
    r"[0-9]{1,2}([.-])[0-9]{1,2}\1(?:19|20)?[0-9]{2}(?![0-9.-])|(?:19|20)[0-9]{2}-[01][0-9]-[0-3][0-9]\b"
)
_NATIONAL = re.compile(r"\(?0[1-9][0-9]*[ .)-].*|0[1-9][0-9]{9}")
"""Most countries start a number with a 0. Ten digits in one group could be an ISBN."""
_PHONE_WORD = re.compile(
    r"(?:\b(?:(?:tele|cell)?phone|tel|tel[eé]fono?|mobile|cell|m[oó]vil|celular|handy|whatsapp|zelle|venmo|paypal"
    r"|(?:call|text|ring|reach|contact) me|my number)\b|电话|手机|هاتف)[^0-9.!?\n]{0,15}\.? ?$",
    re.IGNORECASE,
)
_LOOK_BACK = 40
_FEWEST_DIGITS = 10
_FEWEST_DIGITS_AFTER_A_WORD = 9
_MOST_NATIONAL_DIGITS = 12
_MOST_DIGITS = 15


def mask_phone_numbers(text: str) -> str:
    """Return the text with `PHONE_MASK` in place of each number that is written, or introduced, as a phone's."""
    text = _NORTH_AMERICAN.sub(PHONE_MASK, text)
    return _DIGIT_GROUPS.sub(lambda found: PHONE_MASK if _is_phone_number(found) else found[0], text)


def _is_phone_number(found: re.Match[str]) -> bool:
    number = found[0]
    digits = [character for character in number if character.isdigit()]
    if not _FEWEST_DIGITS_AFTER_A_WORD <= len(digits) <= _MOST_DIGITS:
        return False
    if _DECIMAL.fullmatch(number) or _DATE.match(number) or set(digits) <= {"0", "1"}:
        return False
    if _PHONE_WORD.search(found.string, max(found.start() - _LOOK_BACK, 0), found.start()):
        return True
    if len(digits) < _FEWEST_DIGITS:
        return False
    return "+" in number or (len(digits) <= _MOST_NATIONAL_DIGITS and bool(_NATIONAL.fullmatch(number)))
