"""Put places on offer until the quotas are full, inside the budget, and take them off again."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import Batch, Refused
from crowdtrial.study.designs.protocol import check_settings, freeze
from crowdtrial.study.participants.standing import Standing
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
from crowdtrial.study.recruitment.item_counts import refresh_item_counts
from crowdtrial.study.recruitment.links_file import add_links, tidy_links
from crowdtrial.study.recruitment.market_session import MarketSession, other_marketplace
from crowdtrial.study.recruitment.publishing import (
    drop_intents,
    intend_places,
    publish_pending,
    save_draft,
    take_off_offer,
)
from crowdtrial.study.recruitment.restoring import catch_up, retire_inherited_links
from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.store.models import OUT_OF_DATE, Run
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage
from crowdtrial.study.trials.closing import score_closed_trials
from crowdtrial.study.trials.maintenance import close_overdue


class WrongPhase(UserError):
    """A pilot is being topped up during the main study, or the other way round."""


@dataclass(frozen=True)
class PlacesTopUp:
    """This says how many places one round of `launch` added, and how recruitment stands after it."""

    added: int
    missing: int
    """This many usable trials are still needed; in a pilot, finished ones."""
    on_offer: int
    """This many places are open or held."""
    unaffordable: int = 0
    """This many places were needed, and the budget cannot pay for them."""
    stopped: bool = False
    """Recruitment is over, so there is nothing more to watch."""


@dataclass(frozen=True)
class TopUpRequest:
    """A launch asked, `at` some time, that the server top up `every` so many seconds."""

    pilot: int | None
    every: float
    at: float


def top_up_request(run: Run) -> TopUpRequest | None:
    return TopUpRequest(**run.top_up) if run.top_up else None


def launch(market_session: MarketSession, pilot: int | None = None, top_up_every: float | None = None) -> PlacesTopUp:
    """Open recruitment, for the quotas or for a pilot of so many people in all. It is harmless to repeat.

    With `top_up_every`, in seconds, the server is asked to keep the quotas filled from then on.
    """
    workspace = market_session.workspace
    refuse_if_unready(study_findings(workspace, pilot))
    with market_session.money_lock():
        workspace.check_protocol()
        snapshot = bring_up_to_date(market_session)
        _refuse_unknown_money(snapshot)
        if pilot and _was_published(snapshot.of_kind(BatchKind.MAIN)):
            raise UserError("The main study has been launched, so it is too late for a pilot. Leave out --pilot.")
        kind = _batch_kind(pilot)
        reward = workspace.study.payment.reward_cents
        missing = trials_missing(snapshot, pilot)
        outdated = []
        paused = []
        for batch in recruiting_batches(snapshot):
            is_oversized_draft = batch.stage is BatchStage.DRAFT and batch.wanted_places > missing
            if batch.kind is not kind or batch.reward_cents != reward or is_oversized_draft:
                outdated.append(batch)
            elif batch.id and batch.stage is BatchStage.PAUSED:
                paused.append(batch.id)
        take_off_offer(market_session, outdated)
        freezes = workspace.mode is Mode.LIVE and not pilot and not snapshot.run.frozen
        record = {}
        if freezes:
            fingerprint = workspace.design.fingerprint
            record["frozen"] = freeze(workspace.study, fingerprint, snapshot.now, workspace.kept_defaults)
        earlier_request = top_up_request(snapshot.run)
        if earlier_request and (earlier_request.pilot != pilot or not snapshot.run.admitting):
            workspace.store.set_run(top_up=None)
        workspace.store.set_run(
            launched=True, admitting=True, piloting=bool(pilot), admission_limit=OUT_OF_DATE, **record
        )
        for batch_id in paused:
            market_session.client.resume(batch_id)
        try:
            if outdated or paused:
                snapshot = refresh_records(market_session)
            result = _offer_missing_places(market_session, snapshot, pilot)
        except Refused:
            if not _was_published(market_session.snapshot().of_kind(kind)):
                workspace.store.set_run(admitting=False, frozen=None)
            raise
        if top_up_every and not result.stopped:
            request = TopUpRequest(pilot, top_up_every, market_session.clock())
            workspace.store.set_run(top_up=asdict(request), last_top_up=None)
        return result


def draft(market_session: MarketSession, pilot: int | None = None) -> Batch:
    """Save what `launch` would publish, and no more: nothing is frozen, and nobody is admitted."""
    if not market_session.policy.can_draft:
        raise UserError("Only Prolific has drafts. Leave out --draft.")
    refuse_if_unready(study_findings(market_session.workspace, pilot))
    with market_session.money_lock():
        snapshot = bring_up_to_date(market_session)
        kind = _batch_kind(pilot)
        _refuse_unknown_money(snapshot)
        if _was_published(snapshot.of_kind(kind)) or _was_published(snapshot.of_kind(BatchKind.MAIN)):
            raise UserError("This study is published already. Look at it on the marketplace's site.")
        drop_intents(market_session, [batch for batch in recruiting_batches(snapshot) if batch.kind is kind])
        intend_places(market_session, market_session.snapshot(), kind, max(1, trials_missing(snapshot, pilot)))
        return save_draft(market_session, kind)


def top_up_places(market_session: MarketSession, pilot: int | None = None) -> PlacesTopUp:
    """Replace drop-outs and exclusions. Stop recruitment once the quotas are full or the budget is used up."""
    with market_session.money_lock():
        snapshot = bring_up_to_date(market_session)
        if snapshot.run.piloting != bool(pilot):
            raise WrongPhase("Another `launch` has moved this study between its pilot and its main run.")
        if not snapshot.run.admitting:
            return PlacesTopUp(0, trials_missing(snapshot, pilot), 0, stopped=True)
        latest = snapshot.of_kind(_batch_kind(pilot))[-1:]
        if market_session.policy.largest_batch is None and any(was_cut_short(snapshot, batch) for batch in latest):
            # The researcher stopped it on the marketplace's own site.
            return _end_recruitment(market_session, snapshot, pilot)
        return _offer_missing_places(market_session, snapshot, pilot)


def stop(market_session: MarketSession, *, pause: bool = False) -> int:
    """Admit nobody else and take every place off offer. Return how many people are still working."""
    store = market_session.workspace.store
    store.set_run(admitting=False, top_up=None)
    with market_session.money_lock():
        store.set_run(admitting=False, top_up=None)  # A launch that held the lock may have undone the first.
        refresh_batches(market_session)
        take_off_offer(market_session, recruiting_batches(market_session.snapshot()), pause=pause)
        snapshot = refresh_records(market_session)
    return sum(person.standing is Standing.WORKING for person in snapshot.people)


def links(market_session: MarketSession) -> list[str]:
    """Return the links that the researcher hands out, on the link marketplace."""
    if other_marketplace(market_session.workspace):
        return []
    open_now = (batch.id for batch in market_session.snapshot().batches if batch.stage is BatchStage.OPEN and batch.id)
    return [link for batch_id in open_now for link in market_session.client.batch(batch_id).links]


def bring_up_to_date(market_session: MarketSession, *, screen: bool = True) -> PaymentSnapshot:
    """Close, score and screen trials, collect, and return a new snapshot. The caller holds the money lock."""
    close_overdue(market_session.workspace.store, market_session.clock())
    score_closed_trials(market_session.workspace)
    if screen:
        refresh_exclusions(market_session.workspace, clock=market_session.clock)
        refresh_item_counts(market_session.workspace)
    return catch_up(market_session, refresh_records(market_session))


def _offer_missing_places(market_session: MarketSession, snapshot: PaymentSnapshot, pilot: int | None) -> PlacesTopUp:
    """Publish as many of the missing places as the budget allows, or end recruitment."""
    missing = trials_missing(snapshot, pilot)
    if not missing:
        return _end_recruitment(market_session, snapshot, pilot)
    _refuse_unknown_money(snapshot)
    snapshot = retire_inherited_links(market_session, snapshot)
    kind = _batch_kind(pilot)
    on_offer = places_on_offer(snapshot, kind)
    promised = [due for due in all_dues(snapshot, match_submissions(snapshot)) if due.was_promised]
    free = budget_of(snapshot, promised, pilot).free
    cost_each = cost_per_participant_cents(snapshot.study)
    batches = snapshot.of_kind(kind)
    if batches:
        cost_each += market_session.policy.fees.bonus_cost(batches[-1].raise_cents)
    cap = snapshot.study.payment.budget_cents
    if cap != snapshot.run.cap_cents:
        market_session.workspace.store.set_run(cap_cents=cap, admission_limit=OUT_OF_DATE)
    unfinished = [batch for batch in recruiting_batches(snapshot) if batch.is_pending]
    if free is not None and free < 0 and unfinished:
        drop_intents(market_session, unfinished)  # The cap was lowered after they were intended.
        return _offer_missing_places(market_session, market_session.snapshot(), pilot)
    needed = max(0, missing - on_offer)
    affordable = None if free is None or not cost_each else max(0, free // cost_each)
    added = needed if affordable is None else min(needed, affordable)
    working = any(person.participant.is_active(snapshot.now) for person in snapshot.people)
    is_used_up = not added and not working and affordable_newcomers(snapshot, cap, promised) == 0
    if is_used_up or not on_offer + added:
        return _end_recruitment(market_session, snapshot, pilot, unaffordable=missing)
    bar_workers(market_session, snapshot)
    intend_places(market_session, snapshot, kind, added)
    publish_pending(market_session, kind)
    if market_session.policy.one_link_each:
        add_links(market_session.workspace, links(market_session))
        tidy_links(market_session.workspace, market_session.snapshot())
    return PlacesTopUp(added, missing, on_offer + added, needed - added)


def _end_recruitment(
    market_session: MarketSession, snapshot: PaymentSnapshot, pilot: int | None, unaffordable: int = 0
) -> PlacesTopUp:
    market_session.workspace.store.set_run(admitting=False)
    take_off_offer(market_session, recruiting_batches(snapshot))
    return PlacesTopUp(0, trials_missing(snapshot, pilot), 0, unaffordable, stopped=True)


def _refuse_unknown_money(snapshot: PaymentSnapshot) -> None:
    """Raise if what has been spent cannot be set against the cap."""
    refuse_another_currency(snapshot)
    if is_blind_to_the_cap(snapshot):
        raise UserError(f"This is a restored copy, whose original may have spent more. {how_to_reconcile(snapshot)}.")


def _was_published(batches: list[BatchRow]) -> bool:
    return any(batch.id and batch.stage is not BatchStage.DRAFT for batch in batches)


def _batch_kind(pilot: int | None) -> BatchKind:
    return BatchKind.PILOT if pilot else BatchKind.MAIN


def top_up_round(market_session: MarketSession, pilot: int | None) -> PlacesTopUp:
    """Read the study file again, so that a new cap applies at once, and top up. Refuse while the server is down."""
    workspace = market_session.workspace
    workspace.read_again()
    run = workspace.store.current_run()
    check_settings(run.frozen, workspace.study)
    refuse_if_unready([server_finding(workspace)] if run.admitting else [])
    return top_up_places(market_session, pilot)


def watch(
    market_session: MarketSession, pilot: int | None, wait: Callable[[], None]
) -> Iterator[PlacesTopUp | UserError]:
    """Top up in this process until recruitment ends, and yield each round or the trouble that prevented it."""
    while True:
        wait()
        try:
            result = top_up_round(market_session, pilot)
        except (Refused, WrongPhase):
            raise
        except UserError as trouble:
            yield trouble
        else:
            yield result
            if result.stopped:
                return


def delete_hits(market_session: MarketSession) -> int:
    """Delete a finished study's HITs, and return how many.

    MTurk then takes no more bonuses for them, so this refuses while anyone is working or unpaid.
    """
    if not market_session.policy.can_delete_batches:
        raise UserError("Only MTurk's HITs can be deleted. Leave out --delete.")
    with market_session.money_lock():
        plan = make_plan(refresh_records(market_session))
        results = {statement.result for statement in pay_statements(plan)}
        if results & {PaymentResult.WAITING, PaymentResult.FAILED} or any(
            batch.working for batch in plan.snapshot.batches
        ):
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
