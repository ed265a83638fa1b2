"""The commands that only Prolific supports: `filters` and `message`."""

from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.modes import Mode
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
    say_table,
    warn,
)

if TYPE_CHECKING:
    from crowdtrial.hits.marketplace import Filter


def filters(
    folder: StudyFolder,
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Only the filters or choices that hold this text, in full.")
    ] = "",
    as_json: JsonFlag = False,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
) -> None:
    """List Prolific's filters and their choices. Put the IDs in [recruitment.prolific.filters]."""
    from crowdtrial.study.api import OpenStudy
    from crowdtrial.study.workspace import open_workspace

    with open_workspace(folder, chosen_mode(rehearsal, sandbox, live)) as workspace:
        found = _matching(OpenStudy(workspace).filters(), search.strip().casefold())
    if workspace.mode is Mode.REHEARSAL:
        warn("These are the rehearsal's made-up filters. Add --live for the real ones; that publishes nothing.")
    if as_json:
        say_json({"filters": [asdict(each) for each in found]})
    elif not found:
        say("No filter or choice holds that text.")
    elif search:
        say("\n\n".join(map(_in_full, found)))
    else:
        say_table(["Filter", "Title", "Takes"], [(each.id, each.title, _accepted_values(each)) for each in found])
        say("\nAdd --search TEXT to see choices.")


def _matching(listed: list["Filter"], text: str) -> list["Filter"]:
    """Return the filters that hold the text. One that holds it only in its choices keeps just those choices."""
    found = []
    for each in listed:
        if text in f"{each.id} {each.title} {each.question}".casefold():
            found.append(each)
            continue
        choices = {name: meaning for name, meaning in each.choices.items() if text in meaning.casefold()}
        if choices:
            found.append(replace(each, choices=choices))
    return found


def _accepted_values(shown: "Filter") -> str:
    if shown.bounds is None:
        return f"{len(shown.choices)} choices" if shown.choices else "a list of IDs"
    lower, upper = ("any" if bound is None else bound for bound in shown.bounds)
    return f"a range from {lower} to {upper}"


def _in_full(shown: "Filter") -> str:
    choices = [f'"{name}"  {meaning}' for name, meaning in shown.choices.items()]
    if not choices:
        choices = [f"Takes {_accepted_values(shown)}."]
    return "\n  ".join(line for line in (f"{shown.id}: {shown.title}", shown.question, *choices) if line)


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
    from crowdtrial.study.api import open_study

    with open_study(folder, chosen_mode(rehearsal, sandbox, live)) as study:
        marketplace = study.message(participant, text, confirm=partial(confirm, yes=yes))
    say(f"Sent to {participant} on {marketplace}.")
