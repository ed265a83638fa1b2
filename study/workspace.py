"""Open a study folder in one mode. Every command starts from the `Workspace` that this gives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sqlalchemy import select

from crowdtrial.config.corpus import in_corpus
from crowdtrial.config.design import Block
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Study
from crowdtrial.config.upgrade import TODAYS_DEFAULTS, KeptDefaults
from crowdtrial.hits.policy import Policy, policy_for
from crowdtrial.study.designs.design import Design, design_from, new_design, task_key, under_its_stored_hash
from crowdtrial.study.designs.protocol import check_corpus, check_segmenter, check_settings
from crowdtrial.study.designs.variants import facts_of, joined_facts, variant_of, variants
from crowdtrial.study.store.database import Database, Store
from crowdtrial.study.store.models import DesignRow
from crowdtrial.study.store.study_folder import note_database, open_folder
from crowdtrial.study.task import SlowTask, Task, runner_of

DEFAULT_PORT = 8000


@dataclass
class Workspace:
    folder: Path
    study: Study
    """Today's file. Whatever is about one participant comes from `design_named` instead."""
    store: Store
    kept_defaults: KeptDefaults = TODAYS_DEFAULTS
    _designs: dict[str, Design] = field(default_factory=dict, init=False)
    _tasks: dict[tuple[str, str], Task] = field(default_factory=dict, init=False)
    """Each is kept under a design's hash or `task_sharing_key`, and a variant."""

    @property
    def mode(self) -> Mode:
        return self.store.mode

    @property
    def policy(self) -> Policy:
        return policy_for(self.study.recruitment)

    @property
    def flag(self) -> str:
        """Return the flag with which the next command chooses this mode, or nothing if it needs none."""
        return f"--{self.mode}" if self.mode is not Mode.REHEARSAL or _launched_modes(self.store.database) else ""

    @property
    def is_simulated(self) -> bool:
        return self.store.current_run().simulated

    @property
    def public_url(self) -> str:
        """Return the address at which participants reach the server, without a final slash."""
        if self.mode is Mode.REHEARSAL:
            return self.store.current_run().local_url or f"http://127.0.0.1:{DEFAULT_PORT}"
        url = self.study.recruitment.public_url
        if not url or not url.startswith("https://"):
            raise UserError(f"A {self.mode} study needs recruitment.public_url, starting with https://.")
        return url.rstrip("/")

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """Return the study file's tasks by variant. This loads the corpora, which not every command needs."""
        return {key: self._open_task(self.study, block) for key, block in variants(self.study).items()}

    @property
    def task(self) -> Task:
        """Return the task of the first scored block, which in most studies is the only one."""
        return next(iter(self.tasks.values()))

    @cached_property
    def design(self) -> Design:
        """Return the design that a newcomer gets. This loads the corpora too."""
        facts = joined_facts(self.study, {variant: task.facts() for variant, task in self.tasks.items()})
        with self.store.read() as session:
            design = under_its_stored_hash(session, new_design(self.study, facts, self.kept_defaults))
        self._designs[design.hash] = design
        for variant, task in self.tasks.items():
            self._tasks[design.hash, variant] = self._tasks[design.task_sharing_key, variant] = task
        return design

    def read_again(self) -> None:
        """Take up an edit of the study file. The tasks and the design are made anew when they are next needed."""
        study = load_study(self.folder, self.kept_defaults)
        if study != self.study:
            self.study = study
            for cached in ("tasks", "design"):
                vars(self).pop(cached, None)

    def design_named(self, name: str) -> Design:
        if name not in self._designs:
            with self.store.read() as session:
                self._designs[name] = design_from(session.get_one(DesignRow, (self.mode, name)))
        return self._designs[name]

    def study_of(self, design: str) -> Study:
        return self.design_named(design).study

    def task_for(self, design: Design, sequence: str | None, number: int) -> Task:
        """Return the task of a block as the design set it, or refuse if its corpus has changed since."""
        block = design.block(sequence, number)
        own = design.hash, block.variant
        if own not in self._tasks:
            shared = design.task_sharing_key, block.variant
            if shared not in self._tasks:
                study = design.with_todays(self.study)
                is_todays = task_key(study) == task_key(self.study)
                task = self.tasks[block.variant] if is_todays else self._open_task(study, block.settings)
                if task.facts()["fingerprint"] != facts_of(design.facts, block.variant).get("fingerprint"):
                    check_segmenter(facts_of(design.facts, block.variant), task.facts())
                    raise UserError("The corpus has changed since this trial ran. Put it back as it was.")
                self._tasks[shared] = task
            self._tasks[own] = self._tasks[shared]
        return self._tasks[own]

    @contextmanager
    def warmed_up(self) -> Iterator[None]:
        """Prepare the open tasks for a server. In this context they do their slow work in other processes."""
        with ExitStack() as stack:
            distinct = {id(task): task for task in (*self.tasks.values(), *self._tasks.values())}
            for task in distinct.values():
                if isinstance(task, SlowTask):
                    stack.enter_context(task.warmed_up())
            yield

    def _open_task(self, study: Study, block: Block) -> Task:
        try:
            return runner_of(study).open_task(study.for_block(block), self.folder)
        except UserError as error:
            if block.corpus is None:
                raise
            raise UserError(in_corpus(block.corpus, str(error))) from error

    def item_values(self) -> Mapping[str, Sequence[str]]:
        """Return the values in each column of the items, which the analysis plan may name."""
        return runner_of(self.study).item_values(self.study, lambda block: self.tasks[variant_of(self.study, block)])

    def check_protocol(self) -> None:
        """Refuse settings or a corpus that differ from the frozen ones."""
        frozen = self.store.current_run().frozen
        if frozen:
            check_settings(frozen, self.study)
            if frozen["corpus"] != self.design.fingerprint:
                with self.store.read() as session:
                    for facts in session.scalars(select(DesignRow.facts).filter_by(mode=self.mode)):
                        check_segmenter(facts, self.design.facts)
            check_corpus(frozen, self.design.fingerprint)


@contextmanager
def open_workspace(folder: Path, mode: Mode | None = None) -> Iterator[Workspace]:
    """Open a study in one mode. Without a mode it is the rehearsal, unless the study was launched in another."""
    with open_folder(folder) as (database, study, kept_defaults):
        if mode is Mode.SANDBOX and not policy_for(study.recruitment).has_sandbox:
            raise UserError("Only MTurk has a sandbox. Leave out --sandbox to rehearse on the local stand-in.")
        launched = _launched_modes(database)
        if mode is None and launched:
            choices = ", ".join(f"--{each}" for each in launched)
            raise UserError(
                f"This study has {' and '.join(launched)} data. Say which you mean: {choices} or --rehearsal."
            )
        store = Store(database, mode or Mode.REHEARSAL, study.name)
        note_database(folder, database)
        yield Workspace(folder, study, store, kept_defaults)


def _launched_modes(database: Database) -> list[Mode]:
    return [run.mode for run in database.runs() if run.launched and run.mode is not Mode.REHEARSAL]
