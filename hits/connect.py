"""Opens a study's marketplace, or its stand-in. Each one's libraries are imported only when it is chosen."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits.addresses import is_loopback
from crowdtrial.hits.context import Context
from crowdtrial.hits.marketplace import Marketplace, Submission
from crowdtrial.hits.standins.base import OPENING_BALANCE_CENTS, StandIn

STATE_FOLDER = "marketplace"
"""In the study folder: the stand-ins' state, the link's records, and IDs that a marketplace is slow to find again."""


def open_marketplace(
    settings: RecruitmentSettings,
    mode: Mode,
    secret: str,
    standin: StandIn | str | None,
    *,
    folder: Path,
    finished: Callable[[], Iterable[Submission]] = tuple,
    clock: Callable[[], float] = time.time,
    sleep: Callable[[float], None] = time.sleep,
) -> Marketplace:
    """Makes no call yet, and needs no closing.

    `standin` is used only in rehearsal: the URL of a served stand-in, or the stand-in itself, which then gets the same
    bytes without a socket. `folder` is the study's. `finished` is used only by the link, where nobody hands anything
    in: it lists the study's finished trials in this mode, each as a submitted `Submission` with its arrival's IDs and
    its code. It may add the unfinished ones under another status, so that their single-use links count as spent.
    Give `clock` the stand-in's clock. `sleep` waits out throttling.
    """
    if mode is Mode.SANDBOX and settings.marketplace != "mturk":
        raise UserError("Only MTurk has a sandbox. Rehearse without --sandbox, then try `launch --live --pilot 3`.")
    if mode is not Mode.REHEARSAL:
        standin = None
    elif settings.marketplace != "link" and not isinstance(standin, StandIn) and not is_loopback(standin or ""):
        raise ValueError("A rehearsal needs a stand-in, or its URL on loopback.")
    notes = folder / STATE_FOLDER / f"{settings.marketplace}-{mode}.json"
    context = Context(settings, mode, secret, standin, notes, clock, sleep)
    if settings.marketplace == "mturk":
        from crowdtrial.hits.mturk.client import MTurk

        return MTurk(context)
    if settings.marketplace == "prolific":
        from crowdtrial.hits.prolific.client import Prolific

        return Prolific(context)
    from crowdtrial.hits.link import Link

    return Link(context, finished)


def open_standin(
    settings: RecruitmentSettings,
    folder: Path,
    clock: Callable[[], float] = time.time,
    *,
    balance_cents: int = OPENING_BALANCE_CENTS,
) -> StandIn:
    """The stand-in for the study in `folder`. `balance_cents` is what the account held before anything was spent."""
    state = folder / STATE_FOLDER / f"{settings.marketplace}-stand-in.json"
    if settings.marketplace == "mturk":
        from crowdtrial.hits.standins.mturk.standin import MTurkStandIn

        return MTurkStandIn(state, clock, balance_cents)
    if settings.marketplace == "prolific":
        from crowdtrial.hits.standins.prolific.standin import ProlificStandIn

        return ProlificStandIn(state, clock, balance_cents, settings.prolific)
    from crowdtrial.hits.standins.link import LinkStandIn

    return LinkStandIn(state, clock, settings.link, folder / STATE_FOLDER / f"link-{Mode.REHEARSAL}.json")
