"""The commands that write what is made public before a study and after it: `register` and `deposit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.modes import Mode
from crowdtrial.study.cli.terminal import (
    JsonFlag,
    Live,
    Rehearsal,
    Sandbox,
    StudyFolder,
    chosen_mode,
    progress,
    say,
    say_json,
    say_next,
    say_table,
    warn,
)


def register(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Markdown file. [default: DIR/preregistration.md]")
    ] = None,
    any_mode: Annotated[bool, typer.Option("--rehearsal", "--sandbox", "--live", hidden=True)] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write the preregistration, before anyone is recruited. The report then says whether the study kept to it."""
    from crowdtrial.study.api import open_study
    from crowdtrial.study.summaries import registration_lines

    with open_study(folder, Mode.REHEARSAL) as study:
        made = study.register(out)
    for text in made.warnings:
        warn(text)
    if as_json:
        say_json(asdict(made))
        return
    if made.changes:
        say("Since the last registration, this has changed:\n")
        say_table(["Setting", "Was", "Is"], [(each.setting, each.before, each.after) for each in made.changes])
        say()
    say(f"Wrote {made.out}.")
    say("\n".join(registration_lines(made)))
    say_next("check", folder, "--live")


def deposit(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The folder to make. [default: DIR/deposit]")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Publish this question, scale, questionnaire or demographic. Repeatable."),
    ] = None,
    free_text: Annotated[
        bool, typer.Option("--free-text", help="Include what people typed about the items. Read it first.")
    ] = False,
    demographics: Annotated[
        bool, typer.Option("--demographics", help="Include all the marketplace's demographics.")
    ] = False,
    corpus_text: Annotated[
        bool, typer.Option("--corpus-text", help="Quote the corpus, if its licence lets you pass it on.")
    ] = False,
    without: Annotated[
        list[str] | None, typer.Option(metavar="QUESTION", help="Leave out this question's answers too. Repeatable.")
    ] = None,
    rehearsal: Rehearsal = False,
    sandbox: Sandbox = False,
    live: Live = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a folder for OSF or Zenodo. It has the tables, design, pages and report, and an R script that checks it."""
    from crowdtrial.analysis.report.wording import count
    from crowdtrial.study.api import open_study
    from crowdtrial.study.summaries import deposit_contents

    with open_study(folder, chosen_mode(rehearsal, sandbox, live)) as study, progress("Depositing") as advance:
        made = study.deposit(
            out,
            free_text=free_text,
            demographics=demographics,
            corpus_text=corpus_text,
            include=include or (),
            without=without or (),
            progress=advance,
        )
    for text in made.warnings:
        warn(text)
    if as_json:
        say_json(asdict(made))
        return
    people = count(made.participants, "simulated participant" if made.simulated else "participant")
    say(f"Wrote {len(made.files)} files on {people} to {made.out}. Nothing was sent anywhere.")
    for line in deposit_contents(made):
        say(line)
    say("To publish a question that was left out, name it with --include.")
    say(f"Read {made.out / 'README.md'}, and add a licence before you publish it.")
