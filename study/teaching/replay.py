"""A study's tables again, with every accuracy recomputed from the logged actions."""

import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowdtrial.analysis import Tables
from crowdtrial.analysis.load import INFO_FILE
from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.recorded import Recording, read_recording
from crowdtrial.study.teaching.retraining import curves
from crowdtrial.tabular.files import read_table_file, write_csv

SAME_ACCURACY = 1e-6  # Tables from elsewhere may be rounded to six places.


@dataclass(frozen=True)
class FinalAccuracy:
    """The mean over a condition's complete trials, before any spam screening."""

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


def replay(
    folder: Path,
    tables: Path,
    out: Path,
    learner: str | None = None,
    without: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Replayed:
    """Write the study's tables to `out` as `learner`, by default each trial's own, would have made them."""
    _check_destination(tables, out)
    recording = read_recording(folder, tables, learner, without)
    rows: list[tuple[str, float, float]] = []
    total = sum(len(trial.times) for trial in recording.trials)
    for trial, curve in zip(recording.trials, curves(recording.study, recording.corpus, recording.trials), strict=True):
        rows += [(trial.participant, *point) for point in zip(trial.times, curve, strict=True)]
        progress(len(rows), total)
    accuracy = pd.DataFrame(rows, columns=["participant", "seconds", "accuracy"])
    _write(recording.tables, accuracy, tables, out, {"learner": learner, "without": list(without) or None})
    return _summary(recording, accuracy)


def _check_destination(tables: Path, out: Path) -> None:
    """Only an earlier replay is ever overwritten: other tables may be the only copy."""
    if out.resolve() == tables.resolve():
        raise UserError("--out is the folder of the original tables. Name a new one.")
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    with suppress(OSError, ValueError, AttributeError):
        if json.loads((out / INFO_FILE).read_bytes()).get("replay"):
            return
    raise UserError(f"{out} exists and is not an earlier replay. Name a new folder with --out.")


def _write(tables: Tables, accuracy: pd.DataFrame, source: Path, out: Path, how: dict[str, object]) -> None:
    files = {path.name.casefold(): path for path in source.iterdir() if path.is_file()}
    original = files.pop(INFO_FILE, None)
    info = json.loads(original.read_bytes()) if original else {}
    out.mkdir(parents=True, exist_ok=True)
    (out / INFO_FILE).write_text(json.dumps(info | {"replay": how}, indent=2) + "\n", encoding="utf-8")
    for stale in [path for path in out.iterdir() if path.stem.casefold() in tables.frames]:
        stale.unlink()
    for stem, name in tables.sources.items():
        path = files.pop(Path(name).name.casefold())
        if stem != "accuracy":
            # Read again as text, so that the study's rows keep their own columns and spelling.
            frame = read_table_file(path, ["participant"])
            write_csv(frame[frame.index.isin(tables[stem].index)], out / f"{stem}.csv")
    write_csv(accuracy, out / "accuracy.csv")
    for path in files.values():
        shutil.copyfile(path, out / path.name)


def _summary(recording: Recording, accuracy: pd.DataFrame) -> Replayed:
    people, logged = recording.tables["participants"], recording.tables["accuracy"]

    def numbered(curve: pd.DataFrame) -> "pd.Series[float]":
        repeat = curve.groupby(["participant", "seconds"]).cumcount()
        return curve.assign(repeat=repeat).set_index(["participant", "seconds", "repeat"])["accuracy"]

    def final(curve: pd.DataFrame, names: "pd.Series[str]") -> "pd.Series[float]":
        return names.map(curve.groupby("participant")["accuracy"].last()).dropna()

    conditions = []
    for condition, names in people[people["status"] == "complete"].groupby("condition", sort=False)["participant"]:
        before, after = final(logged, names), final(accuracy, names)
        mean_before = float(before.mean()) if len(before) else None
        conditions.append(FinalAccuracy(str(condition), len(names), mean_before, float(after.mean())))
    changes = (numbered(accuracy) - numbered(logged)).abs().dropna()
    unchanged = int((changes < SAME_ACCURACY).sum())
    simulated, corpus_changed = recording.tables.simulated, recording.corpus_changed
    return Replayed(len(people), len(accuracy), len(changes), unchanged, simulated, corpus_changed, conditions)
