"""Act as a participant of a teaching study, and ask of the server what a browser would."""

import json
import random
import re
import time
from urllib.parse import urljoin

from devtools.load import Connection, choose

_FORM = "content-type: application/x-www-form-urlencoded\r\n"


class Person:
    def __init__(self, url: str, number: int) -> None:
        self.connection = Connection(url)
        self.rng = random.Random(number)
        self.number = number
        self.acknowledged: list[tuple[str, int]] = []
        self._sent = 0

    async def arrive(self) -> None:
        """Go from the link, through consent and the tutorial, to the first round."""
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

    async def act(self) -> None:
        name, data = choose(self._page, self._shown, self._reply["state"], self._sent, self.rng)
        await self._send(name, data)
        self.acknowledged.append((name, data["label"]))

    async def submit(self) -> None:
        await self._send("submit", {})
        self._shown = self._reply["shown"]

    async def finish(self) -> None:
        """End the trial once its time is up, and go on to the code."""
        reply = await self.connection.post(f"{self.path}/sync", {"rounds": self._reply["rounds"], "finish": True})
        page = await self._open("GET", self.path)
        if 'value="survey"' in page:
            page = await self._open("POST", self.path, "step=survey", _FORM)
        assert reply["ended"] and 'class="code"' in page, "Someone who stayed to the end got no code."
        self.connection.close()

    async def _send(self, name: str, data: dict) -> None:
        self._sent += 1
        data = data | {"round": self._shown["round"]}
        action = {"id": str(self._sent), "name": name, "seconds": time.monotonic() - self._start, "data": data}
        body = {"actions": [action | {"evidence": {}}], "rounds": self._reply["rounds"]}
        self._reply = await self.connection.post(f"{self.path}/sync", body)
        assert self._reply["stored"] == [action["id"]], self._reply

    async def _open(self, method: str, path: str, content: str = "", headers: str = "") -> str:
        """Request a page, following redirects and fetching its scripts and styles."""
        head, body = await self.connection.ask(method, path, content, headers)
        location = re.search(r"location: (\S+)", head)
        if location:
            return await self._open("GET", urljoin(path, location[1]))
        self.path = path
        page = body.decode()
        for asset in re.findall(r'"\.\./(static/[\w.-]+)"', page):
            await self.connection.ask("GET", f"/{asset}")
        return page
