"""Which documents are held out to test the classifier."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.entries import RawDocument

_IS_TEST = {"train": False, "training": False, "pool": False, "test": True, "testing": True}
_VALIDATION = {"validation", "valid", "val", "dev"}


def settle_splits(documents: Sequence[RawDocument], settings: CorpusSettings) -> list[RawDocument]:
    """Leave out a validation split, unless it has to stand in for a test split that has no labels."""
    if settings.test:
        return list(documents)
    has_test = any(document.label and _IS_TEST.get(document.split.lower()) for document in documents)

    def settled(document: RawDocument) -> RawDocument:
        if document.split.lower() not in _VALIDATION:
            return document
        if has_test:
            return replace(document, left_out=document.left_out or "of the validation split")
        return replace(document, split="test")

    return list(map(settled, documents))


def held_out(documents: Sequence[RawDocument], settings: CorpusSettings, path: Path) -> set[str]:
    """Return the IDs of the test documents: by the `test` glob, else as the corpus marks them, else by lot."""
    if settings.test:
        return _matching(documents, settings.test, path)
    if any(document.split for document in documents):
        return _marked(documents, path)
    return _fraction(documents, settings.test_fraction, settings.test_seed) if settings.test_fraction else set()


def _matching(documents: Sequence[RawDocument], glob: str, path: Path) -> set[str]:
    parts = glob.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
    found = {document.id for document in documents if fnmatchcase(f"/{document.id}/", f"*/{parts}/*")}
    if not found:
        raise UserError(
            f"corpus.test = {glob!r} matches no document of {path}, whose IDs look like {documents[0].id!r}. "
            "Change it, or remove it."
        )
    return found


def _marked(documents: Sequence[RawDocument], path: Path) -> set[str]:
    for document in documents:
        if document.split.lower() not in _IS_TEST:
            raise UserError(
                f"{path}, {document.place}: the split is {repr(document.split) if document.split else 'missing'}. "
                "Make it train or test, or pick the test documents with corpus.test."
            )
    return {document.id for document in documents if _IS_TEST[document.split.lower()]}


def _fraction(documents: Sequence[RawDocument], fraction: float, seed: int) -> set[str]:
    """Return the IDs of that share of each class's distinct texts, taken in the order of their seeded hashes.

    So the split depends on neither row order nor IDs, and a text repeated in a class stays on one side.
    """
    by_class: dict[str, dict[bytes, list[str]]] = defaultdict(lambda: defaultdict(list))
    for document in documents:
        words = unicodedata.normalize("NFC", document.text).split()
        digest = hashlib.sha256(" ".join([str(seed), *words]).encode()).digest()
        by_class[document.label][digest].append(document.id)
    found = set()
    for copies in by_class.values():
        count = min(max(round(fraction * len(copies)), 1), len(copies) - 1)
        for digest in sorted(copies)[:count]:
            found.update(copies[digest])
    return found
