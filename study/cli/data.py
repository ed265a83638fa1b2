"""`export`, `override` and `backup`: taking a study's data out, and caring for it."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.console import JsonFlag, Live, Rehearsal, Sandbox, StudyFolder, say, say_json, say_next, warn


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
    from crowdtrial.study.export import folder as tables
    from crowdtrial.study.store.models import Role
    from crowdtrial.study.workspace import open_workspace

    target = out or str(folder / ("pilot-tables" if pilot else "tables"))
    role, to_s3 = Role.PILOT if pilot else Role.MAIN, target.startswith("s3://")
    with open_workspace(folder, rehearsal=rehearsal, sandbox=sandbox, live=live) as workspace:
        if to_s3:
            from crowdtrial.hits.s3 import upload_folder

            with TemporaryDirectory() as scratch:
                people = tables.export(workspace, Path(scratch), time.time(), role)
                upload_folder(Path(scratch), target, workspace.study.recruitment.mturk.profile)
        else:
            people = tables.export(workspace, Path(target), time.time(), role)
        simulated, flag = workspace.is_simulated, workspace.flag
    if as_json:
        say_json({"participants": people, "mode": workspace.mode, "simulated": simulated, "out": target})
        return
    who = "simulated" if simulated else workspace.mode
    say(f"Wrote the tables of {people} {who} participant{'s' * (people != 1)} to {target}.")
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
    from crowdtrial.study import screening
    from crowdtrial.study.workspace import open_workspace

    if keep + exclude + undo != 1:
        raise UserError("Give one of --keep, --exclude and --undo.")
    if not undo and not reason.strip():
        raise UserError("An override is on the record. Say why with --reason.")
    with open_workspace(folder, rehearsal=rehearsal, sandbox=sandbox, live=live) as workspace:
        screening.override(workspace, participant, None if undo else exclude, "" if undo else reason.strip())
        flag = workspace.flag
    say(f"{participant} is {'left to the screening' if undo else 'excluded' if exclude else 'kept'}.")
    say_next("export", folder, flag)


def backup(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to make. [default: beside the study, with the time]")
    ] = None,
    rehearsal: Annotated[bool, typer.Option("--rehearsal", "--sandbox", "--live", hidden=True)] = False,
    as_json: JsonFlag = False,
) -> None:
    """Copy a study with the data of all its modes. Safe while it runs; the copy is a study folder."""
    from crowdtrial.config.load import load_study
    from crowdtrial.study.store.backup import back_up
    from crowdtrial.study.store.database import Database, database_url

    load_study(folder)
    home = folder.resolve()
    target = out or home.with_name(f"{home.name}-backup-{time.strftime('%Y%m%d-%H%M%S')}")
    with closing(Database(database_url(folder))) as database:
        rows = back_up(folder, database, target)
    if as_json:
        say_json({"out": target, "rows": rows})
        return
    say(f"Copied the study and {rows:,} rows of data to {target}. It holds worker IDs, so keep it private.")
    say_next("status", target)
