import pytest

from devtools.studies import write_study
from tests.support.recruiting import make_live_world, make_world
from tests.support.site import FULL, open_site

__all__ = ["make_live_world", "make_world"]


@pytest.fixture
def site(tmp_path):
    """One condition with every kind of action, and a trial of 180 seconds."""
    with open_site(write_study(tmp_path / "study", conditions=[FULL], pages={"survey": []})) as opened:
        yield opened
