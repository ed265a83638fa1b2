"""This policy has Prolific's terms, and says how its participants come and go."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtrial.config.modes import Mode
from crowdtrial.config.phrases import phrase
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits import addresses
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance, Exit, WayBack
from crowdtrial.hits.marketplace import Marketplace
from crowdtrial.hits.money import PROLIFIC_HOURLY_FLOORS, PercentFees
from crowdtrial.hits.policy import Policy

if TYPE_CHECKING:
    from crowdtrial.hits.context import ClientContext
    from crowdtrial.hits.standins.base import StandIn

_PREVIEW_SESSION = r"[0-9a-z]{8,16}"
"""The Preview button on Prolific's site sends a session ID of this form."""


class ProlificPolicy(Policy):
    name = "Prolific"
    secret_variables = ("PROLIFIC_API_TOKEN",)
    times_work = True
    links_are_secret = True
    how_to_join = phrase("To take part, start the study on Prolific.")
    code_is_personal = False
    lists_unsubmitted = True
    reason_lengths = (100, 5000)
    can_request_return = True
    least_comprehension_attempts = 2
    auto_approve_days = 21
    has_demographics = True
    can_message = True
    can_draft = True
    has_filters = True
    least_audience_shown = 25
    bonus_is_repeatable = False
    bonus_is_queued = True
    reports_charges = True

    def __init__(self, settings: RecruitmentSettings) -> None:
        super().__init__(settings)
        account = settings.prolific
        self.currency = account.currency
        self.hourly_floor_cents = PROLIFIC_HOURLY_FLOORS[account.currency]
        self.fees = PercentFees(Fraction(str(account.fee_percent)), Fraction(str(account.vat_percent)))
        self.needs_signed_links = account.signed_links
        self._signatures = None
        if account.signed_links:
            from crowdtrial.hits.prolific.signatures import Signatures

            self._signatures = Signatures(settings)

    def read_arrival(self, query: Mapping[str, str], entrance: Entrance) -> Arrival | None:
        ids = [query.get(name, "").strip().lower() for name in addresses.PROLIFIC_PARAMETERS]
        if not any(ids) or ids[0].startswith("{{"):
            return None
        if re.fullmatch(_PREVIEW_SESSION, ids[1]) and re.fullmatch(addresses.PROLIFIC_ID, ids[2]):
            return None
        if not all(re.fullmatch(addresses.PROLIFIC_ID, value) for value in ids):
            raise BadArrival(phrase("This link is incomplete or damaged. Please open the study again from Prolific."))
        arrival = Arrival(*ids)
        if self._signatures:
            self._signatures.verify(query.get(addresses.PROLIFIC_TOKEN_PARAMETER, ""), arrival, entrance)
        return arrival

    def way_back(self, arrival: Arrival, code: str | None, entrance: Entrance) -> WayBack:
        if code is None:
            return self.way_out(arrival, Exit.DECLINED, entrance)
        shared_code = addresses.completion_code(entrance.secret)
        instructions = phrase("Go back to Prolific to be paid. If it asks for a completion code, enter the one above.")
        return replace(_handing_in(shared_code, instructions, arrival, entrance), code=shared_code)

    def way_out(self, arrival: Arrival, reason: Exit, entrance: Entrance) -> WayBack:
        instructions = phrase("Please go back to Prolific and return your submission. That does not count against you.")
        return _handing_in(addresses.return_code(entrance.secret, reason), instructions, arrival, entrance)

    def client(self, context: "ClientContext") -> Marketplace:
        from crowdtrial.hits.prolific.client import Prolific

        return Prolific(context)

    def stand_in(self, state: Path, clock: Callable[[], float], balance_cents: int) -> "StandIn":
        from crowdtrial.hits.standins.prolific.standin import ProlificStandIn

        return ProlificStandIn(state, clock, balance_cents, self.settings.prolific)


def _handing_in(code: str, instructions: str, arrival: Arrival, entrance: Entrance) -> WayBack:
    """Return the link that hands a code in to Prolific, or to its stand-in."""
    site = entrance.standin_url if entrance.mode is Mode.REHEARSAL else addresses.PROLIFIC_SITE
    if site is None:
        return WayBack("none", "", {}, instructions)
    query = {"cc": code}
    if site != addresses.PROLIFIC_SITE:
        query["session"] = arrival.assignment  # Prolific knows who is logged in; its stand-in has to be told.
    url = addresses.with_query(addresses.origin(site) + addresses.PROLIFIC_COMPLETE_PATH, query)
    return WayBack("get", url, {}, instructions)
