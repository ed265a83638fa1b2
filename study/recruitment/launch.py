"""Putting places on offer until the quotas are full, inside the budget, and taking them off again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import Batch, Refused
from crowdtrial.study.designs.protocol import check_settings, freeze
from crowdtrial.study.payment.rules.admission_limit import affordable_newcomers
from crowdtrial.study.payment.rules.budget import budget_of
from crowdtrial.study.payment.rules.costs import cost_per_participant_cents
from crowdtrial.study.payment.rules.matching import match_submissions
from crowdtrial.study.payment.rules.places import places_on_offer, recruiting_batches, trials_missing, was_cut_short
from crowdtrial.study.payment.rules.plan import all_dues, make_plan
from crowdtrial.study.payment.rules.restored import how_to_reconcile, is_blind_to_the_cap
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.statements import PaymentResult, pay_statements
from crowdtrial.study.recruitment.barring import bar_workers
from crowdtrial.study.recruitment.check import (
    refuse_another_currency,
    refuse_if_unready,
    server_finding,
    study_findings,
)
from crowdtrial.study.recruitment.collect import refresh_batches, refresh_records
from crowdtrial.study.recruitment.links_file import add_links
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.recruitment.publishing import (
    drop_intents,
    intend_places,
    publish_pending,
    save_draft,
    take_off_offer,
)
from crowdtrial.study.recruitment.restoring import catch_up, retire_inherited_links
from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.store.models import OUT_OF_DATE
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage
from crowdtrial.study.trials.closing import score_closed_trials
from crowdtrial.study.trials.maintenance import close_overdue


class WrongPhase(UserError):
    """A pilot is being topped up during the main study, or the other way round."""


@dataclass(frozen=True)
class PlacesTopUp:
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


def launch(market_session: MarketSession, pilot: int | None = None) -> PlacesTopUp:
    """Opens recruitment, for the quotas or for a pilot of so many people in all. Harmless to repeat."""
    workspace = market_session.workspace
    refuse_if_unready(study_findings(workspace, pilot))
    with market_session.money_lock():
        workspace.check_protocol()
        snapshot = bring_up_to_date(market_session)
        _refuse_unknown_money(snapshot)
        if pilot and _was_published(snapshot.of_kind(BatchKind.MAIN)):
            raise UserError("The main study has been launched, so it is too late for a pilot. Leave out --pilot.")
        kind, reward = _kind(pilot), workspace.study.payment.reward_cents
        outdated = [b for b in recruiting_batches(snapshot) if b.kind is not kind or b.reward_cents != reward]
        drafts = (b for b in recruiting_batches(snapshot) if b.stage is BatchStage.DRAFT and b not in outdated)
        outdated += [batch for batch in drafts if batch.wanted_places > trials_missing(snapshot, pilot)]
        paused = [
            b.id for b in recruiting_batches(snapshot) if b.id and b.stage is BatchStage.PAUSED and b not in outdated
        ]
        take_off_offer(market_session, outdated)
        freezes = workspace.mode is Mode.LIVE and not pilot and not snapshot.run.frozen
        record = {"frozen": freeze(workspace.study, workspace.design.fingerprint, snapshot.now)} if freezes else {}
        workspace.store.set_run(
            launched=True, admitting=True, piloting=bool(pilot), admission_limit=OUT_OF_DATE, **record
        )
        for batch_id in paused:
            market_session.client.resume(batch_id)
        try:
            return _fill(market_session, refresh_records(market_session) if outdated or paused else snapshot, pilot)
        except Refused:
            if not _was_published(market_session.snapshot().of_kind(kind)):
                workspace.store.set_run(admitting=False, frozen=None)
            raise


def draft(market_session: MarketSession, pilot: int | None = None) -> Batch:
    """Saves what `launch` would publish, and no more: nothing is frozen, and nobody is admitted."""
    if not market_session.policy.can_draft:
        raise UserError("Only Prolific has drafts. Leave out --draft.")
    refuse_if_unready(study_findings(market_session.workspace, pilot))
    with market_session.money_lock():
        snapshot, kind = bring_up_to_date(market_session), _kind(pilot)
        _refuse_unknown_money(snapshot)
        if _was_published(snapshot.of_kind(kind)) or _was_published(snapshot.of_kind(BatchKind.MAIN)):
            raise UserError("This study is published already. Look at it on the marketplace's site.")
        drop_intents(market_session, [batch for batch in recruiting_batches(snapshot) if batch.kind is kind])
        intend_places(market_session, market_session.snapshot(), kind, max(1, trials_missing(snapshot, pilot)))
        return save_draft(market_session, kind)


def top_up_places(market_session: MarketSession, pilot: int | None = None) -> PlacesTopUp:
    """Replaces drop-outs and exclusions. Stops recruitment once the quotas are full or the budget is used up."""
    with market_session.money_lock():
        snapshot = bring_up_to_date(market_session)
        if snapshot.run.piloting != bool(pilot):
            raise WrongPhase("Another `launch` has moved this study between its pilot and its main run.")
        if not snapshot.run.admitting:
            return PlacesTopUp(0, trials_missing(snapshot, pilot), 0, stopped=True)
        latest = snapshot.of_kind(_kind(pilot))[-1:]
        if market_session.policy.largest_batch is None and any(was_cut_short(snapshot, batch) for batch in latest):
            return _end(market_session, snapshot, pilot)  # The researcher stopped it on the marketplace's own site.
        return _fill(market_session, snapshot, pilot)


def stop(market_session: MarketSession, *, pause: bool = False) -> int:
    """Admits nobody else and takes every place off offer. Returns how many people are still working."""
    market_session.workspace.store.set_run(admitting=False)
    with market_session.money_lock():
        market_session.workspace.store.set_run(admitting=False)
        refresh_batches(market_session)
        take_off_offer(market_session, recruiting_batches(market_session.snapshot()), pause=pause)
        snapshot = refresh_records(market_session)
    return sum(person.participant.is_active(snapshot.now) for person in snapshot.people)


def links(market_session: MarketSession) -> list[str]:
    """What the researcher hands out, on the link marketplace."""
    open_now = (batch.id for batch in market_session.snapshot().batches if batch.stage is BatchStage.OPEN and batch.id)
    return [link for batch_id in open_now for link in market_session.client.batch(batch_id).links]


def bring_up_to_date(market_session: MarketSession, *, screen: bool = True) -> PaymentSnapshot:
    """Closes, scores and screens trials, and collects. Call it inside `market_session.money_lock()`."""
    close_overdue(market_session.workspace.store, market_session.clock())
    score_closed_trials(market_session.workspace)
    if screen:
        refresh_exclusions(market_session.workspace)
    return catch_up(market_session, refresh_records(market_session))


def _fill(market_session: MarketSession, snapshot: PaymentSnapshot, pilot: int | None) -> PlacesTopUp:
    missing = trials_missing(snapshot, pilot)
    if not missing:
        return _end(market_session, snapshot, pilot)
    _refuse_unknown_money(snapshot)
    snapshot = retire_inherited_links(market_session, snapshot)
    on_offer = places_on_offer(snapshot, _kind(pilot))
    promised = [due for due in all_dues(snapshot, match_submissions(snapshot)) if due.was_promised]
    free, each = budget_of(snapshot, promised, pilot).free, cost_per_participant_cents(snapshot.study)
    each += max(
        (market_session.policy.fees.bonus_cost(b.raise_cents) for b in snapshot.of_kind(_kind(pilot))[-1:]), default=0
    )
    cap = snapshot.study.payment.budget_cents
    if cap != snapshot.run.cap_cents:
        market_session.workspace.store.set_run(cap_cents=cap, admission_limit=OUT_OF_DATE)
    if free is not None and free < 0 and (unfinished := [b for b in recruiting_batches(snapshot) if b.is_pending]):
        drop_intents(market_session, unfinished)  # The cap was lowered after they were intended.
        return _fill(market_session, market_session.snapshot(), pilot)
    needed = max(0, missing - on_offer)
    affordable = None if free is None or not each else max(0, free // each)
    added = needed if affordable is None else min(needed, affordable)
    working = any(person.participant.is_active(snapshot.now) for person in snapshot.people)
    is_used_up = not added and not working and affordable_newcomers(snapshot, cap, promised) == 0
    if is_used_up or not on_offer + added:
        return _end(market_session, snapshot, pilot, unaffordable=missing)
    bar_workers(market_session, snapshot)
    intend_places(market_session, snapshot, _kind(pilot), added)
    publish_pending(market_session, _kind(pilot))
    if market_session.policy.one_link_each:
        add_links(market_session.workspace, links(market_session))
    return PlacesTopUp(added, missing, on_offer + added, needed - added)


def _end(
    market_session: MarketSession, snapshot: PaymentSnapshot, pilot: int | None, unaffordable: int = 0
) -> PlacesTopUp:
    market_session.workspace.store.set_run(admitting=False)
    take_off_offer(market_session, recruiting_batches(snapshot))
    return PlacesTopUp(0, trials_missing(snapshot, pilot), 0, unaffordable, stopped=True)


def _refuse_unknown_money(snapshot: PaymentSnapshot) -> None:
    refuse_another_currency(snapshot)
    if is_blind_to_the_cap(snapshot):
        raise UserError(f"This is a restored copy, whose original may have spent more. {how_to_reconcile(snapshot)}.")


def _was_published(batches: list[BatchRow]) -> bool:
    return any(batch.id and batch.stage is not BatchStage.DRAFT for batch in batches)


def _kind(pilot: int | None) -> BatchKind:
    return BatchKind.PILOT if pilot else BatchKind.MAIN


def watch(
    market_session: MarketSession, pilot: int | None, wait: Callable[[], None]
) -> Iterator[PlacesTopUp | UserError]:
    """Yields each round, or the trouble that kept it from happening and may pass.

    The study file is read again each time, so a new cap applies at once. Nothing is added while the server is down.
    """
    workspace = market_session.workspace
    while True:
        wait()
        try:
            workspace.read_again()
            run = workspace.store.current_run()
            check_settings(run.frozen, workspace.study)
            refuse_if_unready([server_finding(workspace)] if run.admitting else [])
            result = top_up_places(market_session, pilot)
        except (Refused, WrongPhase):
            raise
        except UserError as trouble:
            yield trouble
        else:
            yield result
            if result.stopped:
                return


def delete_hits(market_session: MarketSession) -> int:
    if not market_session.policy.can_delete_batches:
        raise UserError("Only MTurk's HITs can be deleted. Leave out --delete.")
    with market_session.money_lock():
        plan = make_plan(refresh_records(market_session))
        unsettled = sum(
            outcome.result in (PaymentResult.WAITING, PaymentResult.FAILED) for outcome in pay_statements(plan)
        )
        if unsettled or any(batch.working for batch in plan.snapshot.batches):
            raise UserError(
                "Some people are still working or unpaid, so no HIT was deleted. Run `crowdtrial pay` first."
            )
        hits = [batch.id for batch in plan.snapshot.batches if batch.id and batch.stage is not BatchStage.GONE]
        for hit in hits:
            market_session.client.close(hit)
        refresh_batches(market_session)
        for hit in hits:
            market_session.client.delete(hit)
        refresh_batches(market_session)
    return len(hits)
