"""Topping up again and again, until recruitment ends."""

from collections.abc import Callable, Iterator

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import Refused
from crowdtrial.study.designs.protocol import check_settings
from crowdtrial.study.recruitment.check import refuse_if_unready, server_finding
from crowdtrial.study.recruitment.launch import TopUp, WrongPhase, top_up
from crowdtrial.study.recruitment.market_session import MarketSession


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
