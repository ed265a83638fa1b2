"""Loads the articles of a reading corpus: Reuters-21578 (Distribution 1.0), or any corpus that teaching accepts."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path, PurePosixPath

from crowdtrial.analysis.reading.evidence import Labelled
from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.archives import members
from crowdtrial.study.corpus.entries import LABEL_SEPARATOR, SEVERAL_LABELS, WRAPPED, label_key, labelled_entries
from crowdtrial.study.corpus.sources import is_table
from crowdtrial.study.corpus.split import held_out, settle_splits


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    UNUSED = "unused"


@dataclass(frozen=True)
class Article:
    """A text with any number of topics. A participant reads `body`. Evidence is learned from `TRAIN` articles alone."""

    id: str
    title: str
    body: str
    topics: frozenset[str]
    split: Split


def labelled(articles: Iterable[Article], split: Split, titles: bool) -> list[Labelled]:
    """Return the text and the topics of each article on one side of the split, as the models take them."""
    return [(f"{a.title} {a.body}" if titles else a.body, a.topics) for a in articles if a.split is split]


_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_TELEX_CONTROL = re.compile(r"&#\d+;")
_MODAPTE = {("YES", "TRAIN"): Split.TRAIN, ("YES", "TEST"): Split.TEST}


def read_reuters(path: Path) -> list[Article]:
    """Return the articles in the `.sgm` files of a folder or archive, by NEWID, with the README's ModApte split."""
    articles = [
        article
        for name, content in members(path)
        if PurePosixPath(name).suffix.lower() == ".sgm"
        for article in _articles_in_sgml(content.decode("latin-1"), f"{path}: {name}")
    ]
    return sorted(articles, key=lambda article: int(article.id))


def _articles_in_sgml(sgml: str, source: str) -> Iterator[Article]:
    for record in sgml.split("<REUTERS ")[1:]:
        attributes = dict(_ATTRIBUTE.findall(record.partition(">")[0]))
        if "</REUTERS>" not in record or not attributes.get("NEWID", "").isdecimal():
            raise UserError(f"{source} has an article that is cut short or lacks its NEWID. Download the corpus again.")
        text = _element(record, "TEXT")
        unprocessed = '<TEXT TYPE="UNPROC">' in record
        yield Article(
            id=attributes["NEWID"],
            title=_plain_text(_element(text, "TITLE")),
            body=_plain_text(text if unprocessed else _element(text, "BODY")),
            topics=frozenset(re.findall(r"<D>([^<]*)</D>", _element(record, "TOPICS"))),
            split=_MODAPTE.get((attributes.get("TOPICS", ""), attributes.get("LEWISSPLIT", "")), Split.UNUSED),
        )


def _element(sgml: str, tag: str) -> str:
    """Return the content of the first element with this tag, or "" if there is none."""
    return sgml.partition(f"<{tag}")[2].partition(">")[2].partition(f"</{tag}>")[0]


def _plain_text(text: str) -> str:
    return html.unescape(_TELEX_CONTROL.sub("", text)).strip()


def load_articles(path: Path, settings: CorpusSettings, left_out: Counter[str] | None = None) -> list[Article]:
    """Load a corpus of either kind, and count in `left_out` the documents that were dropped, by reason.

    Topics are spelt as `label_key` gives them. A label may hold several, or none.
    """
    return reuters_articles(path) or own_articles(path, settings, left_out)


def reuters_articles(path: Path) -> list[Article]:
    """Return the articles of Reuters-21578, or none if the corpus is another."""
    return [] if is_table(path) else read_reuters(path)


def own_articles(path: Path, settings: CorpusSettings, left_out: Counter[str] | None = None) -> list[Article]:
    """Return the articles of the user's own corpus, in the order of their IDs."""
    entries = labelled_entries(path, settings, lambda _: True)
    entries = settle_splits(
        [replace(e, left_out="") if e.left_out in (SEVERAL_LABELS, WRAPPED) else e for e in entries], settings
    )
    if left_out is not None:
        left_out.update(entry.left_out or "without text" for entry in entries if entry.left_out or not entry.text)
    entries = [entry for entry in entries if not entry.left_out]
    entries = [replace(entry, label=label_key(entry.label)) for entry in entries if entry.text]
    entries.sort(key=lambda entry: entry.id)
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
