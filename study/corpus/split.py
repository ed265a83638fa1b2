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


def settle_splits(entries: Sequence[RawDocument], settings: CorpusSettings) -> list[RawDocument]:
    """A validation split is left out, unless it has to stand in for a test split that has no labels."""
    if settings.test:
        return list(entries)
    has_test = any(entry.label and _IS_TEST.get(entry.split.lower()) for entry in entries)

    def settled(entry: RawDocument) -> RawDocument:
        if entry.split.lower() not in _VALIDATION:
            return entry
        if has_test:
            return replace(entry, left_out=entry.left_out or "of the validation split")
        return replace(entry, split="test")

    return list(map(settled, entries))


def held_out(entries: Sequence[RawDocument], settings: CorpusSettings, path: Path) -> set[str]:
    """The IDs of the test documents: by the `test` glob, else as the corpus marks them, else a fixed fraction."""
    if settings.test:
        return _matching(entries, settings.test, path)
    if any(entry.split for entry in entries):
        return _marked(entries, path)
    return _fraction(entries, settings.test_fraction, settings.test_seed) if settings.test_fraction else set()


def _matching(entries: Sequence[RawDocument], glob: str, path: Path) -> set[str]:
    parts = glob.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
    found = {entry.id for entry in entries if fnmatchcase(f"/{entry.id}/", f"*/{parts}/*")}
    if not found:
        raise UserError(
            f"corpus.test = {glob!r} matches no document of {path}, whose IDs look like {entries[0].id!r}. "
            "Change it, or remove it."
        )
    return found


def _marked(entries: Sequence[RawDocument], path: Path) -> set[str]:
    for entry in entries:
        if entry.split.lower() not in _IS_TEST:
            raise UserError(
                f"{path}, {entry.place}: the split is {repr(entry.split) if entry.split else 'missing'}. "
                "Make it train or test, or pick the test documents with corpus.test."
            )
    return {entry.id for entry in entries if _IS_TEST[entry.split.lower()]}


def _fraction(entries: Sequence[RawDocument], fraction: float, seed: int) -> set[str]:
    """That share of each class's distinct texts, in the order of their seeded hashes.

    So the split depends on neither row order nor IDs, and a text repeated in a class stays on one side.
    """
    by_class: dict[str, dict[bytes, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        words = unicodedata.normalize("NFC", entry.text).split()
        digest = hashlib.sha256(" ".join([str(seed), *words]).encode()).digest()
        by_class[entry.label][digest].append(entry.id)
    found = set()
    for copies in by_class.values():
        count = min(max(round(fraction * len(copies)), 1), len(copies) - 1)
        for digest in sorted(copies)[:count]:
            found.update(copies[digest])
    return found
