"""The files of a folder, zip or tar, read one at a time and never unpacked."""

import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crowdtrial.config.errors import UserError

MAX_MEMBERS = 200_000
MAX_MEMBER_BYTES = 20_000_000
MAX_TOTAL_BYTES = 500_000_000
MAX_DEPTH = 20
_CLUTTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin", "__pycache__", "@eadir"}
ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError)
_MAY_BE_LARGE = re.compile(
    r"\.(csv|tsv|jsonl?|ndjson|parquet|arrow|xlsx|feat|gz|bz2|xz)$|(train|test)[^/]*$", re.IGNORECASE
)
"""This matches tables, and the word counts that lie beside the class folders of the IMDB reviews."""
_ZIP_ENTRY = b"PK\x01\x02"
_UNIX = 3
_UTF8_NAMES = 0x800

Member = tuple[str, bytes]


def members(path: Path) -> Iterator[Member]:
    """Yield each file's path inside `path`, with `/` between its parts, and its bytes.

    Hidden files, and what operating systems and editors leave behind, are passed over.
    """
    try:
        if path.is_dir():
            yield from _folder_members(path)
        elif not path.is_file():
            raise UserError(f"There is no file or folder at {path}. Check the path.")
        elif zipfile.is_zipfile(path) and path.suffix.lower() != ".tar":
            yield from _zip_members(path)
        else:
            yield from _tar_members(path)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error
    except ARCHIVE_ERRORS as error:
        raise UserError(f"The archive {path} is damaged or locked ({error}). Download or pack it again.") from error


class _Limits:
    """A count of what a source says it holds, so that one past a limit is refused before it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._members = 0
        self._bytes = 0

    def count(self, name: str, size: int) -> None:
        self._members += 1
        self._bytes += size
        if self._members > MAX_MEMBERS:
            raise UserError(f"{self._path} holds more than the limit of {MAX_MEMBERS:,} files. Use a sample of them.")
        if size < 0 or (size > MAX_MEMBER_BYTES and not _MAY_BE_LARGE.search(name)):
            raise UserError(
                f"{name[:200]} in {self._path} is over the limit of {MAX_MEMBER_BYTES // 10**6} MB a file. Take it out."
            )
        if self._bytes > MAX_TOTAL_BYTES:
            raise UserError(
                f"{self._path} holds more than the limit of {MAX_TOTAL_BYTES // 10**6} MB. Use a sample of its files."
            )
        if _plain_path(name).count("/") > MAX_DEPTH:
            raise UserError(f"{self._path} nests folders deeper than the limit of {MAX_DEPTH}. Flatten them.")


def _plain_path(name: str) -> str:
    return "/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _is_clutter(name: str) -> bool:
    parts = name.lower().split("/")
    return any(part in _CLUTTER or part.startswith((".", "~$")) or part.endswith("~") for part in parts)


def _folder_members(root: Path) -> Iterator[Member]:
    limits = _Limits(root)
    names = []
    folders = [""]
    while folders:
        folder = folders.pop()
        with os.scandir(root / folder) as entries:
            for entry in entries:
                if _is_clutter(entry.name):
                    continue
                name = folder + entry.name
                limits.count(name, 0 if entry.is_dir() else entry.stat().st_size)
                if entry.is_dir():
                    folders.append(f"{name}/")
                elif entry.is_file():
                    names.append(name)
    for name in sorted(names):
        yield name, (root / name).read_bytes()


def _zip_members(path: Path) -> Iterator[Member]:
    limits = _Limits(path)
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            limits.count(entry.filename, entry.file_size)
            if _ZIP_ENTRY in entry.comment + entry.extra:
                raise zipfile.BadZipFile("an entry of its index runs into the next")
        for entry in archive.infolist():
            name = _plain_path(_zip_name(entry))
            if not entry.filename.endswith(("/", "\\")) and not _is_clutter(name):
                with archive.open(entry.filename) as file:
                    yield name, file.read(entry.file_size)


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """Return the entry's name. macOS writes names in UTF-8 without setting the flag that says so."""
    if entry.create_system == _UNIX and not entry.flag_bits & _UTF8_NAMES:
        return entry.filename.encode("cp437").decode(errors="surrogateescape")
    return entry.filename


def _tar_members(path: Path) -> Iterator[Member]:
    limits = _Limits(path)
    with _open_tar(path) as archive:
        for entry in archive:
            limits.count(entry.name, entry.size)
            name = _plain_path(entry.name)
            if _is_clutter(name) or entry.isdir():
                continue
            file = archive.extractfile(entry) if entry.isfile() else None
            if file is None:
                raise UserError(f"{name} in {path} is a link or a special file. Pack the file itself instead.")
            yield name, file.read()
        # tarfile takes a bad header for the end. Reading the padding also reaches a compressed stream's checksum.
        padding = archive.fileobj.read(MAX_MEMBER_BYTES)
        if not padding or padding.strip(b"\0"):
            raise tarfile.ReadError("it stops short of its end")


def _open_tar(path: Path) -> tarfile.TarFile:
    extended_headers = _Limits(path)

    class CountedHeader(tarfile.TarInfo):
        """tarfile's hook for subclasses is the only place that sees an extended header before it is loaded."""

        def _proc_member(self, archive: tarfile.TarFile) -> Any:
            if not self.isfile():
                extended_headers.count(self.name, self.size)
            return super()._proc_member(archive)  # type: ignore[misc]

    try:
        return tarfile.open(path, tarinfo=CountedHeader)
    except tarfile.ReadError as error:
        raise UserError(f"{path} is not a whole zip or tar. Give one of those, a folder, or a table.") from error
