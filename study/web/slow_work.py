"""Let requests wait for a task's slow work on the event loop, where they hold no thread and no lock."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from crowdtrial.study.store.models import Json
from crowdtrial.study.task import StillWorking

NOT_YET: Json = {"waiting": True}
"""This reply acknowledges nothing, so the page sends the same again."""


async def reply_when_ready(attempt: Callable[[], Awaitable[Json]], patience: float | None) -> Json:
    """Return the reply of `attempt`, which is made again each time that the slow work is done.

    If the work takes more than `patience` seconds, return `NOT_YET`.
    """
    while True:
        try:
            return await attempt()
        except StillWorking as work:
            if not await _finished(work, patience):
                return NOT_YET


async def reload_when_ready(request: Request, work: Exception) -> Response:
    """Wait for the slow work that held up a page, and then send the browser to that page again."""
    assert isinstance(work, StillWorking)
    await _finished(work, None)
    return RedirectResponse(request.path_params["token"], 303)


async def _finished(work: StillWorking, seconds: float | None) -> bool:
    """Wait for the work, and return whether it ended in time. The next attempt finds out whether it succeeded."""
    loop = asyncio.get_running_loop()
    done = asyncio.Event()

    def wake(job: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(done.set)

    work.job.add_done_callback(wake)
    try:
        return await asyncio.wait_for(done.wait(), seconds)
    except TimeoutError:
        return False
