"""Putting places on offer until the quotas are full, inside the budget, and taking them off again."""

from dataclasses import dataclass

from sqlalchemy import update

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import MarketplaceError, Offer, Refused
from crowdtrial.hits.money import fees_for
from crowdtrial.study.payment.books import Books
from crowdtrial.study.payment.budget import budget
from crowdtrial.study.payment.dues import dues
from crowdtrial.study.payment.matching import HANDED_IN, match
from crowdtrial.study.payment.terms import cost_per_participant_cents, payment_terms
from crowdtrial.study.recruitment.barring import bar_workers
from crowdtrial.study.recruitment.collect import note_batches, refresh, refresh_batches
from crowdtrial.study.recruitment.design import check_design, frozen_record
from crowdtrial.study.recruitment.desk import Desk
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
        books = _up_to_date(desk)
        if pilot and _was_published(books.of_kind(BatchKind.MAIN)):
            raise UserError("The main study has been launched, so it is too late for a pilot. Leave out --pilot.")
        kind, reward = _kind(pilot), workspace.study.payment.reward_cents
        _withdraw(desk, [b for b in _recruiting(books) if b.kind is not kind or b.reward_cents != reward])
        freezes = workspace.mode is Mode.LIVE and not pilot and not books.run.frozen
        record = {"frozen": frozen_record(workspace, books.now)} if freezes else {}
        _set_run(workspace, launched=True, admitting=True, piloting=bool(pilot), **record)
        for batch in desk.books().of_kind(kind):
            if batch.stage is Stage.PAUSED and batch.id:
                desk.market.resume(batch.id)
        try:
            return _fill(desk, refresh(desk), pilot)
        except Refused:
            if not _was_published(desk.books().of_kind(kind)):
                _set_run(workspace, admitting=False, frozen=None)
            raise


def top_up(desk: Desk, pilot: int | None = None) -> Round:
    """Replaces drop-outs and exclusions. Stops recruitment once the quotas are full or the budget is used up."""
    with desk.alone():
        books = _up_to_date(desk)
        if books.run.piloting != bool(pilot):
            raise WrongPhase("Another `launch` has moved this study between its pilot and its main run.")
        if not books.run.admitting:
            return Round(0, _missing(books, pilot), 0, stopped=True)
        latest = books.of_kind(_kind(pilot))[-1:]
        if desk.market.traits.largest_batch is None and any(_was_cut_short(books, batch) for batch in latest):
            return _end(desk, books, pilot)  # The researcher stopped it on the marketplace's own site.
        return _fill(desk, books, pilot)


def stop(desk: Desk, *, pause: bool = False) -> int:
    """Admits nobody else and takes every place off offer. Returns how many people are still working."""
    _set_run(desk.workspace, admitting=False)
    with desk.alone():
        _set_run(desk.workspace, admitting=False)
        refresh_batches(desk)
        _withdraw(desk, _recruiting(desk.books()), pause=pause)
        books = refresh(desk)
    return sum(person.trial.is_active(books.now) for person in books.people)


def close_reopened(desk: Desk) -> None:
    """Prolific offers a rejected or returned place again by itself, even after the quotas were filled."""
    if not desk.books().run.admitting:
        refresh_batches(desk)
        _withdraw(desk, [batch for batch in _recruiting(desk.books()) if batch.stage is Stage.OPEN])


def links(desk: Desk) -> list[str]:
    """What the researcher hands out, on the link marketplace."""
    open_now = (batch.id for batch in desk.books().batches if batch.stage is Stage.OPEN and batch.id)
    return [link for batch_id in open_now for link in desk.market.batch(batch_id).links]


def offer(workspace: Workspace, *, pilot: bool) -> Offer:
    study = workspace.study
    return Offer(
        study.title,
        " ".join([study.description, *payment_terms(study, pilot=pilot)]),
        study.payment.reward_cents,
        study.task.expected_minutes,
        f"{workspace.public_url}/join",
        study.pages.content_warning,
    )


def new_batch(books: Books, number: int, kind: BatchKind, reward_cents: int, places: int) -> BatchRow:
    """An intent, to be stored before the call that publishes it."""
    settings = books.study.recruitment
    return BatchRow(
        mode=books.store.mode,
        key=f"{kind}-{number}",
        number=number,
        kind=kind,
        marketplace=settings.marketplace,
        stage=Stage.INTENDED,
        reward_cents=reward_cents,
        place_cost_cents=fees_for(settings).reward_cost(reward_cents, places),
        places=0,
        wanted_places=places,
        seen_at=books.now,
    )


def _up_to_date(desk: Desk) -> Books:
    close_overdue(desk.workspace, desk.clock())
    refresh_exclusions(desk.workspace)
    return refresh(desk)


def _fill(desk: Desk, books: Books, pilot: int | None) -> Round:
    missing = _missing(books, pilot)
    if not missing:
        return _end(desk, books, pilot)
    on_offer = _on_offer(books, _kind(pilot))
    free, each = budget(books, dues(books, match(books)), pilot).free, cost_per_participant_cents(books.study)
    if free is not None and free < 0 and (unfinished := [b for b in _recruiting(books) if b.is_pending]):
        _give_up(desk, unfinished)  # The cap was lowered after they were intended.
        return _fill(desk, desk.books(), pilot)
    needed = max(0, missing - on_offer)
    affordable = None if free is None or not each else max(0, free // each)
    added = needed if affordable is None else min(needed, affordable)
    if not on_offer + added:
        return _end(desk, books, pilot, unaffordable=needed)
    _limit_admission(desk, books, added if pilot else affordable)
    bar_workers(desk, books)
    _intend(desk, books, _kind(pilot), added)
    _publish_pending(desk, pilot)
    return Round(added, missing, on_offer + added, needed - added)


def _end(desk: Desk, books: Books, pilot: int | None, unaffordable: int = 0) -> Round:
    _set_run(desk.workspace, admitting=False)
    _withdraw(desk, _recruiting(books))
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
    paused = sum(max(0, b.places - _taken(books, b)) for b in batches if b.stage is Stage.PAUSED)
    coming = sum(b.wanted_places - (0 if b.stage is Stage.DRAFT else b.places) for b in batches if b.is_pending)
    held = max(0, sum(batch.working for batch in batches) - unsubmitted)
    return sum(batch.open_places for batch in batches) + held + paused + coming


def _taken(books: Books, batch: BatchRow) -> int:
    return batch.working + sum(r.listed and r.batch == batch.id and r.status in HANDED_IN for r in books.submissions)


def _was_cut_short(books: Books, batch: BatchRow) -> bool:
    return batch.stage is Stage.CLOSED and (books.is_link or _taken(books, batch) < batch.places)


def _limit_admission(desk: Desk, books: Books, more: int | None) -> None:
    """A link admits anyone who has it, so only the trial server can hold it to the budget."""
    if books.is_link:
        admitted = sum(person.trial.condition is not None for person in books.people)
        unused = sum(batch.open_places + batch.wanted_places - batch.places for batch in books.batches)
        _set_run(desk.workspace, admission_limit=None if more is None else admitted + unused + more)


def _intend(desk: Desk, books: Books, kind: BatchKind, places: int) -> None:
    if not places:
        return
    largest, reward = desk.market.traits.largest_batch, books.study.payment.reward_cents
    growable = [b for b in books.of_kind(kind)[-1:] if b.stage is not Stage.GONE and b.reward_cents == reward]
    with books.store.write() as session:
        if largest is None and growable and not _was_cut_short(books, growable[0]):
            session.get_one(BatchRow, (books.store.mode, growable[0].key)).wanted_places += places
            return
        size = largest or places
        for number, start in enumerate(range(0, places, size), books.next_batch_number):
            session.add(new_batch(books, number, kind, reward, min(size, places - start)))


def _publish_pending(desk: Desk, pilot: int | None) -> None:
    pending = [batch for batch in desk.books().of_kind(_kind(pilot)) if batch.is_pending]
    terms = offer(desk.workspace, pilot=bool(pilot)) if pending else None
    try:
        for row in pending:
            assert terms
            if row.id is None or row.stage is Stage.DRAFT:
                batch = desk.market.publish(row.key, terms, row.wanted_places)
                note_batches(desk, [batch])
                row.id, row.places = batch.id, batch.places
            if row.places < row.wanted_places:
                note_batches(desk, [desk.market.set_places(row.id, row.wanted_places)])
    except Refused:
        refresh_batches(desk)
        _give_up(desk, [batch for batch in _recruiting(desk.books()) if batch.is_pending])
        raise


def _withdraw(desk: Desk, batches: list[BatchRow], *, pause: bool = False) -> None:
    """Tries every batch even if one fails, since each that stays open costs money."""
    problems = []
    for batch in batches:
        try:
            if batch.id and batch.stage in (Stage.OPEN, Stage.PAUSED):
                (desk.market.pause if pause else desk.market.close)(batch.id)
                note_batches(desk, [desk.market.batch(batch.id)])
            _give_up(desk, [batch] if batch.is_pending else [])
        except MarketplaceError as problem:
            problems.append(problem)
    if problems:
        raise type(problems[0])(
            f"{problems[0]}\nPlaces may still be on offer. Run `crowdtrial stop` until it succeeds."
        )


def _give_up(desk: Desk, batches: list[BatchRow]) -> None:
    """Drops intents. If a lost call turns out to have worked after all, the next refresh picks the batch up."""
    store = desk.workspace.store
    for batch in batches:
        if batch.id and batch.stage is Stage.DRAFT:
            desk.market.delete(batch.id)
        with store.write() as session:
            row = session.get_one(BatchRow, (store.mode, batch.key))
            row.wanted_places = row.places
            if row.stage in (Stage.INTENDED, Stage.DRAFT):
                row.stage, row.id, row.places, row.wanted_places = Stage.GONE, None, 0, 0


def _recruiting(books: Books) -> list[BatchRow]:
    return [batch for batch in books.batches if batch.kind is not BatchKind.COMPENSATION and not batch.is_over]


def _was_published(batches: list[BatchRow]) -> bool:
    return any(batch.id and batch.stage is not Stage.DRAFT for batch in batches)


def _kind(pilot: int | None) -> BatchKind:
    return BatchKind.PILOT if pilot else BatchKind.MAIN


def _set_run(workspace: Workspace, **values: object) -> None:
    with workspace.store.write() as session:
        session.execute(update(Run).where(Run.mode == workspace.mode).values(values))
