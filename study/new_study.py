"""Make the text of a new study file from a preset."""

import math
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from crowdtrial.config.catalogues import ENGLISH, catalogue_for
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import parse_study
from crowdtrial.config.presets import preset_study, preset_text
from crowdtrial.study.corpus.copying import place_in
from crowdtrial.study.corpus.recognition import UnclearColumnsError, recognise
from crowdtrial.study.task import runner_of

FAIR_HOURLY_CENTS = 1200
"""What the presets pay for an hour, and what Prolific recommends in US dollars."""


def study_text(
    preset: str,
    folder: Path,
    *,
    name: str,
    corpus: Path | None = None,
    corpus_settings: Mapping[str, Any] | None = None,
    marketplace: str | None = None,
    seed: int | None = None,
    copies_corpus: bool = False,
    say: Callable[[str], object] = str,
) -> str:
    """Return the preset's study file with these settings, and with its comments kept.

    `say` is called with a sentence for each setting that was worked out from the corpus. With `copies_corpus`,
    the file names the corpus where `write_study` puts its copy.
    """
    document = tomlkit.parse(preset_text(preset))
    settings: Any = document
    # Of several corpora, the researcher's own takes the place of the first.
    first = next(iter(settings.get("corpora", ())), None)
    table = settings["corpora"][first] if first else settings["corpus"]
    given = {key: value for key, value in (corpus_settings or {}).items() if value is not None}
    table.update(given)
    if "language" in given:
        table.pop("words", None)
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
        kept = home / place_in(folder, corpus) if copies_corpus else path
        table["path"] = (kept.relative_to(home) if kept.is_relative_to(home) else kept).as_posix()
        try:
            found = recognise(path, study.corpus, uses_labels=study.task.asks_for_class)
        except UnclearColumnsError as error:
            options = {"from": None if preset == "practice" else preset, "corpus": corpus, "marketplace": marketplace}
            command = _init_command(folder, options | given | dict(error.suggested))
            raise UserError(f"{error}\nIf this names the right columns, run it:\n  {command}") from error
        table.update(found.settings)
        view: Any = {**settings, "corpus": table} if first else document
        task_notes = runner_of(preset_study(preset)).adapt(view, path) or ()
        for note in (*found.notes, *task_notes, *_raise_reward(document)):
            say(note)
    text = tomlkit.dumps(document)
    if corpus and first:
        text = text.replace(f"[corpora.{first}", "[corpora.own")
        say("Your corpus is [corpora.own]. The other is still the preset's: set its path and classes in study.toml.")
    parse_study(tomllib.loads(text))
    return text


def _raise_reward(settings: Any) -> Iterator[str]:
    """Raise the reward to a fair one if the study now takes longer than its preset, and yield a sentence if so."""
    study = parse_study(settings.unwrap())
    fair_cents = math.ceil(FAIR_HOURLY_CENTS * study.expected_minutes / 60)
    if study.payment.reward_cents < fair_cents:
        settings["payment"]["reward_cents"] = fair_cents
        yield (
            f"payment.reward_cents is {fair_cents}, which is {FAIR_HOURLY_CENTS} cents an hour "
            f"for about {study.expected_minutes:g} minutes."
        )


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
