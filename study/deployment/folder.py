"""Write the folder that `crowdtrial deploy` makes."""

import re
import sys
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.files.outputs import Origin, Output
from crowdtrial.study.deployment.portable_study import copy_study
from crowdtrial.study.deployment.wheel import pinned_dependencies, plugin_packages, write_wheel
from crowdtrial.study.designs.variants import digest
from crowdtrial.study.recruitment.barring import BARRED_FILE
from crowdtrial.study.workspace import Workspace

_FILES = {
    "compose.yaml": "compose.yaml.jinja",
    "Dockerfile": "Dockerfile.jinja",
    ".dockerignore": "dockerignore.jinja",
    "Caddyfile": "Caddyfile.jinja",
    "fly.toml": "fly.toml.jinja",
    "env.example": "env.example.jinja",
    ".gitignore": "gitignore.jinja",
    "README.md": "README.md.jinja",
}
_HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")


@dataclass(frozen=True)
class Deployment:
    """The folder that was written, the environment variables that it asks for, and what else the researcher must do."""

    out: Path
    secrets: list[str]
    notes: list[str]


def write_deployment(workspace: Workspace, out: Path) -> Deployment:
    """Write a folder that runs the study in a container. It replaces only an earlier one of the same study."""
    study = workspace.study
    if out.resolve().is_relative_to(workspace.folder.resolve()):
        raise UserError("A deployment belongs outside the study folder. Choose another place with --out.")
    workspace.check_protocol()
    fingerprint = workspace.design.fingerprint  # This refuses a corpus that the server could not read.
    has_data = any(run.launched and run.mode is Mode.LIVE for run in workspace.store.database.runs())
    secrets = ["CROWDTRIAL_DASHBOARD_PASSWORD", *workspace.policy.secret_variables]

    def objection(earlier: Origin) -> str | None:
        return None if earlier.get("study") == study.name else f"the deployment of {earlier.get('study')!r}"

    origin = {"command": "deploy", "study": study.name, "corpus": fingerprint}
    with Output(out, "compose.yaml", origin, objection).replacing() as draft:
        if has_data:
            (draft / "study").mkdir()
            (draft / "study" / "EMPTY").write_text("This study's data comes from a backup. See README.md.\n")
        else:
            copy_study(workspace, draft / "study")
        (draft / "wheels").mkdir()
        wheel = write_wheel(draft / "wheels")
        (draft / "constraints.txt").write_text("\n".join(pinned_dependencies()) + "\n", newline="\n")
        context = {
            "project": _project_name(study.name),
            "host": _host_of(study.recruitment.public_url),
            "wheel": wheel.name,
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "secrets": secrets,
        }
        templates = Environment(
            loader=PackageLoader(__package__ or ""),
            undefined=StrictUndefined,
            keep_trailing_newline=True,
            trim_blocks=True,
        )
        for name, template in _FILES.items():
            (draft / name).write_text(templates.get_template(template).render(context), "utf-8", newline="\n")
    return Deployment(out, secrets, _notes(workspace, out, has_data))


def _notes(workspace: Workspace, out: Path, has_data: bool) -> list[str]:
    notes = []
    if has_data:
        notes.append(
            "This study has been launched, so the image does not hold it: started afresh, it would recruit and pay "
            f'again. Stop its server, and follow "Bring a backup" in {out / "README.md"}.'
        )
    elif workspace.study.recruitment.bar_studies:
        notes.append(f"study/{BARRED_FILE} holds worker IDs, so keep the folder and its image private.")
    plugins = plugin_packages()
    if plugins:
        notes.append(f"If the study uses {' or '.join(plugins)}, put its wheel in {out / 'wheels'}.")
    return notes


def _project_name(study_name: str) -> str:
    """Return a name that Compose and a host name allow. It names the data's volume, so it must never change."""
    letters = unicodedata.normalize("NFKD", study_name).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall(r"[a-z0-9]+", letters))[:40].strip("-")
    return words if words == study_name else f"{words or 'study'}-{digest(study_name)[:6]}"


def _host_of(public_url: str | None) -> str:
    host = urlsplit(public_url or "").hostname or ""
    return host if _HOST_NAME.fullmatch(host) else ""
