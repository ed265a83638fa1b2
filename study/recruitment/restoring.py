"""A restored copy learns what its original paid after the backup: from the marketplace, or from the payout sheet."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import PaidBonus
from crowdtrial.hits.money import to_cents
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.payout_sheet import write_payout_sheet
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import SubmissionMatch, match_submissions
from crowdtrial.study.payment.rules.places import recruiting_batches
from crowdtrial.study.payment.rules.plan import all_dues
from crowdtrial.study.payment.rules.restored import is_inherited
from crowdtrial.study.payment.rules.snapshot import RECORDS_LAG_SECONDS, PaymentSnapshot
from crowdtrial.study.payment.saved_sheet import BY_HAND, SavedRow, read_saved_sheet
from crowdtrial.study.recruitment.collect import refresh_records
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.recruitment.publishing import take_off_offer
from crowdtrial.study.store.copies import copy_number
from crowdtrial.study.store.models import OUT_OF_DATE
from crowdtrial.study.store.money import BatchStage, PaymentState, Purpose, Route


def catch_up(market_session: MarketSession, snapshot: PaymentSnapshot) -> PaymentSnapshot:
    """Enter the bonuses that the marketplace shows and the ledger lacks. The caller holds the money lock."""
    store = market_session.workspace.store
    policy = market_session.policy
    if snapshot.run.copied_at is None or snapshot.run.reconciled or not policy.moves_money:
        return snapshot
    with store.write() as session:
        run = store.run(session, lock=True)
        copy_number(session, run, snapshot.now)
    matches = match_submissions(snapshot)
    owed = all_dues(snapshot, matches)
    ledger = Ledger(market_session.workspace, snapshot.now)
    listed = [
        match
        for match in matches
        if match.batch and match.batch.stage is not BatchStage.GONE and not match.row.forgotten
    ]
    for match in listed:
        shown = market_session.client.bonuses(match.row.batch, match.row.assignment)
        for due in _unrecorded(snapshot, match, shown, owed):
            ledger.enter(due, PaymentState.PAID)
    lag = RECORDS_LAG_SECONDS if listed and not policy.bonus_is_repeatable else 0
    store.set_run(reconciled=snapshot.now >= (run.restored_at or 0) + lag, admission_limit=OUT_OF_DATE)
    return market_session.snapshot()


def catch_up_from_sheet(market_session: MarketSession, sheet: Path | None) -> None:
    """Enter the payments that the original's latest payout sheet lists and the ledger lacks.

    This is for a study in which the researcher pays. With no sheet, they say that the original paid nothing more.
    """
    with market_session.money_lock():
        snapshot = refresh_records(market_session)
        if snapshot.run.copied_at is None or snapshot.policy.moves_money:
            raise UserError("--reconcile is for a restored backup of a link study. Others reconcile by themselves.")
        owed = {due.token: due for due in all_dues(snapshot, match_submissions(snapshot))}
        people = {person.name: person for person in snapshot.people}
        saved = read_saved_sheet(sheet) if sheet else []
        listed = [payment for row in saved if row.tokens for payment in _payments_in(row, sheet)]
        known = {token for token, row in snapshot.ledger.items() if row.state is PaymentState.PAID and row.cents}
        before = {row.token for row in snapshot.ledger.values() if row.changed_at <= snapshot.run.copied_at}
        missing = (known & before) - {each.token for _, each in listed}
        if sheet and missing:
            raise UserError(
                f"{sheet} lacks payments that this copy knows of, so it is not the original's latest sheet."
            )
        rounds = defaultdict(list)
        for number, each in listed:
            if each.token in known:
                continue
            assert each.payee
            person = people.get(each.payee["participant"])
            due = owed.get(each.token)
            if due and due.person is person:
                route = Route.HAND if each.route is Route.HAND else due.route
                each = replace(due, cents=each.cents, cost_cents=each.cents, route=route)
            elif person:
                purpose = each.purpose if due or each.purpose is Purpose.EXTRA else Purpose.EARLIER
                each = replace(each, person=person, purpose=purpose, payee=None)
            rounds[number].append(each)
        for number, paid in rounds.items():
            Ledger(market_session.workspace, snapshot.now, number).enter_as_paid(paid)
        market_session.workspace.store.set_run(reconciled=True, admission_limit=OUT_OF_DATE)
        write_payout_sheet(market_session.workspace, market_session.snapshot(), other_sheet=saved)


def _payments_in(row: SavedRow, sheet: Path | None) -> list[tuple[int, Due]]:
    """Return the payments that a row of the original's sheet lists, each with its round."""
    payee = {name: row.cells[name] for name in ("participant", "worker", "code")}
    route = Route.HAND if row.cells["state"].startswith(BY_HAND) else Route.BONUS
    payments = []
    try:
        for part, token in zip(row.cells["for"].split(" + "), row.tokens, strict=True):
            purpose, amount = part.split()
            cents = to_cents(amount)
            due = Due(token, Purpose(purpose), cents, "", None, route, cost_cents=cents, payee=payee)
            payments.append((int(row.cells["round"]), due))
    except ValueError:
        raise UserError(f"{sheet}, row {row.number}: this is not a row of a payout sheet as `pay` writes it.") from None
    return payments


def retire_inherited_links(market_session: MarketSession, snapshot: PaymentSnapshot) -> PaymentSnapshot:
    """Stop counting on the original's single-use links, since a copy cannot tell which of them are spent."""
    if snapshot.run.copied_at is None or not market_session.policy.one_link_each:
        return snapshot
    if snapshot.run.copy_number is None:
        store = market_session.workspace.store
        with store.write() as session:
            copy_number(session, store.run(session, lock=True), snapshot.now)
        snapshot = market_session.snapshot()
    inherited = [batch for batch in recruiting_batches(snapshot) if is_inherited(snapshot, batch)]
    if inherited:
        take_off_offer(market_session, inherited)
        snapshot = market_session.snapshot()
    return snapshot


def _unrecorded(
    snapshot: PaymentSnapshot, match: SubmissionMatch, shown: list[PaidBonus], owed: list[Due]
) -> list[Due]:
    """Return the bonuses that the marketplace shows for a submission and the ledger lacks.

    A bonus is known by its token or, where the marketplace keeps none, by its person and amount.
    """
    sent = (row for row in snapshot.ledger.values() if row.route is not Route.APPROVAL and not row.state.can_be_sent)
    recorded = Counter(row.cents for row in sent if row.submission_key == match.row.key)
    theirs = [due for due in owed if match.person and due.person is match.person and due.route is not Route.APPROVAL]
    found = []
    for number, bonus in enumerate(shown):
        if bonus.token in snapshot.ledger and not snapshot.ledger[bonus.token].state.can_be_sent:
            continue
        if bonus.token is None and recorded[bonus.cents] > 0:
            recorded[bonus.cents] -= 1
            continue
        if bonus.token:
            due = next((due for due in theirs if due.token == bonus.token), None)
        else:
            due = next((due for due in theirs if due.cents == bonus.cents), None)
        if due:
            theirs.remove(due)
        else:
            token = bonus.token or snapshot.keys.payment(Purpose.EARLIER, match.row.key, number)
            due = Due(token, _purpose_of(token), 0, "", match.person)
        cost = snapshot.policy.fees.bonus_cost(bonus.cents)
        found.append(replace(due, cents=bonus.cents, cost_cents=cost, route=Route.BONUS, match=match))
    return found


def _purpose_of(token: str) -> Purpose:
    name = token.rpartition("-")[0]
    if name == "base":
        return Purpose.COMPENSATION
    return Purpose(name) if name in tuple(Purpose) else Purpose.EARLIER
