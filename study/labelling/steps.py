"""The steps that a person takes on each item, and where a log stands in them.

Each step is one action of the same name, which says what round the page was showing and which step it is. `request`
may come before the first. The browser knows classes by number and items only by their rounds.
"""

from dataclasses import dataclass

from crowdtrial.config.labelling import LabellingCondition
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.task import TrialLog

LABEL, RATE, REVISE, ANSWER, NEXT = "label", "rate", "revise", "answer", "next"
REQUEST = "request"

ITEM, SUGGESTION, FEEDBACK = "item", "suggestion", "feedback"
"""The rounds of one item. Each shows more of it."""

NEEDS_ROUND = {REVISE: SUGGESTION, NEXT: FEEDBACK}


def steps_of(condition: LabellingCondition, *, has_questions: bool, has_feedback: bool) -> list[str]:
    """Feedback comes last, so that it colours no answer."""
    steps = []
    for name in (LABEL, REVISE) if condition.suggestions == "after" else (LABEL,):
        steps += [name, RATE] if condition.ask_confidence else [name]
    if has_questions:
        steps.append(ANSWER)
    return [*steps, NEXT] if has_feedback else steps


@dataclass(frozen=True)
class ItemState:
    """On the latest item. Before the first, `position` is -1 and there are no rounds."""

    dealt: list[str]
    position: int
    first_round: int
    """The number of the item's first round among those of the trial."""
    rounds: list[LogEntry]
    actions: list[LogEntry]
    steps: list[str]

    @property
    def item(self) -> str:
        return self.dealt[self.position]

    @property
    def step(self) -> int:
        """Someone who is not sure is not asked how sure they are."""
        last = next((action for action in reversed(self.actions) if action.name != REQUEST), None)
        if last is None:
            return 0
        step: int = last.data["step"] + 1
        return step + 1 if last.data.get("label") == "" and self.steps[step : step + 1] == [RATE] else step

    @property
    def due(self) -> str | None:
        """The name of the step to take. None once the item is finished."""
        return self.steps[self.step] if self.rounds and self.step < len(self.steps) else None

    @property
    def labels(self) -> list[str]:
        """The first answer and any revision. "Not sure" is empty."""
        return [action.data["label"] for action in self.actions if action.name in (LABEL, REVISE)]

    @property
    def has_requested(self) -> bool:
        return any(action.name == REQUEST for action in self.actions)


def progress_of(trial: TrialLog, steps: list[str]) -> ItemState:
    dealt = next(entry.data["items"] for entry in trial.entries if entry.kind == EntryKind.OPENING)
    rounds = trial.of(EntryKind.ROUND)
    position = rounds[-1].data["position"] if rounds else -1
    own = [entry for entry in rounds[-3:] if entry.data["position"] == position]
    actions = [
        action for action in trial.of(EntryKind.ACTION)[-len(steps) - 1 :] if action.data["position"] == position
    ]
    return ItemState(dealt, position, len(rounds) - len(own), own, actions, steps)
