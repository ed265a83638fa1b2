"""Hold newcomers before consent while the server is past what it can serve, so that those at work are not slowed.

All times are seconds on one monotonic clock. Each server process has its own gauge and its own line.
"""

import math
import secrets
import threading
from collections import OrderedDict, deque
from dataclasses import dataclass
from itertools import islice

from crowdtrial.hits.arrival import Arrival

_REFRESH_SECONDS = 5
"""At the front of the line, the waiting page asks again this often."""
_LONGEST_REFRESH_SECONDS = 60
_FRONT_OF_THE_LINE = 100
"""So many of those who wait may enter at their next refresh, which lets a long line in at 20 a second."""
_PASSED_OVER_SECONDS = 10
"""Someone whose page is this late holds up nobody behind them."""
_LEFT_AFTER_SECONDS = 70
"""Someone whose page is this late has left the line. A hidden tab may refresh only once a minute."""
_LONGEST_LINE = 20_000

_MEMORY_SECONDS = 3.0
_LONG_MEMORY_SECONDS = 30.0
"""A shared host has quick spells. Whoever is let in during one is still at work when it is over."""
_SLOW_ACTION_SECONDS = 0.06
_SLOW_PAGE_SECONDS = 1.0
_CAUGHT_UP_SECONDS = 1.0
"""The queue has caught up once no job has been slow for this long, however slow the earlier ones were."""
_FEWEST_QUEUED = 3
"""With fewer jobs than this in the queue on average, a long wait is one slow job and no crowd."""
_AT_WORK_SECONDS = 30
"""Someone is at work if their trial's page, which reports every 10 seconds, was heard from this recently."""
_ON_THE_WAY_SECONDS = 180
"""Someone who was let in is expected to start within this time, once they have read the consent and the tutorial."""
_FEWEST_TO_PROJECT_FROM = 50
_BUSY_SHARE = 0.15
_HIGHEST_SHARE = 0.45
"""The jobs of running trials may take this share of a core. Their HTTP takes over half as much again."""


@dataclass
class _Rate:
    """An amount per second, in which the past fades over `memory_seconds`."""

    memory_seconds: float = _MEMORY_SECONDS
    value: float = 0.0
    as_of: float = -math.inf

    def at(self, now: float) -> float:
        return self.value * math.exp(-max(now - self.as_of, 0) / self.memory_seconds)

    def add(self, amount: float, now: float) -> None:
        self.value = self.at(now) + amount / self.memory_seconds
        self.as_of = max(now, self.as_of)


class _Waits:
    """How long one kind of job has lately waited in the queue. A wait of over `slow_seconds` is too long."""

    def __init__(self, slow_seconds: float) -> None:
        self._slow_seconds = slow_seconds
        self._jobs = _Rate()
        self._seconds = _Rate()
        self._last_slow_at = -math.inf

    def add(self, seconds: float, now: float) -> None:
        self._jobs.add(1, now)
        self._seconds.add(seconds, now)
        if seconds > self._slow_seconds:
            self._last_slow_at = now

    def are_too_long(self, now: float) -> bool:
        if now > self._last_slow_at + _CAUGHT_UP_SECONDS:
            return False
        queued = self._seconds.at(now)  # Seconds of waiting per second are the queue's mean length.
        return queued > _FEWEST_QUEUED and queued > self._slow_seconds * self._jobs.at(now)


class LoadGauge:
    """Says whether the server has room for one more person."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._action_waits = _Waits(_SLOW_ACTION_SECONDS)
        self._page_waits = _Waits(_SLOW_PAGE_SECONDS)
        self._action_cpu = _Rate()
        self._lasting_action_cpu = _Rate(_LONG_MEMORY_SECONDS)
        self._at_work: OrderedDict[str, float] = OrderedDict()
        self._on_the_way: deque[float] = deque()

    def note_job(self, now: float, *, waited: float, cpu: float, urgent: bool) -> None:
        """Record a job of the request queue. Only this and `is_busy` may be called by other threads."""
        with self._lock:
            if urgent:
                self._action_waits.add(waited, now)
                self._action_cpu.add(cpu, now)
                self._lasting_action_cpu.add(cpu, now)
            else:
                self._page_waits.add(waited, now)

    def note_newcomer(self, now: float) -> None:
        self._on_the_way.append(now)
        self._forget(now)

    def note_worker(self, token: str, now: float) -> None:
        """Record that a trial's page was heard from."""
        if self._at_work.pop(token, None) is None and self._on_the_way:
            self._on_the_way.popleft()
        self._at_work[token] = now
        self._forget(now)

    def is_busy(self, now: float) -> bool:
        """Return whether so many are at work that whatever can wait should."""
        with self._lock:
            return len(self._at_work) >= _FEWEST_TO_PROJECT_FROM and self._action_cpu.at(now) > _BUSY_SHARE

    def has_room(self, now: float) -> bool:
        """Return whether requests are served promptly, and still will be once everyone who was let in has started."""
        self._forget(now)
        with self._lock:
            if self._action_waits.are_too_long(now) or self._page_waits.are_too_long(now):
                return False
            share = max(self._action_cpu.at(now), self._lasting_action_cpu.at(now))
        working = len(self._at_work)
        if working < _FEWEST_TO_PROJECT_FROM:
            return True
        return share * (working + len(self._on_the_way)) / working < _HIGHEST_SHARE

    def _forget(self, now: float) -> None:
        while self._at_work and next(iter(self._at_work.values())) < now - _AT_WORK_SECONDS:
            self._at_work.popitem(last=False)
        while self._on_the_way and self._on_the_way[0] < now - _ON_THE_WAY_SECONDS:
            self._on_the_way.popleft()


@dataclass
class _Waiting:
    arrival: Arrival
    ahead: int
    """This many people were ahead of them when the line was last counted."""
    due_at: float
    """Their page is expected to ask again at this time."""


class WaitingRoom:
    """The line of newcomers, in the order in which they came. Nothing is stored about them, and they hold no place."""

    def __init__(self, gauge: LoadGauge) -> None:
        self._gauge = gauge
        self._line: dict[str, _Waiting] = {}
        self._counted_at = -math.inf

    def arrival_of(self, ticket: str, now: float) -> Arrival | None:
        """Return the arrival that waits under this ticket, if any, and note that they are still there."""
        waiting = self._line.get(ticket)
        if waiting is None:
            return None
        waiting.due_at = now
        return waiting.arrival

    def may_enter(self, ticket: str, now: float) -> bool:
        """Return whether there is room, and it is this person's turn. Someone with no ticket is last in line."""
        self._count_the_line(now)
        if not self._gauge.has_room(now):
            return False
        present = (name for name, each in self._line.items() if each.due_at >= now - _PASSED_OVER_SECONDS)
        front = list(islice(present, _FRONT_OF_THE_LINE))
        return ticket in front or len(front) < _FRONT_OF_THE_LINE

    def hold(self, arrival: Arrival, now: float) -> str:
        """Put a newcomer at the end of the line, and return their ticket. One that is too long gives out none."""
        if len(self._line) >= _LONGEST_LINE:
            return ""
        ticket = secrets.token_hex(16)
        self._line[ticket] = _Waiting(arrival, len(self._line), now)
        return ticket

    def ask_to_wait(self, ticket: str, now: float) -> int:
        """Return the seconds after which this person's page should ask again, and expect it then.

        That is when their turn could come at the soonest. If all asked every few seconds, a long line would itself
        keep the server busy.
        """
        waiting = self._line.get(ticket)
        if waiting is None:
            return _LONGEST_REFRESH_SECONDS
        turns = max(waiting.ahead // _FRONT_OF_THE_LINE, 1)
        seconds = min(turns * _REFRESH_SECONDS, _LONGEST_REFRESH_SECONDS)
        waiting.due_at = now + seconds
        return seconds

    def enter(self, ticket: str, now: float) -> None:
        self._line.pop(ticket, None)
        self._gauge.note_newcomer(now)

    def _count_the_line(self, now: float) -> None:
        """Every few seconds, drop those who have left, and note how many are ahead of each of the others."""
        if now < self._counted_at + _REFRESH_SECONDS:
            return
        self._counted_at = now
        self._line = {name: each for name, each in self._line.items() if each.due_at >= now - _LEFT_AFTER_SECONDS}
        for ahead, each in enumerate(self._line.values()):
            each.ahead = ahead
