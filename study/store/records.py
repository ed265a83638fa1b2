"""Everything in one mode that bears on places and money, read at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass

from crowdtrial.study.store.models import Participant, Run, Visit, Worker
from crowdtrial.study.store.money import BatchRow, LedgerRow, SubmissionRow


@dataclass(frozen=True)
class Records:
    """Previews are left out. The rows are detached: changing one changes nothing in the database."""

    run: Run
    participants: Sequence[Participant] = ()
    workers: Sequence[Worker] = ()
    visits: Sequence[Visit] = ()
    batches: Sequence[BatchRow] = ()
    submissions: Sequence[SubmissionRow] = ()
    ledger: Sequence[LedgerRow] = ()
