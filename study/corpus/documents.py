"""A labelled corpus, split into the pool that participants teach from and the test set."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    label: str
    columns: dict[str, str] = field(default_factory=dict, compare=False)
    """The other columns of its row, by name."""


@dataclass(frozen=True)
class Corpus:
    """`names` are what participants see for `classes`. `pool` and `test` are sorted by ID.

    `left_out` counts the records that are in neither, by a reason that reads on from the count.
    """

    classes: tuple[str, ...]
    names: tuple[str, ...]
    pool: tuple[Document, ...]
    test: tuple[Document, ...]
    left_out: dict[str, int] = field(default_factory=dict, compare=False)
