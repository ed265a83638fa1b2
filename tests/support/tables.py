"""Small made-up teaching tables, and their report without the time that its files take."""

import json

import numpy as np
import pandas as pd

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.pipeline import build_report
from crowdtrial.analysis.report.model import Note
from crowdtrial.files.tables import write_csv

ACTIONS = ["participant", "seconds", "action", "item", "label", "gold"]
CLASSES = ["cats", "dogs"]


def made_up(levels=None, people=8, words=("dualist",), seed=0):
    """`levels` gives each condition's typical final accuracy. The conditions in `words` label words too."""
    generator = np.random.default_rng(seed)
    participants, actions, accuracy = [], [], []
    for condition, level in (levels or {"passive": 0.62, "dualist": 0.85}).items():
        for _ in range(people):
            name = f"p{len(participants) + 1:03}"
            participants.append((name, "pets", condition, "complete"))
            times = np.sort(generator.uniform(1, 59, 6)).round(2)
            final = level + generator.normal(0, 0.03)
            accuracy += [(name, t, round(0.5 + (final - 0.5) * t / times[-1], 4)) for t in [0.0, *times]]
            documents = generator.integers(8, 14)
            for at in range(documents):
                label = CLASSES[(at + (at < generator.integers(3))) % 2]
                actions.append((name, 1.5 + 3 * at, "label_doc", f"d{at}", label, CLASSES[at % 2]))
            for at in range(generator.integers(2, 12) if condition in words else 0):
                action = "label_word" if at < 3 or generator.random() < 0.3 else "volunteer_word"
                actions.append((name, 3.25 + 4 * at, action, f"w{at}", generator.choice(CLASSES), ""))
    return {
        "participants": pd.DataFrame(participants, columns=["participant", "task", "condition", "status"]),
        "actions": pd.DataFrame(actions, columns=ACTIONS),
        "accuracy": pd.DataFrame(accuracy, columns=["participant", "seconds", "accuracy"]),
    }


def one_person(actions, **columns):
    """`actions` are rows without the participant."""
    person = {"participant": "p1", "task": "pets", "condition": "only", "status": "complete", **columns}
    rows = pd.DataFrame([("p1", *row) for row in actions], columns=ACTIONS)
    return {"participants": pd.DataFrame([person]), "actions": rows}


def write_folder(folder, frames, info=None):
    folder.mkdir(parents=True, exist_ok=True)
    for stem, frame in frames.items():
        write_csv(frame, folder / f"{stem}.csv")
    if info is not None:
        (folder / "study.json").write_text(json.dumps(info))
    return folder


def report_of(*studies, keep_all=False, seed=None):
    studies = [tables_from(study) if isinstance(study, dict) else study for study in studies]
    cohorts = cohorts_of(studies, keep_all=keep_all, seed=seed)
    return build_report(cohorts, studies, seed)


def table(report, name):
    return next(table.data for table in report.tables if table.name == name)


def notes(report):
    return " ".join(str(block) for section in report.sections for block in section.blocks if isinstance(block, Note))
