"""A participant of a teaching study, who asks of the server what a browser would."""

import json
import random
import re
import time
from urllib.parse import urljoin

from devtools.load import Line, choose

_FORM = "content-type: application/x-www-form-urlencoded\r\n"


class Person:
    def __init__(self, url: str, number: int) -> None:
        self.line, self.rng, self.number = Line(url), random.Random(number), number
        self.acknowledged: list[tuple[str, int]] = []
        self._sent = 0

    async def arrive(self) -> None:
        """From the link, through consent and the tutorial, to the first round."""
        # Each has an address of their own, as a proxy on this host would pass it on.
        address = f"x-forwarded-for: 192.0.2.{self.number % 250}\r\n"
        await self._open("GET", f"/join?id=load{self.number}", headers=address)
        await self._open("POST", self.path, "step=consent", _FORM)
        trial = await self._open("POST", self.path, "step=start", _FORM)
        data = json.loads(re.search('id="trial-data">([^<]*)<', trial)[1])
        self._page, self._reply, self._shown = data["page"], data["reply"], data["reply"]["shown"]
        self._start, self._duration = time.monotonic() - self._reply["seconds"], data["duration"]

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
        """Call it when the time is up."""
        reply = await self.line.post(f"{self.path}/sync", {"rounds": self._reply["rounds"], "finish": True})
        page = await self._open("GET", self.path)
        if 'value="survey"' in page:
            page = await self._open("POST", self.path, "step=survey", _FORM)
        assert reply["ended"] and 'class="code"' in page, "Someone who stayed to the end got no code."
        self.line.close()

    async def _send(self, name: str, data: dict) -> None:
        self._sent += 1
        data = data | {"round": self._shown["round"]}
        action = {"id": str(self._sent), "name": name, "seconds": time.monotonic() - self._start, "data": data}
        body = {"actions": [action | {"evidence": {}}], "rounds": self._reply["rounds"]}
        self._reply = await self.line.post(f"{self.path}/sync", body)
        assert self._reply["stored"] == [action["id"]], self._reply

    async def _open(self, method: str, path: str, content: str = "", headers: str = "") -> str:
        """Follows redirects, and fetches the page's scripts and styles."""
        head, body = await self.line.ask(method, path, content, headers)
        if location := re.search(r"location: (\S+)", head):
            return await self._open("GET", urljoin(path, location[1]))
        self.path, page = path, body.decode()
        for asset in re.findall(r'"\.\./(static/[\w.-]+)"', page):
            await self.line.ask("GET", f"/{asset}")
        return page
