"""Reuters-21578, Distribution 1.0: its SGML files, and the ModApte split that its README defines."""

import html
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.archives import members
from crowdtrial.study.reading.articles import Article, Split

_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_TELEX_CONTROL = re.compile(r"&#\d+;")
_MODAPTE = {("YES", "TRAIN"): Split.TRAIN, ("YES", "TEST"): Split.TEST}


def read_reuters(path: Path) -> list[Article]:
    """Every article in the `.sgm` files of a folder or archive, in the order of their NEWID. Empty without any."""
    articles = [
        article
        for name, content in members(path)
        if PurePosixPath(name).suffix.lower() == ".sgm"
        for article in _articles(content.decode("latin-1"), f"{path}: {name}")
    ]
    return sorted(articles, key=lambda article: int(article.id))


def _articles(sgml: str, source: str) -> Iterator[Article]:
    for record in sgml.split("<REUTERS ")[1:]:
        attributes = dict(_ATTRIBUTE.findall(record.partition(">")[0]))
        if "</REUTERS>" not in record or not attributes.get("NEWID", "").isdecimal():
            raise UserError(f"{source} has an article that is cut short or lacks its NEWID. Download the corpus again.")
        text = _element(record, "TEXT")
        unprocessed = '<TEXT TYPE="UNPROC">' in record
        yield Article(
            id=attributes["NEWID"],
            title=_plain(_element(text, "TITLE")),
            body=_plain(text if unprocessed else _element(text, "BODY")),
            topics=frozenset(re.findall(r"<D>([^<]*)</D>", _element(record, "TOPICS"))),
            split=_MODAPTE.get((attributes.get("TOPICS", ""), attributes.get("LEWISSPLIT", "")), Split.UNUSED),
        )


def _element(sgml: str, tag: str) -> str:
    """What the first such element holds, or nothing."""
    return sgml.partition(f"<{tag}")[2].partition(">")[2].partition(f"</{tag}>")[0]


def _plain(text: str) -> str:
    return html.unescape(_TELEX_CONTROL.sub("", text)).strip()
