"""A study's tables again, with every accuracy recomputed from the logged actions."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from crowdtrial.analysis import Tables
from crowdtrial.analysis.load import INFO_FILE, read_raw_tables
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.config.errors import UserError
from crowdtrial.files.outputs import RECORD_SUFFIX, Origin, Output
from crowdtrial.files.tables import write_csv
from crowdtrial.study.teaching.recorded_trials import Changes, Recording, read_recording
from crowdtrial.study.teaching.retraining import curves

SAME_ACCURACY = 1e-6  # Tables from elsewhere may be rounded to six places.


@dataclass(frozen=True)
class FinalAccuracy:
    """The mean over a condition's complete trials that are not practice, before any spam screening."""

    condition: str
    trials: int
    logged: float | None
    replayed: float


@dataclass(frozen=True)
class Replayed:
    participants: int
    retrainings: int
    compared: int
    """How many retrainings have a logged accuracy."""
    unchanged: int
    simulated: bool
    corpus_changed: bool
    conditions: list[FinalAccuracy]
    every_seconds: float | None
    """The cadence of the retrainings, where they are not at the logged times."""
    untimed: bool
    """The actions have no times, so there are final accuracies and no curves."""


def replay(
    folder: Path,
    tables: Path,
    out: Path,
    learner: str | None = None,
    without: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    options: Mapping[str, Any] | None = None,
    every: float | None = None,
) -> Replayed:
    """Write the study's tables to `out` as `learner`, by default each trial's own, would have made them."""
    output = _destination(tables, out)
    recording = read_recording(folder, tables, Changes(learner, options or {}, without, every))
    accuracy = _retrained(recording, progress)
    how = {"learner": learner, "without": list(without) or None}
    further = {"options": options, "every_seconds": recording.every, "untimed": recording.untimed}
    with output.replacing() as draft:
        _write(recording.tables, accuracy, tables, draft, how | {key: value for key, value in further.items() if value})
    return _summary(recording, accuracy)


def _retrained(recording: Recording, progress: Callable[[int, int], None]) -> pd.DataFrame:
    """Return the table of new accuracies, in the order of the participants and of their blocks."""
    rows: list[tuple[object, ...]] = []
    total = sum(len(trial.times) for variant in recording.variants for trial in variant.trials)
    for variant in recording.variants:
        new_curves = curves(variant.study, variant.corpus, variant.trials)
        for trial, curve in zip(variant.trials, new_curves, strict=True):
            rows += [(trial.participant, trial.block, at, *score) for at, score in zip(trial.times, curve, strict=True)]
            progress(len(rows), total)
    positions = {name: position for position, name in enumerate(recording.tables["participants"]["participant"])}
    rows.sort(key=lambda row: (positions[row[0]], row[1]))
    return pd.DataFrame(rows, columns=[*TRIAL, "seconds", "accuracy", "macro_f1"])


def _destination(tables: Path, out: Path) -> Output:
    """Return the output for `out`. It replaces only an earlier replay, since other tables may be the only copy."""
    if out.resolve() == tables.resolve():
        raise UserError("--out is the folder of the original tables. Name a new one.")
    origin: Origin = {"command": "replay"}

    def objection(there: Origin) -> str | None:
        return None if there == origin else "not from `crowdtrial replay`"

    output = Output(out, "participants.csv", origin, objection, "Name a new folder with --out.")
    if not output.check() and any(out.glob("[!.]*")):
        raise UserError(f"{out} exists and is not an earlier replay. {output.remedy}")
    return output


def _write(tables: Tables, accuracy: pd.DataFrame, source: Path, out: Path, how: Mapping[str, object]) -> None:
    """Write the study's rows with their own columns and spelling, the new accuracies, and a copy of any other file."""
    raw = read_raw_tables(source)
    rewritten = {INFO_FILE, *(Path(name).name.casefold() for name in raw.sources.values())}
    for path in source.iterdir():
        if path.is_file() and path.suffix != RECORD_SUFFIX and path.name.casefold() not in rewritten:
            shutil.copyfile(path, out / path.name)
    (out / INFO_FILE).write_text(json.dumps(raw.info | {"replay": how}, indent=2) + "\n", encoding="utf-8")
    for stem, frame in raw.frames.items():
        if stem != "accuracy":
            write_csv(frame[frame.index.isin(tables[stem].index)], out / f"{stem}.csv")
    if accuracy["macro_f1"].isna().all():
        accuracy = accuracy.drop(columns="macro_f1")
    write_csv(accuracy, out / "accuracy.csv")


def _summary(recording: Recording, accuracy: pd.DataFrame) -> Replayed:
    tables = recording.tables
    trials = tables["trials"]
    logged = tables["accuracy"]

    def numbered(curve: pd.DataFrame) -> "pd.Series[float]":
        repeat = curve.groupby([*TRIAL, "seconds"]).cumcount()
        return curve.assign(repeat=repeat).set_index([*TRIAL, "seconds", "repeat"])["accuracy"]

    def final(curve: pd.DataFrame, own: pd.DataFrame) -> "pd.Series[float]":
        return own[TRIAL].merge(curve.drop_duplicates(TRIAL, keep="last"))["accuracy"]

    conditions = []
    scored = trials[(trials["status"] == "complete") & ~trials["practice"]]
    for name, own in scored.groupby("condition", sort=False):
        before = final(logged, own)
        after = final(accuracy, own)
        mean_before = float(before.mean()) if len(before) else None
        conditions.append(FinalAccuracy(str(name), len(own), mean_before, float(after.mean())))
    changes = (numbered(accuracy) - numbered(logged)).abs().dropna()
    return Replayed(
        participants=len(tables["participants"]),
        retrainings=len(accuracy),
        compared=len(changes),
        unchanged=int((changes < SAME_ACCURACY).sum()),
        simulated=tables.simulated,
        corpus_changed=recording.corpus_changed,
        conditions=conditions,
        every_seconds=recording.every,
        untimed=recording.untimed,
    )
