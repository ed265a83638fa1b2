"""A study's trials as its tables record them, ready to be taught to any learner again."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from crowdtrial.analysis import Tables, read_tables
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.design import Block
from crowdtrial.config.errors import UserError
from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.corpus.entries import label_key
from crowdtrial.study.store.study_folder import read_study
from crowdtrial.study.teaching.learning.plugins import find_learner
from crowdtrial.study.teaching.retraining import RecordedAction, RecordedTrial
from crowdtrial.study.teaching.task import TeachingTask

EVERY_SECONDS = 10.0
"""How often a trial retrains if the tables do not say when it did."""


@dataclass(frozen=True)
class Changes:
    """How a replay differs from the trials as they ran. By default it does not."""

    learner: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    without: Collection[str] = ()
    every: float | None = None


@dataclass(frozen=True)
class RecordedVariant:
    """The trials that share a corpus and task settings, which are those of `study`."""

    study: TeachingStudy
    corpus: Corpus
    trials: tuple[RecordedTrial, ...]


@dataclass(frozen=True)
class Recording:
    tables: Tables
    variants: tuple[RecordedVariant, ...]
    corpus_changed: bool
    """Whether `study.json` shows that the trials ran on other documents, labels or test split."""
    every: float | None
    """The seconds between retrainings, if any trial's times are not the logged ones."""
    untimed: bool
    """The actions have no times, so each trial retrains only at its end."""


def read_recording(folder: Path, tables_folder: Path, changes: Changes) -> Recording:
    """Return the trials whose task is the name of the study in `folder`."""
    study = read_study(folder)
    if not isinstance(study, TeachingStudy):
        raise UserError(f"{folder} is a {study.task.kind} study. Only a teaching study has a learner to retrain.")
    if changes.learner is not None:
        find_learner(changes.learner, changes.options)
    elif changes.options:
        raise UserError("--option needs --learner, to say whose option it is.")
    tables = _of_study(read_tables(tables_folder), study)
    schedule = _Schedule(tables, changes.every)
    variants = []
    changed = False
    learners = {name: _learner(name, tables, study, changes) for name in tables["trials"]["condition"].unique()}
    for block, rows in _by_setting(tables, study):
        conditions = tuple(learners[name] for name in rows["condition"].unique())
        block_study = study.for_block(block)
        corpus = _with_exported_word_rules(block_study.corpus, _corpus_facts(tables, block))
        task = TeachingTask(block_study.model_copy(update={"conditions": conditions, "corpus": corpus}), folder)
        actions = _actions(tables.of_trials(rows), task.corpus, changes.without)
        trials = []
        for name, number, condition, status, limit in rows[[*TRIAL, "condition", "status", "duration"]].to_numpy():
            times = schedule.times(name, number, status, task.study.task.seconds if math.isnan(limit) else limit)
            trials.append(RecordedTrial(name, number, learners[condition], tuple(actions[name, number]), times))
        variants.append(RecordedVariant(task.study, task.corpus, tuple(trials)))
        if not block.practice and _has_one_pool(study, block.corpus):
            changed |= _corpus_facts(tables, block).get("fingerprint") not in (None, task.facts()["fingerprint"])
    return Recording(tables, tuple(variants), changed, schedule.used_cadence, schedule.untimed)


def _of_study(tables: Tables, study: TeachingStudy) -> Tables:
    """Return the rows of the participants whose task is this study."""
    people = tables["participants"]
    source = tables.sources["participants"]
    if tables.info.kind != "teaching":
        raise UserError(f"{tables.folder} holds a {tables.info.kind} study. Give the tables of {study.name!r}.")
    if people.empty:
        raise UserError(f"{source} lists nobody. Export again once people have taken part.")
    if "actions" not in tables.sources:
        raise UserError(f"{tables.folder} has no actions.csv, so there are no labels to train on.")
    own = people["task"].map(label_key) == label_key(study.name)
    if not own.any():
        tasks = ", ".join(map(repr, people["task"].unique()[:6]))
        raise UserError(
            f"{source} has no participant whose task is {study.name!r}, only {tasks}. "
            "Use that study's folder, or change `name` in study.toml."
        )
    return tables.only(people["participant"][own])


def _learner(condition: str, tables: Tables, study: TeachingStudy, changes: Changes) -> TeachingCondition:
    """Return the learner that was asked for, or else the condition's: by the export, or else by the study file."""
    known: dict[str, Mapping[str, Any]] = {label_key(c.name): c.model_dump() for c in study.conditions}
    known |= {label_key(c.name): c.switches for c in tables.info.conditions if "learner" in c.switches}
    if changes.learner:
        return TeachingCondition(name="replay", learner=changes.learner, learner_options=dict(changes.options))
    own = known.get(label_key(condition))
    if not own:
        raise UserError(f"study.toml has no condition {condition!r}, so its learner is unknown. Pass --learner.")
    options = own.get("learner_options", {})
    if not isinstance(options, dict):
        raise UserError(f"study.json: the learner_options of {condition!r} must be an object. Export it again.")
    return TeachingCondition(name="replay", learner=str(own["learner"]), learner_options=options)


def _by_setting(tables: Tables, study: TeachingStudy) -> Iterator[tuple[Block, pd.DataFrame]]:
    """Group the rows of `trials` by corpus and task settings. Each group comes after a block that has those."""
    trials = tables["trials"]
    sequences = {label_key(each.name): each.blocks for each in study.sequences}
    sequence = trials["participant"].map(tables["participants"].set_index("participant")["condition"])
    blocks = {}
    rows = defaultdict(list)
    for (name, number, condition, corpus), own in trials.groupby([sequence, "block", "condition", "corpus"]):
        block = _block(study, str(condition), str(corpus), str(name))
        by_number = dict(enumerate(sequences.get(label_key(str(name)), ()), 1))
        planned = by_number.get(int(str(number)))
        if planned and (planned.condition, planned.corpus) == (block.condition, block.corpus):
            block = planned
        key = repr((block.corpus, block.practice, study.task_of(block)))
        blocks[key] = block
        rows[key].append(own)
    return ((block, pd.concat(rows[key])) for key, block in blocks.items())


def _block(study: TeachingStudy, condition: str, corpus: str, sequence: str) -> Block:
    """Return the block of a trial. A condition that the study file lacks gets the task settings of its first."""
    corpora = [name for name in study.corpora if len(study.corpora) == 1 or label_key(name) == label_key(corpus)]
    if study.corpora and not corpora:
        raise UserError(
            f"A trial of {sequence!r} has the corpus {corpus!r} in trials.csv, and study.toml has only "
            f"{', '.join(study.corpora)}. Give each trial one of those."
        )
    names = [each.name for each in study.conditions]
    name = next((name for name in names if label_key(name) == label_key(condition)), names[0])
    return Block(condition=name, corpus=corpora[0] if corpora else None)


def _has_one_pool(study: TeachingStudy, corpus: str | None) -> bool:
    """Return whether all blocks take the same sample of a corpus, so that its one fingerprint is theirs."""
    blocks = (block for sequence in study.sequences for block in sequence.blocks if block.corpus == corpus)
    return len({study.overrides_of(block).get("max_documents", study.task.max_documents) for block in blocks}) <= 1


def _corpus_facts(tables: Tables, block: Block) -> Mapping[str, object]:
    """Return what `study.json` says of a block's corpus."""
    if not tables.info.corpora:
        return tables.info.model_extra or {}
    return next((each.model_extra or {} for each in tables.info.corpora if each.name == block.corpus), {})


def _with_exported_word_rules(corpus: CorpusSettings, facts: Mapping[str, object]) -> CorpusSettings:
    """Return the corpus with DUALIST's word rules if the trials had them, and the study file chooses no others."""
    had_dualist_words = "fingerprint" in facts and "segmenter" not in facts
    if had_dualist_words and corpus.language is None and corpus.stop_words is None:
        return corpus.model_copy(update={"words": "dualist"})
    return corpus


def _actions(tables: Tables, corpus: Corpus, without: Collection[str]) -> dict[tuple[str, int], list[RecordedAction]]:
    """Return the actions of each trial, by participant and block. One with no time is put at the start."""
    classes = {label_key(name): name for name in corpus.classes}
    pool = {document.id for document in corpus.pool}
    remedy = "Use the corpus, classes and test split that the trials ran on."
    actions = defaultdict(list)
    rows = tables["actions"][[*TRIAL, "seconds", "action", "item", "label"]].fillna({"seconds": 0.0})
    for row, participant, block, seconds, action, item, label in rows.itertuples():
        place = f"{tables.sources['actions']}, row {row}"
        if label and label_key(label) not in classes:
            raise UserError(f"{place}: {label[:60]!r} is no class of the study's corpus. {remedy}")
        if action == "label_doc" and item not in pool:
            raise UserError(f"{place}: {item[:100]!r} is no training document of the study's corpus. {remedy}")
        if action not in without:
            spelled = label and classes[label_key(label)]
            actions[participant, block].append(RecordedAction(seconds, action, item, spelled))
    return actions


class _Schedule:
    """When each trial retrains: as it did, or else at a fixed cadence and at its end."""

    def __init__(self, tables: Tables, every: float | None) -> None:
        last = tables["actions"].groupby(TRIAL)["seconds"].max()
        self.untimed = bool(last.isna().any())
        if self.untimed and every:
            raise UserError(f"{tables.sources['actions']} has no times, so --every has nothing to go by. Leave it out.")
        self.used_cadence: float | None = None
        self._last = last.fillna(0.0).to_dict()
        self._every = every
        self._logged = tables["accuracy"].groupby(TRIAL)["seconds"].agg(tuple).to_dict()
        self._has_curves = any(len(times) > 1 for times in self._logged.values())

    def times(self, participant: str, block: int, status: str, limit: float) -> tuple[float, ...]:
        """Return when a trial retrains. Tables with one accuracy for each trial give only its end."""
        logged = self._logged.get((participant, block), ())
        last = self._last.get((participant, block))
        if logged and self._has_curves and not (self._every or self.untimed):
            return tuple(logged)
        if not logged and last is None and status != "complete":
            return ()
        if self.untimed:
            return (float(limit),)
        end = last or 0.0
        if logged:
            end = max(end, logged[-1])
        elif status == "complete":
            end = max(end, limit)
        every = self._every or EVERY_SECONDS
        self.used_cadence = every
        return (*(round(step * every, 3) for step in range(math.ceil(end / every))), float(end))
