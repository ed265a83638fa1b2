"""Requests that wait for a task's slow work. They wait on the event loop, where they hold no thread and no lock."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from crowdtrial.study.store.models import Json
from crowdtrial.study.task import StillWorking

NOT_YET: Json = {"waiting": True}
"""It acknowledges nothing, so the page sends the same again."""


async def reply_when_ready(attempt: Callable[[], Awaitable[Json]], patience: float | None) -> Json:
    """`attempt` is made again once the work is done, unless that takes more than `patience` seconds."""
    while True:
        try:
            return await attempt()
        except StillWorking as work:
            if not await _finished(work, patience):
                return NOT_YET


async def reload_when_ready(request: Request, work: Exception) -> Response:
    assert isinstance(work, StillWorking)
    await _finished(work, None)
    return RedirectResponse(request.path_params["token"], 303)


async def _finished(work: StillWorking, seconds: float | None) -> bool:
    """Whether it succeeded is for the next attempt to find out."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    work.job.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))
    try:
        return await asyncio.wait_for(done.wait(), seconds)
    except TimeoutError:
        return False
