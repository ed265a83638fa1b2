"""Time `crowdtrial analyze` on the reference study, on 10 and 100 times its size, and on ratings of 20 systems.

Each run is the whole command in a new process, with the bootstrap and the figures. The larger studies are copies of
the participants, each with their times scaled a little, so that repeated times do not make the LOESS fits cheaper.
"""

import argparse
import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bench.measuring import Usage, run_measured
from devtools.corpora import SHARED
from devtools.evaluations import ratings
from devtools.processes import COMMAND

REFERENCE = SHARED / "reference/study"
SYSTEMS = 20
RATERS_PER_OUTPUT = 3
RATINGS_PER_RATER = 100


def enlarge(copies: int, folder: Path) -> Path:
    """Write so many copies of the reference study as one folder of tables."""
    folder.mkdir()
    for stem in ("participants", "actions", "accuracy"):
        rows = pd.read_csv(REFERENCE / f"{stem}.csv", keep_default_na=False)
        for copy, scale in enumerate(np.linspace(0.97, 1, copies)):
            scaled = {"seconds": (rows["seconds"] * scale).round(3)} if "seconds" in rows else {}
            own = rows.assign(participant=rows["participant"] + f"-{copy}", **scaled)
            own.to_csv(folder / f"{stem}.csv", mode="a", header=not copy, index=False)
    return folder


def measure(tables: Path, out: Path) -> Usage:
    """Analyse a folder of tables in a new process, and return what that used."""
    return run_measured(*COMMAND, "analyze", tables, "--out", out, "--json")


def imported_ratings(count: int, folder: Path) -> tuple[Path, int]:
    """Import at least so many made-up ratings, and return the tables and their number. Items and raters both grow."""
    items = math.ceil(count / (SYSTEMS * RATERS_PER_OUTPUT))
    raters = max(count // RATINGS_PER_RATER, RATERS_PER_OUTPUT)
    answers = ratings(quality=np.linspace(-1, 1, SYSTEMS), items=items, raters=raters, per_output=RATERS_PER_OUTPUT)
    folder.mkdir()
    answers.to_csv(folder / "answers.csv", index=False)
    run_measured(*COMMAND, "import", folder / "answers.csv", "--out", folder / "tables")
    return folder / "tables", len(answers)


def measure_systems(count: int) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tables, rows = imported_ratings(count, folder / "small")
        small = measure(tables, folder / "small/report")
        print(f"{rows:,} ratings of {SYSTEMS} systems: {small} (target: 15 s for 50,000)", flush=True)
        tables, rows = imported_ratings(10 * count, folder / "large")
        large = measure(tables, folder / "large/report")
        print(f"{rows:,} ratings: {large}")
        print(f"  {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU of a tenth the size (target: 10 at most)")


def measure_reference() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        elapsed, previous_cpu, megabytes = measure(REFERENCE, folder / "report")
        print(f"The reference study: {elapsed:.1f} s (target: 5), {previous_cpu:.1f} s of CPU, {megabytes:.0f} MB")
        for copies in (10, 100):
            elapsed, cpu, megabytes = measure(enlarge(copies, folder / str(copies)), folder / "report")
            print(f"{copies} times its size: {elapsed:.1f} s, {megabytes:.0f} MB (target: 2,000)")
            print(f"  {cpu:.1f} s of CPU, {cpu / previous_cpu:.1f} times that of a tenth the size (target: 10 at most)")
            previous_cpu = cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", action="store_true", help="only the ratings of systems")
    parser.add_argument("--ratings", type=int, default=50_000, help="the smaller number of ratings")
    asked = parser.parse_args()
    if not asked.systems:
        measure_reference()
    measure_systems(asked.ratings)


if __name__ == "__main__":
    main()
