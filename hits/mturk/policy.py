"""This policy has MTurk's terms, and says how its workers come and go."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtrial.config.modes import Mode
from crowdtrial.config.phrases import phrase
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits import addresses
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance, WayBack, only_told
from crowdtrial.hits.marketplace import MTURK_CLOSURE, Marketplace
from crowdtrial.hits.money import MTURK_SURCHARGE_FROM, MTurkFees
from crowdtrial.hits.policy import Policy

if TYPE_CHECKING:
    from crowdtrial.hits.context import ClientContext
    from crowdtrial.hits.standins.base import StandIn


class MTurkPolicy(Policy):
    name = "MTurk"
    notice = MTURK_CLOSURE
    secret_variables = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    has_sandbox = True
    links_are_secret = True
    can_delete_batches = True
    how_to_join = phrase("To take part, accept the HIT.")
    reason_lengths = (1, 1024)

    def __init__(self, settings: RecruitmentSettings) -> None:
        super().__init__(settings)
        self.auto_approve_days = settings.mturk.auto_approve_days
        self.fees = MTurkFees(settings.mturk.masters)
        self.largest_batch = settings.mturk.batch_size
        self.compensation_places = min(settings.mturk.batch_size, MTURK_SURCHARGE_FROM - 1)

    def read_arrival(self, query: Mapping[str, str], entrance: Entrance) -> Arrival | None:
        worker, assignment, hit = (query.get(name, "") for name in ("workerId", "assignmentId", "hitId"))
        if assignment == addresses.MTURK_PREVIEW or not (worker or assignment):
            return None
        forms = ((addresses.MTURK_WORKER, worker), (addresses.MTURK_ID, assignment), (addresses.MTURK_ID, hit))
        if not all(re.fullmatch(pattern, value) for pattern, value in forms):
            raise BadArrival(
                phrase("This link is incomplete or damaged. Please open the study again from the HIT on MTurk.")
            )
        submit_to = query.get("turkSubmitTo", "").rstrip("/")
        if submit_to and submit_to not in _sites(entrance):
            raise BadArrival(phrase("This study is not running on the site that sent you here. Please return the HIT."))
        return Arrival(worker, assignment, hit)

    def way_back(self, arrival: Arrival, code: str | None, entrance: Entrance) -> WayBack:
        if code is None:
            return only_told(phrase("Please return the HIT on MTurk. Returning it does not affect your approval rate."))
        sites = self.frame_ancestors(entrance)
        if not sites:
            return only_told(phrase("Copy this code into the box in the HIT on MTurk, and submit the HIT there."))
        fields = {"assignmentId": arrival.assignment, "code": code}
        return WayBack("post", sites[0] + addresses.MTURK_SUBMIT_PATH, fields, phrase("Submit the HIT to be paid."))

    def frame_ancestors(self, entrance: Entrance) -> tuple[str, ...]:
        return _sites(entrance) if self.settings.mturk.hit == "framed" else ()

    def client(self, context: "ClientContext") -> Marketplace:
        from crowdtrial.hits.mturk.client import MTurk

        return MTurk(context)

    def stand_in(self, state: Path, clock: Callable[[], float], balance_cents: int) -> "StandIn":
        from crowdtrial.hits.standins.mturk.standin import MTurkStandIn

        return MTurkStandIn(state, clock, balance_cents)


def _sites(entrance: Entrance) -> tuple[str, ...]:
    if entrance.mode is Mode.REHEARSAL:
        return (addresses.origin(entrance.standin_url),) if entrance.standin_url else ()
    return addresses.MTURK_SITES[entrance.mode]
