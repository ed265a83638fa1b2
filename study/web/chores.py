"""Do a server's long chores, topping up and backing up, in processes of their own, so that no trial waits for them."""

import logging
import sys
import time
from collections.abc import Callable
from multiprocessing import get_context, parent_process
from multiprocessing.process import BaseProcess
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.recruitment.keep_filled import TopUpRecord, keep_filled, record_top_up
from crowdtrial.study.recruitment.launch import top_up_request
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.store.backup import back_up_automatically, is_backup_due
from crowdtrial.study.web.low_priority import run_at_low_priority
from crowdtrial.study.workspace import Workspace, open_workspace

RETRY_SECONDS = 30
_BACKUP_CHECK_SECONDS = 10


class Chores:
    """Starts each chore when it is due. Call `start_due` about once a second, and `stop` at the end."""

    def __init__(self, workspace: Workspace, clock: Callable[[], float]) -> None:
        self._workspace = workspace
        self._clock = clock
        self._top_up = _Chore(_top_up, workspace, clock)
        self._backup = _Chore(_back_up, workspace, clock)
        self._backup_checked_at = 0.0

    def start_due(self) -> None:
        workspace = self._workspace
        now = self._clock()
        request = top_up_request(workspace.store.current_run())
        if request and self._top_up.is_free():
            self._top_up.start()
        if workspace.mode is Mode.REHEARSAL or now < self._backup_checked_at + _BACKUP_CHECK_SECONDS:
            return
        self._backup_checked_at = now
        if self._backup.is_free() and is_backup_due(workspace.folder, workspace.store, now):
            self._backup.start()

    def stop(self) -> None:
        """End the chores at once. Like any command, they can be cut off at any point."""
        self._top_up.stop()
        self._backup.stop()


class _Chore:
    """A job that runs in at most one process at a time, and waits a while after a failure."""

    def __init__(self, job: Callable[[Workspace], None], workspace: Workspace, clock: Callable[[], float]) -> None:
        self._arguments = (job, workspace.folder, workspace.mode)
        self._clock = clock
        self._process: BaseProcess | None = None
        self._started_at = 0.0

    def is_free(self) -> bool:
        if self._process is None or self._process.exitcode == 0:
            return True
        return not self._process.is_alive() and self._clock() >= self._started_at + RETRY_SECONDS

    def start(self) -> None:
        self._started_at = self._clock()
        self._process = get_context("spawn").Process(target=_run, args=self._arguments, daemon=True)
        self._process.start()

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.join()


def _run(job: Callable[[Workspace], None], folder: Path, mode: Mode) -> None:
    """Run a job in a new process, at a lower priority than the server's."""
    run_at_low_priority()
    try:
        with open_workspace(folder, mode) as workspace:
            job(workspace)
    except UserError as error:
        logging.getLogger(__name__).error("%s The server will try again.", error)
        sys.exit(1)


def _top_up(workspace: Workspace) -> None:
    request = top_up_request(workspace.store.current_run())
    try:
        keep_filled(open_market_session(workspace), _wait_while_served)
    except Exception as error:
        if request:
            trouble = str(error) if isinstance(error, UserError) else "Topping up failed. See the server's log."
            record_top_up(workspace.store, request, TopUpRecord(at=time.time(), trouble=trouble))
        raise


def _wait_while_served() -> None:
    """Wait a moment. Exit if the server has gone, even if it was killed."""
    server = parent_process()
    assert server
    server.join(1)
    if not server.is_alive():
        sys.exit()


def _back_up(workspace: Workspace) -> None:
    back_up_automatically(workspace.folder, workspace.store, time.time())
