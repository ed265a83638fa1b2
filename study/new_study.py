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
    # Of several corpora, the researcher's own takes the place of the first.
    first = next(iter(settings.get("corpora", ())), None)
    table = settings["corpora"][first] if first else settings["corpus"]
    given = {key: value for key, value in (corpus_settings or {}).items() if value is not None}
    changes = [
        (settings, "name", name),
        (settings, "seed", seed),
        *((table, key, value) for key, value in given.items()),
        (settings["recruitment"], "marketplace", marketplace),
    ]
    for section, key, value in changes:
        if value is not None:
            section[key] = value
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
        table["path"] = (path.relative_to(home) if path.is_relative_to(home) else path).as_posix()
        try:
            found = recognise(path, study.corpus)
        except UnclearColumnsError as error:
            options = {"from": None if preset == "practice" else preset, "corpus": corpus, "marketplace": marketplace}
            command = _init_command(folder, options | given | dict(error.suggested))
            raise UserError(f"{error}\nIf this names the right columns, run it:\n  {command}") from error
        table.update(found.settings)
        view: Any = {**settings, "corpus": table} if first else document
        for note in (*found.notes, *(runner_of(preset_study(preset)).adapt(view, path) or ())):
            say(note)
    text = tomlkit.dumps(document)
    if corpus and first:
        text = text.replace(f"[corpora.{first}", "[corpora.own")
        say("Your corpus is [corpora.own]. The other is still the preset's: set its path and classes in study.toml.")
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
