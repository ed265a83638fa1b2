"""These types describe how a worker reaches the trial server from a marketplace, and gets back.

The IDs in a URL are unsigned, unless `Policy.needs_signed_links`. They say who to resume, and are checked against the
marketplace's own listing before anyone is paid.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Literal

from crowdtrial.config.modes import Mode

if TYPE_CHECKING:
    from crowdtrial.hits.standins.base import StandIn


@dataclass(frozen=True)
class Entrance:
    """An entrance holds what a policy needs from the trial server to read an arrival and to send a worker back."""

    mode: Mode
    secret: str = field(repr=False)
    standin_url: str | None = None
    """The rehearsal marketplace is served at this address."""
    standin: "StandIn | None" = None
    """This is the rehearsal marketplace itself, which serves the keys of signed links."""
    clock: Callable[[], float] = time.time
    has_visited: Callable[["Arrival"], bool] = lambda arrival: False
    """This says whether the worker has come with this assignment before."""


class BadArrival(Exception):
    """The message is a `phrase` for the worker, and repeats nothing from the URL."""


@dataclass(frozen=True)
class Arrival:
    """An arrival holds the IDs with which a worker opened the study."""

    worker: str = field(repr=False)
    """This is empty for an open link without an ID, and the server then makes one."""
    assignment: str
    batch: str
    """This is empty for an open link that was typed without its `batch` parameter."""


class Exit(Enum):
    """An exit is the reason why someone leaves without a code."""

    DECLINED = auto()
    SCREENED_OUT = auto()
    OTHER = auto()


@dataclass(frozen=True)
class WayBack:
    """A way back says how a worker returns to the marketplace from the last page."""

    method: Literal["post", "get", "none"]
    """`post` sends a form with hidden `fields` from the frame, `get` is a link, and `none` shows only instructions."""
    url: str
    fields: dict[str, str]
    instructions: str
    """This is a `phrase`, so that the page can translate it."""
    code: str = ""
    """This is the code that the marketplace asks for, where that is not the participant's own."""


def only_told(instructions: str) -> WayBack:
    """Return a way back that has instructions, and no link or form."""
    return WayBack("none", "", {}, instructions)
