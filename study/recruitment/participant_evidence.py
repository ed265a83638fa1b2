"""Gather what a researcher needs to judge someone's work, and what people wrote. None of it is a score."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from sqlalchemy import select

from crowdtrial.study.export.masking import Masker
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import LogRow, Participant, ParticipantStatus, Role, Trial
from crowdtrial.study.trials.automation import AUTOMATION_EVENTS
from crowdtrial.study.workspace import Workspace


@dataclass(frozen=True)
class Evidence:
    """How one person worked, over all of their blocks."""

    minutes: float
    """This is the time from the start of each trial to its last action."""
    actions: int
    median_gap_seconds: float | None
    away_seconds: float
    offline_seconds: float
    automation: dict[str, int]
    """These are the counts that `docs/columns.md` describes, where they are not zero."""


@dataclass(frozen=True)
class Comment:
    participant: str
    question: str
    text: str


def evidence_of(workspace: Workspace, pseudonyms: Collection[str]) -> dict[str, Evidence]:
    theirs = (
        select(Participant.pseudonym, Trial.id, LogRow.name, LogRow.seconds)
        .select_from(Participant)
        .join(Trial)
        .join(LogRow, LogRow.trial_id == Trial.id)
        .where(Participant.pseudonym.in_(pseudonyms))
        .order_by(LogRow.id)
    )
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    events = theirs.add_columns(LogRow.data).where(LogRow.kind == EntryKind.EVENT)
    with workspace.store.read() as session:
        for pseudonym, trial, _, seconds in session.execute(theirs.where(LogRow.kind == EntryKind.ACTION)):
            times[pseudonym][trial].append(seconds)
        for pseudonym, _, name, _, data in session.execute(events):
            if name in ("away", "offline", *AUTOMATION_EVENTS):
                totals[pseudonym][name] += data["value"]
    return {name: _summed_up(list(times[name].values()), totals[name]) for name in pseudonyms}


def _summed_up(trials: list[list[float]], totals: Counter[str]) -> Evidence:
    gaps = [later - earlier for seconds in trials for earlier, later in pairwise([0.0, *seconds])]
    return Evidence(
        minutes=sum(gaps) / 60,
        actions=len(gaps),
        median_gap_seconds=median(gaps) if gaps else None,
        away_seconds=totals["away"],
        offline_seconds=totals["offline"],
        automation={name: totals[name] for name in AUTOMATION_EVENTS if totals[name]},
    )


def comments_of(workspace: Workspace, pseudonym: str | None, most: int | None) -> list[Comment]:
    """Return what people typed in questionnaires, from the latest to arrive, masked as in an export."""
    writers = (
        select(Participant.pseudonym, Participant.design, Participant.answers)
        .where(Participant.answers.is_not(None), Participant.role != Role.PREVIEW)
        .where(Participant.status != ParticipantStatus.WITHDRAWN)
        .order_by(Participant.id.desc())
    )
    if pseudonym:
        writers = writers.where(Participant.pseudonym == pseudonym)
    with workspace.store.read() as session:
        rows = session.execute(writers).all()
    typed_questions = {design: _typed_questions(workspace, design) for design in {row.design for row in rows}}
    found = []
    for name, design, answers in rows:
        for page in (answers or {}).values():
            for question, answer in page["given"].items():
                if answer and question in typed_questions[design]:
                    found.append(Comment(name, typed_questions[design][question], str(answer)))
    if not found:
        return []
    masker = Masker.of(workspace.store)
    return [replace(each, text=masker.masked_text(each.text, each.participant)) for each in found[:most]]


def _typed_questions(workspace: Workspace, design: str) -> dict[str, str]:
    """Return the wording of each question that takes free text and checks no attention, by its name."""
    parts = [part for each in workspace.study_of(design).questionnaires for part in each.parts]
    return {part.name: part.question for part in parts if part.type == "text" and part.expect is None}
