"""Wall time and peak memory of each demo, as a user runs it for the first time: with an empty cache."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from devtools.corpora import ARCHIVES
from devtools.processes import COMMAND

TARGETS = {
    "practice": "30 s",
    "crossover": "30 s",
    "assisted": "30 s",
    "science": "90 s, 1 GB",
    "movies": "90 s, 1 GB",
    "reading": "120 s",
}


def main() -> None:
    for preset, target in TARGETS.items():
        corpus = ["--corpus", str(ARCHIVES[preset])] if preset in ARCHIVES else []
        with TemporaryDirectory() as scratch:
            began = time.perf_counter()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            environment = os.environ | {"CROWDTRIAL_CACHE": scratch}
            process = subprocess.Popen([*COMMAND, "demo", preset, *corpus], cwd=scratch, env=environment, **quiet)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The {preset} demo failed.")
        print(
            f"demo {preset:<9} {time.perf_counter() - began:5.1f} s, {usage.ru_maxrss / 1024:4.0f} MB (target {target})"
        )


if __name__ == "__main__":
    main()
