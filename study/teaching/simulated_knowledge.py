"""What a simulated participant knows about the classes. All of it comes from the training pool."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.teaching.learning.features import DEFAULT_TOKENISER, Tokeniser

RECALLABLE_WORDS = 150
_DOCUMENTS_PER_PSEUDOCOUNT = 200


class Knowledge:
    """The associations between words and classes that all simulated teachers share.

    `display` turns a document's text into what a participant is shown.
    """

    def __init__(
        self, corpus: Corpus, display: Callable[[str], str] = str, tokeniser: Tokeniser = DEFAULT_TOKENISER
    ) -> None:
        self.tokeniser = tokeniser
        self.classes = corpus.classes
        shown = [(display(document.text), document.label) for document in corpus.pool]
        self._gold = {text.strip(): label for text, label in shown}
        frequencies = {name: Counter[str]() for name in self.classes}
        seen: set[tuple[str, ...]] = set()
        for text, label in shown:
            frequencies[label].update(set(_words_of_new_lines(text, seen, tokeniser)))
        words = sorted(set().union(*frequencies.values()))
        self._rows = {word: row for row, word in enumerate(words)}
        sizes = Counter(label for _, label in shown)
        # Counted as if the classes were of one size, and shrunk so that a rare word says little.
        even = len(shown) / len(self.classes)
        counts = np.array([[frequencies[name][word] * even / sizes[name] for word in words] for name in self.classes]).T
        shrunk = counts + (1 + len(shown) / _DOCUMENTS_PER_PSEUDOCOUNT) / len(self.classes)
        self._shares = shrunk / shrunk.sum(axis=1, keepdims=True)
        excess = np.maximum(self._shares - 1 / len(self.classes), 0)
        salience = excess**2 * np.sqrt(counts)
        self._recallable = {
            name: tuple(words[row] for row in np.argsort(-column, kind="stable")[:RECALLABLE_WORDS] if column[row] > 0)
            for name, column in zip(self.classes, salience.T, strict=True)
        }

    def share(self, word: str, label: str) -> float:
        """Return the chance that a document with this word is of this class."""
        if word not in self._rows:
            return 1 / len(self.classes)
        return float(self._shares[self._rows[word], self.classes.index(label)])

    def recallable(self, label: str) -> tuple[str, ...]:
        """Return the words that the class brings to mind, the most telling first."""
        return self._recallable[label]

    def likely_classes(self, text: str) -> list[str]:
        """Return the document's true class, and then the others from the one that its words suggest most."""
        rows = sorted({self._rows[word] for word in self.tokeniser(text) if word in self._rows})
        evidence = dict(zip(self.classes, np.log(self._shares[rows]).sum(axis=0), strict=True))
        gold = self._gold.get(text.strip())
        return sorted(self.classes, key=lambda name: (name != gold, -evidence[name]))


def _words_of_new_lines(text: str, seen: set[tuple[str, ...]], tokeniser: Tokeniser) -> Iterator[str]:
    """Yield the words of lines not seen before, so that signatures and quotations do not pass for a topic's words."""
    for line in text.splitlines():
        words = tuple(tokeniser(line))
        if words not in seen:
            seen.add(words)
            yield from words
