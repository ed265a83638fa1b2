"""Measure how much of a trial was done. It is stored with the actions, so that pay never waits for anyone to return."""

from typing import cast

from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.task import HasItems, Task, TrialLog
from crowdtrial.study.trials.closing import stayed_to_the_end

_WORK = (EntryKind.ACTION.value, EntryKind.UNCHECKED.value)


def share_done(task: Task | None, trial: TrialLog, limit: float, *, timed: bool) -> float | None:
    """Return the share of a trial that its actions amount to, or None if it has none.

    It is the share of the items that were answered or, under a time limit, the share of that time until the last action
    if that is more. Waiting for a lost connection counts as working.
    """
    last_action = next((entry for entry in reversed(trial.entries) if entry.kind in _WORK), None)
    if last_action is None:
        return None
    has_items = issubclass(type(task), HasItems)  # `isinstance` would look through the protocol at every action.
    by_items = cast(HasItems, task).share_done(trial) if has_items else None
    if by_items is not None and not timed:
        return by_items
    offline = (entry for entry in trial.of(EntryKind.EVENT) if entry.name == "offline")
    worked_until = max([last_action.seconds, *(entry.seconds + entry.data["value"] for entry in offline)])
    if timed and stayed_to_the_end(worked_until, limit):
        return 1.0
    return max(by_items or 0.0, worked_until / limit)
