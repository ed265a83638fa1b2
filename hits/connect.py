"""Open a study's marketplace, or its stand-in."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits.addresses import is_loopback
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import Marketplace, Submission
from crowdtrial.hits.policy import policy_for
from crowdtrial.hits.standins.base import OPENING_BALANCE_CENTS, StandIn

STATE_FOLDER = "marketplace"
"""This part of the study folder has the stand-ins' state, the link's records, and the clients' `Notes`."""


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
    """Return the study's client, which has made no call yet and needs no closing.

    `standin` is used only in rehearsal: the URL of a served stand-in, or the stand-in itself, which then gets the same
    bytes without a socket. `folder` is the study's. `finished` goes into the `ClientContext`.
    Give `clock` the stand-in's clock. `sleep` waits out throttling.
    """
    policy = policy_for(settings)
    if mode is Mode.SANDBOX and not policy.has_sandbox:
        raise UserError("Only MTurk has a sandbox. Rehearse without --sandbox, then try `launch --live --pilot 3`.")
    if mode is not Mode.REHEARSAL:
        standin = None
    elif policy.moves_money and not isinstance(standin, StandIn) and not is_loopback(standin or ""):
        raise ValueError("A rehearsal needs a stand-in, or its URL on loopback.")
    notes = folder / STATE_FOLDER / f"{settings.marketplace}-{mode}.json"
    return policy.client(ClientContext(settings, mode, secret, standin, notes, clock, sleep, finished))


def open_standin(
    settings: RecruitmentSettings,
    folder: Path,
    clock: Callable[[], float] = time.time,
    *,
    balance_cents: int = OPENING_BALANCE_CENTS,
) -> StandIn:
    """Return the stand-in for the study in `folder`. `balance_cents` is what the account held at the start."""
    state = folder / STATE_FOLDER / f"{settings.marketplace}-stand-in.json"
    return policy_for(settings).stand_in(state, clock, balance_cents)
