"""A corpus fetched once into the cache, and checked against its checksum."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from crowdtrial.config.errors import UserError
from crowdtrial.files.cache import cache_folder

TIMEOUT_SECONDS = 30
_REMEDY = "Download it yourself and pass --corpus PATH, or set corpus.path in study.toml."


def download(url: str, sha256: str) -> Path:
    """The cached file. It gets its name only once it is whole and checked, so one that exists can be trusted."""
    name = re.sub(r"[^\w.-]", "_", urlsplit(url).path.rpartition("/")[2])[-80:]
    path = cache_folder() / "downloads" / f"{sha256.lower()}-{name}"
    if path.exists():
        return path

    import pooch

    downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent, downloader=downloader)
    except OSError as error:
        raise UserError(f"Cannot download {url} ({_cause(error)}).\n{_REMEDY}") from error
    except ValueError as error:
        raise UserError(f"The file at {url} does not match corpus.sha256, so it was not kept.\n{_REMEDY}") from error
    return path


def _cause(error: OSError) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    return error.strerror if isinstance(error.strerror, str) else "the connection failed"
