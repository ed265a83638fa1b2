"""A labelled corpus, split into the pool that participants teach from and the test set."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    label: str


@dataclass(frozen=True)
class Corpus:
    """`names` are what participants see for `classes`. `pool` and `test` are sorted by ID.

    `empty` counts the documents that were left out because they have no text.
    """

    classes: tuple[str, ...]
    names: tuple[str, ...]
    pool: tuple[Document, ...]
    test: tuple[Document, ...]
    empty: int = 0
