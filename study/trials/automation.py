"""Log the evidence that `evidence.js` gathers of a program taking a trial, and sum it up for screening."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import quantiles
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json, Participant, Run
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.task import TrialLog
from crowdtrial.study.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_IS_SIMULATED = RawSql(select(Run.simulated).filter_by(mode=bindparam("mode")))
_WATCHED = LogEntry("@automation:watched", EntryKind.EVENT, "watched", 0, {})
_FLAG = "automation_flag"
_NO_SCRIPT = "no_script"
_COUNTS = ("untrusted_keys", "untrusted_clicks", "jump_clicks", "copies")
AUTOMATION_EVENTS = (_FLAG, _NO_SCRIPT, *_COUNTS)
_LARGEST_COUNT = 10_000
_ENOUGH_GAPS = 20
_SHORTEST_GAP = 0.01
"""One press can make several actions, and those are closer together than this."""


def start_watching(session: Session, workspace: Workspace, participant: Participant) -> None:
    """Mark a trial, as its clock starts, as one whose page sends evidence with every action.

    Simulated workers have no page. Whoever has a reconstructed design agreed to a consent page that did not mention it.
    """
    [(is_simulated,)] = _IS_SIMULATED.within(session)
    unwatched = is_simulated or workspace.design_named(participant.design).reconstructed
    if participant.trial and not unwatched:
        log.append(session, participant.trial.id, [_WATCHED])


def evidence_events(trial: TrialLog, stored: Sequence[LogEntry], sent: Mapping[str, object]) -> list[LogEntry]:
    """Return the events to log with these new entries.

    `sent` has the evidence that came with each entry, by its key. It is unchecked, and may be anything.
    """
    actions = [entry for entry in stored if entry.kind == EntryKind.ACTION]
    seen = Counter[str]()
    for action in actions:
        seen += _counts(sent.get(action.key))
    if not seen or not _is_watched(trial):
        return []
    if seen.pop(_FLAG, 0) and not any(entry.name == _FLAG for entry in trial.entries):
        seen[_FLAG] = 1
    last = actions[-1]
    return [
        LogEntry(f"{last.key}:{name}", EntryKind.EVENT, name, last.seconds, {"value": count}, last.received_seconds)
        for name, count in seen.items()
    ]


def automation_tables(trials: Sequence[TrialLog]) -> dict[str, "pd.DataFrame"]:
    """Return the `automation` table, with a row for each watched trial. Without any, there is no table."""
    import pandas as pd

    rows = [_summary(trial) for trial in trials if _is_watched(trial)]
    return {"automation": pd.DataFrame(rows)} if rows else {}


def _is_watched(trial: TrialLog) -> bool:
    return any(entry.key == _WATCHED.key for entry in trial.entries)


def _counts(evidence: object) -> Counter[str]:
    """Return the counts in one action's evidence. An action without evidence was not sent by the page's script."""
    if not isinstance(evidence, dict):
        return Counter({_NO_SCRIPT: 1})
    given = {name: evidence.get(name) for name in (_FLAG, *_COUNTS)}
    return Counter({name: min(count, _LARGEST_COUNT) for name, count in given.items() if isinstance(count, int)})


def _summary(trial: TrialLog) -> Json:
    totals = dict.fromkeys(AUTOMATION_EVENTS, 0)
    for event in trial.of(EntryKind.EVENT):
        if event.name in totals:
            totals[event.name] += event.data["value"]
    return {
        "participant": trial.pseudonym,
        **totals,
        _FLAG: totals[_FLAG] > 0,
        "timing_spread": _timing_spread([action.seconds for action in trial.of(EntryKind.ACTION)]),
    }


def _timing_spread(seconds: Sequence[float]) -> float | None:
    """Return the interquartile range of the times between actions over their median, or None if there are too few."""
    gaps = [later - earlier for earlier, later in pairwise(seconds) if later - earlier >= _SHORTEST_GAP]
    if len(gaps) < _ENOUGH_GAPS:
        return None
    low, median, high = quantiles(gaps, method="inclusive")
    return round((high - low) / median, 3)
