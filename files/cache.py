"""Where downloads and vectorised corpora are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Return the user's cache folder for crowdtrial, or `CROWDTRIAL_CACHE`. Everything in it can be made again."""
    folder = Path(os.environ.get("CROWDTRIAL_CACHE") or user_cache_path("crowdtrial"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder
