"""The `import` command."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.errors import UserError, first_few
from crowdtrial.study.cli.terminal import Encoding, JsonFlag, say, say_json, say_next, warn

if TYPE_CHECKING:
    from crowdtrial.analysis import Imported


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of answers, or an MTurk batch file.")],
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
    type_: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="[QUESTION=]TYPE", help="A question's type, such as fluency=likert."),
    ] = None,
    separator: Annotated[
        str, typer.Option(metavar="MARK", help="What separates the options in an answer that has several.")
    ] = "",
    questions: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Columns that each hold one question's answers.")
    ] = None,
    raters: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Columns that each hold one person's answers.")
    ] = None,
    wide: Annotated[
        str, typer.Option(metavar="PATTERN", help="How columns of answers are named, such as '{system}_{question}'.")
    ] = "",
    judge: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A participant that is a model, to test as a judge.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with each item's or output's text and other columns.")
    ] = None,
    revisions: Annotated[
        bool, typer.Option("--revisions", help="A person's later row about an item replaces their earlier one.")
    ] = False,
    time_unit: Annotated[str, typer.Option(metavar="s|ms", help="The unit of times that are numbers.")] = "",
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
    """Turn another tool's table of labels, ratings or preferences into a folder of tables, to screen and analyse."""
    from crowdtrial.analysis import import_table

    found = import_table(
        file,
        out,
        columns=_pairs("--column", "item=tweet_id", column),
        same=_pairs("--same", "1=spam", same),
        types=_types(type_ or []),
        separator=separator,
        questions=questions or (),
        raters=raters or (),
        wide=wide,
        judges=judge or (),
        items=items,
        revisions=revisions,
        time_unit=time_unit,
        unaided=unaided or (),
        keep_rejected=keep_rejected,
        header=not no_header,
        encoding=encoding,
        key=key,
    )
    if as_json:
        say_json({**asdict(found), "out": out})
        return
    _say_found(found)
    say_next("analyze", out, "--out report")


def _say_found(found: "Imported") -> None:
    from crowdtrial.analysis.report.wording import count

    def tally(counts: Mapping[str, int]) -> str:
        return first_few((f"{name[:40]} ({times:,})" for name, times in counts.items()), 20)

    people = count(found.participants, "person", "people")
    blocks = f", in {found.blocks} blocks" if found.blocks > 1 else ""
    say(f"Found {count(found.answers, 'answer')} by {people} to {count(found.items, 'item')}{blocks}.")
    in_file = {ours: theirs for ours, theirs in found.columns.items() if not theirs.startswith("{")}
    named = (ours if ours == theirs else f"{ours}={theirs}" for ours, theirs in in_file.items())
    say(f"Columns: {', '.join(named)}")
    if found.unused:
        say(f"Not used: {first_few(found.unused, 40)}")
    if found.item_columns:
        say(f"Kept about each item: {first_few(found.item_columns, 40)}")
    for question in found.questions:
        has_range = question.lowest is not None and question.highest is not None
        held = f"from {question.lowest:g} to {question.highest:g}" if has_range else tally(question.options)
        say(f"Question {question.name[:60]} is of type {question.type}: {held or count(question.answers, 'answer')}")
    say("If a type is wrong, add --type QUESTION=TYPE.")
    if found.systems:
        say(f"Systems (answers): {tally(found.systems)}")
    if found.judges:
        say(f"Judges (answers): {tally(found.judges)}")
    if "condition" in found.columns:
        say(f"Conditions (people): {tally(found.conditions)}")
    elif not found.systems:
        say("There is no condition column, so everyone is in one.")
    for note in found.notes:
        say(note)
    for warning in found.warnings:
        warn(warning)


def _types(given: list[str]) -> dict[str, str]:
    """Return each question's type. One that is given alone is under the empty name, for all the others."""
    pairs = (each.rpartition("=") for each in given)
    return {name.strip(): kind.strip().casefold() for name, _, kind in pairs}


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
