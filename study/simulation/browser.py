"""Stand in for a participant's browser, with real HTTP requests to the real routes but no socket."""

import asyncio
import json
import re
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import httpx
from starlette.types import ASGIApp

from crowdtrial.study.store.models import Json


@dataclass(frozen=True)
class Browser:
    _app: ASGIApp
    _client: httpx.AsyncClient
    _run: Callable[[Coroutine[Any, Any, httpx.Response]], httpx.Response]
    on_response: Callable[[httpx.Response], None] = lambda response: None

    def another(self) -> "Browser":
        """Return someone else's browser, which has cookies of its own."""
        return replace(self, _client=_client_of(self._app))

    def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        response = self._run(self._client.request(method, url, **options))
        self.on_response(response)
        return response

    def press(self, url: str, step: str, **fields: str | list[str]) -> httpx.Response:
        """Send a page's form, and return the page that follows."""
        return self.request("POST", url, data={"step": step, **fields}).raise_for_status()

    def sync(self, url: str, **body: object) -> Json:
        reply: Json = self.request("POST", f"{url}/sync", json=body).raise_for_status().json()
        return reply


@contextmanager
def browser_for(app: ASGIApp) -> Iterator[Browser]:
    client = _client_of(app)
    if not _has_running_loop():
        with asyncio.Runner() as runner:
            yield Browser(app, client, runner.run)
        return
    runner = asyncio.Runner()
    with ThreadPoolExecutor(1) as thread:
        try:
            yield Browser(app, client, lambda request: thread.submit(runner.run, request).result())
        finally:
            thread.submit(runner.close).result()


def _client_of(app: ASGIApp) -> httpx.AsyncClient:
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1", follow_redirects=True)


def _has_running_loop() -> bool:
    """Return whether this thread runs an event loop already, as a notebook's does. One thread cannot run two."""
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def has_button(page: httpx.Response, step: str) -> bool:
    """Return whether the page has the button for this step."""
    return f'name="step" value="{step}"' in page.text


def trial_data(page: httpx.Response) -> Json:
    """Return the data that the trial page gives its script."""
    data: Json = json.loads(element(page, "trial-data"))
    return data


def code_on(page: httpx.Response) -> str:
    """Return the completion code on the page, or an empty string."""
    return element(page, "code")


def element(page: httpx.Response, name: str) -> str:
    """Return the text of the element with this ID, or an empty string."""
    found = re.search(f'id="{name}">([^<]*)<', page.text)
    return found[1] if found else ""
