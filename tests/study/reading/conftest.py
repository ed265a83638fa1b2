import pytest

from devtools.readers import own_task


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return own_task(tmp_path_factory.mktemp("reading"))
