"""Time `status`, `check` and the demos turn about with another installed version, and print this one's ratio to it.

python -m bench.against_release ../release/.venv/bin/crowdtrial
"""

import argparse
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.large_study import PEOPLE, enlarge, write_small_study
from bench.measuring import Usage, run_measured
from devtools.corpora import ARCHIVES
from devtools.processes import COMMAND

DEMOS = ("practice", "crossover", "assisted", "science", "movies", "reading")
PARTS = ("status", "check", *DEMOS)


@dataclass(frozen=True)
class Version:
    """An installed `crowdtrial` command, with a scratch folder for its own studies and its cache."""

    command: Sequence[object]
    folder: Path

    def run(self, *arguments: object, cache: str = "cache") -> Usage:
        environment = os.environ | {"CROWDTRIAL_CACHE": str(self.folder / cache)}
        return run_measured(*self.command, *arguments, cwd=self.folder, env=environment, stderr=subprocess.DEVNULL)

    def demo(self, preset: str) -> Usage:
        """Run a demo as for the first time, in a new folder and with an empty cache."""
        with TemporaryDirectory(dir=self.folder) as scratch:
            return self.run("demo", preset, *_corpus_option(preset), "--out", Path(scratch, "demo"), cache=scratch)


def _corpus_option(preset: str) -> list[object]:
    return ["--corpus", ARCHIVES[preset]] if preset in ARCHIVES else []


def compare(title: str, versions: list[Version], run: Callable[[Version], Usage], repeats: int, target: float) -> None:
    """Print each version's median times and their ratio. The version that goes first changes with each repeat."""
    usages: list[list[Usage]] = [[], []]
    for repeat in range(repeats):
        for which in (1, 0) if repeat % 2 else (0, 1):
            usages[which].append(run(versions[which]))
    wall = [median(usage.seconds for usage in each) for each in usages]
    cpu = [median(usage.cpu_seconds for usage in each) for each in usages]
    cells = "".join(f"{other:8.2f}{this:7.2f}{this / other:7.2f}" for other, this in (wall, cpu))
    print(f"{title:<24}{cells}{target:8.2f}", flush=True)


def compare_status(versions: list[Version], repeats: int) -> None:
    for version in versions:
        write_small_study(version.folder / "small", version.command)
        shutil.copytree(version.folder / "small", version.folder / "large")
        enlarge(version.folder / "large", screened=True)
        version.run("status", "large")  # The first screens anyone who is left, as a server would have.
    compare("status, 12 people", versions, lambda version: version.run("status", "small"), repeats, 1)
    compare(f"status, {PEOPLE:,} people", versions, lambda version: version.run("status", "large"), repeats, 1)


def compare_check(versions: list[Version], preset: str, repeats: int) -> None:
    for version in versions:
        version.run("init", preset, "--from", preset, "--marketplace", "link", *_corpus_option(preset))
        version.run("check", preset)  # The first fills the cache.
    compare(f"check {preset}", versions, lambda version: version.run("check", preset), repeats, 1)


def compare_demo(versions: list[Version], preset: str, repeats: int) -> None:
    compare(f"demo {preset}", versions, lambda version: version.demo(preset), repeats, 1.15)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other version's crowdtrial command")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the commands and demos to time")
    parser.add_argument("--repeats", type=int, default=3, help="how often each version runs status and check")
    parser.add_argument("--demo-repeats", type=int, default=1, help="how often each version runs a demo")
    options = parser.parse_args()
    with TemporaryDirectory() as others, TemporaryDirectory() as ours:
        versions = [Version([options.other.absolute()], Path(others)), Version(COMMAND, Path(ours))]
        print(f"{'':<24}{'Wall seconds':>22}{'CPU seconds':>22}")
        print(f"{'':<24}{'   other   this  ratio' * 2}  target", flush=True)
        if "status" in options.only:
            compare_status(versions, options.repeats)
        if "check" in options.only:
            for preset in ("practice", "science"):
                compare_check(versions, preset, options.repeats)
        for preset in DEMOS:
            if preset in options.only:
                compare_demo(versions, preset, options.demo_repeats)


if __name__ == "__main__":
    main()
