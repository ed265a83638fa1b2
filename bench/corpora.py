"""Time reading corpora and tables, and refusing oversized ones. Times are CPU seconds."""

import gzip
import io
import os
import resource
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measuring import cpu_seconds
from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import numbers
from crowdtrial.files.tables import read_table_file
from crowdtrial.study.corpus.archives import MAX_MEMBER_BYTES, MAX_MEMBERS, MAX_TOTAL_BYTES, members
from crowdtrial.study.corpus.load import load_corpus
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.teaching.learning.features import Tokeniser, vectorise
from devtools.corpora import SHARED
from devtools.reference import corpus_of, study_of


def time_tables(folder: Path) -> None:
    header, *rows = (SHARED / "reference/study/actions.csv").read_text().splitlines()
    path = folder / "actions.csv"
    taken = []
    for copies in (10, 100):
        with path.open("w") as file:
            print(header, file=file)
            file.writelines(f"{copy}-{row}\n" for copy in range(copies) for row in rows)
        taken.append(cpu_seconds(lambda: numbers(read_table_file(path, ["seconds"]), "seconds", path)))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"100 times the reference actions ({100 * len(rows):,} rows): {taken[1]:.1f} s")
    print(f"  {taken[1] / taken[0]:.1f} times as long as 10 times (target: about 10)")
    print(f"  {megabytes:.0f} MB at the peak (target: 2,000 for the whole analysis)")


def time_science_archive(folder: Path) -> None:
    """Time loading Science from an archive of twenty groups, as the download has. Copies stand in for sixteen."""
    settings = study_of("science").corpus
    files = list(members(Path(settings.path or "")))
    with tarfile.open(folder / "science.tgz", "w:gz", compresslevel=1, format=tarfile.GNU_FORMAT) as archive:
        for prefix in ("sci", "a", "b", "c", "d"):
            for name, data in files:
                header = tarfile.TarInfo(name.replace("/sci.", f"/{prefix}."))
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))
    load = partial(load_corpus, settings.model_copy(update={"path": "science.tgz"}), folder)
    print(f"Science from an archive of twenty groups: {cpu_seconds(load):.2f} s at first")
    print(f"  {cpu_seconds(load):.2f} s on a restart (target: 3 for the whole server)")


def time_word_splitting(folder: Path) -> None:
    """Time vectorising with and without a language: the best of three, each with an empty cache."""
    corpus = corpus_of("science")
    pool, test = ([document.text for document in part] for part in (corpus.pool, corpus.test))
    taken: dict[str | None, list[float]] = {None: [], "en": []}
    for attempt in range(3):
        for language, times in taken.items():
            os.environ["CROWDTRIAL_CACHE"] = str(folder / f"words-{attempt}")
            word_rules.cache_clear()
            times.append(cpu_seconds(partial(vectorise, pool, test, Tokeniser(language))))
    plain, segmented = map(min, taken.values())
    print(f"Vectorising Science: {plain:.2f} s without a language, {segmented:.2f} s with one")
    print(f"  {segmented / plain:.2f} times as long (target: 2)")


def write_oversized(folder: Path) -> Iterator[Path]:
    """Write a file past each limit, and yield its path."""
    (folder / "unpacks-large.tgz").write_bytes(
        b"".join(_packed(f"a/{number}", MAX_MEMBER_BYTES) for number in range(MAX_TOTAL_BYTES // MAX_MEMBER_BYTES + 1))
    )
    yield folder / "unpacks-large.tgz"
    headers = b"".join(tarfile.TarInfo(f"a/{number}").tobuf() for number in range(MAX_MEMBERS + 1))
    (folder / "many-files.tgz").write_bytes(gzip.compress(headers, 1))
    yield folder / "many-files.tgz"
    with zipfile.ZipFile(folder / "many-files.zip", "w") as archive:
        for number in range(MAX_MEMBERS + 1):
            archive.writestr(f"a/{number}", "")
    yield folder / "many-files.zip"
    for name, text in {
        "long-line.csv": "text,label\n" + "," * 30_000_000,
        "many-rows.csv": "text,label\n" + "a,b\n" * 11_000_000,
        "many-rows.jsonl": "{}\n" * 2_000_000,
        "nested.jsonl": "[" * 10_000_000,
    }.items():
        (folder / name).write_text(text)
        yield folder / name


def _packed(name: str, size: int) -> bytes:
    header = tarfile.TarInfo(name)
    header.size = size
    return gzip.compress(header.tobuf() + bytes(size + -size % 512), 1)


def refuse(path: Path) -> None:
    try:
        load_corpus(CorpusSettings(path=path.name), path.parent)
    except UserError as error:
        if "limit" in str(error) or "is not JSON" in str(error):
            return
    raise AssertionError(f"{path.name} was not refused for its size")


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["CROWDTRIAL_CACHE"] = str(folder / "cache")
        time_tables(folder)
        time_science_archive(folder)
        time_word_splitting(folder)
        for path in write_oversized(folder):
            print(f"{path.name} is refused in {cpu_seconds(partial(refuse, path)):.2f} s (target: quickly)")


if __name__ == "__main__":
    main()
