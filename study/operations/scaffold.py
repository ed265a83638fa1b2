"""A new study file, from a preset."""

import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import parse_study
from crowdtrial.config.presets import preset_study, preset_text
from crowdtrial.study.task import runner_of


def study_text(
    preset: str,
    folder: Path,
    *,
    name: str,
    corpus: Path | None = None,
    encoding: str | None = None,
    language: str | None = None,
    marketplace: str | None = None,
    seed: int | None = None,
) -> str:
    """The preset's study file with these settings, its comments kept."""
    document = tomlkit.parse(preset_text(preset))
    settings: Any = document
    changes = [
        (settings, "name", name),
        (settings, "seed", seed),
        (settings["corpus"], "encoding", encoding),
        (settings["corpus"], "language", language),
        (settings["recruitment"], "marketplace", marketplace),
    ]
    for table, key, value in changes:
        if value is not None:
            table[key] = value
    parse_study(document.unwrap())
    if corpus:
        path, home = corpus.expanduser().resolve(), folder.resolve()
        if not path.exists():
            raise UserError(f"There is no corpus at {corpus}. Check the path after --corpus.")
        settings["corpus"]["path"] = (path.relative_to(home) if path.is_relative_to(home) else path).as_posix()
        runner_of(preset_study(preset)).adapt(document, path)
    text = tomlkit.dumps(document)
    parse_study(tomllib.loads(text))
    return text
