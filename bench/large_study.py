"""Time `pay`, `status` and the console in a link study of 5,000 people, who are copies of a few simulated ones."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import tomlkit
from sqlalchemy import URL, Connection, MetaData, Table, create_engine, delete, insert, literal, select, update

from bench.measuring import peak_megabytes, run_measured
from crowdtrial.study.store.keys import Keys
from devtools.processes import COMMAND, ServerProcess

PEOPLE = 5000
CAP_CENTS = 10_000_000


def write_small_study(folder: Path, command: Sequence[object] = COMMAND) -> None:
    """Have a `crowdtrial` command of any version write and rehearse a link study with 12 places of six minutes."""
    run_measured(*command, "init", folder, "--marketplace", "link")
    study_file = folder / "study.toml"
    settings = tomlkit.parse(study_file.read_text())
    settings["recruitment"]["per_condition"] = 4
    settings["task"]["minutes"] = 6
    settings["payment"]["budget_cents"] = CAP_CENTS
    study_file.write_text(tomlkit.dumps(settings))
    run_measured(*command, "rehearse", folder, stderr=subprocess.DEVNULL)


def enlarge(folder: Path, *, screened: bool) -> None:
    """Copy a small study's finishers until there are `PEOPLE`, none of them paid. A copy may be `screened` already."""
    engine = create_engine(URL.create("sqlite", database=str(folder / "study.sqlite")))
    schema = MetaData()
    schema.reflect(engine)
    tables = schema.tables
    participants = tables["participants"]
    trials = tables["trials"]
    with engine.begin() as connection:
        connection.execute(update(tables["runs"]).values(cap_cents=CAP_CENTS))
        for name in ("ledger", "submissions"):
            connection.execute(delete(tables[name]))
        keys = Keys(connection.scalar(select(tables["runs"].c.secret)))
        finishers = connection.scalars(select(participants.c.id).filter_by(status="complete")).all()
        for number in range(PEOPLE - len(finishers)):
            person = finishers[number % len(finishers)]
            name = f"copy{number}"
            changes = {"pseudonym": name, "token": name, "code": name.upper()}
            if not screened:
                changes["screened_on"] = None
            copy = _copy(connection, participants, {"id": person}, **changes)
            theirs = {"participant_id": person}
            _copy(connection, tables["workers"], theirs, participant_id=copy, key=keys.worker(name), worker_id=name)
            _copy(connection, tables["visits"], theirs, participant_id=copy, assignment=name)
            trial = connection.scalars(select(trials.c.id).filter_by(**theirs)).one()
            copied_trial = _copy(connection, trials, theirs, participant_id=copy)
            _copy(connection, tables["log"], {"trial_id": trial}, trial_id=copied_trial)
    engine.dispose()


def _copy(connection: Connection, table: Table, where: dict[str, int], **changes: object) -> int:
    """Insert a changed copy of each matching row, and return the ID of the last."""
    columns = [column for column in table.c if column.name != "id"]
    values = [literal(changes[column.name]) if column.name in changes else column for column in columns]
    rows = select(*values).where(*(table.c[name] == value for name, value in where.items()))
    return connection.execute(insert(table).from_select(columns, rows.order_by(*table.primary_key))).lastrowid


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
        write_small_study(folder)
        enlarge(folder, screened=False)
        measure("status, when no server has screened anyone", "", "status", folder)
        measure("status", "(target 2 s, 250 MB)", "status", folder)
        measure("the first pay", "(target 10 s)", "pay", folder, "--yes")
        measure("status after it", "(target 2 s, 250 MB)", "status", folder)
        console(folder)


if __name__ == "__main__":
    main()
