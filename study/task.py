"""The interface between the runner and a kind of task, which is an entry point in `crowdtrial.tasks`.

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
"""These are widths of a window, in CSS pixels."""
MAX_SHOWN_CHARACTERS = 200_000


class RefusedAction(Exception):
    """Raised for an action that this participant may not take. The message is a sentence for them."""


@dataclass(frozen=True)
class TrialLog:
    """The log of one trial, which is all that a task knows of a participant. `entries` are in stored order."""

    pseudonym: str
    condition: str
    entries: Sequence[LogEntry]
    block: int = 1

    def of(self, kind: EntryKind) -> list[LogEntry]:
        """Return the entries of one kind."""
        name = str(kind)  # A plain string compares faster than an enum.
        return [entry for entry in self.entries if entry.kind == name]

    def plus(self, entries: Sequence[LogEntry]) -> "TrialLog":
        """Return a copy of the log with these entries added at its end."""
        return TrialLog(self.pseudonym, self.condition, [*self.entries, *entries], self.block)

    def with_late_as_actions(self) -> "TrialLog":
        """Return the log as if the actions that came after the trial closed had come in time."""
        entries = [e._replace(kind=EntryKind.ACTION) if e.kind == EntryKind.LATE else e for e in self.entries]
        return replace(self, entries=entries)

    def rng(self, *seeds: int) -> "np.random.Generator":
        """Return a random generator that is the same whenever this trial is given the same seeds."""
        import numpy as np

        whose = self.pseudonym if self.block == 1 else f"{self.pseudonym} {self.block}"
        return np.random.default_rng([zlib.crc32(whose.encode()), *seeds])


class Task(Protocol):
    """The methods that the runner calls on every kind of task."""

    def facts(self) -> Json:
        """Return what `study.json` says of the corpus, with a `fingerprint` that changes when the corpus does.

        The key `tables` may hold tables to export as they are: for each file stem, the columns by name. The key `trial`
        may hold more columns for `trials.csv`, with the value that they have in this task's rows.
        """

    def summary(self) -> list[str]:
        """Return the lines about the corpus that `crowdtrial check` prints."""

    def page(self, condition: str) -> Json:
        """Return what the tutorial and trial pages need to know of a condition. It reaches the browser."""

    def accept(self, trial: TrialLog, name: str, data: Json) -> Json:
        """Return the data to log for an action that the browser sent.

        Raise `RefusedAction`, or pydantic's `ValidationError`, to refuse it.
        """

    def respond(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """Return the entries that are due now, if any: the first round of a new trial, or the next round.

        Two processes may work this out at once, so equal logs must give equal keys. Keys starting with `@` are
        reserved.
        """

    def shown(self, trial: TrialLog) -> Json:
        """Return the latest round for the browser, to which it is sent once."""

    def state(self, trial: TrialLog) -> Json:
        """Return what the participant has done so far. It is sent to the browser with every reply."""

    def is_done(self, trial: TrialLog) -> bool:
        """Return whether the work is finished, so that the trial ends before its time is up."""

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """Return the trial's last entries.

        The `value` of the log's last `EntryKind.SCORE` is the participant's score.
        """


@dataclass(frozen=True)
class PeerTrial:
    """The trial of someone who counts, or still may, in the same block of the same sequence."""

    log: TrialLog
    has_ended: bool


@dataclass(frozen=True)
class TrialPosition:
    """The position of a trial in its study's design."""

    seat: int
    """The person's number in their condition, from 0, if `TaskSettings.seats_people`. A replacement inherits it."""
    is_practice: bool
    earlier: Sequence[TrialLog]
    """These are the logs of the person's earlier blocks."""
    peers: Sequence[PeerTrial] | None = None
    """Someone whose seat is beyond the quota has these, so that the task can give them what the others left undone."""


@dataclass(frozen=True)
class Shortfall:
    """How far one sequence is from the number of answers that the study wants for each of its items."""

    items: int = 0
    short: int = 0
    """This many of the items have too few answers."""
    people: int = 0
    """It takes at least this many more people to give them enough. It is 0 if none are to be recruited."""
    counted: str = "items"
    """This is the word for what was counted, such as `pairs` where an item has several that each need raters."""


@dataclass(frozen=True)
class OutcomeItems:
    """The number of items on which one sequence's outcome rests, for `power`."""

    items: int
    people: int | None = None
    """If the study sets the raters of an item, it takes this many people to answer these items."""


@runtime_checkable
class HasOpening(Protocol):
    """A task that logs something before the first round."""

    def opening(self, trial: TrialLog, position: TrialPosition) -> list[LogEntry]:
        """Return the entries to log as the clock starts. They must hold all that the task needs of `position`."""


@runtime_checkable
class HasItems(Protocol):
    """A task with a set number of items, by which someone who leaves in the middle is paid."""

    def share_done(self, trial: TrialLog) -> float:
        """Return the share of the trial's items that are finished."""


@dataclass(frozen=True)
class Step:
    """A simulated participant's action, `pause` seconds after the previous one."""

    pause: float
    name: str
    data: Json


Player = Callable[[Json, Json], Sequence[Step]]
"""A simulated participant: given `Task.shown` and `Task.state`, it returns the steps that lead to the next round."""

Crowd = Callable[[Json, "np.random.Generator", bool], Player]
"""Makes a simulated participant from `Task.page`, a generator of their own, and whether they are a spammer."""


@dataclass(frozen=True)
class TaskRunner:
    """The object that a kind's entry point names as its `runner`. `Any` stands for its own `Study` or `Task`."""

    open_task: Callable[[Any, Path], Task]
    """Makes the task from a study with one corpus, as `Study.for_block` returns it, and from the study folder."""
    tables: Callable[[Any, Sequence[TrialLog]], Mapping[str, "pd.DataFrame"]]
    """Returns the kind's own tables by file stem, from the study and the logs alone. The runner adds the others.

    It is called for one block at a time, and the runner adds the column `block`.
    """
    crowd: Callable[[Any], Crowd]
    """Returns the function that makes simulated participants for a task."""
    adapt: Callable[["TOMLDocument", Path], Iterable[str] | None]
    """Edits a preset's study file to suit the corpus that `init` or `demo` was given. `corpus.path` is set already.

    It may return sentences that say what it chose.
    """
    pages: Path
    """A folder with `tutorial.html` and `trial.html`, and the `task.js` and `task.css` that go with them."""
    min_width: Callable[[Any], int] = lambda study: WIDE_SCREEN
    """Returns the narrowest window that the study's pages need, where `pages.min_width` does not say."""
    corpus_text: tuple[str, ...] = ()
    """The keys of `Task.shown`, at any depth, and the columns of tables that quote the corpus. A deposit hides them."""
    problems: Callable[[Any, Callable[[Any], Any]], list[str]] = lambda study, task_of: []
    """Returns the problems that `check` can find only across blocks. `task_of` returns the task of a `Block`."""
    design_summary: Callable[[Any, Callable[[Any], Any]], list[str]] = lambda study, task_of: []
    """Returns the lines for `check` that likewise need the whole design."""
    item_values: Callable[[Any, Callable[[Any], Any]], Mapping[str, Sequence[str]]] = lambda study, task_of: {}
    """Returns the values in each column of the items, `system` included. The analysis plan may name them."""
    shortfall: Callable[[Any, Any, Callable[[Any], Any], Callable[[int], Sequence[PeerTrial]]], Shortfall] = (
        lambda study, sequence, task_of, peers_in: Shortfall()
    )
    """Returns what a `BlockSequence` still lacks. `peers_in` returns its trials in the block of a number."""
    item_count: Callable[[Any, Any, Callable[[Any], Any], Sequence[int]], OutcomeItems | None] = (
        lambda study, sequence, task_of, numbers: None
    )
    """Counts the items in the blocks of a `BlockSequence` that have these numbers, if the study sets their number."""


def shortened(text: str) -> str:
    """Return as much of a text as a page shows."""
    return text if len(text) <= MAX_SHOWN_CHARACTERS else f"{text[:MAX_SHOWN_CHARACTERS]} [...]"


def runner_of(study: Study) -> TaskRunner:
    """Return the runner of the study's kind of task."""
    runner: TaskRunner = task_part(study.task.kind, "runner")
    return runner


class StillWorking(Exception):
    """Raised by `respond` or `conclude` while another process works. Repeat the call once `job` is done."""

    def __init__(self, job: Future[Any]) -> None:
        self.job = job


@dataclass(frozen=True)
class Timing:
    """A measurement for `check`. `seconds` is how long a participant waits for `what` after each submit."""

    what: str
    warm_up_seconds: float
    seconds: float
    remedy: str
    failure: str = ""


@runtime_checkable
class SlowTask(Protocol):
    """A task whose work can be slow, as a learner's can."""

    def timings(self) -> list[Timing]:
        """Measure how long participants will wait for each slow part."""

    def warmed_up(self) -> AbstractContextManager[None]:
        """Prepare the task before a server takes requests. Only in this context may it raise `StillWorking`."""
