"""The `crowdtrial` command."""

import sys

import typer

from crowdtrial.config.errors import UserError

app = typer.Typer(
    help="Run a crowdsourced study of people teaching and reading text, from one study file to the tables of a paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# In the order in which a study meets them.
COMMANDS = []
for command in COMMANDS:
    app.command()(command)


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="crowdtrial")
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def _fail(message: str) -> None:
    typer.secho(f"Error: {message}", fg="red", err=True)
    sys.exit(1)
