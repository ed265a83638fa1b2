from pathlib import Path

import pytest

from crowdtrial.config.plugins import MARKETPLACES, TASKS
from devtools.studies import write_study
from tests.support.learning import install
from tests.support.recruiting import make_live_world, make_world
from tests.support.site import FULL, open_site

__all__ = ["make_live_world", "make_world"]


@pytest.fixture
def site(tmp_path):
    """One condition with every kind of action, and a trial of 180 seconds."""
    with open_site(write_study(tmp_path / "study", conditions=[FULL], pages={"survey": []})) as opened:
        yield opened


@pytest.fixture
def toys(tmp_path, monkeypatch):
    """Installs the kind of task and the marketplace in `toys/`."""
    points = {TASKS: {"counting": "counting:KIND"}, MARKETPLACES: {"panel": "panel:PanelPolicy"}}
    install(tmp_path / "site", monkeypatch, "toys", points)
    monkeypatch.syspath_prepend(Path(__file__).with_name("toys"))
