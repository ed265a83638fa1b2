"""Taking in a file that a marketplace's site exported."""

from dataclasses import replace
from pathlib import Path

from crowdtrial.hits.exports import ExportRow, read_export
from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.matching import match
from crowdtrial.study.recruitment.collect import Collected, Unmatched, note_submissions
from crowdtrial.study.recruitment.market_session import MarketSession, exclusive, read_snapshot
from crowdtrial.study.store.models import Participant
from crowdtrial.study.workspace import Workspace


def import_export(workspace: Workspace, path: Path, now: float) -> Collected:
    """Needs no marketplace, and is harmless to repeat."""
    return _take_in(workspace, read_export(path, workspace.policy.id_parameter), now)


def fetch_demographics(market: MarketSession) -> None:
    """The same with the export of each batch that someone came through, where the marketplace gives one."""
    came_through = {person.batch.id for person in market.snapshot().people if person.batch and person.participant.trial}
    for batch_id in sorted(filter(None, came_through)) if market.policy.has_demographics else ():
        _take_in(market.workspace, market.client.demographics(batch_id), market.clock())


def _take_in(workspace: Workspace, rows: list[ExportRow], now: float) -> Collected:
    """Demographics are kept only for those who consented, and go when a later export no longer has them."""
    store = workspace.store
    with exclusive(workspace):
        # A row with neither a worker nor an assignment is told from the next by its code.
        submissions = [
            each if each.worker or each.assignment else replace(each, assignment=store.keys.code(each.code)[:12])
            for each in (row.submission for row in rows)
        ]
        with store.write() as session:
            keys = note_submissions(session, store, submissions, listed=False)
        claims = {claim.row.key: claim for claim in match(read_snapshot(workspace, now))}
        unmatched, has_demographics = [], any(row.demographics for row in rows)
        with store.write() as session:
            for row, claim in zip(rows, (claims[key] for key in keys), strict=True):
                person = claim.person
                if not claim.is_matched:
                    unmatched.append(Unmatched(f"row {row.row}", claim.match))
                elif person and person.participant.sequence and not person.is_forgotten:
                    revoked = has_demographics or row.submission.status is SubmissionStatus.RETURNED
                    if row.demographics or revoked:
                        session.get_one(Participant, person.participant.id).demographics = row.demographics or None
    return Collected(len(rows), unmatched)
