"""Measure the time and memory of a command or of a call."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} of CPU), {self.megabytes:.0f} MB"


def run_measured(*command: object, **options) -> Usage:
    """Run a command without showing its output, and return what it used. `options` go to `subprocess.Popen`."""
    words = [str(word) for word in command]
    began = time.perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, **options)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(words)}")
    return Usage(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def cpu_seconds(work: Callable[[], object]) -> float:
    """Return the processor time that a call takes in this process."""
    start = time.process_time()
    work()
    return time.process_time() - start


def peak_megabytes(pid: int) -> float:
    """Return the most memory that a running process has had."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
