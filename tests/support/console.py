"""A study's console in this process, and a researcher who sends its forms as a browser would."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from html.parser import HTMLParser

import httpx

from crowdtrial.study.console.app import Console
from crowdtrial.study.web.served_study import ServedStudy
from devtools.processes import wait_until

PASSWORD = "dummy-password"


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.found.append((given["action"], {}))
        elif tag == "input" and given.get("type") == "hidden":
            self.found[-1][1].setdefault(given["name"], []).append(given["value"])


def form_on(page, ending, **wanted):
    """The address and hidden fields of the page's first form whose address ends so, and that has these fields."""
    for action, fields in _Forms(page.text).found:
        if action.endswith(ending) and all(fields.get(name) == [value] for name, value in wanted.items()):
            return page.url.join(action), fields
    raise AssertionError(f"No form for {ending} is on this page:\n{page.text}")


def sign_in_link(server):
    """The latest that a `ServerProcess` has printed."""
    return wait_until(lambda: re.findall(r"http\S+/sign-in\S+", server.log.read_text()))[-1]


class Researcher:
    def __init__(self, console, run, url="http://127.0.0.1", address="127.0.0.1", headers=None):
        self.console, self._run = console, run
        transport = httpx.ASGITransport(console, client=(address, 1))
        headers = {"Accept": "text/html", **(headers or {})}
        self.client = httpx.AsyncClient(transport=transport, base_url=url, follow_redirects=True, headers=headers)

    def elsewhere(self, **where):
        """Someone with another browser."""
        return Researcher(self.console, self._run, **where)

    def request(self, method, url, **options):
        return self._run(self.client.request(method, url, **options))

    def open(self, path=""):
        return self.request("GET", f"/dashboard{path}")

    def sign_in(self, password=PASSWORD):
        return self.request("POST", "/dashboard/sign-in", data={"password": password})

    def send(self, form, **typed):
        """Returns the page that follows, once any action has ended."""
        url, fields = form
        page = self.request("POST", url, data=fields | typed)
        while ">working</span>" in page.text:
            self._run(asyncio.sleep(0.05))
            page = self.request("GET", page.url)
        return page

    def send_twice(self, form):
        async def both():
            return await asyncio.gather(*(self.client.post(form[0], data=form[1]) for _ in range(2)))

        return self._run(both())

    def do(self, path, action, **typed):
        """Sends a page's form, and says yes to any question."""
        page = self.send(form_on(self.open(path), f"/{action}"), **typed)
        return self.send(form_on(page, f"/{action}")) if 'name="agreed"' in page.text else page


@contextmanager
def console_for(workspace, clock=time.time, announce=None):
    """Its slow work runs in threads, and it has no background work."""
    served = ServedStudy(workspace, clock, None, upkeep=lambda *_: nullcontext())
    console = Console(served, clock, announce, ThreadPoolExecutor)
    with asyncio.Runner() as runner:
        yield Researcher(console, runner.run)
    console.close()
