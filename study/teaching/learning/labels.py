"""Works out which labels a participant has left in place after a run of actions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Labels:
    """`documents` gives the class of each labelled document's ID. `words` holds (word, class) pairs."""

    documents: Mapping[str, str]
    words: frozenset[tuple[str, str]]


def current_labels(actions: Iterable[tuple[str, str, str]]) -> Labels:
    """Return the labels that are left after these (action, item, label) rows. Actions such as `skip_doc` do nothing.

    A document's second label replaces its first, but a word can be in several classes.
    `unlabel_word` takes a word out of the class that it names, or out of every class if it names none.
    """
    documents: dict[str, str] = {}
    words: dict[str, set[str]] = {}
    for action, item, label in actions:
        match action:
            case "label_doc":
                documents[item] = label
            case "unlabel_doc":
                documents.pop(item, None)
            case "label_word" | "volunteer_word":
                words.setdefault(item, set()).add(label)
            case "unlabel_word":
                words[item] = words.get(item, set()) - {label} if label else set()
    return Labels(documents, frozenset((word, label) for word, labels in words.items() for label in labels))
