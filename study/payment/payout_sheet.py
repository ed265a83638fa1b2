"""Write and read the payout sheet, which is the one file that puts worker IDs next to pseudonyms."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from crowdtrial.config.errors import UserError
from crowdtrial.hits.money import to_cents, to_decimal
from crowdtrial.study.payment.rules.matching import match_submissions
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.money import LedgerRow, PaymentState, Purpose, Route
from crowdtrial.study.workspace import Workspace

COLUMNS = ["round", "participant", "worker", "code", "amount", "currency", "for", "state", "references"]


class SheetPayment(NamedTuple):
    """This is one payment, as a payout sheet lists it."""

    round: int
    participant: str
    purpose: Purpose
    cents: int
    token: str


def sheet_path(workspace: Workspace) -> Path:
    return workspace.folder / f"payouts-{workspace.mode}.csv"


def write_payout_sheet(workspace: Workspace, snapshot: PaymentSnapshot) -> Path:
    """Write the sheet anew from the ledger, with a row for each person and round of `pay`.

    Earlier rounds never gain a payment.
    """
    import pandas as pd

    from crowdtrial.files.tables import write_csv

    people = {person.participant.id: person for person in snapshot.people}
    matches = match_submissions(snapshot)
    researcher_pays = not snapshot.policy.moves_money
    by_key = {match.row.key: match for match in matches}
    known_as = {match.person: match.row.worker_id for match in matches if match.person and match.row.worker_id}
    groups: dict[tuple[int, str, str, str, str], list[LedgerRow]] = defaultdict(list)
    for row in snapshot.ledger.values():
        if (
            row.state is PaymentState.CANCELLED
            or (researcher_pays and row.state is not PaymentState.PAID)
            or not row.cents
        ):
            continue
        if row.route is Route.HAND:
            state = "paid by hand"
        elif researcher_pays:
            state = "for you to pay"
        else:
            state = row.state.value
        person = people.get(row.participant_id or 0)
        match = by_key.get(row.submission_key or "")
        if person and person.is_forgotten:
            who = person.name, "", ""
            if researcher_pays:
                state = "listed before they were forgotten"
        elif person:
            reference = snapshot.keys.reference(person.name) if researcher_pays else ""
            who = person.name, known_as.get(person) or person.worker_id or "", person.participant.code or reference
        elif match:
            who = "", match.row.worker_id or "", ""
        else:
            who = "", "", ""
            state = "listed by the original"
        if snapshot.run.simulated:
            state += " (simulated)"
        groups[row.round, *who, state].append(row)

    lines = [
        (
            *round_and_payee,
            to_decimal(sum(row.cents for row in rows)),
            snapshot.currency,
            " + ".join(f"{row.purpose} {to_decimal(row.cents)}" for row in rows),
            state,
            " ".join(row.token for row in rows),
        )
        for (*round_and_payee, state), rows in sorted(groups.items())
    ]
    _keep_a_newer_sheet(workspace, snapshot)
    write_csv(pd.DataFrame(lines, columns=COLUMNS), sheet_path(workspace), private=True)
    return sheet_path(workspace)


def read_payout_sheet(path: Path) -> list[SheetPayment]:
    """Return the payments in a sheet that `pay` wrote."""
    from crowdtrial.files.tables import read_table_file

    listed = []
    for number, row in read_table_file(path, ["round", "participant", "for", "references"]).iterrows():
        try:
            for part, token in zip(row["for"].split(" + "), row["references"].split(), strict=True):
                purpose, amount = part.split()
                listed.append(
                    SheetPayment(int(row["round"]), row["participant"], Purpose(purpose), to_cents(amount), token)
                )
        except ValueError:
            raise UserError(f"{path}, row {number}: this is not a row of a payout sheet as `pay` writes it.") from None
    return listed


def kept_sheets(workspace: Workspace) -> list[Path]:
    """Return the sheets that were set aside when a backup was restored."""
    return sorted(workspace.folder.glob(f"payouts-{workspace.mode}-before-restore-*.csv"))


def _keep_a_newer_sheet(workspace: Workspace, snapshot: PaymentSnapshot) -> None:
    """Set aside the sheet that a restored copy finds in its folder.

    If only the database was restored, that sheet is the one record of what the original paid since.
    """
    path = sheet_path(workspace)
    number = snapshot.run.copy_number
    kept = path.with_stem(f"{path.stem}-before-restore-{number}")
    if snapshot.run.copied_at is not None and path.exists() and not kept.exists():
        path.rename(kept)
