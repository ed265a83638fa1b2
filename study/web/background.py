"""Do a server's work between requests: record its heartbeat, close, score and screen trials, and start its chores."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.trials.closing import score_closed_trials
from crowdtrial.study.trials.maintenance import close_overdue, heartbeat
from crowdtrial.study.web.chores import Chores
from crowdtrial.study.workspace import Workspace

HEARTBEAT_SECONDS = 0.5
TIDY_SECONDS = 5
CHORE_SECONDS = 1
_BUSY_SHARE = 0.3
"""A server that uses more than this share of a core puts off final scores and screening, which `launch` also does."""
_SCREENED_AT_A_TIME = 100


@contextmanager
def background_maintenance(workspace: Workspace, clock: Callable[[], float]) -> Iterator[None]:
    """Run that work in threads while the block lasts. The first heartbeat comes before any request."""
    tried: set[tuple[str, int]] = set()
    cpu_before = time.process_time()

    def tidy() -> None:
        nonlocal cpu_before
        if not workspace.is_simulated:
            is_busy = time.process_time() - cpu_before >= _BUSY_SHARE * TIDY_SECONDS
            close_overdue(workspace.store, clock())
            tried.update(score_closed_trials(workspace, skip=tried, only_awaited=is_busy))
            if not is_busy:
                refresh_exclusions(workspace, rules_are_current=False, most=_SCREENED_AT_A_TIME, clock=clock)
        cpu_before = time.process_time()

    def beat() -> None:
        with workspace.store.database.group_commit():  # Requests go on while this waits for the disk.
            heartbeat(workspace.store, clock)

    beat()
    chores = Chores(workspace, clock)
    with ExitStack() as stack:
        stack.callback(chores.stop)
        stack.enter_context(_every(HEARTBEAT_SECONDS, beat))
        stack.enter_context(_every(TIDY_SECONDS, tidy))
        stack.enter_context(_every(CHORE_SECONDS, chores.start_due))
        yield


@contextmanager
def _every(seconds: float, job: Callable[[], None]) -> Iterator[None]:
    """Repeat a job in a thread while the block lasts."""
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
