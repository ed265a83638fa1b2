"""Texts to word counts, and the cache that spares a restart the work."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from io import BytesIO
from zipfile import BadZipFile

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.config.cache import cache_folder
from crowdtrial.config.errors import UserError
from crowdtrial.config.files import write_atomically

_FORMAT = 2  # Raise this with any change to the tokeniser or to what the cache holds.
_TAG = r"<[^>\n]*(>?)"  # Matching unclosed tags too keeps a line full of `<` from taking quadratic time.
_WORD = r"[^\W\d_]{2,}"
_CSR = ("data", "indices", "indptr")

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Features:
    """Counts with a row per document. Words are sorted by how many pool documents hold them, then alphabetically."""

    vocabulary: tuple[str, ...]
    pool: csr_array
    test: csr_array


def terms(text: str) -> list[str]:
    """Lower-cased runs of two or more letters, without `<...>` within a line and without English stop words."""
    stop_words = _stop_words()
    return [word for word in _letter_runs(text) if word not in stop_words]


def count_words(texts: Sequence[str], vocabulary: Sequence[str]) -> csr_array:
    from sklearn.feature_extraction.text import CountVectorizer

    return csr_array(CountVectorizer(analyzer=_letter_runs, vocabulary=vocabulary, dtype=np.float64).transform(texts))


def vectorise(pool: Sequence[str], test: Sequence[str]) -> Features:
    """The counts of both sets of texts over the pool's vocabulary, from the cache if they are there."""
    digest = hashlib.sha256(str(len(pool)).encode())
    for text in (*pool, *test):
        digest.update(text.encode(errors="surrogatepass") + b"\xff")
    arrays = _cached(digest.hexdigest()[:32], lambda: _count_corpus(pool, test))
    vocabulary = tuple(_unpack(arrays["vocabulary"]))
    counts = csr_array(tuple(arrays[part] for part in _CSR), shape=(len(pool) + len(test), len(vocabulary)))
    return Features(vocabulary, counts[: len(pool)], counts[len(pool) :])


def _letter_runs(text: str) -> list[str]:
    untagged = re.sub(_TAG, lambda tag: "" if tag[1] else tag[0], text)
    return re.findall(_WORD, unicodedata.normalize("NFC", untagged).lower())


def _count_corpus(pool: Sequence[str], test: Sequence[str]) -> Arrays:
    from scipy.sparse import vstack
    from sklearn.feature_extraction.text import CountVectorizer

    if not any(map(terms, pool)):
        raise UserError("No training document has a word to learn from. Check that the corpus holds text.")
    vectoriser = CountVectorizer(analyzer=terms, dtype=np.float64)
    counts = vectoriser.fit_transform(pool)
    order = np.argsort(-np.bincount(counts.indices), kind="stable")
    both = vstack([counts, vectoriser.transform(test)], format="csr")[:, order].sorted_indices()
    words = vectoriser.get_feature_names_out()[order].tolist()
    return {"vocabulary": _pack(words)} | {part: getattr(both, part) for part in _CSR}


@cache
def _stop_words() -> frozenset[str]:
    """scikit-learn's list, by way of the cache, because importing that library takes about a second."""

    def fetch() -> Arrays:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return {"words": _pack(sorted(ENGLISH_STOP_WORDS))}

    return frozenset(_unpack(_cached("stop-words", fetch)["words"]))


def _cached(key: str, make: Callable[[], Arrays]) -> Arrays:
    """A missing, damaged or unwritable cache costs time and nothing else."""
    name = f"features-{_FORMAT}-{version('scikit-learn')}-{key}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), (cache_folder() / name).open("rb") as file:
        return dict(np.load(file, allow_pickle=False))
    arrays = make()
    packed = BytesIO()
    np.savez(packed, **arrays)  # type: ignore[arg-type]
    with suppress(OSError):
        write_atomically(cache_folder() / name, packed.getvalue())
    return arrays


def _pack(words: Sequence[str]) -> np.ndarray:
    """One run of bytes: an array of strings would pad every word to the longest."""
    return np.frombuffer(" ".join(words).encode(), dtype=np.uint8)


def _unpack(packed: np.ndarray) -> list[str]:
    return packed.tobytes().decode().split(" ")
