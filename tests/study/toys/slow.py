"""Learners that misbehave on cue."""

import os
import time
from pathlib import Path

from crowdtrial.study.teaching.learning.naive_bayes import supervised


def gated(pool, lesson, *, folder: str):
    """Waits while the file `shut` is there, and ends its process if `fatal` is."""
    with (Path(folder) / "calls").open("a") as calls:
        print(os.getpid(), file=calls)
    while (Path(folder) / "shut").exists():
        time.sleep(0.01)
    if (Path(folder) / "fatal").exists():
        (Path(folder) / "fatal").unlink()
        os._exit(1)
    return supervised(pool, lesson)


def sleepy(pool, lesson):
    time.sleep(0.25)
    return supervised(pool, lesson)


def broken(pool, lesson):
    raise KeyError("weights")
