"""Drive the real server over loopback: whole trials, a rush of arrivals and a restart.

People arrive at 20 a second, act every 3 s, and stay until they have their code. In Science they submit every 15 s, and
in labelling each action is an answer. Meanwhile the console is open, and the server tops up the quotas.
"""

import argparse
import asyncio
import csv
import gc
import os
import resource
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
import tomlkit
import uvloop

from bench.measuring import peak_megabytes
from bench.people import Labeller, Person, Teacher
from crowdtrial.study.api import open_study
from devtools.databases import SERVER_VARIABLE, new_database
from devtools.load import WORDS, in_the_export, stampede
from devtools.processes import ServerProcess
from devtools.studies import write_real_study, write_study

ARRIVALS_PER_SECOND = 20
ACT_EVERY = 3.0
ACTIONS_PER_SUBMIT = 5
CONSOLE_EVERY = 5
ITEMS = 5000
MEMORY_MB = 1000
_PASSWORD = "bench"
_ROOM_FOR_EVERYONE = {"recruitment": {"per_condition": 5000}, "payment": {"budget_cents": 50_000_000}}

Step = Callable[[], Awaitable[None]]
Timer = Callable[[Step], Awaitable[None]]


def science(scratch: str, minutes: float = 6) -> Path:
    return write_real_study(Path(scratch, "study"), "science", task={"minutes": minutes}, **_ROOM_FOR_EVERYONE)


def labelling(scratch: str, minutes: float = 6) -> Path:
    """Write a study that shares out texts of 80 words, as many to a person as they answer in `minutes`."""
    folder = write_study(Path(scratch, "study"), "assisted", conditions=[{"name": "plain"}], **_ROOM_FOR_EVERYONE)
    settings = tomlkit.loads((folder / "study.toml").read_text(encoding="utf-8")).unwrap()
    items = round(60 * minutes / ACT_EVERY)
    settings["task"] = {"kind": "labelling", "typical_minutes": minutes, "items_per_person": items}
    settings["corpus"] = {"path": "corpus.csv"}
    settings["questionnaires"] = []
    settings["plan"] = {}
    (folder / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    rng = np.random.default_rng(1)
    rows = ((" ".join(rng.choice(WORDS, 80)), ("bad", "good")[number % 2]) for number in range(ITEMS))
    with (folder / "corpus.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return folder


async def teach(person: Teacher, timed: Timer) -> None:
    for tick in count(person.number):
        await asyncio.sleep(min(ACT_EVERY * person.rng.uniform(0.5, 1.5), person.seconds_left))
        if person.seconds_left < 1:
            break
        await timed(person.act)
        if tick % ACTIONS_PER_SUBMIT == 0 and person.seconds_left > 1:
            await timed(person.submit)
    await asyncio.sleep(person.seconds_left + 0.1)


async def label(person: Labeller, timed: Timer) -> None:
    while not person.has_ended:
        await asyncio.sleep(ACT_EVERY * person.rng.uniform(0.5, 1.5))
        await timed(person.answer)


@dataclass(frozen=True)
class Load:
    """A kind of study, what its people do, and the numbers of them to try. The first number is the target."""

    write_study: Callable[[str, float], Path]
    person: type[Person]
    work: Callable[..., Awaitable[None]]
    targets_ms: dict[str, int]
    """The 95th percentile of each of these steps must be under its time."""
    sizes: tuple[int, ...]


LOADS = {
    "teaching": Load(science, Teacher, teach, {"submit": 100, "arrive": 3000, "finish": 3000}, (1000, 1500)),
    "labelling": Load(labelling, Labeller, label, {"answer": 100}, (2000, 3000)),
}


async def everyone(load: Load, people: list[Person], url: str, waits: dict[str, list[float]]) -> list[BaseException]:
    """Run everyone's trial with the console at `url` open, fill in the `waits` of each step, and return the errors."""
    errors: list[BaseException] = []

    async def timed(step: Step) -> None:
        began = time.perf_counter()
        await step()
        waits.setdefault(step.__name__, []).append(time.perf_counter() - began)

    async def take_part(person: Person) -> None:
        await asyncio.sleep(person.number / ARRIVALS_PER_SECOND)
        await timed(person.arrive)
        await load.work(person, timed)
        await timed(person.finish)

    async with httpx.AsyncClient(auth=("", _PASSWORD), trust_env=False, timeout=300) as client:

        async def console() -> None:
            (await client.get(f"{url}/dashboard")).raise_for_status()

        gc.freeze()
        trials = asyncio.gather(*map(take_part, people), return_exceptions=True)
        while not trials.done():
            try:
                await timed(console)
            except httpx.HTTPError as error:
                errors.append(error)
            await asyncio.wait([trials], timeout=CONSOLE_EVERY)
    return [*filter(None, trials.result()), *errors]


def server_holds_load(load: Load, number: int, minutes: float, processes: int) -> bool:
    """Run so many people through a trial, print the waits, and return whether every target was met."""
    waits: dict[str, list[float]] = {}
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = load.write_study(scratch, minutes)
        if processes > 1:
            os.environ["CROWDTRIAL_DATABASE_URL"] = stack.enter_context(new_database(os.environ[SERVER_VARIABLE]))
            stack.callback(os.environ.pop, "CROWDTRIAL_DATABASE_URL")
        environment = os.environ | {"CROWDTRIAL_DASHBOARD_PASSWORD": _PASSWORD}
        servers = [stack.enter_context(ServerProcess(folder, environment=environment)) for _ in range(processes)]
        with open_study(folder) as study:
            study.launch(keep_filled=True)
        watched = [psutil.Process(server.process.pid) for server in servers]
        cpu_before = _cpu_seconds(watched)
        began = time.perf_counter()
        people = [load.person(servers[each % processes].url, each) for each in range(number)]
        errors = uvloop.run(everyone(load, people, servers[0].url, waits))
        cpu = _cpu_seconds(watched) - cpu_before
        busy = cpu / (time.perf_counter() - began)
        watched += [child for process in watched for child in process.children()]
        megabytes = sum(peak_megabytes(process.pid) for process in watched)
        exported, participants = in_the_export(folder)
    exact = sorted(exported) == sorted(person.acknowledged for person in people)
    whole = int(((participants.status == "complete") & (participants.outage_seconds == 0)).sum())
    at_once = _most_at_once(people)
    print(
        f"{number} people for {minutes:g} min on {'SQLite' if processes == 1 else 'PostgreSQL'}: "
        f"{at_once} at work at once; {whole} complete with no outage; "
        f"{sum(person.was_held for person in people)} held before consent; "
        f"{len(errors)} errors {repr(errors[0])[:200] if errors else ''}; "
        f"{'all' if exact else 'NOT ALL'} actions exported; {megabytes:.0f} MB; {cpu:.1f} s, {busy:.0%} of a core"
    )
    for name, seconds in waits.items():
        median, p95, p99 = np.percentile(seconds, [50, 95, 99]) * 1000
        print(f"  {len(seconds):7,} x {name:<7} {median:.0f} ms median, {p95:.0f} p95, {p99:.0f} p99", flush=True)
    targets = load.targets_ms.items()
    is_quick = all(name in waits and np.percentile(waits[name], 95) * 1000 < most for name, most in targets)
    return exact and whole == at_once == number and not errors and is_quick and megabytes < MEMORY_MB


def _most_at_once(people: list[Person]) -> int:
    """Return the most people who were in their trials at one moment. Those who were held may have started late."""
    spans = [person.worked_between for person in people if person.worked_between]
    return max((sum(start <= moment < end for start, end in spans) for moment, _ in spans), default=0)


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def restart_seconds(server: ServerProcess) -> float:
    server.kill()
    began = time.perf_counter()
    server.start()
    return time.perf_counter() - began


def rush_and_restart() -> None:
    with TemporaryDirectory() as scratch, ServerProcess(folder := science(scratch)) as server:
        waits = asyncio.run(stampede(server.url, 200))
        counts = sorted(in_the_export(folder)[1].condition.value_counts())
        print(f"200 arrivals at once: conditions of {counts} (target within one), all in {max(waits):.1f} s")
        least, median, most = np.percentile([restart_seconds(server) for _ in range(5)], [0, 50, 100])
        print(
            f"from a kill to a server that answers: {median:.1f} s (target 3), from {least:.1f} to {most:.1f} in five"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, help="numbers of people to try, in place of the whole benchmark")
    parser.add_argument("--kind", choices=LOADS, help="only this kind of task")
    parser.add_argument("--minutes", type=float, default=6, help="the length of a trial")
    parser.add_argument(
        "--postgres", action="store_true", help=f"only two processes, on the server in {SERVER_VARIABLE}"
    )
    asked = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if not asked.sizes:
        rush_and_restart()
    if asked.postgres:
        process_counts = [2]
    elif SERVER_VARIABLE in os.environ and not asked.sizes:
        process_counts = [1, 2]
    else:
        process_counts = [1]
    for kind in [asked.kind] if asked.kind else LOADS:
        load = LOADS[kind]
        for processes in process_counts:
            highest = None
            for people in asked.sizes or load.sizes:
                if not server_holds_load(load, people, asked.minutes, processes):
                    break
                highest = people
            targets = ", ".join(f"{name} under {most} ms" for name, most in load.targets_ms.items())
            print(f"{kind}: the highest load tried that holds is {highest} (target {load.sizes[0]}; p95 of {targets})")


if __name__ == "__main__":
    main()
