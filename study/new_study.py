"""Makes the text of a new study file from a preset."""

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
    """Return the preset's study file with these settings, and with its comments kept.

    `say` is called with a sentence for each setting that was worked out from the corpus.
    """
    document = tomlkit.parse(preset_text(preset))
    settings: Any = document
    # Of several corpora, the researcher's own takes the place of the first.
    first = next(iter(settings.get("corpora", ())), None)
    table = settings["corpora"][first] if first else settings["corpus"]
    given = {key: value for key, value in (corpus_settings or {}).items() if value is not None}
    table.update(given)
    settings["name"] = name
    if seed is not None:
        settings["seed"] = seed
    if marketplace is not None:
        settings["recruitment"]["marketplace"] = marketplace
    study = parse_study(document.unwrap())
    language = study.corpus.language
    if language and catalogue_for(language) not in (None, ENGLISH):
        settings["pages"]["language"] = language
        say(
            f"pages.language is {language} too. Those pages are model-translated, so have them checked; "
            "and translate the title, description, content warning and survey."
        )
    if corpus:
        path = corpus.expanduser().resolve()
        home = folder.resolve()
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
        task_notes = runner_of(preset_study(preset)).adapt(view, path) or ()
        for note in (*found.notes, *task_notes):
            say(note)
    text = tomlkit.dumps(document)
    if corpus and first:
        text = text.replace(f"[corpora.{first}", "[corpora.own")
        say("Your corpus is [corpora.own]. The other is still the preset's: set its path and classes in study.toml.")
    parse_study(tomllib.loads(text))
    return text


def _init_command(folder: Path, options: Mapping[str, Any]) -> str:
    """Return the `init` command that has these options. The format needs no flag, as `init` works it out again."""
    words = ["crowdtrial", "init", str(folder)]
    for key, value in options.items():
        if key == "header":
            words.append("--no-header")
        elif key != "format" and value is not None:
            for each in value if isinstance(value, list) else [value]:
                words += [f"--{key.replace('_', '-')}", "tab" if each == "\t" else str(each)]
    return " ".join('"\'"' if word == "'" else shlex.quote(word) for word in words)
