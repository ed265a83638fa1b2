"""Start a study in its container: `python -m crowdtrial.study.deployment.start IMAGE_STUDY DISK USER_ID`.

The study lives on the disk. The image's copy is put there once, and never again.
"""

import os
import shutil
import sys
from pathlib import Path

import tomlkit

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.files.atomic import write_atomically

PUBLIC_URL_VARIABLE = "CROWDTRIAL_PUBLIC_URL"


def prepare(image_study: Path, disk: Path, public_url: str | None) -> Path:
    """Return the study folder on the disk, after copying the image's study there if it has none."""
    study = disk / "study"
    if study.exists():
        print(f"Going on with the study in {study}. A new image never changes it: edit it in the console.", flush=True)
        return study
    if not (image_study / STUDY_FILE).exists():
        raise UserError(f'{study} is missing. Follow "Bring a backup" in the README.md of the deployment.')
    unfinished = disk / "study.tmp"
    shutil.rmtree(unfinished, ignore_errors=True)
    shutil.copytree(image_study, unfinished)
    if public_url:
        settings = tomlkit.parse((unfinished / STUDY_FILE).read_text(encoding="utf-8"))
        settings.setdefault("recruitment", {})["public_url"] = public_url
        write_atomically(unfinished / STUDY_FILE, tomlkit.dumps(settings).encode())
    unfinished.rename(study)
    return study


def give_up_root(disk: Path, user: int) -> None:
    """Hand the disk to an ordinary user, and become that user. A new disk, and a backup copied in, are root's."""
    for path in (disk, *disk.rglob("*")):
        os.chown(path, user, user, follow_symlinks=False)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def main(image_study: str, disk: str, user: str, *serve_options: str) -> None:
    if not os.environ.get("CROWDTRIAL_DASHBOARD_PASSWORD"):
        sys.exit("Set the secret CROWDTRIAL_DASHBOARD_PASSWORD, with which you sign in to the console.")
    try:
        study = prepare(Path(image_study), Path(disk), os.environ.get(PUBLIC_URL_VARIABLE))
    except UserError as error:
        sys.exit(str(error))
    if os.getuid() == 0:
        give_up_root(Path(disk), int(user))
    os.execv(sys.executable, [sys.executable, "-m", "crowdtrial.study", "serve", str(study), "--live", *serve_options])


if __name__ == "__main__":
    main(*sys.argv[1:])
