"""The `init` command, which makes a study folder."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.terminal import say, say_next

PRESETS = "practice, science, movies, coaching, crossover, assisted, ratings, pairs, spans or reading"
CorpusOption = Annotated[
    Path | None, typer.Option(metavar="PATH", help="A corpus on this computer, in place of the preset's.")
]
_MARKETPLACES = ("prolific", "link")


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make. The study is named after it.")],
    preset: Annotated[str, typer.Option("--from", metavar="PRESET", help=f"One of {PRESETS}.")] = "practice",
    corpus: CorpusOption = None,
    text_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="The text's column: a name, or a number from 1. Repeat it to join several."
        ),
    ] = None,
    label_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The class's column: a name, or a number from 1.")
    ] = None,
    no_header: Annotated[bool, typer.Option("--no-header", help="The table's first row is a document.")] = False,
    separator: Annotated[
        str | None,
        typer.Option(metavar="CHAR", help="The character between cells, or `tab`. [default: detected]"),
    ] = None,
    quote: Annotated[
        str | None, typer.Option(metavar="CHAR", help="The quote character. With `none`, quotes are ordinary text.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The corpus's encoding, if it is not UTF-8.")
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(
            metavar="TAG",
            help="The texts' language, such as de or zh. It decides the stop words. "
            "With de, es, zh or ar, the pages are in it too.",
        ),
    ] = None,
    marketplace: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="prolific, link or mturk. [default: ask, or prolific in a script]"),
    ] = None,
) -> None:
    """Make a study folder from a preset, or around your own corpus."""
    from crowdtrial.config.load import STUDY_FILE
    from crowdtrial.study.new_folder import write_study
    from crowdtrial.study.new_study import study_text

    if (folder / STUDY_FILE).exists():
        raise UserError(f"{folder} holds a study already. Edit its {STUDY_FILE}, or choose another folder.")
    texts = [_column(column) for column in text_column or ()]
    layout = {
        "header": False if no_header else None,
        "text_column": texts[0] if len(texts) == 1 else texts or None,
        "label_column": None if label_column is None else _column(label_column),
        "separator": "\t" if separator in ("tab", r"\t") else separator,
        "quote": quote,
    }
    if not corpus and any(value is not None for value in layout.values()):
        raise UserError("Columns, separators and quotes describe a corpus of your own. Name it with --corpus.")
    if marketplace is None and _at_a_terminal():
        marketplace = _ask_for_marketplace()
    name = folder.resolve().name
    settings = layout | {"encoding": encoding, "language": language}
    text = study_text(
        preset,
        folder,
        name=name,
        corpus=corpus,
        corpus_settings=settings,
        marketplace=marketplace,
        copies_corpus=True,
        say=say,
    )
    write_study(folder, text, corpus)
    if corpus and not corpus.expanduser().resolve().is_relative_to(folder.resolve()):
        say("The study has its own copy of the corpus: see corpus.path. Make any changes there.")
    say(f"Made the study {name}. Set its conditions, pay and consent text in {folder / STUDY_FILE}.")
    say_next("check", folder)


def _column(given: str) -> str | int:
    """Return a column's number if the text is one, and otherwise its name."""
    return int(given) if given.strip().isdecimal() and len(given) < 10 else given


def _at_a_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _ask_for_marketplace() -> str:
    from crowdtrial.config.plugins import MARKETPLACES, installed

    names = list(dict.fromkeys([*_MARKETPLACES, *installed(MARKETPLACES)]))
    question = f"Where will you recruit ({' or '.join(_MARKETPLACES)})?"
    while True:
        answer = str(typer.prompt(question, default=names[0])).strip().lower()
        if answer in names:
            return answer
        say(f"Type one of {', '.join(names)}. With link, you hand out the links yourself.")
