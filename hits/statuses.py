"""The marketplaces' words for the status of a submission, in their APIs and their exports."""

import re
from unicodedata import normalize

from crowdtrial.hits.marketplace import SubmissionStatus

_STATUSES = {
    "reserved": SubmissionStatus.WORKING,
    "active": SubmissionStatus.WORKING,
    "submitted": SubmissionStatus.SUBMITTED,
    "awaitingreview": SubmissionStatus.SUBMITTED,
    "approved": SubmissionStatus.APPROVED,
    "rejected": SubmissionStatus.REJECTED,
    "returned": SubmissionStatus.RETURNED,
    "timedout": SubmissionStatus.TIMED_OUT,
}


def status_named(name: str) -> SubmissionStatus:
    return _STATUSES.get(re.sub("[^a-z]", "", normalize("NFKC", name).lower()), SubmissionStatus.OTHER)
