"""Topping up again and again, until recruitment ends."""

from collections.abc import Callable, Iterator

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import Refused
from crowdtrial.study.designs.protocol import check_settings
from crowdtrial.study.operations.launch import TopUp, WrongPhase, top_up
from crowdtrial.study.operations.market import MarketSession
from crowdtrial.study.operations.readiness import refuse_if_unready, server_finding


def watch(market: MarketSession, pilot: int | None, wait: Callable[[], None]) -> Iterator[TopUp | UserError]:
    """Yields each round, or the trouble that kept it from happening and may pass.

    The study file is read again each time, so a new cap applies at once. Nothing is added while the server is down.
    """
    workspace = market.workspace
    while True:
        wait()
        try:
            workspace.read_again()
            run = workspace.store.current_run()
            check_settings(run.frozen, workspace.study)
            refuse_if_unready([server_finding(workspace)] if run.admitting else [])
            result = top_up(market, pilot)
        except (Refused, WrongPhase):
            raise
        except UserError as trouble:
            yield trouble
        else:
            yield result
            if result.stopped:
                return
