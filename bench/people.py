"""Act as a participant, and ask of the server what a browser would."""

import asyncio
import json
import random
import re
import time
from urllib.parse import urljoin

from devtools.load import Connection, choose

_FORM = "content-type: application/x-www-form-urlencoded\r\n"


class Person:
    """A participant in any kind of task, from the link to the code."""

    def __init__(self, url: str, number: int) -> None:
        self.connection = Connection(url)
        self.rng = random.Random(number)
        self.number = number
        self.acknowledged: list[tuple[str, int]] = []
        self.was_held = False
        self.worked_between: tuple[float, float] | None = None
        self._cookie = ""
        self._kept: set[str] = set()
        self._sent = 0

    async def arrive(self) -> None:
        """Go from the link, through any wait, consent and the tutorial, to the first round."""
        # Each has an address of their own, as a proxy on this host would pass it on.
        address = f"x-forwarded-for: 192.0.2.{self.number % 250}\r\n"
        await self._open("GET", f"/join?id=load{self.number}", headers=address)
        await self._open("POST", self.path, "step=consent", _FORM)
        trial = await self._open("POST", self.path, "step=start", _FORM)
        data = json.loads(re.search('id="trial-data">([^<]*)<', trial)[1])
        self._page = data["page"]
        self._reply = data["reply"]
        self._shown = data["reply"]["shown"]
        self._start = time.monotonic() - self._reply["seconds"]
        self._duration = data["duration"]

    @property
    def seconds_left(self) -> float:
        return self._start + self._duration - time.monotonic()

    @property
    def has_ended(self) -> bool:
        return self._reply["ended"]

    async def finish(self) -> None:
        """End the trial, if it has not ended by itself, and go on to the code."""
        self.worked_between = (self._start, time.monotonic())
        if not self.has_ended:
            body = {"rounds": self._reply["rounds"], "finish": True}
            self._reply = await self.connection.post(f"{self.path}/sync", body)
        page = await self._open("GET", self.path)
        if 'value="survey"' in page:
            page = await self._open("POST", self.path, "step=survey", _FORM)
        assert self.has_ended and 'class="code"' in page, "Someone who stayed to the end got no code."
        self.connection.close()

    async def _send(self, name: str, data: dict) -> None:
        self._sent += 1
        data = data | {"round": self._shown["round"]}
        action = {"id": str(self._sent), "name": name, "seconds": time.monotonic() - self._start, "data": data}
        body = {"actions": [action | {"evidence": {}}], "rounds": self._reply["rounds"]}
        self._reply = await self.connection.post(f"{self.path}/sync", body)
        assert self._reply["stored"] == [action["id"]], self._reply

    async def _open(self, method: str, path: str, content: str = "", headers: str = "") -> str:
        """Request a page, following redirects and refreshes, and fetching its scripts and styles."""
        head, body = await self.connection.ask(method, path, content, headers + self._cookie)
        cookie = re.search("set-cookie: ([^;]+)", head)
        if cookie:
            self._cookie = f"cookie: {cookie[1]}\r\n"
        location = re.search(r"location: (\S+)", head)
        if location:
            return await self._open("GET", urljoin(path, location[1]))
        self.path = path
        page = body.decode()
        for link in re.findall(r'"((?:\.\./)?static/[\w./-]+)"', page):
            await self._fetch(urljoin(path, link))
        refresh = re.search(r"refresh: (\d+); url=(\S+)", head)
        if refresh:
            self.was_held = True
            await asyncio.sleep(int(refresh[1]))
            return await self._open("GET", urljoin(path, refresh[2]), headers=headers)
        return page

    async def _fetch(self, path: str) -> None:
        """Fetch a style, or a script with those that it imports, unless the browser has been told to keep it."""
        if path in self._kept:
            return
        head, body = await self.connection.ask("GET", path)
        if "immutable" in head:
            self._kept.add(path)
        for link in re.findall(rb'(?:from|import) "(\./[\w.-]+)"', body):
            await self._fetch(urljoin(path, link.decode()))


class Teacher(Person):
    async def act(self) -> None:
        name, data = choose(self._page, self._shown, self._reply["state"], self._sent, self.rng)
        await self._send(name, data)
        self.acknowledged.append((name, data["label"]))

    async def submit(self) -> None:
        await self._send("submit", {})
        self._shown = self._reply["shown"]


class Labeller(Person):
    async def answer(self) -> None:
        """Choose one of two labels, and get the next item."""
        choice = self.rng.randrange(2)
        await self._send("label", {"step": 0, "answers": {"label": [str(choice)]}})
        self.acknowledged.append(("label_doc", choice))
        if not self.has_ended:
            self._shown = self._reply["shown"]
