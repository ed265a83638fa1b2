"""List what happened to one participant, for `status --participant` and the console."""

from dataclasses import dataclass

from crowdtrial.study.store.log import EntryKind, read
from crowdtrial.study.store.models import ParticipantStatus, Trial
from crowdtrial.study.trials.lookup import by_pseudonym
from crowdtrial.study.workspace import Workspace

_DETAIL_CHARACTERS = 160
_MOST_ENTRIES_SHOWN = 4
_LONGEST_ANSWER_SHOWN = 12


@dataclass(frozen=True)
class TimelineEvent:
    """An event is one line of `status --participant`."""

    seconds: float
    """The time counts from the start of the first block, so it is negative before that."""
    what: str
    detail: str = ""


def timeline(workspace: Workspace, pseudonym: str, *, scores: bool) -> list[TimelineEvent]:
    """Return what happened to one participant, in order. Scores are left out unless `scores` is true."""
    with workspace.store.read() as session:
        participant = by_pseudonym(session, pseudonym)
        logs = [(trial, read(session, trial.id)) for trial in participant.trials]
    if participant.status is ParticipantStatus.FORGOTTEN:
        return [TimelineEvent(0, "forgotten on request")]
    start = next(
        (trial.started_at for trial in participant.trials if trial.started_at is not None), participant.arrived_at
    )
    steps = {"arrived": participant.arrived_at, "consented": participant.consented_at}
    events = [TimelineEvent(at - start, what) for what, at in steps.items() if at is not None]
    offset = 0.0
    for trial, entries in logs:
        if trial.started_at is not None:
            offset = trial.started_at - start
            events.append(TimelineEvent(offset, "started", _block(trial) if len(logs) > 1 else ""))
        shown = (entry for entry in entries if scores or entry.kind != EntryKind.SCORE)
        events += [TimelineEvent(offset + entry.seconds, entry.name, _detail(entry.data, scores)) for entry in shown]
        if trial.ended_at is not None and len(logs) > 1:
            offset = trial.ended_at - start
            events.append(TimelineEvent(offset, "closed", f"block {trial.block}, {trial.status}"))
        if trial.ended_at is not None and trial.unscored:
            events.append(TimelineEvent(trial.ended_at - start, "no score yet", trial.why_unscored))
    if participant.ended_at is not None:
        events.append(TimelineEvent(participant.ended_at - start, "ended", participant.status.value))
    return sorted(events, key=lambda event: event.seconds)


def _block(trial: Trial) -> str:
    return ", ".join(
        filter(None, [f"block {trial.block}", trial.condition, trial.corpus, "practice" if trial.practice else ""])
    )


def _detail(data: dict[str, object], scores: bool) -> str:
    """Return an entry's data in one line. Answers are outcomes, so without `scores` they are only counted."""
    show = _spelt_out if scores else _brief
    text = ", ".join(f"{key} {show(value)}" for key, value in data.items() if value not in (None, "", [], {}))
    if len(text) > _DETAIL_CHARACTERS:
        text = text[: _DETAIL_CHARACTERS - 1] + "…"
    return "".join(c if c.isprintable() else " " for c in text)


def _brief(value: object) -> str:
    if isinstance(value, list | dict):
        return f"({len(value)})"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _spelt_out(value: object) -> str:
    """Return a short list or dict with its entries. A long answer is left out, since it may say who typed it."""
    if not isinstance(value, list | dict) or len(value) > _MOST_ENTRIES_SHOWN:
        return _brief(value)
    if isinstance(value, list):
        return f"({', '.join(map(_brief, value))})"
    texts = {name: _brief(each) for name, each in value.items()}
    entries = (f"{name} {text if len(text) <= _LONGEST_ANSWER_SHOWN else '…'}" for name, text in texts.items())
    return f"({', '.join(entries)})"
