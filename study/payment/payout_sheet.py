"""Write the payout sheet, which is the one file that puts worker IDs next to pseudonyms.

In a link study the researcher pays from it. What they add to it is kept, and a row that they mark as paid stays paid.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select

from crowdtrial.hits.money import to_decimal
from crowdtrial.study.payment.rules.matching import match_submissions
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.saved_sheet import BY_HAND, COLUMNS, SavedRow, read_saved_sheet
from crowdtrial.study.store.money import LedgerRow, PaymentState, Route
from crowdtrial.study.workspace import Workspace

_TO_PAY = "for you to pay"
_PAID = "paid"
_FORGOTTEN = "listed before they were forgotten"
_BY_THE_ORIGINAL = "listed by the original"
_OWN_STATES = {"", _TO_PAY, _PAID, BY_HAND, _FORGOTTEN, _BY_THE_ORIGINAL}
_SIMULATED = " (simulated)"


@dataclass(frozen=True)
class PayoutRow:
    """A row holds one person's payments of one round, which is one run of `pay`."""

    round: int
    participant: str
    worker: str = field(repr=False)
    code: str
    state: str
    cents: int
    purposes: str
    references: str
    """These are the ledger tokens of its payments, with spaces between them."""

    @property
    def is_to_pay(self) -> bool:
        """Return whether the researcher is to pay it, and has not recorded doing so."""
        return self.state == _TO_PAY


def sheet_path(workspace: Workspace) -> Path:
    return workspace.folder / f"payouts-{workspace.mode}.csv"


def saved_rows(workspace: Workspace) -> list[SavedRow]:
    """Return the rows of the study's sheet as they are on disk, or none if there is no sheet yet."""
    path = sheet_path(workspace)
    return read_saved_sheet(path) if path.exists() and path.stat().st_size else []


def payout_rows(workspace: Workspace, snapshot: PaymentSnapshot) -> list[PayoutRow]:
    """Return the sheet's rows from the ledger. One that the researcher has marked as paid in the file is paid."""
    return _rows(snapshot, _handed_over(snapshot, saved_rows(workspace)))


def write_payout_sheet(
    workspace: Workspace,
    snapshot: PaymentSnapshot,
    *,
    paid: Collection[str] = (),
    not_paid: Collection[str] = (),
    other_sheet: Sequence[SavedRow] = (),
) -> list[PayoutRow]:
    """Record which rows are paid, write the sheet anew, and return its rows. The caller holds the money lock.

    `paid` and `not_paid` are tokens that overrule the sheet's marks. Those of `other_sheet` are taken over too.
    """
    import pandas as pd

    from crowdtrial.files.tables import write_csv

    on_disk = saved_rows(workspace)
    saved = [*other_sheet, *on_disk]
    handed_over = (_handed_over(snapshot, saved) | set(paid)) - set(not_paid)
    _record(workspace, snapshot, handed_over)
    by_token = defaultdict(list)
    for each in saved:
        for token in each.tokens:
            by_token[token].append(each)
    rows = _rows(snapshot, handed_over)
    lines = []
    for row in rows:
        # The researcher's notes on someone who was forgotten go with their ID.
        earlier = [each for token in row.references.split() for each in by_token[token]] if row.worker else []
        lines.append(_line(snapshot, row, earlier))
    if not _set_aside_a_newer_sheet(workspace, snapshot):
        not_in_the_ledger = [each for each in on_disk if not any(token in snapshot.ledger for token in each.tokens)]
        lines += [each.cells | each.added for each in not_in_the_ledger]
    headings = dict.fromkeys(heading for each in saved for heading in each.added)
    write_csv(pd.DataFrame(lines, columns=[*COLUMNS, *headings], dtype=object), sheet_path(workspace), private=True)
    return rows


def kept_sheets(workspace: Workspace) -> list[Path]:
    """Return the sheets that were set aside when a backup was restored."""
    return sorted(workspace.folder.glob(f"payouts-{workspace.mode}-before-restore-*.csv"))


def _handed_over(snapshot: PaymentSnapshot, saved: Sequence[SavedRow]) -> set[str]:
    """Return the tokens that are recorded or marked as paid. An older copy of the sheet cannot take a record back."""
    if snapshot.policy.moves_money:
        return set()
    marked = {token for each in saved if each.says_paid for token in each.tokens}
    listed = (row for row in snapshot.ledger.values() if row.state is PaymentState.PAID)
    return {row.token for row in listed if row.handed_over or row.token in marked}


def _record(workspace: Workspace, snapshot: PaymentSnapshot, handed_over: set[str]) -> None:
    if any(bool(row.handed_over) != (token in handed_over) for token, row in snapshot.ledger.items()):
        with workspace.store.write() as session:
            for row in session.scalars(select(LedgerRow)):
                row.handed_over = row.token in handed_over


def _rows(snapshot: PaymentSnapshot, handed_over: set[str]) -> list[PayoutRow]:
    """Group the ledger's payments by round, payee and state. Earlier rounds never gain a payment."""
    payees = _payees(snapshot)
    groups: dict[tuple[int, str, str, str, str], list[LedgerRow]] = defaultdict(list)
    for token, row in snapshot.ledger.items():
        is_listed = snapshot.policy.moves_money or row.state is PaymentState.PAID
        if is_listed and row.cents and row.state is not PaymentState.CANCELLED:
            participant, worker, code = payees[token]
            state = _state(snapshot, row, payees[token], is_handed_over=token in handed_over)
            groups[row.round, participant, worker, code, state].append(row)
    return [
        PayoutRow(
            *key,
            cents=sum(row.cents for row in payments),
            purposes=" + ".join(f"{row.purpose} {to_decimal(row.cents)}" for row in payments),
            references=" ".join(row.token for row in payments),
        )
        for key, payments in sorted(groups.items())
    ]


def _payees(snapshot: PaymentSnapshot) -> dict[str, tuple[str, str, str]]:
    """Return the pseudonym, worker ID and code of each payment's payee, by token, as far as they are known."""
    people = {person.participant.id: person for person in snapshot.people}
    matches = match_submissions(snapshot)
    by_key = {match.row.key: match for match in matches}
    known_as = {match.person: match.row.worker_id for match in matches if match.person and match.row.worker_id}
    payees = {}
    for token, row in snapshot.ledger.items():
        person = people.get(row.participant_id or 0)
        match = by_key.get(row.submission_key or "")
        if person and person.is_forgotten:
            payees[token] = person.name, "", ""
        elif person:
            worker = known_as.get(person) or person.worker_id or ""
            code = person.participant.code
            if code is None:
                code = "" if snapshot.policy.moves_money else snapshot.keys.reference(person.name)
            payees[token] = person.name, worker, code
        elif row.payee:
            payees[token] = row.payee["participant"], row.payee["worker"], row.payee["code"]
        else:
            payees[token] = "", (match and match.row.worker_id) or "", ""
    return payees


def _state(snapshot: PaymentSnapshot, row: LedgerRow, payee: tuple[str, str, str], *, is_handed_over: bool) -> str:
    participant, worker, _ = payee
    if row.route is Route.HAND:
        return BY_HAND if participant or worker else _BY_THE_ORIGINAL
    if snapshot.policy.moves_money:
        return row.state.value
    if is_handed_over:
        return _PAID
    return _TO_PAY if worker else _FORGOTTEN


def _line(snapshot: PaymentSnapshot, row: PayoutRow, earlier: Sequence[SavedRow]) -> dict[str, str]:
    """Return a row's cells, with what the researcher had written in its `earlier` versions."""
    state = row.state + (_SIMULATED if snapshot.run.simulated else "")
    marked = [each for each in earlier if each.cells["state"].removesuffix(_SIMULATED) not in _OWN_STATES]
    if marked and row.state in (_TO_PAY, _PAID) and not snapshot.policy.moves_money:
        mark = marked[-1]
        if mark.says_paid == (row.state == _PAID):
            state = mark.cells["state"]
        elif row.state == _PAID:
            state = f"{_PAID}: {mark.cells['state']}"
    amount = to_decimal(row.cents)
    cells = [str(row.round), row.participant, row.worker, row.code, amount, snapshot.currency, row.purposes, state]
    added = {heading: text for each in earlier for heading, text in each.added.items() if text}
    return dict(zip(COLUMNS, [*cells, row.references], strict=True)) | added


def _set_aside_a_newer_sheet(workspace: Workspace, snapshot: PaymentSnapshot) -> bool:
    """Set aside the sheet that a restored copy finds in its folder, and return whether there was one.

    If only the database was restored, that sheet is the one record of what the original paid since.
    """
    path = sheet_path(workspace)
    kept = path.with_stem(f"{path.stem}-before-restore-{snapshot.run.copy_number}")
    if snapshot.run.copied_at is None or not path.exists() or kept.exists():
        return False
    path.rename(kept)
    return True
