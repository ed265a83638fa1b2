"""Read submissions from the files that MTurk's and Prolific's sites export, as downloaded or saved again."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import moments
from crowdtrial.files.junk_rows import WrappedRowError, find_wrapped_row, row_numbers, warn_of_skipped_rows
from crowdtrial.files.tables import read_table_file
from crowdtrial.hits.addresses import MTURK_ID, MTURK_WORKER, PROLIFIC_ID
from crowdtrial.hits.marketplace import Submission, SubmissionStatus, status_named

_WORKER = ("WorkerId", "Worker id", "Participant id", "ParticipantId", "PROLIFIC_PID", "Prolific id")
_ALIASES = {
    "assignment": ("AssignmentId", "Assignment id", "Submission id", "SubmissionId", "SESSION_ID", "SessionId"),
    "batch": ("HITId", "HIT id", "STUDY_ID", "StudyId"),
    "status": ("AssignmentStatus", "Assignment status"),
    "code": ("Completion code", "entered_code", "Confirmation code", "Survey code", "surveycode"),
    "accepted": ("AcceptTime", "Accept time", "Started at", "started_datetime"),
    "submitted": ("SubmitTime", "Submit time", "Completed at", "completed_date_time"),
    "total_approvals": ("num_approvals",),
    "country_of_residence": ("Current Country of Residence",),
    "language": ("First Language",),
}
_BOOKKEEPING = re.compile(
    "assignment|batch|status|code|accepted|submitted|time_taken"
    "|(.*_)?(at|datetime|id|url|ip|ip_address|e_?mail|name|notes?|remarks?|comments?)"
)
_COUNTS = ("age", "total_approvals", "num_rejections", "prolific_score")
_IDENTIFYING = re.compile(rf"{PROLIFIC_ID}|\S@\S|\b\d{{1,3}}(\.\d{{1,3}}){{3}}\b", re.IGNORECASE)
_CODE_IN_JSON = re.compile(r'"[^"]{0,40}code"\s*:\s*"([^"]*)"', re.IGNORECASE)


@dataclass(frozen=True)
class ExportRow:
    """This is one row of a marketplace's export."""

    row: int
    """Rows are numbered as in a spreadsheet."""
    submission: Submission
    """Any of its IDs may be empty. Its times are None if saving the file left them unreadable or ambiguous."""
    demographics: dict[str, str] = field(repr=False)
    """These are Prolific's answers by column, without IDs or expired ones. Revoking consent empties them."""


def read_export(path: Path, id_parameter: str = "") -> list[ExportRow]:
    """Read either marketplace's file, or a panel's that names its people under `id_parameter`.

    A row that repeats an earlier one is left out. So is one that is no submission, with a warning.
    """
    worker = "participant_id"
    worker_aliases = (*_WORKER, id_parameter) if id_parameter else _WORKER
    frame = read_table_file(path, [worker], aliases={**_ALIASES, worker: worker_aliases})
    code_columns = _code_columns(list(frame.columns))
    traits = [name for name in frame.columns if name != worker and not _BOOKKEEPING.fullmatch(name)]
    times = zip(_seconds(frame, "accepted", path), _seconds(frame, "submitted", path), strict=True)
    rows: dict[Submission, ExportRow] = {}
    junk_rows: list[int] = []
    wrapped_rows: list[int] = []
    for number, values, (accepted, submitted) in zip(frame.index, frame.to_numpy(dtype=object), times, strict=True):
        cells = dict(zip(frame.columns, values, strict=True))
        submission = Submission(
            as_typed(cells[worker]) if id_parameter else _identifier(cells[worker], MTURK_WORKER),
            _identifier(cells.get("assignment", ""), MTURK_ID),
            _identifier(cells.get("batch", ""), MTURK_ID),
            status_named(cells["status"]) if "status" in cells else SubmissionStatus.SUBMITTED,
            _code(cells, code_columns),
            accepted,
            submitted,
        )
        if _is_submission(submission, cells):
            on_prolific = re.fullmatch(PROLIFIC_ID, submission.worker)
            demographics = _demographics({name: cells[name] for name in traits}) if on_prolific else {}
            rows.setdefault(submission, ExportRow(number, submission, demographics))
        elif any(find_wrapped_row(cell, _has_adjacent_ids) for cell in values):
            wrapped_rows.append(number)
        else:
            junk_rows.append(number)
    if wrapped_rows:
        raise WrappedRowError(path, row_numbers(wrapped_rows))
    warn_of_skipped_rows(path, junk_rows, "no submission")
    return list(rows.values())


def _is_submission(submission: Submission, cells: Mapping[str, str]) -> bool:
    """Tell a submission from a count or a note typed under the IDs. A mistyped ID with a status or a code is one."""
    worker = submission.worker
    if re.fullmatch("[0-9A-Za-z]{20,}", submission.assignment) or re.fullmatch(PROLIFIC_ID, worker):
        return True
    if _is_word(submission.code) or (worker and _is_word(cells.get("status", ""))):
        return True
    if "assignment" in cells:
        return bool(re.fullmatch(MTURK_WORKER, worker)) or (_is_word(worker) and _is_word(submission.assignment))
    return bool(submission.code or (worker and " " not in worker))


def _has_adjacent_ids(cells: Sequence[str]) -> bool:
    """Return whether a submission's ID is followed by a worker's, as in both marketplaces' files."""
    return any(
        re.search('[0-9A-Za-z]{24}"?$', first) and re.match('"?[0-9A-Za-z]{12}', second)
        for first, second in pairwise(cells)
    )


def _is_word(text: str) -> bool:
    """Return whether the text is more than nothing or a small count."""
    return not re.fullmatch(r"\d{0,4}", text)


def as_typed(worker: str) -> str:
    """Return a worker ID without the separators or decimals that a spreadsheet adds to one that is all digits."""
    number = re.fullmatch(r"([0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)(?:\.0+)?", normalize("NFKC", worker))
    return number[1].replace(",", "") if number else worker


def _identifier(text: str, mturk_form: str) -> str:
    """Return an ID in the letter case that its marketplace uses."""
    text = normalize("NFKC", text)
    if re.fullmatch(PROLIFIC_ID, text.lower()):
        return text.lower()
    return text.upper() if re.fullmatch(mturk_form, text.upper()) else text


def _code_columns(columns: Sequence[str]) -> list[str]:
    """Return the columns that may hold the completion code, likeliest first.

    A HIT made on MTurk's site names its own fields. The one about a code is meant, or else the only one.
    """
    answers = [name for name in columns if re.match("answer[._]", name)]
    named = [name for name in answers if "code" in name and not re.search("zip|post", name)]
    bundled = [name for name in answers if name.endswith("taskanswers")]
    found = [name for name in columns if name == "code"] + sorted(named, key=len) + bundled
    return found or (answers if len(answers) == 1 else [])


def _code(cells: Mapping[str, str], columns: Sequence[str]) -> str:
    """Return the first code in these columns. `{}` is how MTurk writes an empty field."""
    for name in columns:
        text = cells[name]
        if name.endswith("taskanswers"):
            found = _CODE_IN_JSON.search(text)
            text = found[1] if found else ""
        if text not in ("", "{}"):
            return text
    return ""


def _seconds(frame: pd.DataFrame, column: str, path: Path) -> list[float | None]:
    """Return each row's time in epoch seconds, or None for all if the column cannot be read.

    Spreadsheets cut times such as Prolific's down to `55:58.2`, and nobody should go unpaid over that.
    """
    if column in frame:
        with suppress(UserError):
            return [moment.timestamp() if moment else None for moment in moments(frame, column, path, blank=True)]
    return [None] * len(frame)


def _demographics(answers: Mapping[str, str]) -> dict[str, str]:
    spelled = {name: answer.upper().replace("_", " ") for name, answer in answers.items()}
    if "CONSENT REVOKED" in spelled.values():
        return {}
    kept = (name for name in answers if spelled[name] not in ("", "DATA EXPIRED"))
    return {name: _normalised_answer(name, answers[name]) for name in kept if not _IDENTIFYING.search(answers[name])}


def _normalised_answer(column: str, answer: str) -> str:
    """Return the answer with a count as bare digits. A count has no fraction, so `1.424` can only be 1424."""
    answer = normalize("NFKC", answer)
    count = re.fullmatch(r"(\d+(?:[,. ]\d{3})*)(?:[.,]00?)?", answer) if column in _COUNTS else None
    return re.sub(r"\D", "", count[1]) if count else answer
