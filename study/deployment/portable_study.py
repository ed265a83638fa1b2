"""Copy a study with the files that it names, and without its data, so that it names nothing on this machine."""

import shutil
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.differences import flat_settings
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.config.upgrade import TODAYS_DEFAULTS, upgrade
from crowdtrial.files.tables import write_csv
from crowdtrial.study.corpus.copying import copy_corpus, place_in
from crowdtrial.study.corpus.load import corpus_path
from crowdtrial.study.designs.settings import WITHHELD, names_a_file, portable
from crowdtrial.study.recruitment.barring import BARRED_FILE, earlier_workers
from crowdtrial.study.sharing.preregistration import PREREGISTRATION_FILE
from crowdtrial.study.store.registrations_file import REGISTRATIONS_FILE
from crowdtrial.study.workspace import Workspace


def copy_study(workspace: Workspace, copy: Path) -> None:
    """Make `copy` a study folder with the study file, its corpora, the other files it names, and its registrations."""
    _refuse_credentials(workspace)
    copy.mkdir()
    settings = _settings_to_copy(workspace)
    for name in (REGISTRATIONS_FILE, PREREGISTRATION_FILE):
        if (workspace.folder / name).is_file():
            shutil.copyfile(workspace.folder / name, copy / name)
    for table, corpus in _corpus_tables(settings, workspace):
        if corpus.url and not (corpus.path or corpus.builtin):
            table["path"] = str(corpus_path(corpus, workspace.folder))
        if "path" in table:
            table.pop("url", None)
            table.pop("sha256", None)
    places: dict[Path, Path] = {}
    for table, key in _file_settings(settings):
        source = (workspace.folder / Path(table[key]).expanduser()).resolve()
        if source.exists():
            if source not in places:
                places[source] = _copy_in(source, workspace.folder.resolve(), copy)
            table[key] = places[source].as_posix()
    if workspace.study.recruitment.bar_studies:
        write_csv(pd.DataFrame({"worker": sorted(earlier_workers(workspace))}), copy / BARRED_FILE)
        settings["recruitment"]["bar_studies"] = [BARRED_FILE]
    (copy / STUDY_FILE).write_text(tomlkit.dumps(settings), encoding="utf-8")


def _refuse_credentials(workspace: Workspace) -> None:
    for key, value in flat_settings(portable(workspace.study.model_dump(mode="json"))).items():
        if value == WITHHELD:
            raise UserError(
                f"{key} looks like a secret, and the study file goes into the image. "
                "Take it out, and have the plug-in read it from an environment variable that you set on the server."
            )


def _settings_to_copy(workspace: Workspace) -> Any:
    """Return the study file with its comments or, if it has kept other defaults, with those written out.

    The database that records them stays behind.
    """
    document = tomlkit.parse((workspace.folder / STUDY_FILE).read_text(encoding="utf-8-sig"))
    as_meant = upgrade(document.unwrap(), workspace.kept_defaults)
    return document if as_meant == upgrade(document.unwrap(), TODAYS_DEFAULTS) else _without_unset(as_meant)


def _without_unset(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_unset(part) for key, part in value.items() if part is not None}
    return [_without_unset(part) for part in value] if isinstance(value, list | tuple) else value


def _corpus_tables(settings: Any, workspace: Workspace) -> Iterator[tuple[Any, CorpusSettings]]:
    if "corpus" in settings:
        yield settings["corpus"], workspace.study.corpus
    for name, corpus in workspace.study.corpora.items():
        yield settings["corpora"][name], corpus


def _file_settings(value: Any) -> Iterator[tuple[MutableMapping[str, Any], str]]:
    """Yield each setting that names a file or folder, as its table and its key."""
    if isinstance(value, list):
        for part in value:
            yield from _file_settings(part)
    elif isinstance(value, MutableMapping):
        for key, part in list(value.items()):
            if isinstance(part, str) and part and names_a_file(key):
                yield value, key
            elif key not in ("classes", "factors"):
                yield from _file_settings(part)


def _copy_in(source: Path, folder: Path, copy: Path) -> Path:
    """Copy a file or folder into the study's copy, and return its place there."""
    if folder.is_relative_to(source):
        raise UserError(f"The study names {source}, which holds the study itself. Give those files their own folder.")
    place = source.relative_to(folder) if source.is_relative_to(folder) else None
    if place is None or (copy / place).exists():
        place = place_in(copy, source)
    copy_corpus(source, copy / place)
    return place
