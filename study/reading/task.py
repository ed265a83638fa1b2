"""The reading task: a round for each item, in an order of the participant's own."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from crowdtrial.config.design import Block
from crowdtrial.config.reading import MAX_CONFIDENCE, ReadingStudy, WordRule
from crowdtrial.study.corpus import checks
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.reading import actions
from crowdtrial.study.reading.stimuli import load_materials
from crowdtrial.study.reading.tables import material_tables
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog


class ReadingTask:
    """The `Task` in which a participant decides whether a text, shown word by word, is about a topic."""

    def __init__(self, study: ReadingStudy, folder: Path) -> None:
        self.study = study
        self.materials = load_materials(study, folder)
        self._stimuli = {stimulus.item.name: stimulus for stimulus in self.materials.stimuli}

    def facts(self) -> Json:
        tables = material_tables(self.materials)
        rules = word_rules(self.study.corpus.word_language)
        content = json.dumps([tables["items"], tables["words"], *rules.facts.values()])
        return {
            "corpus": {"training": self.materials.training_documents, "credit": self.study.corpus.credit},
            "fingerprint": hashlib.sha256(content.encode()).hexdigest()[:16],
            "tables": tables,
            "trial": {"items": len(self._stimuli)},
            **rules.facts,
        }

    def summary(self) -> list[str]:
        stimuli = self.materials.stimuli
        task = self.study.task
        words = sum(len(stimulus.words) for stimulus in stimuli)
        types = Counter(stimulus.item.type for stimulus in stimuli)
        return [
            f"{len(stimuli)} documents to read, {sum(s.gold for s in stimuli)} of them labelled with their topic",
            f"Types: {', '.join(f'{name} ({count})' for name, count in types.items())}",
            f"Reading all {words:,} words would take {words / task.words_per_second / 60:.0f} minutes; "
            f"the limit is {task.minutes:g}",
            f"Word evidence from {self.materials.training_documents:,} training documents",
            *checks.left_out_lines(self.materials.left_out),
            checks.common_words_line(self._common_words()),
        ]

    def corpora(self) -> list[checks.CorpusReport]:
        """Return the report for `check`. Its pool is the training documents, and its test set those that are read."""
        materials = self.materials
        settings = self.study.corpus
        topics = {stimulus.item.topic: stimulus.topic for stimulus in materials.stimuli}
        problems = list(checks.unnamed_classes(list(topics.values())))
        problems += checks.spelt_alike("types of item", (stimulus.item.type for stimulus in materials.stimuli))
        letters_only = self.study.task.evidence.words is WordRule.LETTERS
        if settings.words == "dualist":
            problems += checks.mangled_words(materials.training, letters_only=letters_only)
        elif letters_only and not settings.language:
            problems.append('task.evidence.words = "letters" needs corpus.words = "dualist". Add that, or remove it.')
        report = checks.CorpusReport(
            name=self.study.name,
            pool=materials.training_documents,
            test=len({stimulus.item.id for stimulus in materials.stimuli}),
            left_out=sum(materials.left_out.values()),
            left_out_reasons=materials.left_out,
            classes=list(topics),
            class_names=list(topics.values()),
            language=settings.language,
            common_words=self._common_words(),
            problems=problems,
        )
        return [report]

    def _common_words(self) -> list[str]:
        return self.materials.lexicon.commonest(checks.COMMON_WORDS)

    def page(self, condition: str) -> Json:
        """Return the pages' settings. The `condition` in them is a bare number, which only simulated readers use."""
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
        number = _items_finished(trial)
        if number < len(trial.of(EntryKind.ROUND)) or self.is_done(trial):
            return []
        order = trial.rng(self.study.seed).permutation(len(self._stimuli))
        stimulus = self.materials.stimuli[order[number]]
        shown = {"item": stimulus.item.name, "words": len(stimulus.words)}
        return [LogEntry(f"round:{number}", EntryKind.ROUND, "item", seconds, shown, seconds)]

    def shown(self, trial: TrialLog) -> Json:
        rounds = trial.of(EntryKind.ROUND)
        stimulus = self._stimuli[rounds[-1].data["item"]]
        return {"round": len(rounds) - 1, "question": stimulus.question, "words": list(stimulus.words)}

    def state(self, trial: TrialLog) -> Json:
        number = len(trial.of(EntryKind.ROUND)) - 1
        done = actions.actions_on(trial, number)
        decided = done.get(actions.DECIDE)
        return {
            "started": actions.START in done,
            "yes": decided.data["yes"] if decided else None,
            "progress": actions.furthest_progress(trial, number),
        }

    def is_done(self, trial: TrialLog) -> bool:
        return _items_finished(trial) >= len(self._stimuli)

    def share_done(self, trial: TrialLog) -> float:
        return _items_finished(trial) / len(self._stimuli)

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """Score the trial: the share of all items on which the answer agrees with the corpus."""
        rounds = trial.of(EntryKind.ROUND)
        agreeing = sum(
            action.data["yes"] == self._stimuli[rounds[action.data["round"]].data["item"]].gold
            for action in trial.of(EntryKind.ACTION)
            if action.name == actions.DECIDE
        )
        return [
            LogEntry("score", EntryKind.SCORE, "agreement", seconds, {"value": agreeing / len(self._stimuli)}, seconds)
        ]


def design_problems(study: ReadingStudy, task_of: Callable[[Block], ReadingTask]) -> list[str]:
    """Find an item whose type or evidence differs between blocks, since the tables hold each item only once."""
    known: dict[tuple[str | None, str], object] = {}
    blocks = [block for sequence in study.sequences for block in sequence.blocks]
    for corpus, task in dict.fromkeys((block.corpus, task_of(block)) for block in blocks):
        for stimulus in task.materials.stimuli:
            settings = stimulus.item.type, task.study.task.evidence
            if known.setdefault((corpus, stimulus.item.name), settings) != settings:
                return [f"Blocks differ in the type or the evidence settings of {stimulus.item.name}. Make them agree."]
    return []


def _items_finished(trial: TrialLog) -> int:
    return sum(action.name == actions.RATE for action in trial.of(EntryKind.ACTION))
