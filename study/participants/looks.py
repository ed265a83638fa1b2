"""Record each look at a live study's outcomes, so that its report can list those that came before the end.

A report is made from exported tables, perhaps on another machine, so the export is what counts as the look.
"""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.config.modes import Mode
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus, Role, Run
from crowdtrial.study.workspace import Workspace

_FINISHERS = select(func.count(), func.max(Participant.ended_at)).filter_by(
    role=Role.MAIN, status=ParticipantStatus.COMPLETE
)


def record_look(workspace: Workspace, now: float, how: str) -> None:
    """Record that a live study's outcomes were given out, unless nobody has finished since the last look.

    `how` is a word for the report, such as `export` or `console`.
    """
    if workspace.mode is not Mode.LIVE:
        return
    store = workspace.store
    with store.read() as session:  # A page that polls should not wait for a lock each time.
        if not _is_new(session, store.run(session)):
            return
    with store.write() as session:
        run = store.run(session, lock=True)
        if _is_new(session, run):
            finished, last_ended_at = session.execute(_FINISHERS).one()
            look = {"at": now, "how": how, "finished": finished, "last_ended_at": last_ended_at}
            run.looks = {"looks": [*_looks_of(run), look]}


def interim_looks(session: Session, run: Run) -> list[Json]:
    """Return the looks after which more people finished. Each has `at`, `how` and the number `finished` by then."""
    finished, last_ended_at = session.execute(_FINISHERS).one()
    return [
        look for look in _looks_of(run) if finished > look["finished"] or (last_ended_at or 0) > look["last_ended_at"]
    ]


def _looks_of(run: Run) -> list[Json]:
    return list(run.looks["looks"]) if run.looks else []


def _is_new(session: Session, run: Run) -> bool:
    """Return whether there are outcomes to see that no look has seen."""
    finished, _ = session.execute(_FINISHERS).one()
    return finished > 0 and len(interim_looks(session, run)) == len(_looks_of(run))
