"""Time `pay`, `status` and the console in a link study of 5,000 people, who are copies of a few simulated ones."""

import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
from sqlalchemy import Connection, Table, delete, insert, literal, select

from bench.measuring import peak_megabytes, run_measured
from crowdtrial.study.simulation.rehearsal import rehearse
from crowdtrial.study.store.models import Base
from crowdtrial.study.workspace import open_workspace
from devtools.processes import COMMAND, ServerProcess
from devtools.studies import write_study

PEOPLE = 5000


def write_large_study(folder: Path) -> None:
    """Write a study in which everyone has finished six minutes, and nobody is screened or paid yet."""
    settings = {"recruitment": {"marketplace": "link", "per_condition": 4}, "task": {"minutes": 6}}
    write_study(folder, payment={"budget_cents": 10_000_000}, **settings)
    with open_workspace(folder) as workspace:
        rehearse(workspace)
        workspace.store.set_run(cap_cents=10_000_000)
        with workspace.store.database.write_raw() as connection:
            tables = Base.metadata.tables
            for name in ("ledger", "submissions"):
                connection.execute(delete(tables[name]))
            people = rows(connection, tables["participants"], status="complete")
            for number in range(PEOPLE - len(people)):
                copy_person(connection, people[number % len(people)], f"copy{number}", workspace.store.keys.worker)


def rows(connection: Connection, table: Table, **values: object) -> list[dict]:
    return [dict(row) for row in connection.execute(select(table).filter_by(**values)).mappings()]


def copy_person(connection: Connection, person: dict, name: str, key_of) -> None:
    tables = Base.metadata.tables

    def add(table: str, row: dict, **changes: object) -> int:
        values = {column: value for column, value in (row | changes).items() if column != "id"}
        return connection.execute(insert(tables[table]), values).inserted_primary_key[0]

    own = add("participants", person, pseudonym=name, token=name, code=name.upper(), screened_on=None)
    for table, changes in (("workers", {"key": key_of(name), "worker_id": name}), ("visits", {"assignment": name})):
        add(table, rows(connection, tables[table], participant_id=person["id"])[0], participant_id=own, **changes)
    for trial in rows(connection, tables["trials"], participant_id=person["id"]):
        log = tables["log"]
        number = add("trials", trial, participant_id=own)
        kept = [column for column in log.c if column.name not in ("id", "trial_id")]
        entries = select(literal(number), *kept).where(log.c.trial_id == trial["id"]).order_by(log.c.id)
        connection.execute(insert(log).from_select([log.c.trial_id, *kept], entries))


def measure(title: str, target: str, *arguments: object) -> None:
    print(f"{title}: {run_measured(*COMMAND, *arguments)} {target}")


def console(folder: Path) -> None:
    """Time the overview twice: as it is opened, which starts a process, and as it updates."""
    with ServerProcess(folder, environment=os.environ | {"CROWDTRIAL_DASHBOARD_PASSWORD": "bench"}) as server:
        process = psutil.Process(server.process.pid)
        for title in ("opening the console", "an update of it"):
            began = time.perf_counter()
            before = _cpu_of_children(process)
            httpx.get(f"{server.url}/dashboard", auth=("", "bench"), trust_env=False, timeout=120).raise_for_status()
            seconds = time.perf_counter() - began
            cpu = _cpu_of_children(process) - before
            megabytes = max(peak_megabytes(child.pid) for child in process.children())
            print(f"{title}: {seconds:.1f} s ({cpu:.1f} of CPU), {megabytes:.0f} MB (target 2 s, 250 MB)")


def _cpu_of_children(process: psutil.Process) -> float:
    return sum(sum(child.cpu_times()[:2]) for child in process.children())


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        # A child's peak memory starts from its parent's, so the study is made in another process.
        script = f"from bench.large_study import *; write_large_study(Path({str(folder)!r}))"
        subprocess.run([COMMAND[0], "-c", script], check=True)
        measure("status, when no server has screened anyone", "", "status", folder)
        measure("status", "(target 2 s, 250 MB)", "status", folder)
        measure("the first pay", "(target 10 s)", "pay", folder, "--yes")
        measure("status after it", "(target 2 s, 250 MB)", "status", folder)
        console(folder)


if __name__ == "__main__":
    main()
