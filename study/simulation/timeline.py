"""A virtual clock, and the one queue in which everything simulated takes its turn."""

import heapq
from collections.abc import Generator, Iterable, Iterator

Process = Generator[float, None, None]
"""Yields the times at which it wants to go on."""

EPOCH = 1_767_225_600.0
"""2026-01-01. Every simulation starts then, so that the same seed gives the same tables on any day."""


class Timeline:
    def __init__(self, start: float = EPOCH) -> None:
        self.now = start

    def __call__(self) -> float:
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds

    def run(self, processes: Iterable[Process]) -> Iterator[int]:
        """Runs them in order of time, and then of the list. As each one ends, yields how many are left."""
        queue = [(self.now, number, process) for number, process in enumerate(processes)]
        while queue:
            time, number, process = heapq.heappop(queue)
            self.now = max(self.now, time)
            if (then := next(process, None)) is not None:
                heapq.heappush(queue, (then, number, process))
            else:
                yield len(queue)
