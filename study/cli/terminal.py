"""The commands share these options, and these ways of printing and asking in the terminal."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode

StudyFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The study folder.", show_default=False)]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
Sandbox = Annotated[bool, typer.Option("--sandbox", help="Use MTurk's sandbox and its data.")]
Live = Annotated[bool, typer.Option("--live", help="Use the real marketplace and its data.")]
Rehearsal = Annotated[bool, typer.Option("--rehearsal", help="Use the rehearsal's data, when there is other data too.")]


def chosen_mode(rehearsal: bool, sandbox: bool, live: bool) -> Mode | None:
    """Return the mode that the flags name, or None if there is no such flag."""
    flags = {Mode.REHEARSAL: rehearsal, Mode.SANDBOX: sandbox, Mode.LIVE: live}
    named = [mode for mode, given in flags.items() if given]
    if len(named) > 1:
        raise UserError("Give only one of --rehearsal, --sandbox and --live.")
    return named[0] if named else None


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UserError(f"--encoding {name} is no encoding. Try utf-8-sig, cp1252 or latin-1.") from None
    return name


Encoding = Annotated[str, typer.Option(metavar="NAME", help="The encoding of your texts.", callback=_known_encoding)]


def say(text: str = "") -> None:
    typer.echo(text)


def warn(text: str) -> None:
    typer.secho(f"Warning: {text}", fg="yellow", err=True)


def say_json(result: object) -> None:
    typer.echo(json.dumps(result, indent=2, default=str))


def messages_aside(as_json: bool) -> AbstractContextManager[object]:
    """Return a context in which, with `--json`, messages go to standard error and so stay out of the JSON."""
    return redirect_stdout(sys.stderr) if as_json else nullcontext()


def say_next(*words: object) -> None:
    """End a command by naming the likely next one. Paths are quoted for the shell."""
    given = [word for word in words if word != ""]
    command = " ".join(shlex.quote(str(word)) if isinstance(word, Path) else str(word).strip() for word in given)
    typer.echo(f"\nNext: crowdtrial {command}")


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name), overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def confirm(question: str, yes: bool) -> None:
    """Return only if the researcher agrees."""
    if yes:
        return
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise UserError("Not confirmed, so nothing was done. Answer y, or pass --yes.")


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on standard error. Call what this yields with the steps done and the steps in all."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description:<24}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True))
    task = bar.add_task(label, total=None)

    def advance(done: int, total: int) -> None:
        bar.start()  # Not before the first step, since a download or a question may come first.
        bar.update(task, completed=done, total=total)

    try:
        yield advance
        advance(1, 1)
    finally:
        if bar.live.is_started:
            bar.stop()
