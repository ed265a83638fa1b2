"""Replace a study's file with a text from someone who has no other access to the computer that it is on."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, JsonValue

from crowdtrial.config.differences import Difference, differences
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE, parse_study_text
from crowdtrial.config.study import Study
from crowdtrial.files.atomic import write_atomically
from crowdtrial.hits.connect import STATE_FOLDER
from crowdtrial.study.recruitment.barring import BARRED_FILE
from crowdtrial.study.recruitment.check import plan_findings, refuse_another_currency, refuse_if_unready
from crowdtrial.study.recruitment.market_session import read_snapshot
from crowdtrial.study.store.backup import BACKUPS_FOLDER
from crowdtrial.study.trials.maintenance import resume_open_trials
from crowdtrial.study.workspace import Workspace

_PATH_SETTINGS = ("path", "items_file", "bar_studies")
_SERVER_ONLY_SETTINGS = ("url", "profile")
"""These name a download, and the credentials of the server's user."""
_PLUGIN_SETTINGS = ("learner_options", "options")
_PRIVATE_FILES = (".", "study.", "payouts-", "links-", STATE_FOLDER, BACKUPS_FOLDER)
"""These are how the names begin of what holds secrets or worker IDs. As a corpus, participants would be shown them."""


class _Reference(NamedTuple):
    """A text in a study file by which it can reach beyond itself."""

    setting: str
    text: str


def edit_study_file(workspace: Workspace, text: str, now: float) -> list[Difference]:
    """Write the text as the study file unless it is refused, and return the settings that changed."""
    before = workspace.study
    study = parse_study_text(text, workspace.kept_defaults)
    _refuse_another_study(before, study)
    for reference in sorted(_references(study) - _references(before)):
        _refuse_if_outside(workspace.folder, reference)
    edited = Workspace(workspace.folder, study, workspace.store, workspace.kept_defaults)
    edited.check_protocol()
    _ = edited.public_url  # A server does not start without one, so nobody could come back to mend it.
    refuse_if_unready(plan_findings(study, edited))
    if not edited.is_simulated:
        refuse_another_currency(read_snapshot(edited, now))
    resume_open_trials(edited, now)  # It loads the corpora, and refuses to change one that people are working on.
    write_atomically(workspace.folder / STUDY_FILE, text.encode(), durable=True)
    return differences(before.model_dump(mode="json"), study.model_dump(mode="json"))


def _refuse_another_study(before: Study, after: Study) -> None:
    fixed = {
        "name": (before.name, after.name),
        "task.kind": (before.task.kind, after.task.kind),
        "recruitment.marketplace": (before.recruitment.marketplace, after.recruitment.marketplace),
    }
    for setting, (old, new) in fixed.items():
        if old != new:
            raise UserError(f"{setting} cannot change while the study is served. Stop the server, and edit the file.")


def _references(study: Study) -> set[_Reference]:
    """Return the references of a study, with those that only a condition or a block has."""
    blocks = [block for sequence in study.sequences for block in sequence.blocks]
    return {found for version in (study, *map(study.for_block, blocks)) for found in _references_in(version)}


def _references_in(value: object) -> Iterator[_Reference]:
    if isinstance(value, BaseModel):
        for name, part in value:
            is_plugins = name in _PLUGIN_SETTINGS and isinstance(part, dict)
            if is_plugins or name in (*_PATH_SETTINGS, *_SERVER_ONLY_SETTINGS):
                yield from (_Reference(name, text) for text in _texts_in(part))
            else:
                yield from _references_in(part)
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _references_in(part)


def _texts_in(value: JsonValue | tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)


def _refuse_if_outside(folder: Path, reference: _Reference) -> None:
    setting, text = reference
    named = f"{setting} cannot be given {text[:80]!r} from here"
    remedy = f"Edit {STUDY_FILE} on the server itself."
    if setting in _PLUGIN_SETTINGS:
        raise UserError(f"{named}, since a plug-in may take a text for a file or for code. {remedy}")
    if setting in _SERVER_ONLY_SETTINGS:
        raise UserError(f"{named}, since it names something outside the study. {remedy}")
    home = folder.resolve()
    is_plain = text.isprintable() and not text.startswith("~")
    path = (home / text).resolve() if is_plain else home
    if home not in path.parents:
        raise UserError(f"{named}, since it is not inside the study's folder. {remedy}")
    private = _PRIVATE_FILES if setting == "bar_studies" else (*_PRIVATE_FILES, BARRED_FILE)
    if path.relative_to(home).parts[0].casefold().startswith(private):
        raise UserError(f"{named}, since that holds the study's own records.")
