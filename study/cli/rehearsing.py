"""The commands that try a study with simulated workers: `demo` and `rehearse`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.cli.init import PRESETS, CorpusOption
from crowdtrial.study.cli.terminal import (
    JsonFlag,
    StudyFolder,
    Yes,
    confirm,
    progress,
    say,
    say_json,
    say_next,
    say_table,
    warn,
)

if TYPE_CHECKING:
    from crowdtrial.study.workspace import Workspace

_DEMO_MARK = (
    "# Made by `crowdtrial demo`, which replaces this study when it is run again. Delete this line to keep it.\n"
)


def demo(
    preset: Annotated[str, typer.Argument(metavar="PRESET", help=f"One of {PRESETS}.")] = "practice",
    corpus: CorpusOption = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="The same seed gives the same tables.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study folder to make. [default: demo-PRESET]")
    ] = None,
    marketplace: Annotated[
        str, typer.Option(metavar="NAME", help="The marketplace to imitate: mturk, prolific or link.")
    ] = "mturk",
    yes: Yes = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a preset from launch to report, with simulated workers."""
    from crowdtrial.config.load import STUDY_FILE
    from crowdtrial.study.new_folder import write_study
    from crowdtrial.study.new_study import study_text
    from crowdtrial.study.store.database_location import DATABASE_FILE
    from crowdtrial.study.workspace import open_workspace

    folder = out or Path(f"demo-{preset}")
    text = study_text(
        preset, folder, name=preset, corpus=corpus, marketplace=marketplace, seed=seed, say=str if as_json else say
    )
    if (folder / STUDY_FILE).exists():
        _check_earlier_demo(folder, yes)
    else:
        for path in (folder / DATABASE_FILE, *folder.glob("tables/*"), *folder.glob("report/*")):
            if path.exists():
                raise UserError(f"{path} exists, and is not from an earlier demo. Choose another folder with --out.")
    write_study(folder, _DEMO_MARK + text)
    with open_workspace(folder) as workspace:
        _simulate(workspace, folder, as_json, discard=True)
    if not as_json:
        say_next("preview", folder)


def rehearse(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where tables/ and report/ go. [default: the study folder]")
    ] = None,
    yes: Yes = False,
    as_json: JsonFlag = False,
) -> None:
    """Run your study from launch to report, with simulated workers. It replaces the last rehearsal."""
    from crowdtrial.study.api import WouldDiscard
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, Mode.REHEARSAL) as workspace:
        try:
            _simulate(workspace, out or folder, as_json, discard=False)
        except WouldDiscard as loss:
            confirm(f"{loss} Go on?", yes)
            _simulate(workspace, out or folder, as_json, discard=True)
    if not as_json:
        say_next("serve", folder)


def _check_earlier_demo(folder: Path, yes: bool) -> None:
    """Raise unless the study in `folder` is a demo that may be replaced."""
    from crowdtrial.config.load import STUDY_FILE
    from crowdtrial.study.export.destination import check_rehearsal_outputs
    from crowdtrial.study.recruitment.reset_rehearsal import count_real_trials
    from crowdtrial.study.workspace import open_workspace

    if not (folder / STUDY_FILE).read_bytes().startswith(_DEMO_MARK.strip().encode()):
        raise UserError(f"{folder} holds a study of your own. Choose another folder with --out.")
    with open_workspace(folder, Mode.REHEARSAL) as earlier:
        if any(run.launched and run.mode is not earlier.mode for run in earlier.store.database.runs()):
            raise UserError(f"The study in {folder} has been launched. Choose another folder with --out.")
        check_rehearsal_outputs(earlier, folder)
        trials = count_real_trials(earlier)
        if trials:
            confirm(f"This deletes {trials} rehearsal trials that real people did in {folder}. Go on?", yes)


def _simulate(workspace: "Workspace", out: Path, as_json: bool, *, discard: bool) -> None:
    """Rehearse the study, and print who took part, what they would have cost and what the report found."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.payment.rules.costs import format_money

    with progress("Rehearsing") as step:
        done = OpenStudy(workspace).rehearse(out, discard=discard, progress=step)
    report = done.report
    warnings = list(report.warnings)
    short = [name for name, counts in done.conditions.items() if counts.usable < counts.quota]
    if short:
        warnings.append(f"The quota was not reached in {', '.join(short)}. Check the budget and the screening rules.")
    results = Counter(each.result.value for each in done.statements)
    if as_json:
        conditions = {name: vars(counts) for name, counts in done.conditions.items()}
        paid = {"payments": results, "charged_cents": done.charged_cents}
        found = {"findings": report.findings, "warnings": warnings, "tables": out / "tables", "report": report.path}
        say_json({"simulated": True, "conditions": conditions, **paid, **found})
        return
    say("\nAll participants were simulated: these numbers say nothing about people.\n")
    rows = [(name, s.randomised, s.dropped, s.excluded, s.usable) for name, s in done.conditions.items()]
    say_table((workspace.study.group_word, "started", "dropped out", "excluded", "usable"), rows)
    payments = ", ".join(f"{count} {result}" for result, count in results.most_common())
    say(f"\nPay: {payments}. It would have cost {format_money(workspace.study, done.charged_cents)} with fees.\n")
    for finding in report.findings:
        say(f"- {finding}")
    for warning in warnings:
        warn(warning)
    say(f"\nTables: {out / 'tables'}\nReport: {report.path}")
