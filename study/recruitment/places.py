"""Putting places on offer until the quotas are full, inside the budget, and taking them off again."""

from dataclasses import dataclass

from sqlalchemy import update

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import Refused
from crowdtrial.study.payment.books import Books
from crowdtrial.study.payment.budget import budget
from crowdtrial.study.payment.dues import dues
from crowdtrial.study.payment.matching import HANDED_IN, match
from crowdtrial.study.payment.terms import cost_per_participant_cents
from crowdtrial.study.recruitment.barring import bar_workers
from crowdtrial.study.recruitment.collect import refresh, refresh_batches
from crowdtrial.study.recruitment.design import check_design, frozen_record
from crowdtrial.study.recruitment.desk import Desk
from crowdtrial.study.recruitment.publishing import (
    give_up,
    intend,
    places_taken,
    publish_pending,
    recruiting,
    was_cut_short,
    withdraw,
)
from crowdtrial.study.recruitment.readiness import refuse_if_unready, study_findings
from crowdtrial.study.store.models import Role, Run
from crowdtrial.study.store.money import BatchKind, BatchRow, Stage
from crowdtrial.study.trials.screening import refresh_exclusions
from crowdtrial.study.trials.upkeep import close_overdue
from crowdtrial.study.workspace import Workspace


class WrongPhase(UserError):
    """A pilot is being topped up during the main study, or the other way round."""


@dataclass(frozen=True)
class Round:
    """What one top-up did."""

    added: int
    missing: int
    """Usable trials that are still needed; in a pilot, finished ones."""
    on_offer: int
    """Places that are open or held."""
    unaffordable: int = 0
    """Places that were needed and that the budget has no room for."""
    stopped: bool = False
    """Recruitment is over, so there is nothing more to watch."""


def launch(desk: Desk, pilot: int | None = None) -> Round:
    """Opens recruitment, for the quotas or for a pilot of so many people in all. Harmless to repeat."""
    workspace = desk.workspace
    refuse_if_unready(study_findings(workspace, pilot))
    with desk.alone():
        check_design(workspace)
        books = up_to_date(desk)
        if pilot and _was_published(books.of_kind(BatchKind.MAIN)):
            raise UserError("The main study has been launched, so it is too late for a pilot. Leave out --pilot.")
        kind, reward = _kind(pilot), workspace.study.payment.reward_cents
        outdated = [b for b in recruiting(books) if b.kind is not kind or b.reward_cents != reward]
        paused = [b.id for b in recruiting(books) if b.id and b.stage is Stage.PAUSED and b not in outdated]
        withdraw(desk, outdated)
        freezes = workspace.mode is Mode.LIVE and not pilot and not books.run.frozen
        record = {"frozen": frozen_record(workspace, books.now)} if freezes else {}
        _set_run(workspace, launched=True, admitting=True, piloting=bool(pilot), **record)
        for batch_id in paused:
            desk.market.resume(batch_id)
        try:
            return _fill(desk, refresh(desk) if outdated or paused else books, pilot)
        except Refused:
            if not _was_published(desk.books().of_kind(kind)):
                _set_run(workspace, admitting=False, frozen=None)
            raise


def top_up(desk: Desk, pilot: int | None = None) -> Round:
    """Replaces drop-outs and exclusions. Stops recruitment once the quotas are full or the budget is used up."""
    with desk.alone():
        books = up_to_date(desk)
        if books.run.piloting != bool(pilot):
            raise WrongPhase("Another `launch` has moved this study between its pilot and its main run.")
        if not books.run.admitting:
            return Round(0, _missing(books, pilot), 0, stopped=True)
        latest = books.of_kind(_kind(pilot))[-1:]
        if desk.market.traits.largest_batch is None and any(was_cut_short(books, batch) for batch in latest):
            return _end(desk, books, pilot)  # The researcher stopped it on the marketplace's own site.
        return _fill(desk, books, pilot)


def stop(desk: Desk, *, pause: bool = False) -> int:
    """Admits nobody else and takes every place off offer. Returns how many people are still working."""
    _set_run(desk.workspace, admitting=False)
    with desk.alone():
        _set_run(desk.workspace, admitting=False)
        refresh_batches(desk)
        withdraw(desk, recruiting(desk.books()), pause=pause)
        books = refresh(desk)
    return sum(person.trial.is_active(books.now) for person in books.people)


def links(desk: Desk) -> list[str]:
    """What the researcher hands out, on the link marketplace."""
    open_now = (batch.id for batch in desk.books().batches if batch.stage is Stage.OPEN and batch.id)
    return [link for batch_id in open_now for link in desk.market.batch(batch_id).links]


def up_to_date(desk: Desk, *, screen: bool = True) -> Books:
    """Ends overdue trials, screens finished ones and collects. Call it inside `desk.alone()`."""
    close_overdue(desk.workspace, desk.clock())
    if screen:
        refresh_exclusions(desk.workspace)
    return refresh(desk)


def _fill(desk: Desk, books: Books, pilot: int | None) -> Round:
    missing = _missing(books, pilot)
    if not missing:
        return _end(desk, books, pilot)
    on_offer = _on_offer(books, _kind(pilot))
    free, each = budget(books, dues(books, match(books)), pilot).free, cost_per_participant_cents(books.study)
    if free is not None and free < 0 and (unfinished := [b for b in recruiting(books) if b.is_pending]):
        give_up(desk, unfinished)  # The cap was lowered after they were intended.
        return _fill(desk, desk.books(), pilot)
    needed = max(0, missing - on_offer)
    affordable = None if free is None or not each else max(0, free // each)
    added = needed if affordable is None else min(needed, affordable)
    if not on_offer + added:
        return _end(desk, books, pilot, unaffordable=needed)
    _limit_admission(desk, books, added if pilot else affordable)
    bar_workers(desk, books)
    intend(desk, books, _kind(pilot), added)
    publish_pending(desk, _kind(pilot))
    return Round(added, missing, on_offer + added, needed - added)


def _end(desk: Desk, books: Books, pilot: int | None, unaffordable: int = 0) -> Round:
    _set_run(desk.workspace, admitting=False)
    withdraw(desk, recruiting(books))
    return Round(0, _missing(books, pilot), 0, unaffordable, stopped=True)


def _missing(books: Books, pilot: int | None) -> int:
    if not pilot:
        return books.shortfall
    return max(0, pilot - sum(person.did_the_work for person in books.people if person.trial.role is Role.PILOT))


def _on_offer(books: Books, kind: BatchKind) -> int:
    """Places that can still yield a trial. One that a drop-out holds counts, since it will come free."""
    batches = books.of_kind(kind)
    submitters = {row.worker_key for row in books.submissions if row.listed and row.status in HANDED_IN}
    finished = (p for p in books.people if p.did_the_work and p.worker_key not in submitters)
    unsubmitted = sum(books.may_hold_a_place(person) and books.batch_of(person) in batches for person in finished)
    paused = sum(max(0, b.places - places_taken(books, b)) for b in batches if b.stage is Stage.PAUSED)
    coming = sum(b.wanted_places - (0 if b.stage is Stage.DRAFT else b.places) for b in batches if b.is_pending)
    held = max(0, sum(batch.working for batch in batches) - unsubmitted)
    return sum(batch.open_places for batch in batches) + held + paused + coming


def _limit_admission(desk: Desk, books: Books, more: int | None) -> None:
    """A link admits anyone who has it, so only the trial server can hold it to the budget."""
    if books.is_link:
        admitted = sum(person.trial.condition is not None for person in books.people)
        unused = sum(batch.open_places + batch.wanted_places - batch.places for batch in books.batches)
        _set_run(desk.workspace, admission_limit=None if more is None else admitted + unused + more)


def _was_published(batches: list[BatchRow]) -> bool:
    return any(batch.id and batch.stage is not Stage.DRAFT for batch in batches)


def _kind(pilot: int | None) -> BatchKind:
    return BatchKind.PILOT if pilot else BatchKind.MAIN


def _set_run(workspace: Workspace, **values: object) -> None:
    with workspace.store.write() as session:
        session.execute(update(Run).where(Run.mode == workspace.mode).values(values))
