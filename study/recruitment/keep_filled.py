"""Keep a study's quotas filled for as long as a launch has asked for it. `serve` runs this, and it never pays."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pydantic import BaseModel

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import Refused
from crowdtrial.study.recruitment.launch import PlacesTopUp, TopUpRequest, top_up_request, top_up_round
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.database import Store

_SILENT_SERVER_SECONDS = 15


class TopUpRecord(BaseModel):
    """This records the server's latest attempt to top up: its `result`, or else the `trouble` that prevented it."""

    at: float
    result: PlacesTopUp | None = None
    trouble: str = ""
    is_last: bool = False
    """The server has stopped topping up, because recruitment is over or the marketplace refused."""


def last_top_up(store: Store) -> TopUpRecord | None:
    stored = store.current_run().last_top_up
    return TopUpRecord.model_validate(stored) if stored else None


def keep_filled(market_session: MarketSession, wait: Callable[[], None]) -> None:
    """Top up whenever it is due, until the stored request is met, withdrawn or replaced.

    All that it knows is in the store, so it goes on after a restart, and several servers share the rounds.
    """
    store = market_session.workspace.store
    request = top_up_request(store.current_run())
    while request and top_up_request(store.current_run()) == request:
        last = last_top_up(store)
        if market_session.clock() >= max(last.at if last else 0, request.at) + request.every:
            record_top_up(store, request, _attempt(market_session, request))
        else:
            wait()


def record_top_up(store: Store, request: TopUpRequest, record: TopUpRecord) -> None:
    """Store an attempt, unless its request has been withdrawn or replaced meanwhile."""
    with store.write() as session:
        run = store.run(session, lock=True)
        if top_up_request(run) == request:
            run.last_top_up = record.model_dump(mode="json")
            if record.is_last:
                run.top_up = None


def _attempt(market_session: MarketSession, request: TopUpRequest) -> TopUpRecord:
    try:
        result = top_up_round(market_session, request.pilot)
    except UserError as error:
        return TopUpRecord(at=market_session.clock(), trouble=str(error), is_last=isinstance(error, Refused))
    return TopUpRecord(at=market_session.clock(), result=result, is_last=result.stopped)


def follow_top_ups(
    store: Store, launched: PlacesTopUp, clock: Callable[[], float], wait: Callable[[], None]
) -> Iterator[PlacesTopUp | UserError]:
    """Yield the result or the trouble of each of the server's rounds, until it stops topping up."""
    latest = launched
    seen = None
    was_served = True
    while True:
        run = store.current_run()
        record = TopUpRecord.model_validate(run.last_top_up) if run.last_top_up else None
        if record and record != seen:
            seen = record
            if record.is_last and not record.result:
                raise UserError(f"The server has stopped topping up. {record.trouble}")
            latest = record.result or latest
            yield record.result or UserError(f"The server could not top up, and will try again. {record.trouble}")
        if not run.top_up:
            if not latest.stopped and not run.admitting:
                yield replace(latest, added=0, on_offer=0, stopped=True)
            return
        is_served = clock() - (run.alive_at or 0) < _SILENT_SERVER_SECONDS
        if was_served and not is_served:
            yield UserError("Nothing is topped up until `crowdtrial serve` runs.")
        was_served = is_served
        wait()
