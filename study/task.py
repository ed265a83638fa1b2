"""The seam between the runner and a kind of task. A kind is an entry point in `crowdtrial.tasks`.

A task holds its corpus and nothing about any participant: each method is a pure function of a trial's log. So any
process can serve any request, and a restart loses nothing.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from crowdtrial.config.plugins import task_part
from crowdtrial.config.study import Study
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from tomlkit import TOMLDocument

PHONE_SCREEN, WIDE_SCREEN = 320, 900
"""Widths of a window, in CSS pixels."""
MAX_SHOWN_CHARACTERS = 200_000


class RefusedAction(Exception):
    """An action that this participant may not take. The message is a sentence for them."""


@dataclass(frozen=True)
class TrialLog:
    """What a task knows of a participant. `entries` are in the order in which they were stored."""

    pseudonym: str
    condition: str
    entries: Sequence[LogEntry]
    block: int = 1

    def of(self, kind: EntryKind) -> list[LogEntry]:
        plain = str(kind)  # It compares faster.
        return [entry for entry in self.entries if entry.kind == plain]

    def plus(self, entries: Sequence[LogEntry]) -> "TrialLog":
        return TrialLog(self.pseudonym, self.condition, [*self.entries, *entries], self.block)

    def with_late_as_actions(self) -> "TrialLog":
        """As if what came after the trial had closed had come in time."""
        entries = [e._replace(kind=EntryKind.ACTION) if e.kind == EntryKind.LATE else e for e in self.entries]
        return replace(self, entries=entries)

    def rng(self, *seeds: int) -> "np.random.Generator":
        """The same generator whenever this participant's trial gives the same seeds."""
        import numpy as np

        whose = self.pseudonym if self.block == 1 else f"{self.pseudonym} {self.block}"
        return np.random.default_rng([zlib.crc32(whose.encode()), *seeds])


class Task(Protocol):
    def facts(self) -> Json:
        """What `study.json` says of the corpus, and a `fingerprint` that changes with the corpus.

        Under `tables` it may hold tables to export as they are: for each file stem, the columns by name.
        Under `trial` it may hold more columns for `trials.csv`, with the value that they have in this task's rows.
        """

    def summary(self) -> list[str]:
        """Lines for `crowdtrial check`."""

    def page(self, condition: str) -> Json:
        """What the tutorial and trial pages need to know of a condition. It reaches the browser."""

    def accept(self, trial: TrialLog, name: str, data: Json) -> Json:
        """What to log for an action that the browser sent. Raises `RefusedAction`, or pydantic's `ValidationError`."""

    def respond(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """The entries that are now due: the first round of a new trial, or the next. Often none.

        Two processes may work this out at once, so equal logs must give equal keys. Keys starting with `@` are taken.
        """

    def shown(self, trial: TrialLog) -> Json:
        """The latest round, for the browser. It is sent once."""

    def state(self, trial: TrialLog) -> Json:
        """What the participant has done so far, for the browser. It is sent with every reply."""

    def is_done(self, trial: TrialLog) -> bool:
        """Whether the trial ends before its time is up."""

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """The trial's last entries. The `value` in its last `EntryKind.SCORE` entry is the participant's score."""


@dataclass(frozen=True)
class TrialPosition:
    """Where a trial stands in its study."""

    seat: int
    """Its person's, from 0, if `TaskSettings.seats_people`. Whoever replaces someone gets their seat."""
    is_practice: bool
    earlier: Sequence[TrialLog]
    """The logs of their blocks before it."""


@runtime_checkable
class HasOpening(Protocol):
    """A task may have this method beside those of `Task`."""

    def opening(self, trial: TrialLog, place: TrialPosition) -> list[LogEntry]:
        """The entries to log as the clock starts. From then on the log alone holds what the task needs of `place`."""


@dataclass(frozen=True)
class Step:
    """A simulated participant's action, `pause` seconds after the previous one."""

    pause: float
    name: str
    data: Json


Player = Callable[[Json, Json], Sequence[Step]]
"""From `Task.shown` and `Task.state` to the steps that lead to the next round."""

Crowd = Callable[[Json, "np.random.Generator", bool], Player]
"""Makes a simulated participant from `Task.page`, a generator of their own, and whether they are a spammer."""


@dataclass(frozen=True)
class TaskRunner:
    """What a kind's entry point names as its `runner`. `Any` stands for its own `Study` or `Task`."""

    open_task: Callable[[Any, Path], Task]
    """From an ordinary study with one corpus, as `Study.for_block` gives it, and its folder."""
    tables: Callable[[Any, Sequence[TrialLog]], Mapping[str, "pd.DataFrame"]]
    """The kind's own tables by file stem, from the study and the logs alone. The runner adds the others.

    It is called for one block at a time, and the runner adds the column `block`.
    """
    crowd: Callable[[Any], Crowd]
    """From the task."""
    adapt: Callable[["TOMLDocument", Path], Iterable[str] | None]
    """Edits a preset's study file to suit the corpus that `init` or `demo` was given. `corpus.path` is set already.

    It may give sentences that say what it chose.
    """
    pages: Path
    """A folder with `tutorial.html` and `trial.html`, and the `task.js` and `task.css` that go with them."""
    min_width: Callable[[Any], int] = lambda study: WIDE_SCREEN
    """The narrowest window that the study's pages need, where `pages.min_width` does not say."""
    corpus_text: tuple[str, ...] = ()
    """The keys of `Task.shown`, at any depth, and the columns of tables that quote the corpus. A deposit hides them."""
    problems: Callable[[Any, Callable[[Any], Any]], list[str]] = lambda study, task_of: []
    """What `check` should refuse that no one task can see. `task_of` gives the task of a `Block` of the whole study."""


def shortened(text: str) -> str:
    """As much of a text as a page shows."""
    return text if len(text) <= MAX_SHOWN_CHARACTERS else f"{text[:MAX_SHOWN_CHARACTERS]} [...]"


def runner_of(study: Study) -> TaskRunner:
    runner: TaskRunner = task_part(study.task.kind, "runner")
    return runner


class StillWorking(Exception):
    """From `respond` or `conclude`: the work goes on elsewhere. Make the same call again once `job` is done."""

    def __init__(self, job: Future[Any]) -> None:
        self.job = job


@dataclass(frozen=True)
class Timing:
    """For `check`. `seconds` is how long a participant waits for `what` after each submit."""

    what: str
    warm_up_seconds: float
    seconds: float
    remedy: str
    failure: str = ""


@runtime_checkable
class SlowTask(Protocol):
    def timings(self) -> list[Timing]: ...

    def warmed_up(self) -> AbstractContextManager[None]:
        """Entered before a server takes requests. Only within it may the task raise `StillWorking`."""
