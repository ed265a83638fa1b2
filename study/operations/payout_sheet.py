"""The payout sheet: the one file that puts worker IDs next to pseudonyms."""

from collections import defaultdict
from pathlib import Path

from crowdtrial.hits.money import to_decimal
from crowdtrial.study.accounting.matching import match
from crowdtrial.study.accounting.snapshot import PaymentSnapshot
from crowdtrial.study.store.money import LedgerRow, PaymentState, Route
from crowdtrial.study.workspace import Workspace

COLUMNS = ["round", "participant", "worker", "code", "amount", "currency", "for", "state", "references"]


def sheet_path(workspace: Workspace) -> Path:
    return workspace.folder / f"payouts-{workspace.mode}.csv"


def write_payout_sheet(workspace: Workspace, snapshot: PaymentSnapshot) -> Path:
    """A row for each person and round of `pay`, made anew from the ledger. Earlier rounds never gain a payment."""
    import pandas as pd

    from crowdtrial.tabular.files import write_csv

    people, claims = {person.participant.id: person for person in snapshot.people}, match(snapshot)
    by_hand = not snapshot.policy.moves_money
    by_key = {claim.row.key: claim for claim in claims}
    known_as = {claim.person: claim.row.worker_id for claim in claims if claim.person and claim.row.worker_id}
    groups: dict[tuple[int, str, str, str, str], list[LedgerRow]] = defaultdict(list)
    for row in snapshot.ledger.values():
        if row.state is PaymentState.CANCELLED or (by_hand and row.state is not PaymentState.PAID) or not row.cents:
            continue
        state = "paid by hand" if row.route is Route.HAND else "for you to pay" if by_hand else row.state.value
        if person := people.get(row.participant_id or 0):
            who = person.name, known_as.get(person) or person.worker_id or "", person.participant.code or ""
        else:
            who = "", by_key[row.submission_key or ""].row.worker_id or "", ""
        groups[row.round, *who, f"{state} (simulated)" if snapshot.run.simulated else state].append(row)

    lines = [
        (
            *group[:-1],
            to_decimal(sum(row.cents for row in rows)),
            snapshot.currency,
            " + ".join(f"{row.purpose} {to_decimal(row.cents)}" for row in rows),
            group[-1],
            " ".join(row.token for row in rows),
        )
        for group, rows in sorted(groups.items())
    ]
    write_csv(pd.DataFrame(lines, columns=COLUMNS), sheet_path(workspace), private=True)
    return sheet_path(workspace)
