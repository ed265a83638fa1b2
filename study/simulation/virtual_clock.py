"""Keep a simulation's virtual time, and run its processes in order of that time."""

import heapq
from collections.abc import Generator, Iterable, Iterator

Process = Generator[float, None, None]
"""A process yields the times at which it wants to go on."""

EPOCH = 1_767_225_600.0
"""Every simulation starts on 2026-01-01, so that the same seed gives the same tables on any day."""


class VirtualClock:
    def __init__(self, start: float = EPOCH) -> None:
        self.now = start

    def __call__(self) -> float:
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds

    def run(self, processes: Iterable[Process]) -> Iterator[int]:
        """Run the processes in order of time, and then of the list. As each one ends, yield how many are left."""
        queue = [(self.now, number, process) for number, process in enumerate(processes)]
        while queue:
            time, number, process = heapq.heappop(queue)
            self.now = max(self.now, time)
            resumes_at = next(process, None)
            if resumes_at is not None:
                heapq.heappush(queue, (resumes_at, number, process))
            else:
                yield len(queue)
