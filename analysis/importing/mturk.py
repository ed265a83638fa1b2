"""A batch file from MTurk's requester site, with a row for each assignment, as a row for each answer."""

import json
import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.importing.columns import OURS, fitting
from crowdtrial.analysis.importing.request import ImportOptions, Remarks, some
from crowdtrial.analysis.report.wording import count
from crowdtrial.files.cells import numbers, wrong_cell
from crowdtrial.files.grids import column_key

_BUNDLE = "answer.taskanswers"
_NUMBERED = re.compile(r"((?:input|answer)\..*?)[._]?(\d+)(\D*)")
_REMARK = re.compile(r"comment|feedback|submit")
_ID = re.compile(r"(^|[._])id([._]|$)")
_PLACE, _SECONDS = "hitid_and_number", "worktimeinseconds_per_answer"


def is_batch(frame: pd.DataFrame) -> bool:
    return "workerid" in frame and any(str(name).startswith("answer.") for name in frame)


def answers(
    request: ImportOptions, frame: pd.DataFrame, remarks: Remarks
) -> tuple[ImportOptions, pd.DataFrame, dict[str, str]]:
    """The request with numbered columns under their one name, the answers, and which column is which of ours."""
    frame = _radio_buttons(_unbundled(request, _accepted(request, frame, remarks)))
    families = _families(frame)
    asked = {ours: _family_name(theirs, frame) for ours, theirs in request.columns.items()}
    label = asked.get("label") or _label(request, frame, families)
    known = {"participant": "workerid", "label": label}
    if label in families:
        frame = _one_row_each(frame, families, label)
        remarks.notes.append(f"Each HIT has up to {len(families[label])} items, told apart by their columns' numbers.")
        varying = [name for name in families if name.startswith("input.") and name in frame]
        if not varying:
            remarks.warnings.append(
                f"No Input column is numbered as {label} is. If those are different questions about one item, "
                f"import one at a time, with --column label={next(iter(families[label].values()))}."
            )
    else:
        varying = [str(name) for name in frame if str(name).startswith("input.")]
    inputs = {str(name).removeprefix("input."): str(name) for name in frame if str(name).startswith("input.")}
    for ours in (name for name in OURS if name not in known and name != "item"):
        if len(fits := fitting(ours, inputs)) == 1:
            known[ours] = inputs[fits[0]]
    varying = [name for name in varying if name not in (*known.values(), *asked.values())]
    ids = [name for name in varying if _ID.search(name)]
    ids = ids if label in families else [name for name in ids if _tells_hits_apart(frame, name)]
    places = [name for name in (_PLACE, "hitid") if name in frame]
    if items := ids if len(ids) == 1 else varying if len(varying) == 1 and label in families else places:
        known["item"] = items[0]
    if "worktimeinseconds" in frame and label in frame and "seconds" not in asked:
        given = (frame[label] != "").groupby(level=0).transform("sum").clip(lower=1)
        whole = frame["worktimeinseconds"].str.replace(r"[.,](?=\d{3}\b)", "", regex=True)  # it has no decimals
        spent = numbers(whole.to_frame(), "worktimeinseconds", request.file, blank=True, low=0) / given
        frame[_SECONDS], known["item_seconds"] = spent.map(repr), _SECONDS
        remarks.notes.append("An item's time is its share of its HIT's, which includes any wait after accepting it.")
    return replace(request, columns=asked), frame, known


def _tells_hits_apart(frame: pd.DataFrame, name: str) -> bool:
    """An item may be in two HITs, but a column such as `batch_id` names no item."""
    return "hitid" not in frame or 2 * frame[name].nunique() > frame["hitid"].nunique()


def _accepted(request: ImportOptions, frame: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    if "assignmentid" in frame:
        again = frame["assignmentid"].duplicated(keep="last") & (frame["assignmentid"] != "")
        if again.any():
            remarks.notes.append(f"Left out {count(again.sum(), 'row')} whose assignment is listed again later.")
        frame = frame[~again]
    marks = frame.reindex(columns=["assignmentstatus", "reject"], fill_value="")
    rejected = (marks["assignmentstatus"].str.casefold() == "rejected") | (marks["reject"] != "")
    if request.keep_rejected or not rejected.any():
        return frame
    if rejected.all():
        raise request.refusal("all its work was rejected.", ("To keep it", request.command("--keep-rejected")))
    remarks.warnings.append(
        f"Left out {count(rejected.sum(), 'rejected assignment')} of {len(frame):,}. If work was rejected for being "
        "wrong, accuracy and agreement are overstated; --keep-rejected keeps it."
    )
    return frame[~rejected]


def _unbundled(request: ImportOptions, frame: pd.DataFrame) -> pd.DataFrame:
    """A crowd-form sends all its fields as one JSON value."""
    if _BUNDLE not in frame:
        return frame
    forms = []
    for row, text in frame[_BUNDLE].items():
        try:
            (form,) = json.loads(text or "[{}]")
            forms.append({**form})
        except (ValueError, TypeError, RecursionError) as error:
            raise wrong_cell(
                request.file, row, _BUNDLE, text, "is not a form's answers in JSON. Correct it."
            ) from error
    fields = pd.json_normalize(forms).astype(object).set_axis(frame.index)
    fields = fields.where(fields.notna(), "").map(lambda value: str(value).strip())
    return frame.drop(columns=_BUNDLE).assign(**{f"answer.{column_key(str(name))}": fields[name] for name in fields})


def _radio_buttons(frame: pd.DataFrame) -> pd.DataFrame:
    """`Answer.mood.happy` and `Answer.mood.sad`, of which at most one is true, become `answer.mood`."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in map(str, frame):
        if name.startswith("answer.") and {cell.casefold() for cell in frame[name].unique()} <= {"true", "false", ""}:
            group, _, option = name.removesuffix(".on").rpartition(".")
            if group != "answer" or name.endswith(".on"):
                groups["answer.choice" if group == "answer" else group][name] = option
    for group, options in groups.items():
        chosen = frame[list(options)].map(str.casefold).eq("true").rename(columns=options)
        if len(options) > 1 and chosen.sum(axis=1).max() == 1:
            frame = frame.drop(columns=list(options))
            frame[group] = chosen.idxmax(axis=1).where(chosen.any(axis=1), "")
    return frame


def _families(frame: pd.DataFrame) -> dict[str, dict[int, str]]:
    """Columns that differ only in a number, under their name without it."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name in map(str, frame):
        if match := _NUMBERED.fullmatch(name):
            found[_without_number(match[1] + match[3])][int(match[2])] = name
    return {name: dict(sorted(members.items())) for name, members in found.items() if len(members) > 1}


def _without_number(name: str) -> str:
    return re.sub(r"\.[._]+", ".", re.sub(r"[._]?[*#]", "", name)).rstrip("._")


def _family_name(theirs: str, frame: pd.DataFrame) -> str:
    return column_key(theirs) if column_key(theirs) in frame else _without_number(column_key(theirs))


def _label(request: ImportOptions, frame: pd.DataFrame, families: dict[str, dict[int, str]]) -> str:
    family_of = {member: name for name, members in families.items() for member in members.values()}
    filled = [name for name in map(str, frame) if name.startswith("answer.") and (frame[name] != "").any()]
    names = [name for name in dict.fromkeys(family_of.get(name, name) for name in filled) if not _REMARK.search(name)]
    if len(names) == 1:
        return names[0]
    if not names:
        raise request.refusal("this MTurk batch file has no answers.")
    ways = ((f"If the label is {name}", request.command(label=name)) for name in names[:5])
    raise request.refusal(f"this MTurk batch file has several answers: {some(names)}.", *ways)


def _one_row_each(frame: pd.DataFrame, families: dict[str, dict[int, str]], label: str) -> pd.DataFrame:
    """A family goes with the answers only if it has their numbers."""
    alike = {name: members for name, members in families.items() if members.keys() >= families[label].keys()}
    shared = frame.drop(columns=[member for members in alike.values() for member in members.values()])
    parts = []
    for number in families[label]:
        own = {name: frame[members[number]] for name, members in alike.items()}
        parts.append(shared.assign(**own, **({_PLACE: frame["hitid"] + f"-{number}"} if "hitid" in frame else {})))
    return pd.concat(parts).sort_index(kind="stable")
