"""The package as users get it: from a wheel or from git, outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from tests.support.needs import ROOT, program

FOLDERS = ("analysis", "config", "hits", "files", "study")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy, so that building leaves nothing in the checkout."""
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / "source" / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def build_wheel(source):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
    return next((source / "dist").glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_four_folders(source):
    files = {f"crowdtrial/{p.relative_to(source)}" for f in FOLDERS for p in (source / f).rglob("*") if p.is_file()}
    with zipfile.ZipFile(build_wheel(source)) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files


@pytest.mark.soak
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_demo_runs_from_an_install_beside_a_researchers_own_modules(source, tmp_path, route):
    if route == "git":
        git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run(*git, *step, cwd=source)
    target = f"git+{source.as_uri()}" if route == "git" else build_wheel(source)
    venv.create(tmp_path / "env")
    # pip and the dependencies come from this environment, whose editable crowdtrial a plain path does not switch on.
    packages = next((tmp_path / "env/lib").glob("*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "env/bin/python"
    run(python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed", target)
    home = tmp_path / "home"
    home.mkdir()
    for folder in FOLDERS:
        (home / f"{folder}.py").write_text("raise SystemExit('A bare module was imported.')")
    environment = os.environ | {"PYTHONPATH": str(home)}
    assert str(packages) in run(python, "-c", "import crowdtrial.study as s; print(s.__file__)", cwd=home)
    assert "report.html" in run(tmp_path / "env/bin/crowdtrial", "demo", cwd=home, env=environment)
    assert "simulated" in (home / "demo-practice/report/report.html").read_text()
