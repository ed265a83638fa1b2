from uuid import uuid4

import pytest

from devtools.studies import write_study
from tests.support.clicking import start_trial
from tests.support.servers import served
from tests.support.site import FULL


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A served study that has every kind of action. A module's tests share it, each as another person."""
    folder = tmp_path_factory.mktemp("study")
    with served(write_study(folder, conditions=[FULL | {"coaching": True, "participants": 100}])) as running:
        yield running


@pytest.fixture
def site(server, page):
    """That study, with `page` at the start of a trial."""
    server.link = f"{server.url}/join?id={uuid4().hex}"
    page.goto(server.link)
    start_trial(page)
    return server
