"""A study's trials as its tables record them, ready to be taught to any learner again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from crowdtrial.analysis import Tables, read_tables
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.corpus.entries import label_key
from crowdtrial.study.learning.plugins import find_learner
from crowdtrial.study.teaching.retraining import RecordedAction, RecordedTrial
from crowdtrial.study.teaching.task import TeachingTask


@dataclass(frozen=True)
class Recording:
    """`study` has one condition for each learner that the trials need, named after it."""

    study: TeachingStudy
    corpus: Corpus
    tables: Tables
    trials: tuple[RecordedTrial, ...]
    corpus_changed: bool
    """Whether `study.json` shows that the trials ran on other documents, labels or test split."""


def read_recording(
    folder: Path, tables_folder: Path, learner: str | None = None, without: Collection[str] = ()
) -> Recording:
    """The trials whose task is the name of the study in `folder`, each under `learner` or else its own."""
    study = load_study(folder)
    if not isinstance(study, TeachingStudy):
        raise UserError(f"{folder} is a {study.task.kind} study. Only a teaching study has a learner to retrain.")
    if learner is not None:
        find_learner(learner)
    tables = _of_study(read_tables(tables_folder), study)
    conditions = tables["participants"]["condition"].unique()
    learners = {name: learner or _own_learner(name, tables, study) for name in conditions}
    needed = tuple(TeachingCondition(name=name, learner=name) for name in sorted(set(learners.values())))
    task = TeachingTask(study.model_copy(update={"conditions": needed}), folder)
    trials = _trials(
        tables, _actions(tables, task.corpus, without), learners, tables.info.duration or study.task.seconds
    )
    fingerprint = (tables.info.model_extra or {}).get("fingerprint")
    changed = fingerprint is not None and fingerprint != task.facts()["fingerprint"]
    return Recording(task.study, task.corpus, tables, trials, changed)


def _of_study(tables: Tables, study: TeachingStudy) -> Tables:
    people, source = tables["participants"], tables.sources["participants"]
    if tables.info.kind != "teaching":
        raise UserError(f"{tables.folder} holds a {tables.info.kind} study. Give the tables of {study.name!r}.")
    if people.empty:
        raise UserError(f"{source} lists nobody. Export again once people have taken part.")
    own = people["task"].map(label_key) == label_key(study.name)
    if not own.any():
        tasks = ", ".join(map(repr, people["task"].unique()[:6]))
        raise UserError(
            f"{source} has no participant whose task is {study.name!r}, only {tasks}. "
            "Use that study's folder, or change `name` in study.toml."
        )
    return tables.only(people["participant"][own])


def _own_learner(condition: str, tables: Tables, study: TeachingStudy) -> str:
    """What the export says that the condition used, or else what the study file says."""
    known = {label_key(c.name): c.learner for c in study.conditions}
    known |= {label_key(c.name): str(c.switches["learner"]) for c in tables.info.conditions if "learner" in c.switches}
    if label_key(condition) not in known:
        raise UserError(f"study.toml has no condition {condition!r}, so its learner is unknown. Pass --learner.")
    return known[label_key(condition)]


def _actions(tables: Tables, corpus: Corpus, without: Collection[str]) -> dict[str, list[RecordedAction]]:
    classes, pool = {label_key(name): name for name in corpus.classes}, {document.id for document in corpus.pool}
    remedy = "Use the corpus, classes and test split that the trials ran on."
    actions: dict[str, list[RecordedAction]] = {}
    rows = tables["actions"][["participant", "seconds", "action", "item", "label"]]
    for row, participant, seconds, action, item, label in rows.itertuples():
        place = f"{tables.sources['actions']}, row {row}"
        if label and label_key(label) not in classes:
            raise UserError(f"{place}: {label[:60]!r} is no class of the study's corpus. {remedy}")
        if action == "label_doc" and item not in pool:
            raise UserError(f"{place}: {item[:100]!r} is no training document of the study's corpus. {remedy}")
        if action not in without:
            actions.setdefault(participant, []).append(
                RecordedAction(seconds, action, item, label and classes[label_key(label)])
            )
    return actions


def _trials(
    tables: Tables, actions: Mapping[str, list[RecordedAction]], learners: Mapping[str, str], duration: float
) -> tuple[RecordedTrial, ...]:
    """A trial with no times of retraining, or none of its actions, gets its start and its end."""
    last = tables["actions"].groupby("participant")["seconds"].max()
    untimed = last.isna().any()
    logged = {} if untimed else tables["accuracy"].groupby("participant")["seconds"].agg(tuple).to_dict()
    trials = []
    for name, condition, status in tables["participants"][["participant", "condition", "status"]].to_numpy():
        end = duration if untimed else max(last.get(name, 0.0), duration if status == "complete" else 0.0)
        took_part = status == "complete" or name in last
        times = logged.get(name, (0.0, float(end)) if took_part else ())
        own = [action._replace(seconds=end) if untimed else action for action in actions.get(name, ())]
        trials.append(RecordedTrial(name, learners[condition], tuple(own), times))
    return tuple(trials)
