"""The commands that run a study do not wait for the libraries that only its analysis needs."""

import os
import subprocess
import sys

import pytest

from devtools.processes import COMMAND, ServerProcess
from devtools.studies import write_study
from tests.support.commands import command

STATISTICS = {"statsmodels", "scipy.stats"}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Return a study whose corpus is vectorised already, since scikit-learn loads `scipy.stats` to do that."""
    monkeypatch.setenv("CROWDTRIAL_CACHE", str(tmp_path / "cache"))
    folder = write_study(tmp_path / "study")
    assert command("check", folder).exit_code == 0
    return folder


def listing_imports():
    return os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}


def modules_in(output):
    modules = {line.rpartition("|")[2].strip() for line in output.splitlines() if line.startswith("import time:")}
    assert "typer" in modules
    return modules


def test_help_status_check_and_serve_load_no_statistics_library(study):
    with ServerProcess(study, environment=listing_imports()) as server:
        assert modules_in(server.log.read_text()) & STATISTICS == set()
    for words in (["--help"], ["status", study], ["check", study]):
        done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, env=listing_imports(), check=True)
        assert modules_in(done.stderr) & STATISTICS == set(), words


def test_status_and_the_consoles_pages_start_without_numpy_or_pandas():
    words = [sys.executable, "-c", "import crowdtrial.study.cli.printing, crowdtrial.study.console.pages"]
    done = subprocess.run(words, capture_output=True, text=True, env=listing_imports(), check=True)
    assert modules_in(done.stderr) & {"numpy", "pandas"} == set()
