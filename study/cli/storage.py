"""The commands that copy and erase stored data: `backup` and `forget`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.study.cli.console import (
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
    warn,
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


def forget(
    folder: StudyFolder,
    who: Annotated[str, typer.Argument(metavar="WHO", help="A pseudonym, worker ID or confirmation code.")],
    unpaid: Annotated[bool, typer.Option("--unpaid", help="Go ahead even if they are still owed money.")] = False,
    yes: Yes = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Erase one person's data on request. Only a keyed hash and the amounts paid are kept."""
    from crowdtrial.study import forget as forgetting
    from crowdtrial.study.export.erasure import erase_from_outputs
    from crowdtrial.study.recruitment.market_session import read_snapshot
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        snapshot = read_snapshot(workspace, time.time())
        person, keys = forgetting.identify(snapshot, who)
        if not unpaid:
            forgetting.refuse_if_owed(snapshot, person, keys)
        name = person.name if person else "this worker, who has a submission but no trial"
        listed = sum(row.cents for row in person.payments if row.state == "paid") if person else 0
        if listed and not snapshot.policy.moves_money:
            warn(f"The payout sheet lists {snapshot.show(listed)} for them. Pay that first: their ID will be gone.")
        confirm(f"Erase the data of {name}? This cannot be undone.", yes)
        pseudonym = forgetting.forget(workspace, who, time.time(), unpaid=unpaid)
        say(f"Erased the data of {name}.")
        for line in erase_from_outputs(workspace, pseudonym, time.time()) if pseudonym else ():
            say(line)
        say("These copies are out of reach:")
        for copy in forgetting.copies_out_of_reach(workspace):
            say(f"- {copy}")
        say_next("export", folder, workspace.flag)
