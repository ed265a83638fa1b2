"""The `export` command."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.study.cli.terminal import (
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
    keep_emails: Annotated[
        bool, typer.Option("--keep-emails", help="Keep the e-mail addresses and phone numbers that people typed.")
    ] = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
    as_json: JsonFlag = False,
) -> None:
    """Write the study's tables. They name participants by pseudonym only."""
    from crowdtrial.analysis.report.wording import count
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.workspace import open_workspace

    target = out or str(folder / ("pilot-tables" if pilot else "tables"))
    to_s3 = target.startswith("s3://")
    if to_s3:
        from crowdtrial.study.export.s3 import s3_mirror
    with (
        open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace,
        s3_mirror(workspace, target) if to_s3 else nullcontext(Path(target)) as local,
    ):
        written = OpenStudy(workspace).export(local, pilot=pilot, keep_emails=keep_emails)
        simulated = workspace.is_simulated
        flag = workspace.flag
    locations = [*(f"{target.rstrip('/')}/{each.out.name}" for each in written[:-1]), target]
    people = sum(each.participants for each in written)
    unscored = [name for each in written for name in each.unscored]
    if unscored:
        warn(f"The last score of {', '.join(unscored)} is missing. `crowdtrial status` says why.")
    if as_json:
        designs = [asdict(each) | {"out": location} for each, location in zip(written, locations, strict=True)]
        about = {"participants": people, "mode": workspace.mode, "simulated": simulated}
        say_json({**about, "out": target, "designs": designs})
        return
    if len(written) > 1:
        say(f"People took part under {len(written)} designs, so each has its own tables. The latest is last.")
    who = "simulated" if simulated else workspace.mode
    for each, location in zip(written, locations, strict=True):
        say(f"Wrote the tables of {count(each.participants, f'{who} participant')} to {location}.")
    if not people:
        warn("Nobody has taken part yet, so the tables are empty.")
    if to_s3 or not people:
        say_next("status", folder, flag)
    else:
        say_next("analyze", Path(target), "--out", folder / ("pilot-report" if pilot else "report"))
