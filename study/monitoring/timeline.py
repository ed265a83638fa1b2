"""What happened to one participant, in order."""

from dataclasses import dataclass

from crowdtrial.study.store.log import EntryKind, read
from crowdtrial.study.store.models import ParticipantStatus
from crowdtrial.study.trials.lookup import by_pseudonym
from crowdtrial.study.workspace import Workspace

_DETAIL_CHARACTERS = 160


@dataclass(frozen=True)
class Moment:
    seconds: float
    """On the trial's clock, so negative before the start."""
    what: str
    detail: str = ""


def timeline(workspace: Workspace, pseudonym: str, *, scores: bool) -> list[Moment]:
    with workspace.store.read() as session:
        participant = by_pseudonym(session, pseudonym)
        trial = participant.trial
        entries = read(session, trial.id) if trial else []
    if participant.status is ParticipantStatus.FORGOTTEN:
        return [Moment(0, "forgotten on request")]
    started_at = trial.started_at if trial else None
    start = participant.arrived_at if started_at is None else started_at
    steps = {"arrived": participant.arrived_at, "consented": participant.consented_at, "started": started_at}
    moments = [Moment(at - start, what) for what, at in steps.items() if at is not None]
    moments += [Moment(e.seconds, e.name, _detail(e.data)) for e in entries if scores or e.kind != EntryKind.SCORE]
    if participant.ended_at is not None:
        moments.append(Moment(participant.ended_at - start, "ended", participant.status.value))
        if trial and trial.unscored:
            moments.append(Moment(participant.ended_at - start, "no score yet", trial.unscored))
    return sorted(moments, key=lambda moment: moment.seconds)


def _detail(data: dict[str, object]) -> str:
    def brief(value: object) -> str:
        if isinstance(value, list | dict):
            return f"({len(value)})"
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    text = ", ".join(f"{key} {brief(value)}" for key, value in data.items() if value not in (None, ""))
    return "".join(c if c.isprintable() else " " for c in text[:_DETAIL_CHARACTERS])
