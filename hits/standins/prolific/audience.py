"""The stand-in's imaginary participants have a few model-written filters, and simulated demographics."""

import csv
import io
from typing import Any

from crowdtrial.hits.standins.prolific.records import ProlificStudy

_PEOPLE = 10_000
FILTERS: list[dict[str, Any]] = [
    {"filter_id": "age", "title": "Age", "question": "How old are you?", "type": "range", "min": 18, "max": 100},
    {"filter_id": "approval_rate", "title": "Approval rate", "type": "range", "min": 0, "max": 100},
    {
        "filter_id": "rehearsal-languages",
        "title": "Languages (only in rehearsal)",
        "question": "Which languages do you read?",
        "type": "select",
        "data_type": "ChoiceID",
        "choices": {"0": "English", "1": "German", "2": "Thai"},
    },
]


def count_passing(filters: list[dict[str, Any]]) -> int:
    """Count the audience. Each filter keeps a tenth, and fewer than 25 are counted as none."""
    count: int = _PEOPLE // 10 ** len(filters)
    return count if count >= 25 else 0


def demographics_file(study: ProlificStudy) -> bytes:
    """Return the export of demographics, in which someone who returned their place has revoked consent."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["Submission id", "Participant id", "Status", "Completion code", "Age", "Country of residence"])
    for name, session in study.sessions.items():
        answers = [str(18 + int(session.participant, 16) % 50), "Simulated"]
        shared = ["CONSENT_REVOKED"] * len(answers) if session.status == "RETURNED" else answers
        writer.writerow([name, session.participant, session.status, session.code, *shared])
    return text.getvalue().encode()
