"""The labelling task. The log opens with the items that were dealt, and has a round for each thing that is revealed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import mean

from crowdtrial.config.errors import UserError
from crowdtrial.config.item_questions import ItemQuestion
from crowdtrial.config.labelling import LabellingCondition, LabellingSettings, LabellingStudy
from crowdtrial.config.question_types import Answer
from crowdtrial.config.questions import Question
from crowdtrial.study.corpus.checks import CorpusReport
from crowdtrial.study.labelling import actions, check
from crowdtrial.study.labelling.coverage import answers_by_unit
from crowdtrial.study.labelling.display import Display
from crowdtrial.study.labelling.item_allocation import Screen, with_attention_items
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.labelling.steps import (
    ANSWER,
    FEEDBACK,
    ITEM,
    LABEL,
    NEEDS_ROUND,
    RATE,
    REVISE,
    SUGGESTION,
    ItemState,
    actions_of,
    dealt_screens,
    item_state,
    steps_of,
)
from crowdtrial.study.labelling.suggestions import highlight_classes
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog, TrialPosition


class LabellingTask:
    """The `Task` in which a participant answers questions about one item after another."""

    def __init__(self, study: LabellingStudy, folder: Path) -> None:
        for condition in study.conditions:
            _check_sources(condition, study.task)
        self.study = study
        self.materials = LabellingMaterials(study, folder)
        self.display = Display(study, self.materials)
        self._last_state: tuple[TrialLog, ItemState] | None = None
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
        """Return the questions of the questionnaires that come after each item, in that person's order."""
        due = (each for each in self.study.questionnaires if each.when == "after_each_item")
        return [question for each in due for question in each.shown_to(pseudonym, [condition], self.study.seed)]

    def page(self, condition: str) -> Json:
        """Return the pages' settings. The `condition` in them is a bare number, which only simulated workers use."""
        task = self.study.task
        corpus = self.materials.corpus
        settings = self._conditions[condition]
        return {
            "classes": list(corpus.names),
            "highlight_classes": list(corpus.names or highlight_classes(task, corpus)),
            "most_outputs": self.materials.most_outputs if task.has_several_outputs else 0,
            "percents": list(task.confidence_percents),
            "suggestions": settings.suggestions,
            "prefill": settings.prefill,
            "shows": settings.shows,
            "steps": self._steps[condition],
            "condition": list(self._conditions).index(condition),
        }

    def opening(self, trial: TrialLog, position: TrialPosition) -> list[LogEntry]:
        """Deal the trial's items, and return the entry that records them."""
        materials = self.materials
        earlier = [entry.data for log in position.earlier for entry in log.of(EntryKind.OPENING)]
        answered = None if position.peers is None else answers_by_unit(position.peers)
        screens, attention = materials.deal(
            position.seat,
            {mark for data in earlier for mark in data["marks"]},
            practice=position.is_practice,
            reserved={mark for data in earlier for mark in data.get("reserved", ())},
            answered=answered,
        )
        dealt = self._in_order(screens, attention, trial, answered or {})
        data: Json = {"items": [screen.item for screen in dealt], "marks": [materials.mark(screen) for screen in dealt]}
        if self.study.task.outputs:
            data["systems"] = [list(screen.systems) for screen in dealt]
        if position.is_practice and materials.deck.is_same_for_all:
            data["reserved"] = [materials.input_marks[screen.item] for screen in dealt]
        return [LogEntry("dealt", EntryKind.OPENING, "dealt", 0, data)]

    def _in_order(
        self, screens: list[Screen], attention: list[Screen], trial: TrialLog, answered: Mapping[Screen, int]
    ) -> list[Screen]:
        """Return a trial's screens in its own order, with the attention items among them on sides drawn by lot.

        Those that fewest people have `answered` come first, so that a time limit does not leave them out again.
        """
        seed = self.study.seed
        is_shuffled = self.study.task.order == "shuffled"
        rng = Random(f"{seed} {trial.pseudonym} {trial.block}" if is_shuffled else seed)
        if is_shuffled:
            screens = sorted(screens, key=lambda _: rng.random())
            attention = sorted(attention, key=lambda _: rng.random())
        screens = sorted(screens, key=lambda screen: answered.get(screen.unit, 0))
        sides = Random(f"{seed} {trial.pseudonym} {trial.block} sides")
        attention = [Screen(each.item, tuple(sorted(each.systems, key=lambda _: sides.random()))) for each in attention]
        return with_attention_items(screens, attention, rng)

    def accept(self, trial: TrialLog, name: str, data: Json) -> Json:
        state = self._item_state(trial)
        item = self.materials.item(state.screen)
        context = actions.checked_context(name, data, state, self._conditions[trial.condition], item)
        if name in (LABEL, REVISE):
            return actions.checked_item_answers(data, item, item.asked_in(trial.condition)) | context
        if name == RATE:
            return actions.checked_confidence(data, self.study.task.confidence_percents) | context
        if name == ANSWER:
            return actions.checked_answers(data, self.questions(trial.condition, trial.pseudonym)) | context
        return context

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
        if name is None or position == state.count or any(entry.key == key for entry in state.rounds):
            return []
        shown = {"position": position, "item": state.screen_at(position).item}
        return [LogEntry(key, EntryKind.ROUND, name, seconds, shown, seconds)]

    def shown(self, trial: TrialLog) -> Json:
        """Return all that has been revealed of the item, and nothing else."""
        state = self._item_state(trial)
        condition = self._conditions[trial.condition]
        item = self.materials.item(state.screen)
        questions = item.asked_in(trial.condition)
        revealed = {entry.name for entry in state.rounds}
        is_helped = condition.suggestions in ("none", "before") or SUGGESTION in revealed
        shown: Json = {
            "round": state.first_round + len(state.rounds) - 1,
            "position": state.position,
            "count": state.count,
            **self.display.content(item, questions, highlights=is_helped and condition.highlights),
        }
        if is_helped and condition.shows:
            shown["help"] = self.display.help(item, questions, condition.shows)
        if FEEDBACK in revealed:
            gold = _values(questions, item.gold)
            given = state.answers[-1]
            right = [q.name for q in questions if q.name in gold and q.name in given and _is_right(q, given, item)]
            shown["feedback"] = {"gold": gold, "right": right}
        return shown

    def state(self, trial: TrialLog) -> Json:
        state = self._item_state(trial)
        questions = self.materials.item(state.screen).questions if state.answers else ()
        given = [_values(questions, answers) for answers in state.answers]
        return {"step": state.step, "given": given, "requested": state.has_requested}

    def is_done(self, trial: TrialLog) -> bool:
        state = self._item_state(trial)
        return state.due is None and state.position == state.count - 1

    def share_done(self, trial: TrialLog) -> float:
        state = self._item_state(trial)
        finished = state.position + (state.due is None)
        return finished / state.count

    def conclude(self, trial: TrialLog, seconds: float) -> list[LogEntry]:
        """Score the trial: the mean credit for the last answers to the items that have gold ones, answered or not.

        Attention items count only if no other item has a gold answer.
        """
        given = {a.data["position"]: a.data["answers"] for a in actions_of(trial) if a.name in (LABEL, REVISE)}
        credits: dict[bool, list[float]] = {False: [], True: []}
        for position, screen in enumerate(dealt_screens(trial)):
            item = self.materials.item(screen)
            graded = [question for question in item.asked_in(trial.condition) if question.name in item.gold]
            if graded:
                answers = given.get(position, {})
                credits[item.is_attention].append(mean(_credit(question, answers, item) for question in graded))
        scored = credits[False] or credits[True]
        if not scored:
            return []
        value = sum(scored) / len(scored)
        return [LogEntry("score", EntryKind.SCORE, "label_accuracy", seconds, {"value": value}, seconds)]

    def _item_state(self, trial: TrialLog) -> ItemState:
        """Return where a log stands. One request asks this of the same log several times, so the last is kept."""
        last = self._last_state
        if last is None or last[0] is not trial:
            last = self._last_state = trial, item_state(trial, self._steps[trial.condition])
        return last[1]


def _values(questions: Sequence[ItemQuestion], answers: Mapping[str, Answer]) -> dict[str, list[str]]:
    """Return answers as their widgets take them."""
    return {each.name: each.rules.values(each, answers[each.name]) for each in questions if each.name in answers}


def _is_right(question: ItemQuestion, answers: Mapping[str, Answer], item: Item) -> bool:
    return question.is_right(answers[question.name], item.gold[question.name])


def _credit(question: ItemQuestion, answers: Mapping[str, Answer], item: Item) -> float:
    if question.name not in answers:
        return 0.0
    return question.rules.score(question, answers[question.name], item.gold[question.name])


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
    if not any(not each.conditions or condition.name in each.conditions for each in task.item_questions()):
        raise UserError(f"The condition {condition.name!r} is asked none of task.questions. Check their conditions.")
