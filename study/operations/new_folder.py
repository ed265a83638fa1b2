"""Writing a new study folder."""

from pathlib import Path

from crowdtrial.config.load import STUDY_FILE

_GITIGNORE = """\
# These hold worker IDs and the study's secret.
study.sqlite*
marketplace/
payout*.csv
links-*.txt
.money-*.lock
"""


def write_study(folder: Path, text: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / STUDY_FILE).write_text(text, encoding="utf-8")
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(_GITIGNORE, encoding="utf-8")
