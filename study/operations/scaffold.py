"""A new study file, from a preset."""

import shlex
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from crowdtrial.config.catalogues import ENGLISH, catalogue_for
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import parse_study
from crowdtrial.config.presets import preset_study, preset_text
from crowdtrial.study.corpus.recognition import UnclearColumnsError, recognise
from crowdtrial.study.task import runner_of


def study_text(
    preset: str,
    folder: Path,
    *,
    name: str,
    corpus: Path | None = None,
    corpus_settings: Mapping[str, Any] | None = None,
    marketplace: str | None = None,
    seed: int | None = None,
    say: Callable[[str], object] = str,
) -> str:
    """The preset's study file with these settings, its comments kept. `say` hears what was worked out of the corpus."""
    document = tomlkit.parse(preset_text(preset))
    settings: Any = document
    given = {key: value for key, value in (corpus_settings or {}).items() if value is not None}
    changes = [
        (settings, "name", name),
        (settings, "seed", seed),
        *((settings["corpus"], key, value) for key, value in given.items()),
        (settings["recruitment"], "marketplace", marketplace),
    ]
    for table, key, value in changes:
        if value is not None:
            table[key] = value
    study = parse_study(document.unwrap())
    if (language := study.corpus.language) and catalogue_for(language) not in (None, ENGLISH):
        settings["pages"]["language"] = language
        say(
            f"pages.language is {language} too. Those pages are model-translated, so have them checked; "
            "and translate the title, description, content warning and survey."
        )
    if corpus:
        path, home = corpus.expanduser().resolve(), folder.resolve()
        if not path.exists():
            raise UserError(f"There is no corpus at {corpus}. Check the path after --corpus.")
        settings["corpus"]["path"] = (path.relative_to(home) if path.is_relative_to(home) else path).as_posix()
        try:
            found = recognise(path, study.corpus)
        except UnclearColumnsError as error:
            options = {"from": None if preset == "practice" else preset, "corpus": corpus, "marketplace": marketplace}
            command = _init_command(folder, options | given | dict(error.suggested))
            raise UserError(f"{error}\nIf this names the right columns, run it:\n  {command}") from error
        settings["corpus"].update(found.settings)
        for note in (*found.notes, *(runner_of(preset_study(preset)).adapt(document, path) or ())):
            say(note)
    text = tomlkit.dumps(document)
    parse_study(tomllib.loads(text))
    return text


def _init_command(folder: Path, options: Mapping[str, Any]) -> str:
    """The format needs no flag, since `init` works it out again."""
    words = ["crowdtrial", "init", str(folder)]
    for key, value in options.items():
        if key == "header":
            words.append("--no-header")
        elif key != "format" and value is not None:
            for each in value if isinstance(value, list) else [value]:
                words += [f"--{key.replace('_', '-')}", "tab" if each == "\t" else str(each)]
    return " ".join('"\'"' if word == "'" else shlex.quote(word) for word in words)
