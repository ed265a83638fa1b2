"""The marketplaces' words for the status of a submission, in their APIs and their exports."""

import re
from unicodedata import normalize

from crowdtrial.hits.marketplace import Status

_STATUSES = {
    "reserved": Status.WORKING,
    "active": Status.WORKING,
    "submitted": Status.SUBMITTED,
    "awaitingreview": Status.SUBMITTED,
    "approved": Status.APPROVED,
    "rejected": Status.REJECTED,
    "returned": Status.RETURNED,
    "timedout": Status.TIMED_OUT,
}


def status_named(name: str) -> Status:
    return _STATUSES.get(re.sub("[^a-z]", "", normalize("NFKC", name).lower()), Status.OTHER)
