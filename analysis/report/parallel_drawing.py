"""Drawing a report's figures on several cores, since they take half of its time."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import repeat

from crowdtrial.analysis.report.drawing import Picture, draw
from crowdtrial.analysis.report.model import Figure

_MAX_PROCESSES = 4
_inherited: list[Figure] = []


@contextmanager
def draw_in_parallel(figures: Sequence[Figure], footer: str) -> Iterator[Iterable[Picture]]:
    """Give the pictures in order. On Linux, the one system where forking is safe, other processes draw them."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    processes = min(cores, len(figures), _MAX_PROCESSES)
    pictures: Iterable[Picture] = (draw(figure, footer) for figure in figures)
    with ExitStack() as stack:
        if processes > 1 and not multiprocessing.current_process().daemon:
            with suppress(OSError, NotImplementedError), warnings.catch_warnings():  # a host may allow no processes
                warnings.filterwarnings("ignore", ".*multi-threaded.*fork")  # a child needs no lock of a progress bar
                pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start, (figures,))
                stack.callback(pool.shutdown, cancel_futures=True)
                pictures = pool.map(_draw, range(len(figures)), repeat(footer))
        yield pictures


def _start(figures: Sequence[Figure]) -> None:
    """Set up a child process. A figure holds functions, which a fork passes on and a pickle cannot."""
    _inherited[:] = figures
    gc.freeze()  # or it might close one of its parent's connections
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)


def _draw(index: int, footer: str) -> Picture:
    return draw(_inherited[index], footer)
