"""Plain links act as a `Marketplace`. No money moves, so the ledger is the only record of decisions and pay."""

from collections.abc import Collection

from pydantic import BaseModel

from crowdtrial.hits.addresses import link_key, single_use_pass, with_query
from crowdtrial.hits.context import ClientContext
from crowdtrial.hits.marketplace import Account, Batch, BatchState, Marketplace, Offer, Refused, Submission
from crowdtrial.hits.statefile import StateFile


class LinkSet(BaseModel):
    key: str
    offer: Offer
    state: BatchState = BatchState.OPEN
    places: int = 0
    links: list[str] = []


class LinkRecords(BaseModel):
    """These are the sets of links that the study has made. They hold no worker's ID."""

    assignment_key: str = ""
    """With this, the stand-in works out a visitor's assignment as the trial server will."""
    sets: dict[str, LinkSet] = {}

    def set_named(self, batch_id: str) -> LinkSet:
        if batch_id not in self.sets:
            raise Refused("This study has no such set of links. Restore its `marketplace` folder from a backup.")
        return self.sets[batch_id]


class Link(Marketplace):
    def __init__(self, context: ClientContext) -> None:
        self._context = context
        self._settings = context.settings.link
        self._file = StateFile(context.notes, LinkRecords, durable=True)

    def account(self) -> Account:
        return Account("you, from the payout sheet", self._settings.currency, None)

    def publish(self, key: str, offer: Offer, places: int) -> Batch:
        self._context.check_offer(offer, places)
        batch_id = self._context.digest(self._context.label(key))[:8]
        with self._file.edit() as records:
            if batch_id not in records.sets:
                records.assignment_key = link_key(self._context.secret)
                records.sets[batch_id] = LinkSet(key=key, offer=offer)
                self._grow(batch_id, records.sets[batch_id], places)
        return self.batch(batch_id)

    def publish_compensation(self, key: str, workers: Collection[str], reward_cents: int, message: str) -> Batch:
        raise Refused("A link study needs no compensation task: record a bonus for anyone who arrived.")

    def batches(self) -> list[Batch]:
        return [self.batch(batch_id) for batch_id in self._file.read().sets]

    def batch(self, batch_id: str) -> Batch:
        links = self._file.read().set_named(batch_id)
        taken = len(self.submissions(batch_id))
        free = max(0, links.places - taken) if links.state is BatchState.OPEN else 0
        reward = links.offer.reward_cents
        return Batch(batch_id, links.key, links.state, reward, links.places, free, 0, tuple(links.links))

    def set_places(self, batch_id: str, total: int) -> Batch:
        with self._file.edit() as records:
            links = records.set_named(batch_id)
            if total > links.places:
                self._grow(batch_id, links, total)
        return self.batch(batch_id)

    def pause(self, batch_id: str) -> None:
        with self._file.edit() as records:
            links = records.set_named(batch_id)
            if links.state is BatchState.OPEN:
                links.state = BatchState.PAUSED

    def resume(self, batch_id: str) -> None:
        with self._file.edit() as records:
            links = records.set_named(batch_id)
            if links.state is BatchState.CLOSED:
                raise Refused("These links are closed. Add places to reopen them.")
            links.state = BatchState.OPEN

    def close(self, batch_id: str) -> None:
        with self._file.edit() as records:
            records.set_named(batch_id).state = BatchState.CLOSED

    def delete(self, batch_id: str) -> None:
        """Links that were handed out cannot be taken back."""

    def submissions(self, batch_id: str) -> list[Submission]:
        return [each for each in self._context.finished() if each.batch == batch_id]

    def reject(self, submission: Submission, reason: str) -> None:
        """There is nobody to tell."""

    def request_return(self, submission: Submission, reason: str) -> None:
        raise Refused("Work that came by a link cannot be returned. Approve or reject it.")

    def bar(self, workers: Collection[str]) -> None:
        """Only the trial server can turn anyone away."""

    def _grow(self, batch_id: str, links: LinkSet, places: int) -> None:
        if self._settings.single_use:
            queries = [{"link": single_use_pass(self._context.secret, batch_id, n + 1)} for n in range(places)]
        else:
            queries = [{"batch": batch_id}]
        links.places = places
        links.links = [with_query(links.offer.entry_url, query) for query in queries]
        if links.state is BatchState.CLOSED:
            links.state = BatchState.OPEN
