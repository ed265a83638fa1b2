"""The sizes of a corpus: the cap that keeps a round quick, and whether its classes are uneven."""

import hashlib
import heapq
from collections import Counter
from dataclasses import replace

from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.documents import Corpus, Document

UNEVEN = 1.5


def is_uneven(corpus: Corpus) -> bool:
    """Return whether the test set's largest class has at least `UNEVEN` times the documents of its smallest."""
    sizes = Counter(document.label for document in corpus.test).values()
    return max(sizes) >= UNEVEN * min(sizes)


def capped(corpus: Corpus, most: int | None, seed: int) -> Corpus:
    """Return the corpus with at most `most` documents in the pool, and as many in the test set.

    Those whose seeded hashes are lowest are kept.
    A hash, unlike a generator, draws the same sample under every version of every library.
    """
    if most is None or max(len(corpus.pool), len(corpus.test)) <= most:
        return corpus

    def rank(document: Document) -> bytes:
        return hashlib.sha256(f"{seed} {document.id}".encode(errors="surrogatepass")).digest()

    def sample(documents: tuple[Document, ...]) -> tuple[Document, ...]:
        return tuple(sorted(heapq.nsmallest(most, documents, rank), key=lambda document: document.id))

    pool, test = sample(corpus.pool), sample(corpus.test)
    lost = {document.label for document in corpus.pool} - {document.label for document in pool}
    if lost:
        raise UserError(f"task.max_documents = {most} leaves the class {min(lost)!r} no document. Raise it.")
    dropped = len(corpus.pool) + len(corpus.test) - len(pool) - len(test)
    return replace(corpus, pool=pool, test=test, left_out=corpus.left_out | {"over task.max_documents": dropped})
