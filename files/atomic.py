"""Replacing one file, and who may read and write it."""

import os
import secrets
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from crowdtrial.config.errors import UserError


def write_atomically(path: Path, content: bytes, *, private: bool = False, durable: bool = False) -> None:
    """Replace a file, so that a reader finds either the old one or the new one, whole.

    Only its owner can read a `private` file. A `durable` one is on disk when this returns.
    """
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


def refuse_if_unwritable(path: Path, remedy: str) -> None:
    """Raise `UserError` unless a file can be put at `path`, in folders that may have to be made."""
    existing = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if not existing.exists():
        raise UserError(f"{existing} is a link to {existing.readlink()}, which does not exist. {remedy}")
    if existing != path and not existing.is_dir():
        raise UserError(f"{existing} is a file, not a folder. {remedy}")
    must_be_writable = [path, path.parent] if existing == path else [existing]
    for each in must_be_writable:
        if not os.access(each, os.W_OK) or not each.stat().st_mode & 0o222:
            raise UserError(f"{each} is read-only. {remedy}")


def keep_private(path: Path) -> None:
    """Take away everyone's access but the owner's, if the file exists and its permissions are ours to change."""
    with suppress(OSError):
        mode = path.stat().st_mode
        if mode & 0o077:
            path.chmod(mode & 0o700)


def make_folders(folder: Path, undo: ExitStack) -> None:
    """Make a folder and its parents. Closing `undo` removes those that were made, if they are still empty."""
    for path in reversed([folder, *folder.parents]):
        if not os.path.lexists(path):
            path.mkdir(exist_ok=True)
            undo.callback(remove_empty, [path])


def remove_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):
            folder.rmdir()
