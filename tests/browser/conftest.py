from uuid import uuid4

import pytest

from devtools.studies import write_study
from tests.support.browser import IN_FIREFOX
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


@pytest.fixture
def phone(browser):
    if IN_FIREFOX:
        pytest.skip("Firefox's driver sends no touches.")
    context = browser.new_context(viewport={"width": 360, "height": 560}, has_touch=True, is_mobile=True)
    yield context.new_page()
    context.close()
