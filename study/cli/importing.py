"""The `import` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.console import Encoding, JsonFlag, say, say_json, say_next, warn


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with a row an answer, or an MTurk batch file.")],
    out: Annotated[Path, typer.Option(metavar="TABLES", help="The folder of tables to write.")],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="Which column is which, such as item=tweet_id. `gold=` uses none."),
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE=CLASS", help="Read a value as a class, such as 1=spam. `unsure=` reads it as empty."
        ),
    ] = None,
    unaided: Annotated[
        list[str] | None, typer.Option(metavar="CONDITION", help="A condition that was shown no suggestions.")
    ] = None,
    keep_rejected: Annotated[
        bool, typer.Option("--keep-rejected", help="Keep work that was rejected on MTurk.")
    ] = False,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="There is no header. Number the columns from 1.")
    ] = False,
    encoding: Encoding = "utf-8-sig",
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write which worker got which pseudonym. Keep it private.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn another tool's table of labels into a folder of tables, to screen and analyse."""
    from crowdtrial.analysis import import_table
    from crowdtrial.analysis.importing.options import first_few
    from crowdtrial.analysis.report.wording import count

    found = import_table(
        file,
        out,
        columns=_pairs("--column", "item=tweet_id", column),
        same=_pairs("--same", "1=spam", same),
        unaided=unaided or (),
        keep_rejected=keep_rejected,
        header=not no_header,
        encoding=encoding,
        key=key,
    )
    if as_json:
        say_json({**asdict(found), "out": out})
        return
    people = count(found.participants, "person", "people")
    blocks = f", in {found.blocks} blocks" if found.blocks > 1 else ""
    say(f"Found {count(found.answers, 'answer')} by {people} to {count(found.items, 'item')}{blocks}.")
    named = (ours if ours == theirs else f"{ours}={theirs}" for ours, theirs in found.columns.items())
    say(f"Columns: {', '.join(named)}")
    if found.unused:
        say(f"Not used: {first_few(found.unused, 40)}")
    say(f"Classes (answers): {first_few(f'{name[:40]} ({n:,})' for name, n in found.classes.items())}")
    if "condition" in found.columns:
        say(f"Conditions (people): {first_few(f'{name[:40]} ({n:,})' for name, n in found.conditions.items())}")
    else:
        say("There is no condition column, so everyone is in one.")
    for note in found.notes:
        say(note)
    for warning in found.warnings:
        warn(warning)
    say_next("analyze", out, "--out report")


def _pairs(flag: str, example: str, given: list[str] | None) -> dict[str, str]:
    """Return the values of a repeatable `LEFT=RIGHT` option as a mapping."""
    pairs: dict[str, str] = {}
    for pair in given or ():
        left, equals, right = (part.strip() for part in pair.partition("="))
        if not (left and equals):
            raise UserError(f"{flag} takes two names around an =, such as {example}, not {pair[:60]!r}.")
        if pairs.setdefault(left, right) != right:
            raise UserError(f"{flag} gives {left[:60]} twice. Keep one.")
    return pairs
