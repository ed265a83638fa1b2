"""The `crowdtrial` command."""

import gc
import io
import re
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli import (
    analysis,
    export,
    importing,
    init,
    payment,
    prolific,
    reading,
    recruitment,
    rehearsing,
    serving,
    sharing,
    storage,
    teaching,
)

app = typer.Typer(
    help="Run a crowdsourced study of people teaching, labelling and reading text, from one study file to a paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# `--help` lists the commands in this order, which is the order in which a study needs them.
COMMANDS: list[Callable[..., None]] = [
    rehearsing.demo,
    init.init,
    prolific.filters,
    recruitment.check,
    serving.preview,
    serving.strings,
    rehearsing.rehearse,
    sharing.register,
    serving.deploy,
    serving.serve,
    recruitment.launch,
    recruitment.status,
    recruitment.stop,
    recruitment.collect,
    payment.review,
    prolific.message,
    payment.pay,
    recruitment.override,
    export.export,
    importing.import_,
    analysis.screen,
    analysis.analyze,
    sharing.deposit,
    analysis.power,
    teaching.replay,
    teaching.save_classifier,
    teaching.classify,
    reading.retrieval,
    reading.skim,
    storage.backup,
    storage.forget,
]
for command in COMMANDS:
    summary = re.split(r"(?<=\.)\s", command.__doc__ or "")[0]  # Typer would cut the first sentence short.
    app.command(command.__name__.strip("_").replace("_", "-"), short_help=summary)(command)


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
    gc.set_threshold(200_000)  # Records are loaded by the thousand, and hardly any of them is garbage.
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
