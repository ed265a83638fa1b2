"""Write a small reading study on made-up documents, and simulate readers who take it without a server."""

import tomllib

import numpy as np
import pandas as pd
import tomlkit

from crowdtrial.config.load import load_study, parse_study
from crowdtrial.config.presets import preset_text
from crowdtrial.study.reading.runner import RUNNER
from crowdtrial.study.task import TrialLog
from crowdtrial.study.trials.intake import SentAction, accept_actions
from devtools.corpora import write_corpus


def write_study(folder, **task):
    """Write the reading preset, adapted to the made-up corpus. `task` replaces settings of its [task] table."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = tomlkit.parse(preset_text("reading"))
    settings["corpus"]["path"] = "corpus.csv"
    RUNNER.adapt(settings, write_corpus(folder / "corpus.csv"))
    settings["task"].update(task)
    (folder / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    return folder


def own_task(folder, **task):
    return RUNNER.open_task(load_study(write_study(folder, **task)), folder)


def papers_task(corpus):
    settings = tomllib.loads(preset_text("reading"))
    settings["corpus"]["path"] = corpus.name
    return RUNNER.open_task(parse_study(settings), corpus.parent)


def send(task, trial, name, data, seconds=1.0):
    """Return the trial after the action and the task's response, and the reason if the action was refused."""
    action = SentAction(id=str(len(trial.entries)), name=name, seconds=seconds, data=data)
    intake = accept_actions(task.accept, trial, [action], seconds, np.inf)
    trial = trial.plus(intake.entries)
    return trial.plus(task.respond(trial, seconds)), next(iter(intake.refused.values()), None)


def begin(task, pseudonym="p1", condition="speed"):
    trial = TrialLog(pseudonym, condition, [])
    return trial.plus(task.respond(trial, 0))


def play(task, player, trial):
    seconds = 0
    while not task.is_done(trial):
        for step in player(task.shown(trial), task.state(trial)):
            seconds += step.pause
            trial, refused = send(task, trial, step.name, step.data, seconds)
            assert not refused
    return trial


def simulate(task, per_condition, spammers=0, seed=0):
    """Return the frames and the study.json of a simulated export. The names of spammers start with `spam`."""
    rng = np.random.default_rng(seed)
    recruit = RUNNER.crowd(task)
    study = task.study
    people = [(f"{c.name}{n:02}", c.name) for c in study.conditions for n in range(per_condition)]
    people += [(f"spam{n:02}", study.conditions[0].name) for n in range(spammers)]
    trials = [
        play(task, recruit(task.page(condition), rng, name.startswith("spam")), begin(task, name, condition))
        for name, condition in people
    ]
    frames = {name: pd.DataFrame(table) for name, table in task.facts()["tables"].items()}
    frames |= RUNNER.tables(study, trials)
    frames["participants"] = pd.DataFrame(people, columns=["participant", "condition"]).assign(
        task=study.name, status="complete"
    )
    settings = study.model_dump(mode="json", include={"task", "conditions"})
    return frames, {"kind": "reading", "simulated": True, **settings}
