"""The one way in which a file is replaced."""

import os
import secrets
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, private: bool = False, durable: bool = False) -> None:
    """A reader finds the old file or the new one, whole.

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
