"""What a server does between requests: it shows that it is up, and closes, scores and screens trials."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crowdtrial.study.screening import refresh_exclusions
from crowdtrial.study.trials.closing import score_closed_trials
from crowdtrial.study.trials.late import heard_from_late
from crowdtrial.study.trials.maintenance import close_overdue, heartbeat
from crowdtrial.study.workspace import Workspace

HEARTBEAT_SECONDS = 0.5
TIDY_SECONDS = 5


@contextmanager
def maintained(workspace: Workspace, clock: Callable[[], float]) -> Iterator[None]:
    """Does that in threads. The first heartbeat comes before the block, so before any request."""
    tried: set[tuple[str, int]] = set()
    screened: set[str] = set()
    late: set[tuple[str, float | None]] = set()

    def tidy() -> None:
        if not workspace.is_simulated:
            close_overdue(workspace.store, clock())
            tried.update(score_closed_trials(workspace, skip=tried))
            news = heard_from_late(workspace) - late
            late.update(news)
            screened.difference_update(token for token, _ in news)
            screened.update(refresh_exclusions(workspace, skip=screened))

    heartbeat(workspace.store, clock)
    with _every(HEARTBEAT_SECONDS, lambda: heartbeat(workspace.store, clock)), _every(TIDY_SECONDS, tidy):
        yield


@contextmanager
def _every(seconds: float, job: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            try:
                job()
            except Exception:
                logging.getLogger(__name__).exception("Maintenance failed, and will be tried again.")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
