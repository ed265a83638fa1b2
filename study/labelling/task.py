"""The labelling task. The log opens with the items that were dealt, and has a round for each thing that is revealed."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from crowdtrial.config.errors import UserError
from crowdtrial.config.labelling import LabellingCondition, LabellingSettings, LabellingStudy
from crowdtrial.config.questions import Question
from crowdtrial.study.corpus.checks import CorpusReport
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.labelling import actions, check
from crowdtrial.study.labelling.highlights import pieces, spans_of_words
from crowdtrial.study.labelling.item_allocation import mixed_in
from crowdtrial.study.labelling.items import Item, load_materials
from crowdtrial.study.labelling.steps import (
    ANSWER,
    FEEDBACK,
    ITEM,
    LABEL,
    NEEDS_ROUND,
    REVISE,
    SUGGESTION,
    ItemState,
    progress_of,
    steps_of,
)
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog, TrialPosition, shortened


class LabellingTask:
    def __init__(self, study: LabellingStudy, folder: Path) -> None:
        for condition in study.conditions:
            _check_sources(condition, study.task)
        self.study = study
        self.materials = load_materials(study, folder)
        self.labels = [*self.materials.corpus.classes, *([""] if study.task.not_sure else [])]
        """The answers on offer, by the browser's numbers."""
        self._numbers = {label: number for number, label in enumerate(self.materials.corpus.classes)}
        self._conditions = {condition.name: condition for condition in study.conditions}
        self._steps = {
            c.name: steps_of(c, has_questions=bool(self.questions(c.name)), has_feedback=study.has_feedback(c.name))
            for c in study.conditions
        }

    def facts(self) -> Json:
        return check.facts(self.study, self.materials)

    def summary(self) -> list[str]:
        return list(check.summary(self.study, self.materials))

    def corpora(self) -> list[CorpusReport]:
        return [check.corpus_report(self.study, self.materials)]

    def questions(self, condition: str, pseudonym: str = "") -> list[Question]:
        """Those asked after each item, in that person's order."""
        due = (each for each in self.study.questionnaires if each.when == "after_each_item")
        return [question for each in due for question in each.shown_to(pseudonym, [condition], self.study.seed)]

    def page(self, condition: str) -> Json:
        """`condition` is for simulated workers, as a number that means nothing to a person."""
        task, own = self.study.task, self._conditions[condition]
        return {
            "classes": list(self.materials.corpus.names),
            "question": task.question,
            "not_sure": task.not_sure,
            "percents": list(task.confidence_percents),
            "suggestions": own.suggestions,
            "shows": own.shows,
            "steps": self._steps[condition],
            "condition": list(self._conditions).index(condition),
        }

    def opening(self, trial: TrialLog, place: TrialPosition) -> list[LogEntry]:
        task, seed = self.study.task, self.study.seed
        met = {mark for log in place.earlier for entry in log.of(EntryKind.OPENING) for mark in entry.data["marks"]}
        items, checks = self.materials.deal(task, place.seat, met, practice=place.is_practice)
        rng = Random(seed if task.order == "fixed" else f"{seed} {trial.pseudonym} {trial.block}")
        if task.order == "shuffled":
            items, checks = (sorted(part, key=lambda _: rng.random()) for part in (items, checks))
        dealt = mixed_in(items, checks, rng)
        marks = [self.materials.items[name].mark for name in dealt]
        return [LogEntry("dealt", EntryKind.OPENING, "dealt", 0, {"items": dealt, "marks": marks})]

    def accept(self, trial: TrialLog, name: str, data: Json) -> Json:
        progress = self._progress(trial)
        place = actions.placed(name, data, progress, self._conditions[trial.condition], self._item(progress))
        questions = self.questions(trial.condition, trial.pseudonym) if name == ANSWER else []
        return actions.content(name, data, self.labels, self.study.task.confidence_percents, questions) | place

    def respond(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        progress = self._progress(trial)
        position, name = progress.position, NEEDS_ROUND.get(progress.due or "")
        if progress.due is None:
            position, name = position + 1, ITEM
        elif progress.due == LABEL and progress.has_requested:
            name = SUGGESTION
        key = f"{name}:{position}"
        if name is None or position == len(progress.dealt) or any(entry.key == key for entry in progress.rounds):
            return []
        shown = {"position": position, "item": progress.dealt[position]}
        return [LogEntry(key, EntryKind.ROUND, name, seconds, shown, seconds)]

    def shown(self, trial: TrialLog) -> Json:
        """All that has been revealed of the item, and nothing else."""
        progress, condition = self._progress(trial), self._conditions[trial.condition]
        item, revealed = self._item(progress), {entry.name for entry in progress.rounds}
        is_helped = condition.suggestions in ("none", "before") or SUGGESTION in revealed
        shown: Json = {
            "round": progress.first_round + len(progress.rounds) - 1,
            "position": progress.position,
            "count": len(progress.dealt),
            "text": shortened(item.text),
        }
        if is_helped and condition.shows:
            shown["help"] = self._help(item, condition.shows)
        return shown | {"feedback": {"label": self._numbers.get(item.gold)}} if FEEDBACK in revealed else shown

    def _help(self, item: Item, parts: Sequence[str]) -> Json:
        advice, marked = item.advice, []
        if "highlights" in parts:
            text, rules = shortened(item.text), word_rules(self.study.corpus.language)
            for piece, label in pieces(text, advice.spans or spans_of_words(text, advice.words, rules)):
                marked.append({"text": piece} if label is None else {"text": piece, "label": self._numbers.get(label)})
        every = {
            "label": self._numbers.get(advice.label),
            "confidence": None if advice.confidence is None else round(100 * advice.confidence),
            "explanation": shortened(advice.explanation),
            "highlights": marked,
        }
        return {part: every[part] for part in parts}

    def state(self, trial: TrialLog) -> Json:
        progress = self._progress(trial)
        choices = [self.labels.index(label) for label in progress.labels]
        return {"step": progress.step, "choices": choices, "requested": progress.has_requested}

    def is_done(self, trial: TrialLog) -> bool:
        progress = self._progress(trial)
        return progress.due is None and progress.position == len(progress.dealt) - 1

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """The score is the share of the items with a gold label, answered or not, whose last answer equals it."""
        known = [item for name in self._progress(trial).dealt if (item := self.materials.items[name]).gold]
        if not (scored := [item for item in known if not item.is_attention] or known):
            return []
        given = {a.data["item"]: a.data["label"] for a in trial.of(EntryKind.ACTION) if a.name in (LABEL, REVISE)}
        value = sum(given.get(item.id) == item.gold for item in scored) / len(scored)
        return [LogEntry("score", EntryKind.SCORE, "label_accuracy", seconds, {"value": value}, seconds)]

    def _progress(self, trial: TrialLog) -> ItemState:
        return progress_of(trial, self._steps[trial.condition])

    def _item(self, progress: ItemState) -> Item:
        return self.materials.items[progress.item]


def _check_sources(condition: LabellingCondition, task: LabellingSettings) -> None:
    sources = {
        "label": ("suggestions", task.has_model, "task.suggestion_column or task.learner"),
        "confidence": ("confidence", task.learner or task.confidence_column, "task.confidence_column or task.learner"),
        "explanation": ("explanations", task.explanation_column, "task.explanation_column"),
        "highlights": ("highlights", task.learner or task.highlights_column, "task.highlights_column or task.learner"),
    }
    for what, source, setting in map(sources.__getitem__, condition.shows):
        if not source:
            raise UserError(f"The condition {condition.name!r} shows the model's {what}, so it needs {setting}.")
