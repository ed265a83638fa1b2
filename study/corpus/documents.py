"""A labelled corpus, split into the pool that participants teach from and the test set."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Document:
    """One text of a corpus, with its class."""

    id: str
    text: str
    label: str
    columns: dict[str, str] = field(default_factory=dict, compare=False)
    """These are the other columns of its row, by name. See `entries.UNTIDIED_TEXT` too."""


@dataclass(frozen=True)
class Corpus:
    """The documents of a study.

    `names` are what participants see for `classes`. `pool` and `test` are sorted by ID.
    If its settings need no labels, they are in the source's order instead, a label may be empty, and so may `test`.
    Documents without a label are then in `test` if there is one.

    `left_out` counts the records that are in neither, by a reason that reads on from the count.
    """

    classes: tuple[str, ...]
    names: tuple[str, ...]
    pool: tuple[Document, ...]
    test: tuple[Document, ...]
    left_out: dict[str, int] = field(default_factory=dict, compare=False)
