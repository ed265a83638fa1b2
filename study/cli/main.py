"""The `crowdtrial` command."""

import gc
import io
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli import (
    analysis,
    export,
    importing,
    init,
    payment,
    power,
    prolific,
    reading,
    recruitment,
    rehearsing,
    serving,
    sharing,
    storage,
    teaching,
)

# `--help` lists the commands under these headings: first those that everyone needs, and then the others by stage.
STAGES: dict[str, list[Callable[..., None]]] = {
    "Start here": [rehearsing.demo, init.init, recruitment.check, serving.preview, rehearsing.rehearse, serving.serve],
    "Prepare": [power.power, prolific.filters, serving.strings, sharing.register, serving.deploy],
    "Recruit": [recruitment.launch, recruitment.status, recruitment.stop, recruitment.collect],
    "Pay": [payment.review, payment.pay, prolific.message],
    "Analyse and share": [
        export.export,
        importing.import_,
        analysis.screen,
        recruitment.override,
        analysis.analyze,
        sharing.deposit,
    ],
    "Look after the data": [storage.backup, storage.forget],
    "For teaching studies": [teaching.replay, teaching.save_classifier, teaching.classify],
    "For reading studies": [reading.retrieval, reading.skim],
}
COMMANDS = [command for commands in STAGES.values() for command in commands]


def _name_of(command: Callable[..., None]) -> str:
    return command.__name__.strip("_").replace("_", "-")


def _summary_of(command: Callable[..., None]) -> str:
    """Return the first sentence of a command's help, which Typer would cut short."""
    return re.split(r"(?<=\.)\s", command.__doc__ or "")[0]


class _GroupedByStage(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(_name_of(command)) for command in COMMANDS)
        for stage, commands in STAGES.items():
            with formatter.section(stage):
                formatter.write_dl([(_name_of(command).ljust(width), _summary_of(command)) for command in commands])


app = typer.Typer(
    cls=_GroupedByStage,
    help="Run a crowdsourced study of people teaching, labelling and reading text, from one study file to a paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    app.command(_name_of(command))(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"crowdtrial {version('crowdtrial')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # A redirect on Windows would have no minus sign.
    gc.set_threshold(400_000)  # Records are loaded by the thousand, and hardly any of them is garbage.
    try:
        app(prog_name="crowdtrial")
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    finally:
        gc.freeze()  # Or Python would take them apart one by one as it ends.


def _fail(message: str) -> None:
    typer.secho(f"Error: {message}", fg="red", err=True)
    sys.exit(1)
