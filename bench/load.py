"""The real server on Science, driven over loopback from this process: steady load, a rush of arrivals, a restart.

Each participant acts every 3 s and submits every 15 s. Give numbers of participants as arguments to try only those.
"""

import asyncio
import resource
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from devtools.load import drive, in_the_export, stampede
from devtools.processes import ServerProcess
from devtools.studies import write_real_study

LOADS = (300, 400, 500, 600, 800, 1000)
SECONDS = 90
"""How long they work, from when the last one has started."""
P95_MS = 100
MEMORY_MB = 1000


def science(scratch: str) -> Path:
    return write_real_study(Path(scratch, "study"), "science", recruitment={"per_condition": 1000})


def holds(people: int) -> bool:
    with TemporaryDirectory() as scratch, ServerProcess(folder := science(scratch)) as server:
        process, done = psutil.Process(server.process.pid), threading.Event()

        def begin() -> None:
            process.cpu_percent()
            threading.Timer(SECONDS, done.set).start()

        tally = asyncio.run(drive([server.url], people, done.is_set, all_started=begin))
        busy, status = process.cpu_percent(), Path(f"/proc/{process.pid}/status").read_text()
        exact = in_the_export(folder)[0] == list(tally.acknowledged.values())
    megabytes = int(status.split("VmHWM:")[1].split()[0]) / 1024
    median, p95, p99 = np.percentile(tally.submit_seconds, [50, 95, 99]) * 1000
    print(
        f"{people:4} at once: submit to new queries {median:.0f} ms median, {p95:.0f} p95 (target {P95_MS}), "
        f"{p99:.0f} p99; {len(tally.submit_seconds):,} submits and {len(tally.action_seconds):,} actions, "
        f"{'all' if exact else 'NOT ALL'} in the export; {tally.failures} errors; {megabytes:.0f} MB; "
        f"{busy:.0f}% of a core",
        flush=True,
    )
    return exact and not tally.failures and p95 < P95_MS and megabytes < MEMORY_MB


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
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    rush_and_restart()
    highest = None
    for people in [int(argument) for argument in sys.argv[1:]] or LOADS:
        if not holds(people):
            break
        highest = people
    print(f"highest load tried that holds: {highest} (target 300)")


if __name__ == "__main__":
    main()
