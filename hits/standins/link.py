"""This stands in for the class or panel to whom the researcher hands the links."""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from crowdtrial.config.recruitment import LinkSettings
from crowdtrial.hits.addresses import link_assignment, single_use_holder, with_query
from crowdtrial.hits.link.client import LinkRecords, LinkSet
from crowdtrial.hits.marketplace import BatchState
from crowdtrial.hits.standins.base import AcceptedPlace, StandIn, TrueBatch, Truth, WorkerRefused
from crowdtrial.hits.standins.pages import notice, page, redirect
from crowdtrial.hits.standins.wire import Reply, Request
from crowdtrial.hits.statefile import StateFile


class _Invitation(BaseModel):
    person: str
    place: AcceptedPlace
    counts_until: float | None
    """The place stops counting as taken at this time. It is None once the work is handed in."""


class _Invitations(BaseModel):
    sent: list[_Invitation] = []


class LinkStandIn(StandIn):
    """The trial server is the only record of who finished, so `hand_in` changes no listing."""

    def __init__(self, state: Path, clock: Callable[[], float], settings: LinkSettings, records: Path) -> None:
        super().__init__(clock)
        self._settings = settings
        self._file = StateFile(state, _Invitations)
        self._records = StateFile(records, LinkRecords)

    def worker_id(self, number: int) -> str:
        return f"simulated-{number:05d}"

    def accept(self, worker: str, batch: str | None = None) -> AcceptedPlace | None:
        """Take a place. With single-use links its `worker` is the link's holder, as the server knows them."""
        records = self._records.read()
        with self._file.edit() as invitations:
            for batch_id, links in records.sets.items():
                sent = [each for each in invitations.sent if each.place.batch == batch_id]
                if batch in (None, batch_id) and self._has_room(links, sent) and all(e.person != worker for e in sent):
                    if self._settings.single_use:
                        visitor = single_use_holder(batch_id, len(sent) + 1)
                        url = links.links[len(sent)]
                    else:
                        visitor = worker
                        url = with_query(links.links[0], {self._settings.id_parameter: worker})
                    place = AcceptedPlace(
                        visitor, link_assignment(records.assignment_key, visitor), batch_id, self._entry(url)
                    )
                    lapses = self.clock() + links.offer.allowed_minutes * 60
                    invitations.sent.append(_Invitation(person=worker, place=place, counts_until=lapses))
                    return place
        return None

    def hand_in(self, place: AcceptedPlace, code: str) -> None:
        self._count(place, None)

    def give_back(self, place: AcceptedPlace) -> None:
        self._count(place, self.clock())

    def truth(self) -> Truth:
        """Return an empty record, since no money moves here."""
        sets = self._records.read().sets
        return Truth(tuple(TrueBatch(name, each.key, each.places, published=True) for name, each in sets.items()), ())

    def respond(self, request: Request) -> Reply:
        match request.method, request.path:
            case "GET", "/":
                sent = self._file.read().sent
                worker = request.fields.get("worker") or f"visitor-{len(sent) + 1}"
                sets = {name: each for name, each in self._records.read().sets.items() if each.state is BatchState.OPEN}
                return page("link_list", worker=worker, sets=sets)
            case "POST", "/accept":
                place = self.accept(request.fields.get("worker", ""), request.fields.get("batch"))
                if place and place.url:
                    return redirect(place.url)
                return notice("That did not work", "You already have this link, or every place is taken.", 409)
        return notice("Not found", "There is no such page.", 404)

    def _has_room(self, links: LinkSet, sent: list[_Invitation]) -> bool:
        counted = [each for each in sent if each.counts_until is None or self.clock() < each.counts_until]
        return links.state is BatchState.OPEN and len(sent if self._settings.single_use else counted) < links.places

    def _count(self, place: AcceptedPlace, until: float | None) -> None:
        with self._file.edit() as invitations:
            for each in invitations.sent:
                if (each.place.assignment, each.place.batch) == (place.assignment, place.batch):
                    each.counts_until = until
                    return
        raise WorkerRefused("Nobody was given that link.")
