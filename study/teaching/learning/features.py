"""Turns texts into word counts, which are cached so that a restart need not count again."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from io import BytesIO
from zipfile import BadZipFile

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import write_atomically
from crowdtrial.files.cache import cache_folder
from crowdtrial.study.corpus.words import Segmenter, WordRules, word_rules

_FORMAT = 2  # Raise this with any change to what the cache holds.
_CSR_ARRAYS = ("data", "indices", "indptr")

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Features:
    """Counts with a row per document. Words are sorted by how many pool documents hold them, then alphabetically."""

    vocabulary: tuple[str, ...]
    pool: csr_array
    test: csr_array


@dataclass(frozen=True)
class Tokeniser:
    """Splits a text into the words that a learner counts, under the settings of `[corpus]`."""

    language: str | None = None
    chosen_stop_words: tuple[str, ...] | None = None

    def __call__(self, text: str) -> list[str]:
        stop_words = self.stop_words
        return [word for word in self.rules.split(text) if word not in stop_words]

    @property
    def rules(self) -> WordRules:
        return word_rules(self.language)

    @cached_property
    def stop_words(self) -> frozenset[str]:
        rules = self.rules
        if not isinstance(rules, Segmenter):
            return _english_stop_words()
        return rules.stop_words if self.chosen_stop_words is None else rules.spellings(self.chosen_stop_words)

    @property
    def identity(self) -> bytes:
        """Return bytes that change whenever the words could. They are empty without a language: that rule is fixed."""
        if not self.language:
            return b""
        return repr([self.language, self.rules.version, sorted(self.stop_words)]).encode()


DEFAULT_TOKENISER = Tokeniser()
"""It finds words as DUALIST does, and drops English stop words."""


def count_words(texts: Sequence[str], vocabulary: Sequence[str], language: str | None = None) -> csr_array:
    """Count the vocabulary's words in each text, with a row for each text."""
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(analyzer=word_rules(language).split, vocabulary=vocabulary, dtype=np.float64)
    return csr_array(vectoriser.transform(texts))


def vectorise(pool: Sequence[str], test: Sequence[str], tokeniser: Tokeniser = DEFAULT_TOKENISER) -> Features:
    """Count the words of both sets of texts over the pool's vocabulary, or read the counts from the cache."""
    digest = hashlib.sha256(tokeniser.identity + str(len(pool)).encode())
    for text in (*pool, *test):
        digest.update(text.encode(errors="surrogatepass") + b"\xff")
    arrays = _cached(digest.hexdigest()[:32], lambda: _count_corpus(pool, test, tokeniser))
    vocabulary = tuple(_unpack(arrays["vocabulary"]))
    counts = csr_array(tuple(arrays[name] for name in _CSR_ARRAYS), shape=(len(pool) + len(test), len(vocabulary)))
    return Features(vocabulary, counts[: len(pool)], counts[len(pool) :])


def _count_corpus(pool: Sequence[str], test: Sequence[str], tokeniser: Tokeniser) -> Arrays:
    from scipy.sparse import vstack
    from sklearn.feature_extraction.text import CountVectorizer

    if not any(map(tokeniser, pool)):
        raise UserError("No training document has a word to learn from. Check that the corpus holds text.")
    vectoriser = CountVectorizer(analyzer=tokeniser, dtype=np.float64)
    counts = vectoriser.fit_transform(pool)
    order = np.argsort(-np.bincount(counts.indices), kind="stable")
    both = vstack([counts, vectoriser.transform(test)], format="csr")[:, order].sorted_indices()
    words = vectoriser.get_feature_names_out()[order].tolist()
    return {"vocabulary": _pack(words)} | {name: getattr(both, name) for name in _CSR_ARRAYS}


@cache
def _english_stop_words() -> frozenset[str]:
    """Return scikit-learn's list. It is cached on disk, because importing that library takes about a second."""

    def fetch() -> Arrays:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return {"words": _pack(sorted(ENGLISH_STOP_WORDS))}

    return frozenset(_unpack(_cached("stop-words", fetch)["words"]))


def _cached(key: str, make: Callable[[], Arrays]) -> Arrays:
    """Read the arrays from the cache, or make and store them. A damaged or unwritable cache only costs time."""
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
    """Join the words into one run of bytes, since an array of strings would pad every word to the longest."""
    return np.frombuffer(" ".join(words).encode(), dtype=np.uint8)


def _unpack(packed: np.ndarray) -> list[str]:
    return packed.tobytes().decode().split(" ")
