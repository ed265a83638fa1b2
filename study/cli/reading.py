"""The commands that use the reading study's models as text classifiers: `retrieval` and `skim`."""

import re
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdtrial.config.errors import UserError
from crowdtrial.study.cli.terminal import Encoding, JsonFlag, say, say_json, say_next, say_table, warn

if TYPE_CHECKING:
    from crowdtrial.config.reading import EvidenceSettings
    from crowdtrial.study.reading.corpus import Article


class ModelName(StrEnum):
    ACCUMULATOR = "accumulator"
    RANDOM_WALK = "random-walk"


class Words(StrEnum):
    SPACES = "spaces"
    LETTERS = "letters"


_CORPUS_HELP = "Reuters-21578, or a labelled corpus of your own. By default Reuters-21578 is downloaded."
CorpusOption = Annotated[Path | None, typer.Option(metavar="PATH", help=_CORPUS_HELP)]
WordsOption = Annotated[Words, typer.Option(help="A word is what stands between spaces, or a run of letters.")]
Titles = Annotated[bool, typer.Option(help="Count the title of a Reuters article as part of it.")]
Floor = Annotated[float, typer.Option(help="The least probability of a word, which stands in for a count of zero.")]


def retrieval(
    corpus: CorpusOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a report with figures here.")] = None,
    words: WordsOption = Words.SPACES,
    titles: Titles = True,
    floor: Floor = 1e-6,
    encoding: Encoding = "utf-8-sig",
    as_json: JsonFlag = False,
) -> None:
    """Run the retrieval benchmark of Lee and Corlett 2003: every test document, topic and pair of thresholds."""
    from crowdtrial.analysis.reading.report.benchmark import benchmark_report
    from crowdtrial.analysis.reading.retrieval import run_benchmark
    from crowdtrial.analysis.report.folder import PAGE, check_report_folder, report_output
    from crowdtrial.analysis.report.model import Note, Table
    from crowdtrial.analysis.report.wording import json_rows
    from crowdtrial.analysis.report.write import write_report
    from crowdtrial.study.reading.corpus import Split, labelled

    settings = _evidence_settings(words, titles, floor)
    output = report_output(out, "retrieval") if out else None
    if output:
        check_report_folder(output)
    articles = _articles(corpus, encoding)
    training = labelled(articles, Split.TRAIN, titles)
    test = labelled(articles, Split.TEST, titles)
    report = benchmark_report(run_benchmark(training, test, settings))
    if output:
        report = write_report(report, output, lambda done, total: None)
    page = output.folder / PAGE if output else None
    findings = [str(finding) for finding in report.findings]
    if as_json:
        tables = {table.name: json_rows(table.data) for table in report.tables}
        say_json({"findings": findings, "warnings": report.warnings, **report.facts, "tables": tables})
        return
    say("\n".join([report.subtitle, *findings]))
    for block in (block for section in report.sections for block in section.blocks):
        if isinstance(block, Table) and block.printed is not None:
            say(f"\n{block.caption}")
            say_table(list(block.printed.columns), block.printed.itertuples(index=False))
            say(block.footnote)
        elif isinstance(block, Note):
            say(str(block))
    for warning in report.warnings:
        warn(warning)
    say(f"\nThe report is {page}" if page else "\nFor the figures and every pair of thresholds, add --out DIR.")
    say_next("demo reading", *_corpus_option(corpus))


def skim(
    texts: Annotated[Path, typer.Argument(help="The texts: a table, folder or archive, or one .txt file.")],
    topic: Annotated[list[str], typer.Option(help="A topic, as the corpus labels it. Repeat it for more.")],
    corpus: CorpusOption = None,
    model: Annotated[ModelName, typer.Option(help="How evidence adds up.")] = ModelName.ACCUMULATOR,
    thresholds: Annotated[str, typer.Option(metavar="YES-NO", help="The evidence that each answer needs.")] = "25-10",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the decisions to this CSV file.")] = None,
    words: WordsOption = Words.SPACES,
    titles: Titles = True,
    floor: Floor = 1e-6,
    encoding: Encoding = "utf-8-sig",
    as_json: JsonFlag = False,
) -> None:
    """Decide whether texts are about a topic, reading only as many words as it takes."""
    import pandas as pd

    from crowdtrial.analysis.reading.evidence import learn_evidence
    from crowdtrial.analysis.reading.models import Model, Thresholds, classify
    from crowdtrial.analysis.report.wording import json_rows
    from crowdtrial.files.outputs import OutputFile
    from crowdtrial.files.tables import write_csv
    from crowdtrial.study.corpus.entries import label_key
    from crowdtrial.study.corpus.load import read_texts
    from crowdtrial.study.reading.corpus import Split, labelled

    pair = re.fullmatch(r"\s*(\d+\.?\d*)\s*[-–]\s*(\d+\.?\d*)\s*", thresholds)
    if not pair:
        raise UserError(f"--thresholds cannot be {thresholds!r}. Give the yes and the no threshold, as in 25-10.")
    limits = Thresholds(float(pair[1]), float(pair[2]))
    settings = _evidence_settings(words, titles, floor)
    columns = ["id", "topic", "decision", "words_read", "forced", "confidence"]
    output = OutputFile.checked(out, "skim") if out else None
    training = labelled(_articles(corpus, encoding), Split.TRAIN, titles)
    lexicon = learn_evidence(training, settings, {label_key(name) for name in topic})
    rows = []
    for text_id, text in read_texts(texts, encoding):
        for name in topic:
            found = classify(lexicon, text, label_key(name), Model(model.value), limits)
            rows.append((text_id, name, "yes" if found.yes else "no", found.words_read, found.forced, found.confidence))
    table = pd.DataFrame(rows, columns=columns)
    if output:
        output.write(partial(write_csv, table))
    if as_json:
        say_json(json_rows(table))
        return
    if out:
        say(f"Wrote {len(table):,} decisions to {out}, made after {table['words_read'].mean():.1f} words on average.")
    else:
        say_table(list(table.columns), ((*row[:4], "yes" if row[4] else "no", f"{row[5]:.2f}") for row in rows))
    say_next("retrieval", *_corpus_option(corpus))


def _corpus_option(corpus: Path | None) -> list[object]:
    return ["--corpus", corpus] if corpus else []


def _evidence_settings(words: Words, titles: bool, floor: float) -> "EvidenceSettings":
    from crowdtrial.config.reading import EvidenceSettings, WordRule

    if not 0 < floor < 1:
        raise UserError(f"--floor cannot be {floor:g}. Give a small probability above zero, such as 1e-6.")
    return EvidenceSettings(words=WordRule(words.value), titles=titles, floor=floor)


def _articles(corpus: Path | None, encoding: str) -> "list[Article]":
    from crowdtrial.config.corpus import CorpusSettings
    from crowdtrial.config.presets import preset_study
    from crowdtrial.study.corpus.load import corpus_path
    from crowdtrial.study.reading.corpus import load_articles

    settings = CorpusSettings(path=str(corpus), encoding=encoding) if corpus else preset_study("reading").corpus
    return load_articles(corpus_path(settings, Path()), settings)
