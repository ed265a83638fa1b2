"""A corpus kept as it was read from an archive or a large table, so that a restarted server need not do that again."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.files import grids
from crowdtrial.files.atomic import write_atomically
from crowdtrial.files.cache import cache_folder
from crowdtrial.study.corpus.archives import MAX_TOTAL_BYTES
from crowdtrial.study.corpus.documents import Corpus


def cached_corpus(path: Path, settings: CorpusSettings, read: Callable[[], Corpus], variant: str = "") -> Corpus:
    """Return the corpus from the cache, or else `read` it and keep it there.

    `variant` is whatever else `read` depends on. A missing, damaged or unwritable cache costs only time.
    """
    adapter = TypeAdapter(Corpus)
    cache_file = None
    with suppress(OSError, ValueError):
        if path.stat().st_size <= MAX_TOTAL_BYTES:
            cache_file = cache_folder() / f"corpus-{_fingerprint(path, settings, variant)}.json"
            return adapter.validate_json(cache_file.read_bytes())
    corpus = read()
    if cache_file:
        with suppress(OSError):
            write_atomically(cache_file, adapter.dump_json(corpus), private=True)
    return corpus


def _fingerprint(path: Path, settings: CorpusSettings, variant: str) -> str:
    """Return a hash of all that decides the result: the file's bytes, the settings, and the code that reads it."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update((type(settings).__name__ + variant).encode())
    digest.update(settings.model_dump_json(exclude={"path", "url", "sha256", "credit"}).encode())
    for reader in (__file__, grids.__file__):
        for module in sorted(Path(reader).parent.glob("*.py")):
            digest.update(module.read_bytes())
    return digest.hexdigest()[:32]
