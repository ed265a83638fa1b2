"""Turning a batch file from MTurk's requester site, with a row for each assignment, into a row for each answer."""

import json
import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.importing.columns import OUR_COLUMNS, matching_names
from crowdtrial.analysis.importing.options import ImportOptions, Remarks
from crowdtrial.analysis.importing.reading import FileCells
from crowdtrial.analysis.report.wording import count
from crowdtrial.config.errors import first_few
from crowdtrial.files.cells import numbers, wrong_cell
from crowdtrial.files.grids import cell_text, column_key

_BUNDLE = "answer.taskanswers"
_NUMBERED = re.compile(r"((?:input|answer)\..*?)[._]?(\d+)(\D*)")
_REMARK = re.compile(r"comment|feedback|submit")
_ID = re.compile(r"(^|[._])id([._]|$)")
_OPTION = re.compile(r"(.+?)\.(-?\d+\.\d+|[^.]+\.?)")
_LAST_PART = re.compile(r"(.+)\.([^.]+\.?)")
_PLACE = "hitid_and_number"
_SECONDS = "worktimeinseconds_per_answer"


def is_batch(frame: pd.DataFrame) -> bool:
    return "workerid" in frame and any(str(name).startswith("answer.") for name in frame)


def batch_answers(
    options: ImportOptions, cells: FileCells, remarks: Remarks
) -> tuple[ImportOptions, FileCells, dict[str, str]]:
    """Return the options with numbered columns under their one name, the answers, and the file's name for ours."""
    cells = _unbundled(options, cells.with_frame(_accepted(options, cells.frame, remarks)))
    frame = _join_buttons(cells)
    families = _families(frame)
    asked = {ours: _family_name(theirs, frame) for ours, theirs in options.columns.items()}
    is_wide = bool(options.questions or options.wide)
    label = "" if is_wide else asked.get("label") or _label_column(options, frame, families)
    has_several_items = label in families
    if has_several_items:
        frame = _one_row_each(frame, families, label)
        remarks.notes.append(f"Each HIT has up to {len(families[label])} items, told apart by their columns' numbers.")
        varying = [name for name in families if name.startswith("input.") and name in frame]
        if not varying and not asked.get("label"):
            raise options.refusal(
                f"{first_few(families[label].values())} are numbered, and no Input column is numbered as they are.",
                (
                    "If they are questions about one item",
                    options.command("--questions", ",".join(families[label].values())),
                ),
                ("If they are one question about several items", options.command(label=label)),
            )
    else:
        varying = [str(name) for name in frame if str(name).startswith("input.")]

    known = {"participant": "workerid"} | _plainly_named_inputs(frame)
    if label:
        known["label"] = label
    unused = [name for name in varying if name not in (*known.values(), *asked.values())]
    item = _item_column(frame, unused, has_several_items=has_several_items)
    if item:
        known["item"] = item
    if "worktimeinseconds" in frame and "seconds" not in asked:
        frame[_SECONDS] = _seconds_per_answer(options, frame, label).map(repr)
        known["item_seconds"] = _SECONDS
        remarks.notes.append("An item's time is its share of its HIT's, which includes any wait after accepting it.")
    return replace(options, columns=asked), cells.with_frame(frame), known


def _plainly_named_inputs(frame: pd.DataFrame) -> dict[str, str]:
    """Return the Input columns, such as `Input.gold`, that are plainly one of our optional columns."""
    inputs = {str(name).removeprefix("input."): str(name) for name in frame if str(name).startswith("input.")}
    found = {}
    for ours in OUR_COLUMNS:
        matches = matching_names(ours, inputs)
        if len(matches) == 1 and ours not in ("participant", "label", "item", "question", "text"):
            found[ours] = inputs[matches[0]]
    return found


def _item_column(frame: pd.DataFrame, inputs: list[str], *, has_several_items: bool) -> str | None:
    """Return the one input that is an ID, or else the one numbered input, or else the answer's place in its HIT."""
    ids = [name for name in inputs if _ID.search(name)]
    if not has_several_items:
        ids = [name for name in ids if _tells_hits_apart(frame, name)]
    if len(ids) == 1:
        return ids[0]
    if has_several_items and len(inputs) == 1:
        return inputs[0]
    return next((name for name in (_PLACE, "hitid") if name in frame), None)


def _seconds_per_answer(options: ImportOptions, frame: pd.DataFrame, label: str) -> "pd.Series[float]":
    """Share a HIT's time among its items. Without a `label` column, it has one item with several questions."""
    answers = (frame[label] != "").groupby(level=0).transform("sum").clip(lower=1) if label in frame else 1
    # MTurk gives whole seconds, so a point or a comma before three digits parts thousands.
    whole = frame["worktimeinseconds"].str.replace(r"[.,](?=\d{3}\b)", "", regex=True)
    seconds: pd.Series[float] = (
        numbers(whole.to_frame(), "worktimeinseconds", options.file, blank=True, low=0) / answers
    )
    return seconds


def _tells_hits_apart(frame: pd.DataFrame, name: str) -> bool:
    """Return whether the column could name items. One may be in two HITs, but a `batch_id` is in most."""
    return "hitid" not in frame or 2 * frame[name].nunique() > frame["hitid"].nunique()


def _accepted(options: ImportOptions, frame: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Keep the last row of each assignment, and leave out rejected work unless it is asked for."""
    if "assignmentid" in frame:
        again = frame["assignmentid"].duplicated(keep="last") & (frame["assignmentid"] != "")
        if again.any():
            remarks.warnings.append(f"Left out {count(again.sum(), 'row')} whose assignment is listed again later.")
        frame = frame[~again]
    marks = frame.reindex(columns=["assignmentstatus", "reject"], fill_value="")
    rejected = (marks["assignmentstatus"].str.casefold() == "rejected") | (marks["reject"] != "")
    if options.keep_rejected or not rejected.any():
        return frame
    if rejected.all():
        raise options.refusal("all its work was rejected.", ("To keep it", options.command("--keep-rejected")))
    remarks.warnings.append(
        f"Left out {count(rejected.sum(), 'rejected assignment')} of {len(frame):,}. If work was rejected for being "
        "wrong, accuracy and agreement are overstated; --keep-rejected keeps it."
    )
    return frame[~rejected]


def _unbundled(options: ImportOptions, cells: FileCells) -> FileCells:
    """Give a column to each field of a crowd-form, which sends them all as one JSON value."""
    frame = cells.frame
    if _BUNDLE not in frame:
        return cells
    forms = []
    for row, text in frame[_BUNDLE].items():
        try:
            (form,) = json.loads(text or "[{}]")
            forms.append({**form})
        except (ValueError, TypeError, RecursionError) as error:
            raise wrong_cell(
                options.file, row, _BUNDLE, text, "is not a form's answers in JSON. Correct it."
            ) from error
    fields = pd.json_normalize(forms).astype(object).set_axis(frame.index)
    columns = {f"answer.{column_key(str(name))}": str(name) for name in fields}
    spellings = {**cells.spellings, **{key: f"Answer.{name}" for key, name in columns.items()}}
    texts = {key: fields[name].map(cell_text) for key, name in columns.items()}
    return FileCells(frame.drop(columns=_BUNDLE).assign(**texts), spellings)


def _join_buttons(cells: FileCells) -> pd.DataFrame:
    """Join `Answer.mood.happy` and `Answer.mood.sad`, each true or false, as `answer.mood`.

    If someone chose several, they are check boxes, and each cell is a list.
    """
    frame = cells.frame
    is_true = {
        name: frame[name].str.casefold() == "true"
        for name in map(str, frame)
        if name.startswith("answer.") and frame[name].str.casefold().isin(["true", "false", ""]).all()
    }
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in is_true:
        group, option = _group_and_option(cells.spelling(name), _OPTION)
        groups[group][name] = option
    for group, buttons in list(groups.items()):
        if pd.concat([is_true[name] for name in buttons], axis=1).sum(axis=1).max() > 1:
            # `q.1.5` may be the option 5 of the question q.1.
            del groups[group]
            for name in buttons:
                own_group, option = _group_and_option(cells.spelling(name), _LAST_PART)
                groups[own_group][name] = option
    for group, buttons in groups.items():
        if not group or len(buttons) < 2:
            continue
        chosen = pd.DataFrame({option: is_true[name] for name, option in buttons.items()})
        frame = frame.drop(columns=list(buttons))
        if chosen.sum(axis=1).max() > 1:
            frame[group] = [json.dumps(list(chosen.columns[row])) for row in chosen.to_numpy()]
        else:
            frame[group] = chosen.idxmax(axis=1).where(chosen.any(axis=1), "")
    return frame


def _group_and_option(name: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    """Return the column that a button belongs in, or "", and its option as the header spells it."""
    field = name.partition(".")[2]
    if field.casefold().endswith(".on"):  # Each button has a name of its own, and no value.
        group, _, option = field[: -len(".on")].rpartition(".")
        return f"answer.{column_key(group) or 'choice'}", option
    found = pattern.fullmatch(field)
    return (f"answer.{column_key(found[1])}", found[2]) if found else ("", "")


def _families(frame: pd.DataFrame) -> dict[str, dict[int, str]]:
    """Return each family of columns that differ only in a number, under their name without it."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name in map(str, frame):
        match = _NUMBERED.fullmatch(name)
        if match:
            found[_without_number(match[1] + match[3])][int(match[2])] = name
    return {name: dict(sorted(members.items())) for name, members in found.items() if len(members) > 1}


def _without_number(name: str) -> str:
    return re.sub(r"\.[._]+", ".", re.sub(r"[._]?[*#]", "", name)).rstrip("._")


def _family_name(theirs: str, frame: pd.DataFrame) -> str:
    return column_key(theirs) if column_key(theirs) in frame else _without_number(column_key(theirs))


def _label_column(options: ImportOptions, frame: pd.DataFrame, families: dict[str, dict[int, str]]) -> str:
    family_of = {member: name for name, members in families.items() for member in members.values()}
    filled = [name for name in map(str, frame) if name.startswith("answer.") and (frame[name] != "").any()]
    names = [name for name in dict.fromkeys(family_of.get(name, name) for name in filled) if not _REMARK.search(name)]
    if len(names) == 1:
        return names[0]
    if not names:
        raise options.refusal("this MTurk batch file has no answers.")
    remedies = [(f"If the label is {name}", options.command(label=name)) for name in names[:5]]
    if not any(name in families for name in names):
        remedies.append(("If each is a question", options.command("--questions", ",".join(names))))
    raise options.refusal(f"this MTurk batch file has several answers: {first_few(names)}.", *remedies)


def _one_row_each(frame: pd.DataFrame, families: dict[str, dict[int, str]], label: str) -> pd.DataFrame:
    """Give each numbered answer a row. Another family goes with the answers only if it has their numbers."""
    alike = {name: members for name, members in families.items() if members.keys() >= families[label].keys()}
    shared = frame.drop(columns=[member for members in alike.values() for member in members.values()])
    parts = []
    for number in families[label]:
        own = {name: frame[members[number]] for name, members in alike.items()}
        if "hitid" in frame:
            own[_PLACE] = frame["hitid"] + f"-{number}"
        parts.append(shared.assign(**own))
    return pd.concat(parts).sort_index(kind="stable")
