"""The steps that a person takes on each item, and where a log stands in them.

Each step is one action of the same name, which says what round the page was showing and which step it is. `request`
may come before the first. `label` and `revise` answer all the task's questions at once. The browser knows options by
number and items only by their rounds.
"""

from dataclasses import dataclass

from crowdtrial.config.labelling import LabellingCondition
from crowdtrial.config.question_types import Answer
from crowdtrial.config.upgrade import upgrade_labelling_action
from crowdtrial.study.labelling.item_allocation import Screen
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.task import TrialLog

LABEL = "label"
RATE = "rate"
REVISE = "revise"
ANSWER = "answer"
NEXT = "next"
REQUEST = "request"

# These are the rounds of one item. Each shows more of it.
ITEM = "item"
SUGGESTION = "suggestion"
FEEDBACK = "feedback"

NEEDS_ROUND = {REVISE: SUGGESTION, NEXT: FEEDBACK}
"""These steps can be taken only once that round has been shown."""


def steps_of(condition: LabellingCondition, *, has_questions: bool, has_feedback: bool) -> list[str]:
    """Return the names of the steps on each item, in order. Feedback comes last, so that it colours no answer."""
    steps = []
    answers = [LABEL, REVISE] if condition.suggestions == "after" else [LABEL]
    for name in answers:
        steps.append(name)
        if condition.ask_confidence:
            steps.append(RATE)
    if has_questions:
        steps.append(ANSWER)
    if has_feedback:
        steps.append(NEXT)
    return steps


@dataclass(frozen=True)
class ItemState:
    """How far a person has got on their latest item. Before the first, `position` is -1 and there are no rounds."""

    dealt: list[Screen]
    position: int
    first_round: int
    """The number of the item's first round among those of the trial."""
    rounds: list[LogEntry]
    actions: list[LogEntry]
    steps: list[str]

    @property
    def screen(self) -> Screen:
        return self.dealt[self.position]

    @property
    def step(self) -> int:
        """Return the number of the step to take next. Someone who is not sure is not asked how sure they are."""
        last = next((action for action in reversed(self.actions) if action.name != REQUEST), None)
        if last is None:
            return 0
        step: int = last.data["step"] + 1
        was_unsure = last.name in (LABEL, REVISE) and all(answer == "" for answer in last.data["answers"].values())
        rating_is_next = step < len(self.steps) and self.steps[step] == RATE
        return step + 1 if was_unsure and rating_is_next else step

    @property
    def due(self) -> str | None:
        """Return the name of the step to take next, or None once the item is finished."""
        return self.steps[self.step] if self.rounds and self.step < len(self.steps) else None

    @property
    def answers(self) -> list[dict[str, Answer]]:
        """Return the first answers and any revised ones, by question. "Not sure" is the empty string."""
        return [action.data["answers"] for action in self.actions if action.name in (LABEL, REVISE)]

    @property
    def has_requested(self) -> bool:
        return any(action.name == REQUEST for action in self.actions)


def dealt_screens(trial: TrialLog) -> list[Screen]:
    """Return the screens that a trial was dealt, in their order. One that has not started has none."""
    opening = next((entry.data for entry in trial.entries if entry.kind == EntryKind.OPENING), {})
    if "systems" not in opening:
        return [Screen(item) for item in opening.get("items", ())]
    return [Screen(item, tuple(own)) for item, own in zip(opening["items"], opening["systems"], strict=True)]


def actions_of(trial: TrialLog, last: int = 0) -> list[LogEntry]:
    """Return a trial's actions, or only the `last` so many."""
    actions = trial.of(EntryKind.ACTION)[-last:]
    return [action._replace(data=upgrade_labelling_action(action.data)) for action in actions]


def item_state(trial: TrialLog, steps: list[str]) -> ItemState:
    """Read from a trial's log how far the person has got on their latest item."""
    rounds = trial.of(EntryKind.ROUND)
    position = rounds[-1].data["position"] if rounds else -1
    # An item has at most three rounds, and an action for each step and one request, so only the log's end is read.
    item_rounds = [entry for entry in rounds[-3:] if entry.data["position"] == position]
    actions = [action for action in actions_of(trial, len(steps) + 1) if action.data["position"] == position]
    return ItemState(dealt_screens(trial), position, len(rounds) - len(item_rounds), item_rounds, actions, steps)
