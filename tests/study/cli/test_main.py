import os
import subprocess
import sys

from devtools.processes import COMMAND
from tests.support.commands import printed
from tests.support.tables import made_up, write_folder


def test_a_users_mistake_is_one_line_without_a_traceback(tmp_path):
    (tmp_path / "file").touch()
    for words in (["check", tmp_path], ["init", tmp_path / "file/study"]):
        done = subprocess.run([*COMMAND, *words], capture_output=True, text=True)
        assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
        assert done.stderr.startswith("Error: ") and str(tmp_path) in done.stderr


def test_the_command_line_starts_without_any_heavy_library():
    code = "import sys, crowdtrial.study.cli.main; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    heavy = {"numpy", "pandas", "sqlalchemy", "pydantic", "boto3", "starlette", "httpx"}
    assert "typer" in loaded and not loaded & heavy


def test_the_list_of_commands_cuts_no_sentence_short():
    listed = " ".join(printed("--help").partition("Start here:")[2].split())
    assert listed.startswith("demo ") and listed.index("Recruit: launch") < listed.index("Pay: review")
    assert "from launch to report, with simulated workers." in listed and "..." not in listed


def test_output_is_utf8_whatever_the_locale(tmp_path):
    words = [*COMMAND, "power", write_folder(tmp_path / "pilot", made_up())]
    done = subprocess.run(words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert "dualist − passive" in done.stdout.decode()
