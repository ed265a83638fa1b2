"""Keeps every test away from real credentials, real caches and the network."""

import gc
import os
import socket

import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.databases import postgres_database

pytest_plugins = ["pytester", "tests.support.sampling"]


def pytest_configure():
    gc.set_threshold(50_000)  # At the usual 700, a tenth of the time goes on looking for garbage among the libraries.


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The shards of a sweep are short and many, so coming last they let parallel workers finish together."""
    items.sort(key=lambda item: "shard" in item.fixturenames)


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "PROLIFIC_", "CROWDTRIAL_"))]:
            if not name.startswith("CROWDTRIAL_TEST_"):
                patch.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(home / "aws-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(home / "aws-credentials"),
            "PROLIFIC_API_TOKEN": "dummy",
            "CROWDTRIAL_CACHE": str(home / "cache"),
        }.items():
            patch.setenv(name, value)
        patch.setattr("socket.getaddrinfo", _loopback_only(socket.getaddrinfo))
        yield


def _loopback_only(getaddrinfo):
    def guarded(host, *args, **kwargs):
        if host not in (None, "localhost", "::1") and not str(host).startswith("127."):
            pytest.fail(f"A test tried to reach {host}. Tests talk only to loopback.")
        return getaddrinfo(host, *args, **kwargs)

    return guarded


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    """Runs a test twice: a study that it opens is in its folder's SQLite file, then in an empty PostgreSQL database."""
    if request.param == "sqlite":
        yield request.param
        return
    with postgres_database() as url:
        monkeypatch.setenv("CROWDTRIAL_DATABASE_URL", url)
        yield request.param
