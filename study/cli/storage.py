"""The commands that copy and erase stored data: `backup` and `forget`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.study.cli.terminal import (
    JsonFlag,
    Live,
    Rehearsal,
    Sandbox,
    StudyFolder,
    Yes,
    chosen_mode,
    confirm,
    say,
    say_json,
    say_next,
)


def backup(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to make. [default: beside the study, with the time]")
    ] = None,
    any_mode: Annotated[bool, typer.Option("--rehearsal", "--sandbox", "--live", hidden=True)] = False,
    as_json: JsonFlag = False,
) -> None:
    """Copy a study with the data of all its modes. Safe while it runs; the copy is a study folder."""
    from crowdtrial.study.api import back_up_study

    made = back_up_study(folder, out)
    if as_json:
        say_json({"out": made.out, "rows": made.rows})
        return
    say(f"Copied the study and {made.rows:,} rows of data to {made.out}. It holds worker IDs, so keep it private.")
    say_next("status", made.out)


def forget(
    folder: StudyFolder,
    who: Annotated[str, typer.Argument(metavar="WHO", help="A pseudonym, worker ID or completion code.")],
    unpaid: Annotated[bool, typer.Option("--unpaid", help="Go ahead even if they are still owed money.")] = False,
    yes: Yes = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Erase one person's data on request. Only a keyed hash and the amounts paid are kept."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        erasure = OpenStudy(workspace).forget(who, unpaid=unpaid, confirm=partial(confirm, yes=yes))
        say(f"Erased the data of {erasure.name}.")
        for line in erasure.outputs:
            say(line)
        say("Their data may remain in these places, which are out of reach:")
        for copy in erasure.out_of_reach:
            say(f"- {copy}")
        say_next("export", folder, workspace.flag)
