"""Submissions from the files that MTurk's and Prolific's sites hand out, as downloaded or saved again."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import moments
from crowdtrial.files.junk_rows import row_numbers, say_skipped
from crowdtrial.files.tables import read_table_file
from crowdtrial.hits.addresses import MTURK_ID, MTURK_WORKER, PROLIFIC_ID
from crowdtrial.hits.marketplace import Submission, SubmissionStatus
from crowdtrial.hits.statuses import status_named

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
_IDS_IN_ONE_CELL = re.compile(r'[0-9A-Za-z]{24}"?[,;\t]"?[0-9A-Za-z]{12}')
_CODE_IN_JSON = re.compile(r'"[^"]{0,40}code"\s*:\s*"([^"]*)"', re.IGNORECASE)


@dataclass(frozen=True)
class ExportRow:
    row: int
    """As a spreadsheet numbers it."""
    submission: Submission
    """Any of its IDs may be empty. Its times are None if saving the file left them unreadable or ambiguous."""
    demographics: dict[str, str] = field(repr=False)
    """Prolific's, by column, without IDs or expired answers. Empty for someone who revoked their consent."""


def read_export(path: Path, id_parameter: str = "") -> list[ExportRow]:
    """Reads either marketplace's file, or a panel's that names its people under `id_parameter`.

    A row that repeats an earlier one is left out. So is one that is no submission, with a warning.
    """
    worker, own = "participant_id", (id_parameter,) if id_parameter else ()
    frame = read_table_file(path, [worker], aliases={**_ALIASES, worker: (*_WORKER, *own)})
    code_columns = _code_columns(list(frame.columns))
    traits = [name for name in frame.columns if name != worker and not _BOOKKEEPING.fullmatch(name)]
    times = zip(_seconds(frame, "accepted", path), _seconds(frame, "submitted", path), strict=True)
    rows: dict[Submission, ExportRow] = {}
    strays: list[int] = []
    jumbled: list[int] = []
    for number, values, (accepted, submitted) in zip(frame.index, frame.to_numpy(dtype=object), times, strict=True):
        cells = dict(zip(frame.columns, values, strict=True))
        submission = Submission(
            cells[worker] if own else _identifier(cells[worker], MTURK_WORKER),
            _identifier(cells.get("assignment", ""), MTURK_ID),
            _identifier(cells.get("batch", ""), MTURK_ID),
            status_named(cells["status"]) if "status" in cells else SubmissionStatus.SUBMITTED,
            _code(cells, code_columns),
            accepted,
            submitted,
        )
        if not _is_submission(submission, cells):
            (jumbled if any(map(_IDS_IN_ONE_CELL.search, values)) else strays).append(number)
        else:
            on_prolific = re.fullmatch(PROLIFIC_ID, submission.worker)
            demographics = _demographics({name: cells[name] for name in traits}) if on_prolific else {}
            rows.setdefault(submission, ExportRow(number, submission, demographics))
    if jumbled:
        raise UserError(f"{path}, {row_numbers(jumbled)}: the whole row is in one cell. Split it into its columns.")
    say_skipped(path, strays, "no submission")
    return list(rows.values())


def _is_submission(submission: Submission, cells: Mapping[str, str]) -> bool:
    """A count or a note typed under the workers' IDs is not one. A mistyped ID with a status or a code is."""
    worker = submission.worker
    if re.fullmatch("[0-9A-Za-z]{20,}", submission.assignment) or re.fullmatch(PROLIFIC_ID, worker):
        return True
    if any(_is_word(text) for text in (submission.code, cells.get("status", "") if worker else "")):
        return True
    if "assignment" in cells:
        return bool(re.fullmatch(MTURK_WORKER, worker)) or (_is_word(worker) and _is_word(submission.assignment))
    return bool(submission.code or (worker and " " not in worker))


def _is_word(text: str) -> bool:
    """As opposed to nothing, or a count."""
    return not re.fullmatch(r"\d{0,4}", text)


def _identifier(text: str, mturk_form: str) -> str:
    """In the letter case that its marketplace uses."""
    text = normalize("NFKC", text)
    if re.fullmatch(PROLIFIC_ID, text.lower()):
        return text.lower()
    return text.upper() if re.fullmatch(mturk_form, text.upper()) else text


def _code_columns(columns: Sequence[str]) -> list[str]:
    """A HIT made on MTurk's site names its own fields: the one about a code, or else the only one, is meant."""
    answers = [name for name in columns if re.match("answer[._]", name)]
    named = [name for name in answers if "code" in name and not re.search("zip|post", name)]
    bundled = [name for name in answers if name.endswith("taskanswers")]
    found = [name for name in columns if name == "code"] + sorted(named, key=len) + bundled
    return found or (answers if len(answers) == 1 else [])


def _code(cells: Mapping[str, str], columns: Sequence[str]) -> str:
    """`{}` is how MTurk writes an empty field."""
    for name in columns:
        text = cells[name]
        if name.endswith("taskanswers"):
            text = found[1] if (found := _CODE_IN_JSON.search(text)) else ""
        if text not in ("", "{}"):
            return text
    return ""


def _seconds(frame: pd.DataFrame, column: str, path: Path) -> list[float | None]:
    """Spreadsheets cut times such as Prolific's down to `55:58.2`. Nobody should go unpaid over that."""
    if column in frame:
        with suppress(UserError):
            return [moment.timestamp() if moment else None for moment in moments(frame, column, path, blank=True)]
    return [None] * len(frame)


def _demographics(answers: Mapping[str, str]) -> dict[str, str]:
    spelled = {name: answer.upper().replace("_", " ") for name, answer in answers.items()}
    if "CONSENT REVOKED" in spelled.values():
        return {}
    kept = (name for name in answers if spelled[name] not in ("", "DATA EXPIRED"))
    return {name: _plain(name, answers[name]) for name in kept if not _IDENTIFYING.search(answers[name])}


def _plain(column: str, answer: str) -> str:
    """A count has no fraction, so `1.424` can only be 1424."""
    answer = normalize("NFKC", answer)
    count = re.fullmatch(r"(\d+(?:[,. ]\d{3})*)(?:[.,]00?)?", answer) if column in _COUNTS else None
    return re.sub(r"\D", "", count[1]) if count else answer
