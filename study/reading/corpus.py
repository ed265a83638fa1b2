"""The articles of a reading corpus: Reuters-21578, or any corpus that a teaching study accepts."""

from dataclasses import replace
from pathlib import Path

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.entries import JSON_LINES_SUFFIXES, SHEET_SUFFIXES, label_key, labelled_entries
from crowdtrial.study.corpus.split import held_out
from crowdtrial.study.reading.articles import Article, Split
from crowdtrial.study.reading.reuters import read_reuters

TOPIC_SEPARATOR = ";"


def load_articles(path: Path, settings: CorpusSettings) -> list[Article]:
    """Topics are spelt as `label_key` gives them. A label may hold several, or none."""
    return reuters_articles(path) or own_articles(path, settings)


def reuters_articles(path: Path) -> list[Article]:
    """Empty if the corpus is another."""
    return [] if path.suffix.lower() in SHEET_SUFFIXES + JSON_LINES_SUFFIXES else read_reuters(path)


def own_articles(path: Path, settings: CorpusSettings) -> list[Article]:
    entries = labelled_entries(path, settings.encoding, lambda _: True)
    entries = sorted((replace(e, label=label_key(e.label)) for e in entries if e.text), key=lambda entry: entry.id)
    if not entries:
        raise UserError(f"{path} holds no documents with text. Check that it is the right file.")
    test = held_out(entries, settings, path)
    return [
        Article(
            id=entry.id,
            title="",
            body=entry.text,
            topics=frozenset(topic.strip() for topic in entry.label.split(TOPIC_SEPARATOR)) - {""},
            split=Split.TEST if entry.id in test else Split.TRAIN,
        )
        for entry in entries
    ]
