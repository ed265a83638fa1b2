"""The command that writes to a participant."""

from typing import Annotated

import typer

from crowdtrial.config.modes import Mode
from crowdtrial.study.cli.console import Live, Rehearsal, Sandbox, StudyFolder, Yes, chosen_mode, confirm, say


def message(
    folder: StudyFolder,
    participant: Annotated[str, typer.Argument(metavar="PSEUDONYM", help="Such as p0007.", show_default=False)],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The message, in quotes.", show_default=False)],
    yes: Yes = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """Send a participant a message on Prolific. Each run sends it again; replies arrive on Prolific's site."""
    from crowdtrial.study.recruitment.market_session import open_market_session
    from crowdtrial.study.recruitment.messages import send_message
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        where = "the rehearsal marketplace" if workspace.mode is Mode.REHEARSAL else workspace.policy.name
        question = f"{text.strip()}\n\nSend this to {participant} on {where}?"
        send_message(open_market_session(workspace), participant, text, lambda: confirm(question, yes))
    say(f"Sent to {participant} on {where}.")
