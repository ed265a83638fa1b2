"""The commands that put a study's logged labels to new use: `replay`, `save-classifier` and `classify`."""

import json
import tomllib
from dataclasses import asdict
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.terminal import (
    Encoding,
    JsonFlag,
    StudyFolder,
    progress,
    say,
    say_json,
    say_next,
    say_table,
    warn,
)

_MOST_LISTED = 20
_CORPUS_CHANGED = "The corpus, its classes or its test split have changed since these trials ran."

TablesFolder = Annotated[
    Path | None, typer.Option("--tables", metavar="TABLES", help="The exported tables. By default, DIR/tables.")
]
LearnerName = Annotated[
    str | None,
    typer.Option(
        "--learner",
        metavar="NAME",
        help="supervised, dualist, balanced, or one that you installed. By default, each trial's own.",
    ),
]
LearnerOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="An option of --learner, such as rounds=3. Can be repeated."),
]


class ActionName(StrEnum):
    LABEL_DOC = "label_doc"
    LABEL_WORD = "label_word"
    VOLUNTEER_WORD = "volunteer_word"
    UNLABEL_DOC = "unlabel_doc"
    UNLABEL_WORD = "unlabel_word"
    SKIP_DOC = "skip_doc"


def replay(
    folder: StudyFolder,
    out: Annotated[Path, typer.Option("--out", metavar="TABLES2", help="The folder for the replayed tables.")],
    tables: TablesFolder = None,
    learner: LearnerName = None,
    without: Annotated[
        list[ActionName] | None, typer.Option("--without", help="Leave out this kind of action. Can be repeated.")
    ] = None,
    option: LearnerOptions = None,
    every: Annotated[
        int | None,
        typer.Option("--every", metavar="SECONDS", min=1, help="Retrain this often, and not at the logged times."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Recompute every accuracy from the logged actions, under any learner."""
    from crowdtrial.study.teaching.replay import replay

    tables = tables or folder / "tables"
    left_out = [action.value for action in dict.fromkeys(without or ())]
    with progress("Replaying") as advance:
        result = replay(folder, tables, out, learner, left_out, advance, options=_options(option), every=every)
    if result.untimed:
        warn("The actions have no times, so there are only final accuracies: no curve, and no area under it.")
    elif result.every_seconds and not every:
        warn(
            f"The tables do not say when some trials retrained, so those retrain every {result.every_seconds:g} s. "
            "Their curves and areas depend on that. --every sets it."
        )
    if result.corpus_changed:
        warn(_CORPUS_CHANGED)
    if as_json:
        say_json(asdict(result) | {"learner": learner, "without": left_out, "out": out})
        return
    who = "simulated participants" if result.simulated else "participants"
    say(f"Replayed {result.retrainings:,} retrainings of {result.participants:,} {who} into {out}.")
    if result.compared:
        say(f"{result.unchanged:,} of {result.compared:,} logged accuracies are unchanged.")
    if result.conditions:
        say("\nMean final accuracy of complete trials, before spam screening:")
        rows = [
            (c.condition, c.trials, "" if c.logged is None else f"{c.logged:.3f}", f"{c.replayed:.3f}")
            for c in result.conditions
        ]
        say_table(["condition", "trials", "logged", "replayed"], rows)
    if learner or left_out:
        say("\nThe actions are the logged ones. With this classifier, people would have been shown other queries.")
    to_analyse = [tables, out] if result.compared else [out]
    say_next("analyze", *to_analyse, "--out", out.with_name(f"{out.name}-report"))


def _options(given: list[str] | None) -> dict[str, object]:
    """Return each `--option` by name. A value is read as the study file would read it, or else as text."""
    options = {}
    for option in given or ():
        name, sign, value = option.partition("=")
        if not sign:
            raise UserError(f"--option {name} has no value. Write it as NAME=VALUE.")
        try:
            options[name.strip()] = json.loads(json.dumps(tomllib.loads(f"value = {value}")["value"]))
        except (ValueError, TypeError):
            options[name.strip()] = value
    return options


def save_classifier(
    folder: StudyFolder,
    participant: Annotated[str, typer.Option("--participant", metavar="ID", help="A pseudonym in participants.csv.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The JSON file to write.")],
    tables: TablesFolder = None,
    learner: LearnerName = None,
    option: LearnerOptions = None,
    block: Annotated[int | None, typer.Option("--block", metavar="N", min=1, help="Which of their trials.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save a participant's final classifier, for `classify`."""
    from crowdtrial.files.outputs import OutputFile
    from crowdtrial.study.teaching.classifier import final_classifier
    from crowdtrial.study.teaching.recorded_trials import Changes, read_recording

    output = OutputFile(out, "save-classifier", "a classifier")
    output.check()
    recording = read_recording(folder, tables or folder / "tables", Changes(learner, _options(option)))
    saved = final_classifier(recording, participant, block)
    output.write(saved.save)
    if recording.corpus_changed:
        warn(_CORPUS_CHANGED)
    if saved.model.form == "recipe":
        warn(f"The file holds the corpus's training texts, and works only where {saved.learner!r} is installed.")
    if as_json:
        say_json(
            saved.model_dump(include={"participant", "simulated", "learner", "accuracy", "classes"}) | {"out": out}
        )
        return
    who = f"{participant} (simulated)" if saved.simulated else participant
    say(f"Saved the {saved.learner} classifier of {who} as {out}. Its test accuracy is {saved.accuracy:.3f}.")
    say_next("classify", out, "TEXTS", "--out", "labels.csv")


def classify(
    classifier: Annotated[Path, typer.Argument(metavar="CLASSIFIER", help="A file from save-classifier.")],
    texts: Annotated[
        Path,
        typer.Argument(metavar="TEXTS", help="A .txt file, a table with a `text` column, or a folder or archive."),
    ],
    out: Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write every result to this CSV.")] = None,
    encoding: Encoding = "utf-8-sig",
    as_json: JsonFlag = False,
) -> None:
    """Label new texts with a saved classifier."""
    from crowdtrial.files.outputs import OutputFile
    from crowdtrial.files.tables import write_csv
    from crowdtrial.study.corpus.load import read_texts
    from crowdtrial.study.teaching.classifier import load_classifier

    saved = load_classifier(classifier)
    if saved.segmenter_changed:
        warn(f"The classifier's words were cut by {saved.segmenter}. This installation may cut a few differently.")
    if out and out.resolve() in (texts.resolve(), classifier.resolve()):
        raise UserError(f"--out would overwrite {out}. Name a new file.")
    output = OutputFile.checked(out, "classify") if out else None
    ids, contents = zip(*read_texts(texts, encoding), strict=True)
    results = saved.classify(contents)
    results.insert(0, "id", list(ids))
    if output:
        output.write(partial(write_csv, results))
    unknown = int((results["known_words"] == 0).sum())
    if unknown:
        warn(f"{unknown:,} of {len(ids):,} texts have no word that the classifier knows, so their labels are guesses.")
    if as_json:
        say_json(
            saved.model_dump(include={"participant", "simulated", "learner"}) | {"texts": results.to_dict("records")}
        )
        return
    who = f"{saved.participant} (simulated)" if saved.simulated else saved.participant
    say(f"Labelled by the {saved.learner} classifier of {who}:\n")
    shown = results.head(_MOST_LISTED).to_dict("records")
    say_table(["id", "label", "probability"], [(r["id"], r["label"], f"{r['p_' + r['label']]:.3f}") for r in shown])
    if len(ids) > _MOST_LISTED:
        say(f"... and {len(ids) - _MOST_LISTED:,} more")
    say("\n" + ", ".join(f"{name}: {(results['label'] == name).sum():,}" for name in saved.classes))
    if out:
        say(f"Wrote {out}.")
    else:
        options = [] if encoding == "utf-8-sig" else ["--encoding", encoding]
        say_next("classify", classifier, texts, *options, "--out labels.csv")
