"""`export`, `override` and `backup`: taking a study's data out, and caring for it."""

import time
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.console import (
    JsonFlag,
    Live,
    Rehearsal,
    Sandbox,
    StudyFolder,
    chosen_mode,
    say,
    say_json,
    say_next,
    warn,
)


def export(
    folder: StudyFolder,
    out: Annotated[
        str | None, typer.Option(metavar="TABLES", help="A folder, or s3://bucket/prefix. [default: DIR/tables]")
    ] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="Export the pilot's trials instead.")] = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
    as_json: JsonFlag = False,
) -> None:
    """Write the study's tables. They name participants by pseudonym only."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.workspace import open_workspace

    target = out or str(folder / ("pilot-tables" if pilot else "tables"))
    to_s3 = target.startswith("s3://")
    if to_s3:
        from crowdtrial.study.export.bucket import mirrored
    with (
        open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace,
        mirrored(workspace, target) if to_s3 else nullcontext(Path(target)) as local,
    ):
        written = OpenStudy(workspace).export(local, pilot=pilot)
        simulated, flag = workspace.is_simulated, workspace.flag
    places = [*(f"{target.rstrip('/')}/{each.out.name}" for each in written[:-1]), target]
    people = sum(each.participants for each in written)
    if unscored := [name for each in written for name in each.unscored]:
        warn(f"The last score of {', '.join(unscored)} is missing. `crowdtrial status` says why.")
    if as_json:
        designs = [asdict(each) | {"out": place} for each, place in zip(written, places, strict=True)]
        about = {"participants": people, "mode": workspace.mode, "simulated": simulated}
        say_json({**about, "out": target, "designs": designs})
        return
    if len(written) > 1:
        say(f"People took part under {len(written)} designs, so each has its own tables. The latest is last.")
    who = "simulated" if simulated else workspace.mode
    for each, place in zip(written, places, strict=True):
        noun = "participant" if each.participants == 1 else "participants"
        say(f"Wrote the tables of {each.participants} {who} {noun} to {place}.")
    if not people:
        warn("Nobody has taken part yet, so the tables are empty.")
    if to_s3 or not people:
        say_next("status", folder, flag)
    else:
        say_next("analyze", Path(target), "--out", folder / ("pilot-report" if pilot else "report"))


def override(
    folder: StudyFolder,
    participant: Annotated[str, typer.Argument(metavar="PARTICIPANT", help="A pseudonym, such as p0007.")],
    keep: Annotated[bool, typer.Option("--keep", help="Analyse this trial, whatever the screening says.")] = False,
    exclude: Annotated[bool, typer.Option("--exclude", help="Leave this trial out of the analysis.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the screening's verdict.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. The report shows it.")] = "",
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Overrule the spam screening for one participant. It counts for quotas and the report, and rejects nobody."""
    from crowdtrial.study.recruitment import screening
    from crowdtrial.study.workspace import open_workspace

    if [keep, exclude, undo].count(True) != 1:
        raise UserError("Give one of --keep, --exclude and --undo.")
    if not undo and not reason.strip():
        raise UserError("An override is on the record. Say why with --reason.")
    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        screening.override(workspace, participant, None if undo else exclude, "" if undo else reason.strip())
        flag = workspace.flag
    say(f"{participant} is {'left to the screening' if undo else 'excluded' if exclude else 'kept'}.")
    say_next("export", folder, flag)


def backup(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to make. [default: beside the study, with the time]")
    ] = None,
    any_mode: Annotated[bool, typer.Option("--rehearsal", "--sandbox", "--live", hidden=True)] = False,
    as_json: JsonFlag = False,
) -> None:
    """Copy a study with the data of all its modes. Safe while it runs; the copy is a study folder."""
    from crowdtrial.config.load import load_study
    from crowdtrial.study.store.backup import back_up
    from crowdtrial.study.workspace import open_database

    home = folder.resolve()
    target = out or home.with_name(f"{home.name}-backup-{time.strftime('%Y%m%d-%H%M%S')}")
    with open_database(folder, load_study(folder)) as database:
        rows = back_up(folder, database, target)
    if as_json:
        say_json({"out": target, "rows": rows})
        return
    say(f"Copied the study and {rows:,} rows of data to {target}. It holds worker IDs, so keep it private.")
    say_next("status", target)
