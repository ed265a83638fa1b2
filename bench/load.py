"""Drive the real server on Science over loopback: whole trials, a rush of arrivals and a restart.

People arrive at 20 a second, act every 3 s, submit every 15 s, and stay until they have their code.
"""

import argparse
import asyncio
import gc
import os
import resource
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from bench.measuring import peak_megabytes
from bench.people import Person
from devtools.databases import SERVER_VARIABLE, new_database
from devtools.load import in_the_export, stampede
from devtools.processes import ServerProcess
from devtools.studies import write_real_study

LOADS = (1000, 2000, 3000)
ARRIVALS_PER_SECOND = 20
ACT_EVERY = 3.0
ACTIONS_PER_SUBMIT = 5
P95_MS = 100
MEMORY_MB = 1000


def science(scratch: str, minutes: float = 6) -> Path:
    changes = {"recruitment": {"per_condition": 5000}, "task": {"minutes": minutes}}
    return write_real_study(Path(scratch, "study"), "science", **changes)


async def take_part(person: Person, waits: dict[str, list[float]]) -> None:
    async def timed(step) -> None:
        began = time.perf_counter()
        await step()
        waits.setdefault(step.__name__, []).append(time.perf_counter() - began)

    await asyncio.sleep(person.number / ARRIVALS_PER_SECOND)
    await timed(person.arrive)
    for tick in count(person.number):
        await asyncio.sleep(min(ACT_EVERY * person.rng.uniform(0.5, 1.5), person.seconds_left))
        if person.seconds_left < 1:
            break
        await timed(person.act)
        if tick % ACTIONS_PER_SUBMIT == 0 and person.seconds_left > 1:
            await timed(person.submit)
    await asyncio.sleep(person.seconds_left + 0.1)
    await timed(person.finish)


async def everyone(people: list[Person], waits: dict[str, list[float]]) -> list[BaseException]:
    gc.freeze()
    ends = await asyncio.gather(*(take_part(person, waits) for person in people), return_exceptions=True)
    return [end for end in ends if end is not None]


def server_holds_load(number: int, minutes: float, processes: int) -> bool:
    """Run so many people through a trial, print the waits, and return whether every target was met."""
    waits: dict[str, list[float]] = {}
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = science(scratch, minutes)
        if processes > 1:
            os.environ["CROWDTRIAL_DATABASE_URL"] = stack.enter_context(new_database(os.environ[SERVER_VARIABLE]))
            stack.callback(os.environ.pop, "CROWDTRIAL_DATABASE_URL")
        servers = [stack.enter_context(ServerProcess(folder)) for _ in range(processes)]
        watched = [psutil.Process(server.process.pid) for server in servers]
        for process in watched:
            process.cpu_percent()
        people = [Person(servers[each % processes].url, each) for each in range(number)]
        errors = asyncio.run(everyone(people, waits))
        busy = sum(process.cpu_percent() for process in watched)
        watched += [child for process in watched for child in process.children()]
        megabytes = sum(peak_megabytes(process.pid) for process in watched)
        exported, participants = in_the_export(folder)
    exact = sorted(exported) == sorted(person.acknowledged for person in people)
    whole = int(((participants.status == "complete") & (participants.outage_seconds == 0)).sum())
    print(
        f"{number} people for {minutes:g} min on {'SQLite' if processes == 1 else 'PostgreSQL'}: "
        f"{whole} complete with no outage; {len(errors)} errors {repr(errors[0])[:200] if errors else ''}; "
        f"{'all' if exact else 'NOT ALL'} actions exported; {megabytes:.0f} MB; {busy:.0f}% of a core"
    )
    for name, seconds in waits.items():
        median, p95, p99 = np.percentile(seconds, [50, 95, 99]) * 1000
        print(f"  {len(seconds):7,} x {name:<6} {median:.0f} ms median, {p95:.0f} p95, {p99:.0f} p99", flush=True)
    is_quick = np.percentile(waits["submit"], 95) * 1000 < P95_MS
    return exact and whole == number and not errors and is_quick and megabytes < MEMORY_MB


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
    parser.add_argument("loads", nargs="*", type=int, help="numbers of people to try, in place of the whole benchmark")
    parser.add_argument("--minutes", type=float, default=6, help="the length of a trial")
    parser.add_argument(
        "--postgres", action="store_true", help=f"only two processes, on the server in {SERVER_VARIABLE}"
    )
    asked = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if not asked.loads:
        rush_and_restart()
    if asked.postgres:
        process_counts = [2]
    elif SERVER_VARIABLE in os.environ and not asked.loads:
        process_counts = [1, 2]
    else:
        process_counts = [1]
    for processes in process_counts:
        highest = None
        for people in asked.loads or LOADS:
            if not server_holds_load(people, asked.minutes, processes):
                break
            highest = people
        print(f"highest load tried that holds: {highest} (target 1000, with a submit's p95 under {P95_MS} ms)")


if __name__ == "__main__":
    main()
