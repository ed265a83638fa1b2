"""Measure the time and peak memory of each demo, as a user runs it for the first time: with an empty cache."""

import os
import subprocess
from tempfile import TemporaryDirectory

from bench.measuring import run_measured
from devtools.corpora import ARCHIVES
from devtools.processes import COMMAND

TARGETS = {
    "practice": "30 s",
    "crossover": "30 s",
    "assisted": "30 s",
    "ratings": "30 s",
    "pairs": "30 s",
    "spans": "30 s",
    "science": "90 s, 1 GB",
    "movies": "90 s, 1 GB",
    "reading": "120 s",
}


def main() -> None:
    for preset, target in TARGETS.items():
        corpus = ["--corpus", ARCHIVES[preset]] if preset in ARCHIVES else []
        with TemporaryDirectory() as scratch:
            environment = os.environ | {"CROWDTRIAL_CACHE": scratch}
            usage = run_measured(
                *COMMAND, "demo", preset, *corpus, cwd=scratch, env=environment, stderr=subprocess.DEVNULL
            )
        print(f"demo {preset:<9} {usage} (target {target})")


if __name__ == "__main__":
    main()
