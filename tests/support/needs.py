"""What some tests need beyond the package. Without it they skip, or fail when CI=true."""

import os
import shutil
from pathlib import Path

import pytest

from devtools.corpora import ARCHIVES, SHARED

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def shared(relative):
    """A file of the corpora and reference results kept beside the checkout."""
    path = SHARED / relative
    if not path.exists():
        missing(f"needs ../shared/{relative}")
    return path


def archive(preset):
    """The local copy of a preset's corpus."""
    return shared(ARCHIVES[preset].relative_to(SHARED))


def program(*names):
    """The path of the first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or missing(f"needs {names[0]} on the PATH")
