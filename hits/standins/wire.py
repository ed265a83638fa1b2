"""Requests and replies pass between a client and a stand-in, and a hook can interfere with them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """This is the path with its query."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Their names are in lower case."""
    body: bytes = b""

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def fields(self) -> dict[str, str]:
        """Return the query's parameters and, if a form was posted, its fields."""
        posted = self.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        form = self.body.decode(errors="replace") if posted else ""
        return dict(parse_qsl(f"{urlsplit(self.target).query}&{form}", keep_blank_values=True))


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


def json_reply(status: int, value: object, content_type: str = "application/json") -> Reply:
    return Reply(status, json.dumps(value).encode(), {"content-type": content_type})


@dataclass(frozen=True)
class Call:
    """This is one call of a marketplace's API."""

    name: str
    """Examples are `SendBonus` and `POST /bulk-bonus-payments/{id}/pay/`."""
    writes: bool


class Lost(Exception):
    """A hook raises this to drop the connection without an answer."""


Hook = Callable[[Call, Callable[[], Reply]], Reply]
"""A hook gets each call and the function that delivers it. `lambda call, deliver: deliver()` changes nothing.

Raise `Lost` before delivering to lose the request, or afterwards to lose the reply. With a client that was opened on
the stand-in itself rather than its URL, the hook runs in the caller's thread: a `BaseException` raised here stands for
a killed process, and a second command run here for two at once.
"""
