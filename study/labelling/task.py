"""The labelling task. The log opens with the items that were dealt, and has a round for each thing that is revealed."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from crowdtrial.config.errors import UserError
from crowdtrial.config.labelling import LabellingCondition, LabellingSettings, LabellingStudy
from crowdtrial.config.questions import Question
from crowdtrial.study.corpus.checks import CorpusReport
from crowdtrial.study.corpus.emails import blot_out_emails
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.labelling import actions, check
from crowdtrial.study.labelling.highlights import pieces, spans_of_words
from crowdtrial.study.labelling.item_allocation import with_attention_items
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
    item_state,
    steps_of,
)
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog, TrialPosition, shortened


class LabellingTask:
    """The `Task` in which a participant labels one item after another."""

    def __init__(self, study: LabellingStudy, folder: Path) -> None:
        for condition in study.conditions:
            _check_sources(condition, study.task)
        self.study = study
        self.materials = load_materials(study, folder)
        self.labels = [*self.materials.corpus.classes, *([""] if study.task.not_sure else [])]
        """These are the answers on offer, which the browser knows by number."""
        self._class_numbers = {label: number for number, label in enumerate(self.materials.corpus.classes)}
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
        """Return the questions that are asked after each item, in that person's order."""
        due = (each for each in self.study.questionnaires if each.when == "after_each_item")
        return [question for each in due for question in each.shown_to(pseudonym, [condition], self.study.seed)]

    def page(self, condition: str) -> Json:
        """Return the pages' settings. The `condition` in them is a bare number, which only simulated workers use."""
        task = self.study.task
        settings = self._conditions[condition]
        return {
            "classes": list(self.materials.corpus.names),
            "question": task.question,
            "not_sure": task.not_sure,
            "percents": list(task.confidence_percents),
            "suggestions": settings.suggestions,
            "shows": settings.shows,
            "steps": self._steps[condition],
            "condition": list(self._conditions).index(condition),
        }

    def opening(self, trial: TrialLog, position: TrialPosition) -> list[LogEntry]:
        """Deal the trial's items, and return the entry that records them."""
        task = self.study.task
        seed = self.study.seed
        seen_items = {
            mark for log in position.earlier for entry in log.of(EntryKind.OPENING) for mark in entry.data["marks"]
        }
        items, attention = self.materials.deal(task, position.seat, seen_items, practice=position.is_practice)
        rng = Random(seed if task.order == "fixed" else f"{seed} {trial.pseudonym} {trial.block}")
        if task.order == "shuffled":
            items.sort(key=lambda _: rng.random())
            attention.sort(key=lambda _: rng.random())
        dealt = with_attention_items(items, attention, rng)
        marks = [self.materials.items[name].fingerprint for name in dealt]
        return [LogEntry("dealt", EntryKind.OPENING, "dealt", 0, {"items": dealt, "marks": marks})]

    def accept(self, trial: TrialLog, name: str, data: Json) -> Json:
        state = self._item_state(trial)
        context = actions.checked_context(name, data, state, self._conditions[trial.condition], self._item(state))
        questions = self.questions(trial.condition, trial.pseudonym) if name == ANSWER else []
        return actions.checked_answer(name, data, self.labels, self.study.task.confidence_percents, questions) | context

    def respond(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        state = self._item_state(trial)
        position = state.position
        name = NEEDS_ROUND.get(state.due or "")
        if state.due is None:
            position += 1
            name = ITEM
        elif state.due == LABEL and state.has_requested:
            name = SUGGESTION
        key = f"{name}:{position}"
        if name is None or position == len(state.dealt) or any(entry.key == key for entry in state.rounds):
            return []
        shown = {"position": position, "item": state.dealt[position]}
        return [LogEntry(key, EntryKind.ROUND, name, seconds, shown, seconds)]

    def shown(self, trial: TrialLog) -> Json:
        """Return all that has been revealed of the item, and nothing else."""
        state = self._item_state(trial)
        condition = self._conditions[trial.condition]
        item = self._item(state)
        revealed = {entry.name for entry in state.rounds}
        is_helped = condition.suggestions in ("none", "before") or SUGGESTION in revealed
        shown: Json = {
            "round": state.first_round + len(state.rounds) - 1,
            "position": state.position,
            "count": len(state.dealt),
            "text": self.display(item.text),
        }
        if is_helped and condition.shows:
            shown["help"] = self._shown_advice(item, condition.shows)
        if FEEDBACK in revealed:
            shown["feedback"] = {"label": self._class_numbers.get(item.gold)}
        return shown

    def display(self, text: str) -> str:
        """Return a text as participants see it. Each character keeps its position."""
        return shortened(blot_out_emails(text) if self.study.task.mask_emails else text)

    def _shown_advice(self, item: Item, parts: Sequence[str]) -> Json:
        """Return those `parts` of the model's advice that the condition shows, as the browser takes them."""
        advice = item.advice
        marked = []
        if "highlights" in parts:
            text = self.display(item.text)
            rules = word_rules(self.study.corpus.word_language)
            for piece, label in pieces(text, advice.spans or spans_of_words(text, advice.words, rules)):
                marked.append(
                    {"text": piece} if label is None else {"text": piece, "label": self._class_numbers.get(label)}
                )
        every = {
            "label": self._class_numbers.get(advice.label),
            "confidence": None if advice.confidence is None else round(100 * advice.confidence),
            "explanation": self.display(advice.explanation),
            "highlights": marked,
        }
        return {part: every[part] for part in parts}

    def state(self, trial: TrialLog) -> Json:
        state = self._item_state(trial)
        choices = [self.labels.index(label) for label in state.labels]
        return {"step": state.step, "choices": choices, "requested": state.has_requested}

    def is_done(self, trial: TrialLog) -> bool:
        state = self._item_state(trial)
        return state.due is None and state.position == len(state.dealt) - 1

    def share_done(self, trial: TrialLog) -> float:
        state = self._item_state(trial)
        finished = state.position + (state.due is None)
        return finished / len(state.dealt)

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """Score the trial: the share of the items with a gold label, answered or not, whose last answer equals it.

        Attention items count only if no other item has a gold label.
        """
        dealt = [self.materials.items[name] for name in self._item_state(trial).dealt]
        with_gold = [item for item in dealt if item.gold]
        scored = [item for item in with_gold if not item.is_attention] or with_gold
        if not scored:
            return []
        given = {a.data["item"]: a.data["label"] for a in trial.of(EntryKind.ACTION) if a.name in (LABEL, REVISE)}
        value = sum(given.get(item.id) == item.gold for item in scored) / len(scored)
        return [LogEntry("score", EntryKind.SCORE, "label_accuracy", seconds, {"value": value}, seconds)]

    def _item_state(self, trial: TrialLog) -> ItemState:
        return item_state(trial, self._steps[trial.condition])

    def _item(self, state: ItemState) -> Item:
        return self.materials.items[state.item]


def _check_sources(condition: LabellingCondition, task: LabellingSettings) -> None:
    """Refuse a condition that shows a part of the advice which no setting supplies."""
    sources = {
        "label": ("suggestions", task.has_model, "task.suggestion_column or task.learner"),
        "confidence": ("confidence", task.learner or task.confidence_column, "task.confidence_column or task.learner"),
        "explanation": ("explanations", task.explanation_column, "task.explanation_column"),
        "highlights": ("highlights", task.learner or task.highlights_column, "task.highlights_column or task.learner"),
    }
    for shown in condition.shows:
        what, source, setting = sources[shown]
        if not source:
            raise UserError(f"The condition {condition.name!r} shows the model's {what}, so it needs {setting}.")
