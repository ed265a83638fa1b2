import pytest

from devtools.studies import write_study
from tests.support.clicking import start_trial
from tests.support.servers import served
from tests.support.site import FULL


@pytest.fixture
def site(tmp_path, page):
    """A served study, with `page` at the start of a trial that has every kind of action."""
    with served(write_study(tmp_path / "study", conditions=[FULL | {"coaching": True}])) as running:
        page.goto(f"{running.url}/join?id=ann")
        start_trial(page)
        yield running
