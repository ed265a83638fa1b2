"""The seam between the runner and a kind of task. `study.kinds` lists the kinds.

A task holds its corpus and nothing about any participant: each method is a pure function of a trial's log. So any
process can serve any request, and a restart loses nothing.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from crowdtrial.study.store.log import Entry, Kind
from crowdtrial.study.store.models import Json

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from tomlkit import TOMLDocument


class Refusal(Exception):
    """An action that this participant may not take. The message is a sentence for them."""


@dataclass(frozen=True)
class Trial:
    """What a task knows of a participant. `entries` are in the order in which they were stored."""

    pseudonym: str
    condition: str
    entries: Sequence[Entry]

    def of(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def plus(self, entries: Sequence[Entry]) -> "Trial":
        return Trial(self.pseudonym, self.condition, [*self.entries, *entries])

    def rng(self, *seeds: int) -> "np.random.Generator":
        """The same generator whenever this participant's trial gives the same seeds."""
        import numpy as np

        return np.random.default_rng([zlib.crc32(self.pseudonym.encode()), *seeds])


class Task(Protocol):
    def facts(self) -> Json:
        """What `study.json` says of the corpus, and a `fingerprint` that changes with the corpus.

        Under `tables` it may hold tables to export as they are: for each file stem, the columns by name.
        """

    def summary(self) -> list[str]:
        """Lines for `crowdtrial check`."""

    def page(self, condition: str) -> Json:
        """What the tutorial and trial pages need to know of a condition. It reaches the browser."""

    def accept(self, trial: Trial, name: str, data: Json) -> Json:
        """What to log for an action that the browser sent. Raises `Refusal`, or pydantic's `ValidationError`."""

    def respond(self, trial: Trial, seconds: float) -> list[Entry]:
        """The entries that are now due: the first round of a new trial, or the next. Often none.

        Two processes may work this out at once, so equal logs must give equal keys. Keys starting with `@` are taken.
        """

    def shown(self, trial: Trial) -> Json:
        """The latest round, for the browser. It is sent once."""

    def state(self, trial: Trial) -> Json:
        """What the participant has done so far, for the browser. It is sent with every reply."""

    def is_done(self, trial: Trial) -> bool:
        """Whether the trial ends before its time is up."""

    def conclude(self, trial: Trial, seconds: float) -> list[Entry]:
        """The trial's last entries. The `value` in its last `Kind.SCORE` entry is the participant's score."""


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
class TaskKind:
    """`Any` stands for the kind's own subclass of `Study`, or its own `Task`."""

    open_task: Callable[[Any, Path], Task]
    """From the study and its folder."""
    tables: Callable[[Any, Sequence[Trial]], Mapping[str, "pd.DataFrame"]]
    """The kind's own tables by file stem, from the study and the logs alone. The runner adds the others."""
    crowd: Callable[[Any], Crowd]
    """From the task."""
    adapt: Callable[["TOMLDocument", Path], None]
    """Edits a preset's study file to suit the corpus that `init` or `demo` was given. `corpus.path` is set already."""
    pages: Path
    """A folder with `tutorial.html` and `trial.html`, and the `task.js` and `task.css` that go with them."""
