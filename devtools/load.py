"""Run many participants at once on a real server. Like the trial page, each resends until it is acknowledged."""

import asyncio
import json
import random
import re
import ssl
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import httpx
import pandas as pd

from devtools.processes import COMMAND

WORDS = ["orbit", "doctor", "cipher", "voltage", "oven", "soil", "train", "guitar"]
_FORM = "content-type: application/x-www-form-urlencoded\r\n"
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Spares each client the loading of certificates.


@dataclass
class Tally:
    """A tally holds what the server acknowledged to each participant, and how long they waited."""

    acknowledged: dict = field(default_factory=dict)
    """This maps each token, in order of arrival, to the (action, label's number) pairs that the server stored."""
    blocks: dict = field(default_factory=dict)
    """This maps each token to the block of each of those actions."""
    submit_seconds: list = field(default_factory=list)
    action_seconds: list = field(default_factory=list)
    failures: int = 0


def _client():
    return httpx.AsyncClient(verify=_NO_TLS, trust_env=False, follow_redirects=True, timeout=30)


class Connection:
    """This is a kept-alive HTTP connection. httpx would use much of the CPU that the server needs."""

    def __init__(self, url):
        self._port = httpx.URL(url).port
        self._streams = None

    async def ask(self, method, path, content="", headers=""):
        """Send a request, and return the head and the body of the answer."""
        reader, writer = self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        head = f"{method} {path} HTTP/1.1\r\nhost: load\r\n{headers}content-length: {len(content)}\r\n\r\n"
        writer.write(f"{head}{content}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        if not head.startswith(("HTTP/1.1 2", "HTTP/1.1 3")):
            raise ConnectionError(head)
        length = re.search(r"content-length: (\d+)", head)
        return head, await reader.readexactly(int(length[1])) if length else b""

    async def post(self, path, body):
        return json.loads((await self.ask("POST", path, json.dumps(body)))[1])

    def close(self):
        if self._streams:
            self._streams[1].close()
        self._streams = None


async def _join(client, url, name):
    """Follow the study's link, wait in line if the server is busy, and return the trial's path."""
    page = await client.get(f"{url}/join", params={"id": name})
    while "refresh" in page.headers:
        seconds, _, link = page.headers["refresh"].partition("; url=")
        await asyncio.sleep(int(seconds))
        page = await client.get(page.url.join(link))
    return page.raise_for_status().url.path


async def _press(client, url, step):
    return (await client.post(url, data={"step": step})).raise_for_status()


async def stampede(url, people):
    """Have everyone arrive and consent at the same moment, and return the seconds that each took."""

    async def one(number):
        async with _client() as client:
            began = time.perf_counter()
            await _press(client, url + await _join(client, url, f"rush{number}"), "consent")
            return time.perf_counter() - began

    return await asyncio.gather(*map(one, range(people)))


async def drive(urls, people, until, *, act_every=3.0, submit_every=15.0, all_started=lambda: None):
    """Start everyone's trial, then have them work out of step until `until()`. Each request picks any of `urls`.

    When a block's time is up they start the next, so the last must outlast the run.
    """
    tally = Tally()
    few_at_a_time = asyncio.Semaphore(4)
    everyone = asyncio.Barrier(people)
    turn = asyncio.Lock()  # Pseudonyms are numbered as people join, so joining in turn tells who is who.

    async def one(number):
        rng = random.Random(number)
        async with few_at_a_time, _client() as client:
            async with turn:
                path = await _join(client, rng.choice(urls), f"load{number}")
                token = path.rpartition("/")[2]
                stored, blocks = tally.acknowledged[token], tally.blocks[token] = [], []
            await _press(client, rng.choice(urls) + path, "consent")
            started = await _press(client, rng.choice(urls) + path, "start")
        connections = [Connection(url) for url in urls]
        ids = count()
        retried = partial(_until_answered, connections, rng, tally)
        data, reply, shown, start = _opened(started.text)

        async def send(name, fields, times):
            nonlocal reply, shown
            seconds = time.monotonic() - start
            if seconds >= data["duration"] or reply["ended"]:
                return
            fields = fields | {"round": shown["round"]}
            action = {"id": str(next(ids)), "name": name, "seconds": seconds, "data": fields}
            began = time.perf_counter()
            body = {"actions": [action], "rounds": reply["rounds"], "block": data["block"]}
            reply = await retried(lambda connection: connection.post(f"{path}/sync", body))
            times.append(time.perf_counter() - began)
            assert reply["stored"] == [action["id"]], reply
            assert ("shown" in reply) == (name == "submit") or reply["seconds"] >= data["duration"], reply
            shown = reply.get("shown", shown)
            if name != "submit":
                stored.append((name, fields["label"]))
                blocks.append(data["block"])

        async def next_block(connection):
            """End this block and open the next. All three requests are safe to repeat."""
            assert (await connection.post(f"{path}/sync", {"block": data["block"], "finish": True}))["ended"]
            await connection.ask("POST", path, f"step=start&block={data['block'] + 1}", _FORM)
            return _opened((await connection.ask("GET", path))[1].decode())

        if await everyone.wait() == 0:
            all_started()
        due = time.monotonic() - rng.uniform(0, act_every)
        for tick in count(number):
            due = max(due + act_every * rng.uniform(0.9, 1.1), time.monotonic())
            await asyncio.sleep(due - time.monotonic())
            if until():
                break
            if time.monotonic() - start > data["duration"]:
                data, reply, shown, start = await retried(next_block)
            await send(*choose(data["page"], shown, reply["state"], tick, rng), tally.action_seconds)
            if tick % round(submit_every / act_every) == 0:
                await send("submit", {}, tally.submit_seconds)
        for connection in connections:
            connection.close()

    await asyncio.gather(*map(one, range(people)))
    return tally


def _opened(page):
    """Return a trial page's data, its first reply and round, and when its clock began."""
    data = json.loads(re.search('id="trial-data">([^<]*)<', page)[1])
    return data, data["reply"], data["reply"]["shown"], time.monotonic() - data["reply"]["seconds"]


async def _until_answered(connections, rng, tally, ask):
    for _ in range(600):
        connection = rng.choice(connections)
        with suppress(OSError, EOFError):
            return await asyncio.wait_for(ask(connection), 30)
        connection.close()
        tally.failures += 1
        await asyncio.sleep(0.5)
    raise TimeoutError("The server stayed away for five minutes.")


def choose(page, shown, state, tick, rng):
    """Return the name and data of a participant's next action."""
    label = tick % len(page["classes"])
    if page["word_queries"] and rng.random() < 0.4 and shown["words"][label]:
        return "label_word", {"word": rng.choice(shown["words"][label]), "label": label}
    word = rng.choice(WORDS)
    if page["volunteering"] and rng.random() < 0.3 and not any(own["word"] == word for own in state["words"]):
        return "volunteer_word", {"word": word, "label": label}
    return "label_doc", {"position": tick % len(shown["documents"]), "label": label}


def in_the_export(folder):
    """Export the study. Return its actions, shaped like the values of `Tally.acknowledged`, and its participants."""
    subprocess.run([*COMMAND, "export", folder], check=True, stdout=subprocess.DEVNULL)
    participants, actions = (
        pd.read_csv(folder / f"tables/{stem}.csv", keep_default_na=False) for stem in ("participants", "actions")
    )
    classes = json.loads((folder / "tables/study.json").read_bytes())["classes"]
    found = {name: [] for name in sorted(participants.participant)}
    for row in actions.sort_values(["block", "seconds"]).itertuples():
        found[row.participant].append((row.action, classes.index(row.label)))
    return list(found.values()), participants
