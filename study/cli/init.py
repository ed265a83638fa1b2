"""`init`: making a study folder."""

from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.console import say, say_next

PRESETS = "practice, science, movies, coaching or reading"
CorpusOption = Annotated[
    Path | None, typer.Option(metavar="PATH", help="A corpus on this computer, in place of the preset's.")
]


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make. The study is named after it.")],
    preset: Annotated[str, typer.Option("--from", metavar="PRESET", help=f"One of {PRESETS}.")] = "practice",
    corpus: CorpusOption = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The corpus's encoding, if it is not UTF-8.")
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(metavar="TAG", help="The texts' language, such as de or zh. It decides what a word is."),
    ] = None,
    marketplace: Annotated[str | None, typer.Option(metavar="NAME", help="mturk, prolific or link.")] = None,
) -> None:
    """Make a study folder from a preset, or around your own corpus."""
    from crowdtrial.config.load import STUDY_FILE
    from crowdtrial.study.operations.new_folder import write_study
    from crowdtrial.study.operations.scaffold import study_text

    if (folder / STUDY_FILE).exists():
        raise UserError(f"{folder} holds a study already. Edit its {STUDY_FILE}, or choose another folder.")
    name = folder.resolve().name
    write_study(
        folder,
        study_text(
            preset, folder, name=name, corpus=corpus, encoding=encoding, language=language, marketplace=marketplace
        ),
    )
    say(f"Made the study {name}. Set its conditions, pay and consent text in {folder / STUDY_FILE}.")
    say_next("check", folder)
