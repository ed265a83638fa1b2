"""A study folder, opened in one mode: what every command starts from."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Study
from crowdtrial.study.store.database import Database, Store, database_url

if TYPE_CHECKING:
    from crowdtrial.study.task import Task

DEFAULT_PORT = 8000


@dataclass
class Workspace:
    folder: Path
    study: Study
    store: Store

    @property
    def mode(self) -> Mode:
        return self.store.mode

    @property
    def flag(self) -> str:
        """What the next command needs to choose this mode."""
        is_ambiguous = any(run.launched and run.mode is not Mode.REHEARSAL for run in self.store.database.runs())
        return f"--{self.mode}" if is_ambiguous or self.mode is not Mode.REHEARSAL else ""

    @property
    def is_simulated(self) -> bool:
        with self.store.read() as session:
            return self.store.run(session).simulated

    @cached_property
    def task(self) -> "Task":
        """Loads the corpus, so only the commands that need it ask."""
        from crowdtrial.study.task import runner_of

        return runner_of(self.study).open_task(self.study, self.folder)

    @property
    def public_url(self) -> str:
        """Where participants reach the server, without a final slash."""
        if self.mode is Mode.REHEARSAL:
            with self.store.read() as session:
                return self.store.run(session).local_url or f"http://127.0.0.1:{DEFAULT_PORT}"
        url = self.study.recruitment.public_url
        if not url or not url.startswith("https://"):
            raise UserError(f"A {self.mode} study needs recruitment.public_url, starting with https://.")
        return url.rstrip("/")


@contextmanager
def open_workspace(
    folder: Path, *, rehearsal: bool = False, sandbox: bool = False, live: bool = False
) -> Iterator[Workspace]:
    """Without a flag the mode is rehearsal, unless the study was launched in another: then it must be named."""
    flags = {Mode.REHEARSAL: rehearsal, Mode.SANDBOX: sandbox, Mode.LIVE: live}
    named = [mode for mode, given in flags.items() if given]
    if len(named) > 1:
        raise UserError("Give only one of --rehearsal, --sandbox and --live.")
    study = load_study(folder)
    if sandbox and study.recruitment.marketplace != "mturk":
        raise UserError("Only MTurk has a sandbox. Leave out --sandbox to rehearse on the local stand-in.")
    with closing(Database(database_url(folder))) as database:
        launched = [run.mode for run in database.runs() if run.launched and run.mode is not Mode.REHEARSAL]
        if launched and not named:
            choices = ", ".join(f"--{mode}" for mode in launched)
            raise UserError(
                f"This study has {' and '.join(launched)} data. Say which you mean: {choices} or --rehearsal."
            )
        yield Workspace(folder, study, Store(database, named[0] if named else Mode.REHEARSAL, study.name))
