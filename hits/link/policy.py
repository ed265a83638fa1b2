"""This policy says how people come and go by a plain link, where only the trial server sees them."""

import hmac
import re
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from crowdtrial.config.modes import Mode
from crowdtrial.config.phrases import phrase
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits import addresses
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance, WayBack, only_told
from crowdtrial.hits.marketplace import Marketplace
from crowdtrial.hits.policy import Policy

if TYPE_CHECKING:
    from crowdtrial.hits.context import ClientContext
    from crowdtrial.hits.standins.base import StandIn


class LinkPolicy(Policy):
    name = "link"
    tracks_places = False
    moves_money = False

    def __init__(self, settings: RecruitmentSettings) -> None:
        super().__init__(settings)
        link = settings.link
        self.currency = link.currency
        self.id_parameter = link.id_parameter
        self.one_link_each = self.links_are_secret = link.single_use
        self.identifies_people = link.single_use or link.require_id
        need = "Each person's link must end in" if link.require_id else "To know who is who, add"
        self.how_to_share = f"{need} &{link.id_parameter}=THEIR-ID. The payout sheet has each person's ID and code."

    def read_arrival(self, query: Mapping[str, str], entrance: Entrance) -> Arrival | None:
        """Return who came. Without an ID nothing identifies a visit to the open link, so its assignment is random."""
        if self.one_link_each:
            return _from_single_use_link(query["link"], entrance.secret) if "link" in query else None
        worker = query.get(self.id_parameter, "").strip()
        batch = query.get("batch", "")
        unfilled = re.search(r"[{}<>\[\]%]", worker)  # A panel's placeholder would make everyone one person.
        well_formed = len(worker) <= 128 and worker.isprintable() and re.fullmatch(r"([0-9a-f]{8})?", batch)
        if unfilled or not well_formed or (self.settings.link.require_id and not worker):
            raise BadArrival(
                phrase(
                    "This link is incomplete or damaged. "
                    "Please open the study again from the message or site that invited you."
                )
            )
        return Arrival(worker, _assignment(entrance.secret, worker or secrets.token_hex()), batch)

    def way_back(self, arrival: Arrival, code: str | None, entrance: Entrance) -> WayBack:
        if code is None:
            return only_told(phrase("You can close this page."))
        url = self.settings.link.return_url
        if url is None:
            return only_told(phrase("Keep this code as proof that you took part. You can then close this page."))
        url = url.replace("{id}", quote(arrival.worker, safe="")).replace("{code}", quote(code))
        if entrance.mode is Mode.REHEARSAL:
            return only_told(phrase("Outside a rehearsal, a link here leads to {url}", url=url))
        return WayBack("get", url, {}, phrase("Follow the link to record that you took part."))

    def client(self, context: "ClientContext") -> Marketplace:
        from crowdtrial.hits.link.client import Link

        return Link(context)

    def stand_in(self, state: Path, clock: Callable[[], float], balance_cents: int) -> "StandIn":
        from crowdtrial.hits.standins.link import LinkStandIn

        return LinkStandIn(state, clock, self.settings.link, state.with_name(f"link-{Mode.REHEARSAL}.json"))


def _from_single_use_link(link: str, secret: str) -> Arrival:
    match = re.fullmatch(r"([0-9a-f]{8})-([0-9]{1,9})-[0-9a-f]{20}", link.strip())
    if not match or not hmac.compare_digest(match[0], addresses.single_use_pass(secret, match[1], int(match[2]))):
        raise BadArrival(
            phrase(
                "This link is incomplete or damaged. "
                "Please open the study again from the message that invited you, using the whole link."
            )
        )
    holder = addresses.single_use_holder(match[1], int(match[2]))
    return Arrival(holder, _assignment(secret, holder), match[1])


def _assignment(secret: str, visitor: str) -> str:
    return addresses.link_assignment(addresses.link_key(secret), visitor)
