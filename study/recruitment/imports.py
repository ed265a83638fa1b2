"""Taking in a file that a marketplace's site exported."""

from dataclasses import replace
from pathlib import Path

from crowdtrial.hits.exports import read_export
from crowdtrial.study.payment.books import read_books
from crowdtrial.study.payment.matching import code_key, match
from crowdtrial.study.recruitment.collect import Collected, Unmatched, note_submissions
from crowdtrial.study.recruitment.desk import exclusive
from crowdtrial.study.store.models import Participant
from crowdtrial.study.workspace import Workspace


def import_export(workspace: Workspace, path: Path, now: float) -> Collected:
    """Needs no marketplace, and is harmless to repeat. Demographics are kept only for those who consented."""
    store, rows = workspace.store, read_export(path, workspace.study.recruitment)
    with exclusive(workspace):
        listed = {row.worker_key: row.assignment for row in read_books(workspace, now).submissions if row.listed}
        submissions = []
        for each in (row.submission for row in rows):
            known = (
                "" if workspace.study.recruitment.marketplace == "link" else listed.get(store.worker_key(each.worker))
            )
            unnamed = code_key(store, each.code)[:12] if not each.worker else ""
            submissions.append(replace(each, assignment=each.assignment or known or unnamed))
        with store.write() as session:
            keys = note_submissions(session, store, submissions, listed=False)
        claims = {claim.row.key: claim for claim in match(read_books(workspace, now))}
        unmatched = []
        with store.write() as session:
            for row, claim in zip(rows, (claims[key] for key in keys), strict=True):
                person = claim.person
                if not claim.is_matched:
                    unmatched.append(Unmatched(f"row {row.row}", claim.finding))
                elif person and person.trial.condition and not person.is_forgotten:
                    session.get_one(Participant, person.trial.id).demographics = row.demographics or None
    return Collected(len(rows), unmatched)
