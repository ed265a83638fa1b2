"""A corpus fetched once into the cache, and checked against its checksum."""

import hashlib
import re
import secrets
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from crowdtrial.config.errors import UserError
from crowdtrial.files.cache import cache_folder

TIMEOUT_SECONDS = 30
_REMEDY = "Download it yourself and pass --corpus PATH, or set corpus.path in study.toml."


def download(url: str, sha256: str) -> Path:
    """Return the cached file, after downloading it if need be.

    The file gets its name only once it is whole and checked, so one that exists can be trusted.
    """
    name = re.sub(r"[^\w.-]", "_", urlsplit(url).path.rpartition("/")[2])[-80:]
    path = cache_folder() / "downloads" / f"{sha256.lower()}-{name}"
    if path.exists():
        return path
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(exist_ok=True)
        with draft.open("w+b") as file:
            _fetch(url, file)
            file.seek(0)
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if checksum != sha256.lower():
            raise UserError(f"The file at {url} does not match corpus.sha256, so it was not kept.\n{_REMEDY}")
        draft.replace(path)
    except OSError as error:
        raise _cannot_download(url, error.strerror or str(error)) from error
    finally:
        if draft.exists():
            draft.unlink()
    return path


def _fetch(url: str, file: IO[bytes]) -> None:
    """Write what the server sends to `file`, with a progress bar on standard error."""
    import httpx
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT_SECONDS) as response:
            if not response.is_success:
                raise _cannot_download(url, f"the server answered {response.status_code}")
            length = response.headers.get("Content-Length", "")
            with Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)) as bar:
                task = bar.add_task("Downloading the corpus", total=int(length) if length.isdecimal() else None)
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    bar.update(task, completed=response.num_bytes_downloaded)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise _cannot_download(url, "it is no http or https address") from error
    except httpx.HTTPError as error:
        raise _cannot_download(url, "the connection failed") from error


def _cannot_download(url: str, cause: str) -> UserError:
    return UserError(f"Cannot download {url} ({cause}).\n{_REMEDY}")
