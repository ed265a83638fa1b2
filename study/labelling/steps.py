"""The steps that a person takes on each item, and where a log stands in them.

Each step is one action of the same name, which says what round the page was showing and which step it is. `request`
may come before the first. `label` and `revise` answer all the task's questions at once. The browser knows options by
number and items only by their rounds.
"""

from dataclasses import dataclass
from itertools import islice

from crowdtrial.config.labelling import LabellingCondition
from crowdtrial.config.question_types import Answer
from crowdtrial.config.upgrade import upgrade_labelling_action
from crowdtrial.study.labelling.item_allocation import Screen
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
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

    opening: Json
    """What the log's opening says was dealt."""
    position: int
    first_round: int
    """The number of the item's first round among those of the trial."""
    rounds: list[LogEntry]
    actions: list[LogEntry]
    steps: list[str]

    @property
    def screen(self) -> Screen:
        return self.screen_at(self.position)

    @property
    def count(self) -> int:
        """Return how many screens the trial has."""
        return len(self.opening["items"])

    def screen_at(self, position: int) -> Screen:
        return _screen_at(self.opening, position)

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
    opening = _opening_of(trial)
    return [_screen_at(opening, position) for position in range(len(opening["items"]))]


def _opening_of(trial: TrialLog) -> Json:
    return next((entry.data for entry in trial.entries if entry.kind == EntryKind.OPENING), {"items": ()})


def _screen_at(opening: Json, position: int) -> Screen:
    systems = opening["systems"][position] if "systems" in opening else ()
    return Screen(opening["items"][position], tuple(systems))


def actions_of(trial: TrialLog) -> list[LogEntry]:
    return list(map(_in_todays_shape, trial.of(EntryKind.ACTION)))


def _in_todays_shape(action: LogEntry) -> LogEntry:
    return action._replace(data=upgrade_labelling_action(action.data))


def item_state(trial: TrialLog, steps: list[str]) -> ItemState:
    """Read from a trial's log how far the person has got on their latest item. Each request does so several times."""
    rounds = trial.of(EntryKind.ROUND)
    position = rounds[-1].data["position"] if rounds else -1
    # An item has at most three rounds, and an action for each step and one request, so only the log's end is read.
    item_rounds = [entry for entry in rounds[-3:] if entry.data["position"] == position]
    latest_first = (entry for entry in reversed(trial.entries) if entry.kind == EntryKind.ACTION)
    latest = list(islice(latest_first, len(steps) + 1))
    actions = [_in_todays_shape(action) for action in reversed(latest) if action.data["position"] == position]
    return ItemState(_opening_of(trial), position, len(rounds) - len(item_rounds), item_rounds, actions, steps)
