"""The reading task: a round for each item, in an order of the participant's own."""

import hashlib
import json
from collections import Counter
from pathlib import Path

from crowdtrial.config.reading import MAX_CONFIDENCE, ReadingStudy
from crowdtrial.study.reading import actions
from crowdtrial.study.reading.stimuli import load_materials
from crowdtrial.study.reading.tables import material_tables
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog


class ReadingTask:
    def __init__(self, study: ReadingStudy, folder: Path) -> None:
        self.study = study
        self.materials = load_materials(study, folder)
        self._stimuli = {stimulus.item.name: stimulus for stimulus in self.materials.stimuli}

    def facts(self) -> Json:
        tables = material_tables(self.materials)
        return {
            "corpus": {"training": self.materials.training_documents, "credit": self.study.corpus.credit},
            "fingerprint": hashlib.sha256(json.dumps([tables["items"], tables["words"]]).encode()).hexdigest()[:16],
            "tables": tables,
        }

    def summary(self) -> list[str]:
        stimuli, task = self.materials.stimuli, self.study.task
        words = sum(len(stimulus.words) for stimulus in stimuli)
        types = Counter(stimulus.item.type for stimulus in stimuli)
        return [
            f"{len(stimuli)} documents to read, {sum(s.gold for s in stimuli)} of them labelled with their topic",
            f"Types: {', '.join(f'{name} ({count})' for name, count in types.items())}",
            f"Reading all {words:,} words would take {words / task.words_per_second / 60:.0f} minutes; "
            f"the limit is {task.minutes:g}",
            f"Word evidence from {self.materials.training_documents:,} training documents",
        ]

    def page(self, condition: str) -> Json:
        """`condition` is for simulated readers, as a number that means nothing to a person."""
        return {
            "items": len(self._stimuli),
            "words_per_second": self.study.task.words_per_second,
            "question": self.study.task.question,
            "max_confidence": MAX_CONFIDENCE,
            "condition": [known.name for known in self.study.conditions].index(condition),
        }

    def accept(self, trial: TrialLog, name: str, data: Json) -> Json:
        return actions.accept(trial, name, data)

    def respond(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        number = _rated(trial)
        if number < len(trial.of(EntryKind.ROUND)) or self.is_done(trial):
            return []
        stimulus = self.materials.stimuli[trial.rng(self.study.seed).permutation(len(self._stimuli))[number]]
        shown = {"item": stimulus.item.name, "words": len(stimulus.words)}
        return [LogEntry(f"round:{number}", EntryKind.ROUND, "item", seconds, shown, seconds)]

    def shown(self, trial: TrialLog) -> Json:
        rounds = trial.of(EntryKind.ROUND)
        stimulus = self._stimuli[rounds[-1].data["item"]]
        return {"round": len(rounds) - 1, "question": stimulus.question, "words": list(stimulus.words)}

    def state(self, trial: TrialLog) -> Json:
        done = actions.actions_on(trial, len(trial.of(EntryKind.ROUND)) - 1)
        decided = done.get(actions.DECIDE)
        return {"started": actions.START in done, "yes": decided.data["yes"] if decided else None}

    def is_done(self, trial: TrialLog) -> bool:
        return _rated(trial) >= len(self._stimuli)

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """The score is the share of all items on which the answer agrees with the corpus."""
        rounds = trial.of(EntryKind.ROUND)
        agreeing = sum(
            action.data["yes"] == self._stimuli[rounds[action.data["round"]].data["item"]].gold
            for action in trial.of(EntryKind.ACTION)
            if action.name == actions.DECIDE
        )
        return [
            LogEntry("score", EntryKind.SCORE, "agreement", seconds, {"value": agreeing / len(self._stimuli)}, seconds)
        ]


def _rated(trial: TrialLog) -> int:
    return sum(action.name == actions.RATE for action in trial.of(EntryKind.ACTION))
