"""Putting places on offer until the quotas are full, inside the budget, and taking them off again."""

from dataclasses import dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import Batch, Refused
from crowdtrial.study.designs.protocol import freeze
from crowdtrial.study.payment.restoring import catch_up, retire_inherited_links
from crowdtrial.study.payment.rules.admission_limit import affordable_newcomers
from crowdtrial.study.payment.rules.budget import budget
from crowdtrial.study.payment.rules.costs import cost_per_participant_cents
from crowdtrial.study.payment.rules.dues import dues
from crowdtrial.study.payment.rules.matching import match
from crowdtrial.study.payment.rules.places import places_on_offer, recruiting, trials_missing, was_cut_short
from crowdtrial.study.payment.rules.restored import how_to_reconcile, is_blind_to_the_cap
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.recruitment.barring import bar_workers
from crowdtrial.study.recruitment.check import refuse_another_currency, refuse_if_unready, study_findings
from crowdtrial.study.recruitment.collect import refresh, refresh_batches
from crowdtrial.study.recruitment.links_file import add_links
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.recruitment.publishing import (
    give_up,
    intend,
    publish_pending,
    save_draft,
    withdraw,
)
from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.store.models import OUT_OF_DATE
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage
from crowdtrial.study.trials.closing import score_closed_trials
from crowdtrial.study.trials.maintenance import close_overdue


class WrongPhase(UserError):
    """A pilot is being topped up during the main study, or the other way round."""


@dataclass(frozen=True)
class TopUp:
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


def launch(market: MarketSession, pilot: int | None = None) -> TopUp:
    """Opens recruitment, for the quotas or for a pilot of so many people in all. Harmless to repeat."""
    workspace = market.workspace
    refuse_if_unready(study_findings(workspace, pilot))
    with market.alone():
        workspace.check_protocol()
        snapshot = up_to_date(market)
        _refuse_unknown_money(snapshot)
        if pilot and _was_published(snapshot.of_kind(BatchKind.MAIN)):
            raise UserError("The main study has been launched, so it is too late for a pilot. Leave out --pilot.")
        kind, reward = _kind(pilot), workspace.study.payment.reward_cents
        outdated = [b for b in recruiting(snapshot) if b.kind is not kind or b.reward_cents != reward]
        drafts = (b for b in recruiting(snapshot) if b.stage is BatchStage.DRAFT and b not in outdated)
        outdated += [batch for batch in drafts if batch.wanted_places > trials_missing(snapshot, pilot)]
        paused = [b.id for b in recruiting(snapshot) if b.id and b.stage is BatchStage.PAUSED and b not in outdated]
        withdraw(market, outdated)
        freezes = workspace.mode is Mode.LIVE and not pilot and not snapshot.run.frozen
        record = {"frozen": freeze(workspace.study, workspace.design.fingerprint, snapshot.now)} if freezes else {}
        workspace.store.set_run(
            launched=True, admitting=True, piloting=bool(pilot), admission_limit=OUT_OF_DATE, **record
        )
        for batch_id in paused:
            market.client.resume(batch_id)
        try:
            return _fill(market, refresh(market) if outdated or paused else snapshot, pilot)
        except Refused:
            if not _was_published(market.snapshot().of_kind(kind)):
                workspace.store.set_run(admitting=False, frozen=None)
            raise


def draft(market: MarketSession, pilot: int | None = None) -> Batch:
    """Saves what `launch` would publish, and no more: nothing is frozen, and nobody is admitted."""
    if not market.policy.can_draft:
        raise UserError("Only Prolific has drafts. Leave out --draft.")
    refuse_if_unready(study_findings(market.workspace, pilot))
    with market.alone():
        snapshot, kind = up_to_date(market), _kind(pilot)
        _refuse_unknown_money(snapshot)
        if _was_published(snapshot.of_kind(kind)) or _was_published(snapshot.of_kind(BatchKind.MAIN)):
            raise UserError("This study is published already. Look at it on the marketplace's site.")
        give_up(market, [batch for batch in recruiting(snapshot) if batch.kind is kind])
        intend(market, market.snapshot(), kind, max(1, trials_missing(snapshot, pilot)))
        return save_draft(market, kind)


def top_up(market: MarketSession, pilot: int | None = None) -> TopUp:
    """Replaces drop-outs and exclusions. Stops recruitment once the quotas are full or the budget is used up."""
    with market.alone():
        snapshot = up_to_date(market)
        if snapshot.run.piloting != bool(pilot):
            raise WrongPhase("Another `launch` has moved this study between its pilot and its main run.")
        if not snapshot.run.admitting:
            return TopUp(0, trials_missing(snapshot, pilot), 0, stopped=True)
        latest = snapshot.of_kind(_kind(pilot))[-1:]
        if market.policy.largest_batch is None and any(was_cut_short(snapshot, batch) for batch in latest):
            return _end(market, snapshot, pilot)  # The researcher stopped it on the marketplace's own site.
        return _fill(market, snapshot, pilot)


def stop(market: MarketSession, *, pause: bool = False) -> int:
    """Admits nobody else and takes every place off offer. Returns how many people are still working."""
    market.workspace.store.set_run(admitting=False)
    with market.alone():
        market.workspace.store.set_run(admitting=False)
        refresh_batches(market)
        withdraw(market, recruiting(market.snapshot()), pause=pause)
        snapshot = refresh(market)
    return sum(person.participant.is_active(snapshot.now) for person in snapshot.people)


def links(market: MarketSession) -> list[str]:
    """What the researcher hands out, on the link marketplace."""
    open_now = (batch.id for batch in market.snapshot().batches if batch.stage is BatchStage.OPEN and batch.id)
    return [link for batch_id in open_now for link in market.client.batch(batch_id).links]


def up_to_date(market: MarketSession, *, screen: bool = True) -> PaymentSnapshot:
    """Closes, scores and screens trials, and collects. Call it inside `market.alone()`."""
    close_overdue(market.workspace.store, market.clock())
    score_closed_trials(market.workspace)
    if screen:
        refresh_exclusions(market.workspace)
    return catch_up(market, refresh(market))


def _fill(market: MarketSession, snapshot: PaymentSnapshot, pilot: int | None) -> TopUp:
    missing = trials_missing(snapshot, pilot)
    if not missing:
        return _end(market, snapshot, pilot)
    _refuse_unknown_money(snapshot)
    snapshot = retire_inherited_links(market, snapshot)
    on_offer = places_on_offer(snapshot, _kind(pilot))
    promised = [due for due in dues(snapshot, match(snapshot)) if due.was_promised]
    free, each = budget(snapshot, promised, pilot).free, cost_per_participant_cents(snapshot.study)
    each += max((market.policy.fees.bonus_cost(b.raise_cents) for b in snapshot.of_kind(_kind(pilot))[-1:]), default=0)
    cap = snapshot.study.payment.budget_cents
    if cap != snapshot.run.cap_cents:
        market.workspace.store.set_run(cap_cents=cap, admission_limit=OUT_OF_DATE)
    if free is not None and free < 0 and (unfinished := [b for b in recruiting(snapshot) if b.is_pending]):
        give_up(market, unfinished)  # The cap was lowered after they were intended.
        return _fill(market, market.snapshot(), pilot)
    needed = max(0, missing - on_offer)
    affordable = None if free is None or not each else max(0, free // each)
    added = needed if affordable is None else min(needed, affordable)
    working = any(person.participant.is_active(snapshot.now) for person in snapshot.people)
    is_used_up = not added and not working and affordable_newcomers(snapshot, cap, promised) == 0
    if is_used_up or not on_offer + added:
        return _end(market, snapshot, pilot, unaffordable=missing)
    bar_workers(market, snapshot)
    intend(market, snapshot, _kind(pilot), added)
    publish_pending(market, _kind(pilot))
    if market.policy.one_link_each:
        add_links(market.workspace, links(market))
    return TopUp(added, missing, on_offer + added, needed - added)


def _end(market: MarketSession, snapshot: PaymentSnapshot, pilot: int | None, unaffordable: int = 0) -> TopUp:
    market.workspace.store.set_run(admitting=False)
    withdraw(market, recruiting(snapshot))
    return TopUp(0, trials_missing(snapshot, pilot), 0, unaffordable, stopped=True)


def _refuse_unknown_money(snapshot: PaymentSnapshot) -> None:
    refuse_another_currency(snapshot)
    if is_blind_to_the_cap(snapshot):
        raise UserError(f"This is a restored copy, whose original may have spent more. {how_to_reconcile(snapshot)}.")


def _was_published(batches: list[BatchRow]) -> bool:
    return any(batch.id and batch.stage is not BatchStage.DRAFT for batch in batches)


def _kind(pilot: int | None) -> BatchKind:
    return BatchKind.PILOT if pilot else BatchKind.MAIN
