"""Time `crowdtrial analyze` on the reference study, and on 10 and 100 times its size.

Each run is the whole command in a new process, with the bootstrap and the figures. The larger studies are copies of
the participants, each with their times scaled a little, so that repeated times do not make the LOESS fits cheaper.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bench.measuring import Usage, run_measured
from devtools.corpora import SHARED
from devtools.processes import COMMAND

REFERENCE = SHARED / "reference/study"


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


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        elapsed, previous_cpu, megabytes = measure(REFERENCE, folder / "report")
        print(f"The reference study: {elapsed:.1f} s (target: 5), {previous_cpu:.1f} s of CPU, {megabytes:.0f} MB")
        for copies in (10, 100):
            elapsed, cpu, megabytes = measure(enlarge(copies, folder / str(copies)), folder / "report")
            print(f"{copies} times its size: {elapsed:.1f} s, {megabytes:.0f} MB (target: 2,000)")
            print(f"  {cpu:.1f} s of CPU, {cpu / previous_cpu:.1f} times that of a tenth the size (target: 10 at most)")
            previous_cpu = cpu


if __name__ == "__main__":
    main()
