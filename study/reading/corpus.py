"""The articles of a reading corpus: Reuters-21578, or any corpus that a teaching study accepts."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.entries import LABEL_SEPARATOR, SEVERAL_LABELS, WRAPPED, label_key, labelled_entries
from crowdtrial.study.corpus.sources import is_table
from crowdtrial.study.corpus.split import held_out, settle_splits
from crowdtrial.study.reading.articles import Article, Split
from crowdtrial.study.reading.reuters import read_reuters


def load_articles(path: Path, settings: CorpusSettings, left_out: Counter[str] | None = None) -> list[Article]:
    """Topics are spelt as `label_key` gives them. A label may hold several, or none. `left_out` gets its counts."""
    return reuters_articles(path) or own_articles(path, settings, left_out)


def reuters_articles(path: Path) -> list[Article]:
    """Empty if the corpus is another."""
    return [] if is_table(path) else read_reuters(path)


def own_articles(path: Path, settings: CorpusSettings, left_out: Counter[str] | None = None) -> list[Article]:
    entries = labelled_entries(path, settings, lambda _: True)
    entries = settle_splits(
        [replace(e, left_out="") if e.left_out in (SEVERAL_LABELS, WRAPPED) else e for e in entries], settings
    )
    if left_out is not None:
        left_out.update(entry.left_out or "without text" for entry in entries if entry.left_out or not entry.text)
    entries = [entry for entry in entries if not entry.left_out]
    entries = sorted((replace(e, label=label_key(e.label)) for e in entries if e.text), key=lambda entry: entry.id)
    if not entries:
        raise UserError(f"{path} holds no documents with text. Check that it is the right file.")
    test = held_out(entries, settings, path)
    return [
        Article(
            id=entry.id,
            title="",
            body=entry.text,
            topics=frozenset(topic.strip() for topic in entry.label.split(LABEL_SEPARATOR)) - {""},
            split=Split.TEST if entry.id in test else Split.TRAIN,
        )
        for entry in entries
    ]
