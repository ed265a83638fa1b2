"""The server's CPU for an action, against release 0.1.0 from git, turn about.

Both serve the same Science study. People do a trial's worth of rounds, one request at a time, so no commit is shared.
"""

import asyncio
import os
import subprocess
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import tomlkit

from bench.people import Person
from devtools.corpora import ARCHIVES
from devtools.processes import ServerProcess

RELEASE = "3178f44"
PEOPLE, ROUNDS, ACTIONS_PER_ROUND = 90, 24, 5


def unpack_release(folder: Path) -> None:
    (package := folder / "crowdtrial").mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", package], input=archive, check=True)


def write_released_study(release: Path, folder: Path) -> Path:
    settings = tomlkit.parse((release / "crowdtrial/config/presets/science.toml").read_text(encoding="utf-8"))
    settings["corpus"]["path"], settings["task"]["minutes"] = str(ARCHIVES["science"]), 30
    settings["recruitment"].update(marketplace="link", per_condition=PEOPLE)
    folder.mkdir()
    (folder / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    return folder


async def measure(servers: dict[str, ServerProcess]) -> Counter[tuple[str, str]]:
    """CPU seconds, user and system, by version and kind of request."""
    crowds = {name: [Person(server.url, number) for number in range(PEOPLE)] for name, server in servers.items()}
    for person in (person for crowd in crowds.values() for person in crowd):
        await person.arrive()
    used: Counter[tuple[str, str]] = Counter()
    for _ in range(ROUNDS):
        for name, crowd in crowds.items():
            process = psutil.Process(servers[name].process.pid)
            for step, times in ((Person.act, ACTIONS_PER_ROUND), (Person.submit, 1)):
                before = sum(process.cpu_times()[:2])
                for person in crowd * times:
                    await step(person)
                used[name, step.__name__] += sum(process.cpu_times()[:2]) - before
    return used


def main() -> None:
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        unpack_release(release := Path(scratch, "release"))
        servers = {}
        for name, extra in ((RELEASE, {"PYTHONPATH": str(release)}), ("today", {})):
            environment = os.environ | {"CROWDTRIAL_CACHE": f"{scratch}/cache-{name}"} | extra
            folder = write_released_study(release, Path(scratch, name))
            servers[name] = stack.enter_context(ServerProcess(folder, environment=environment))
        used = asyncio.run(measure(servers))
    for title, steps, each in (
        ("an action", ["act"], ACTIONS_PER_ROUND),
        ("a submit", ["submit"], 1),
        ("the average request", ["act", "submit"], ACTIONS_PER_ROUND + 1),
    ):
        old, new = (1000 * sum(used[name, step] for step in steps) / (PEOPLE * ROUNDS * each) for name in servers)
        print(f"CPU for {title}: {new:.2f} ms, {new / old:.2f} of {RELEASE}'s {old:.2f} ms")
    print("(target for an action: 0.5)")


if __name__ == "__main__":
    main()
