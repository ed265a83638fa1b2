"""Time a submit on a corpus of 400,000 documents, from request to new queries, in a study as `init` writes it.

Each document is a run of words from a Science message, with a word of its own so that the vocabulary grows too.
"""

import asyncio
import csv
import os
import random
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import tomlkit

from bench.people import Teacher
from crowdtrial.study.teaching.learning.features import DEFAULT_TOKENISER
from devtools.processes import COMMAND, ServerProcess
from devtools.reference import FULL, corpus_of

DOCUMENTS = 400_000
WORDS = 60
ROUNDS = 20
ACTIONS_PER_ROUND = 5
_LETTERS = str.maketrans("0123456789", "abcdefghij")


def write_corpus(path: Path) -> None:
    messages = [(DEFAULT_TOKENISER(each.text), each.label) for each in corpus_of("science").pool]
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["text", "label"])
        for number in range(DOCUMENTS):
            words, label = rng.choice(messages)
            start = rng.randrange(max(len(words) - WORDS, 1))
            rows.writerow([" ".join([*words[start : start + WORDS], f"q{number}".translate(_LETTERS)]), label])


def write_study(folder: Path, corpus: Path) -> None:
    """Write a study with one place in the full interface under each learner."""
    subprocess.run([*COMMAND, "init", folder, "--corpus", corpus, "--marketplace", "link"], check=True)
    settings = tomlkit.parse((folder / "study.toml").read_text(encoding="utf-8"))
    settings["conditions"] = [each.model_dump(exclude_defaults=True) for each in FULL.values()]
    settings["task"]["minutes"] = 30
    settings["recruitment"]["per_condition"] = 1
    (folder / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")


def server_cpu_seconds(server: ServerProcess) -> float:
    """Return the processor time of the server and of the processes that its learners run in."""
    own = psutil.Process(server.process.pid)
    return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children()))


async def submits(server: ServerProcess, number: int) -> str:
    person = Teacher(server.url, number)
    waits = []
    used = 0.0
    await person.arrive()
    for _ in range(ROUNDS):
        for _ in range(ACTIONS_PER_ROUND):
            await person.act()
        before = server_cpu_seconds(server)
        start = time.perf_counter()
        await person.submit()
        waits.append(1000 * (time.perf_counter() - start))
        used += server_cpu_seconds(server) - before
        await asyncio.sleep(0.3)  # The server limits each person's rate.
    return f"median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms, CPU {1000 * used / ROUNDS:.0f} ms"


def main() -> None:
    with TemporaryDirectory() as scratch:
        os.environ["CROWDTRIAL_CACHE"] = f"{scratch}/cache"
        folder = Path(scratch, "study")
        corpus = Path(scratch, "corpus.csv")
        write_corpus(corpus)
        write_study(folder, corpus)
        subprocess.run([*COMMAND, "check", folder], check=True, stdout=subprocess.DEVNULL)
        start = time.perf_counter()
        with ServerProcess(folder) as server:
            print(f"The server answers after {time.perf_counter() - start:.0f} s")
            taken = [asyncio.run(submits(server, number)) for number in range(len(FULL))]
        subprocess.run([*COMMAND, "export", folder], check=True, stdout=subprocess.DEVNULL)
        with (folder / "tables/participants.csv").open(encoding="utf-8") as file:
            for row, own in zip(csv.DictReader(file), taken, strict=True):
                print(f"A {row['condition']} submit: {own} (target 200)")


if __name__ == "__main__":
    main()
