"""The command line, run in this process."""

import json

import typer
from typer.testing import CliRunner

from crowdtrial.study.cli.main import COMMANDS, app


def run(*words):
    """A command that must succeed. A `UserError` is raised, not printed."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def printed(*words):
    return run(*words).stdout


def command(name, *words, answer=None):
    """Runs one command in this process, without building the others. A `UserError` is the result's `exception`."""
    alone = typer.Typer()
    alone.command()(next(function for function in COMMANDS if function.__name__.strip("_") == name))
    return CliRunner().invoke(alone, [str(word) for word in words], input=answer)


def command_json(*words):
    result = command(*words, "--json")
    assert result.exit_code == 0, result.exception
    return json.loads(result.stdout)
