"""Names derived from a study's secret, which only someone with its database can link to what they stand for.

They are stored, and the ledger's are known to the marketplace. Changing how one is made would pay people again.
"""

import re
from dataclasses import dataclass, field

from crowdtrial.hits.addresses import derive


@dataclass(frozen=True)
class Keys:
    secret: str = field(repr=False)

    @property
    def identity(self) -> str:
        """Return a public name for this study in this mode, which the health route gives."""
        return derive(self.secret, "identity", 16)

    def worker(self, worker_id: str) -> str:
        return derive(self.secret, f"worker:{worker_id.strip().casefold()}", 64)

    def submission(self, worker_id: str, assignment: str) -> str:
        return derive(self.secret, f"submission:{self.worker(worker_id)}:{assignment.strip().casefold()}", 64)

    def code(self, code: str) -> str:
        """Return a code's key, whatever its case, spacing and punctuation. It is empty if there is no code."""
        plain = re.sub(r"[\W_]", "", code).casefold()
        return plain and derive(self.secret, f"code:{plain}", 64)

    def reference(self, pseudonym: str) -> str:
        """Return what someone without a completion code quotes to claim their compensation."""
        return "W" + derive(self.secret, f"reference:{pseudonym}", 9).upper()

    def payment(self, purpose: str, *about: object) -> str:
        """Return the ledger's token for a payment. It reveals nothing, since MTurk shows it to the worker."""
        return f"{purpose}-{derive(self.secret, repr((str(purpose), *about)), 12)}"
