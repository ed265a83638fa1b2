"""The token in a participant's URL, which is the only key to their trial.

Tokens with the same first half, or *stem*, are *siblings*. Any sibling opens the pages of someone who has no place yet.
Consent keeps the one that it came with, so whoever else had opened the same link is left with nothing.
"""

import re
import secrets

_HALF = 20


def new_token() -> str:
    return secrets.token_hex(_HALF)


def is_well_formed(token: str) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{2 * _HALF}}}", token) is not None


def stem_of(token: str) -> str:
    return token[:_HALF]


def sibling_of(token: str) -> str:
    """Return a new token with the same stem."""
    return stem_of(token) + new_token()[_HALF:]


def sibling_range(token: str) -> dict[str, str]:
    """Return the `first` and `last` of a token's siblings, in sorted order. A misshapen token has only itself."""
    if not is_well_formed(token):
        return {"first": token, "last": token}
    return {"first": stem_of(token) + "0" * _HALF, "last": stem_of(token) + "f" * _HALF}
