"""Random histories of a study on each marketplace. CROWDTRIAL_TEST_HISTORIES and _SEED set the size of the sweep."""

import os
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test
from sqlalchemy import URL, update

from crowdtrial.study.payment.rules import state
from crowdtrial.study.store.database import Database
from crowdtrial.study.store.migrate import copy_sqlite
from crowdtrial.study.store.models import Participant
from tests.support.histories import History
from tests.support.recruiting import MARKETPLACES

IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def pass_everyone(workspace, **_):
    with workspace.store.write() as session:
        session.execute(update(Participant).where(Participant.code.is_not(None)).values(screened_on="no rules"))


@pytest.fixture
def run(toys, monkeypatch):
    monkeypatch.setattr("crowdtrial.study.recruitment.launch.refresh_exclusions", pass_everyone)
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(dir=IN_MEMORY)))
        (home / "study").mkdir()
        database = stack.enter_context(
            closing(Database(URL.create("sqlite", database=str(home / "study/study.sqlite"))))
        )
        copy_sqlite(home / "study/study.sqlite", home / "empty.sqlite")

        def histories(marketplace, count, number=1):
            facts = {"database": database, "home": home, "marketplace": marketplace, "seen": Counter()}
            machine = seed(number)(type("Histories", (History,), facts))
            quick = {"deadline": None, "database": None, "phases": [Phase.generate], "report_multiple_bugs": False}
            chosen = settings(
                max_examples=count, stateful_step_count=12, suppress_health_check=list(HealthCheck), **quick
            )
            run_state_machine_as_test(machine, settings=chosen)
            return facts["seen"]

        yield histories


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_a_few_histories(run, marketplace):
    seen = run(marketplace, 8)
    assert seen["histories"] >= 8 and seen["paid"]


@pytest.mark.soak
@pytest.mark.parametrize("marketplace", MARKETPLACES)
@pytest.mark.parametrize("turn", range(3))
def test_many_histories(run, marketplace, turn):
    count = int(os.environ.get("CROWDTRIAL_TEST_HISTORIES", 30))
    first_seed = int(os.environ.get("CROWDTRIAL_TEST_SEED", 2))
    wanted = {"filled", "left between blocks", "restores", "does a part", "states compared"}
    seen = Counter()
    for offset in (0, 100, 200, 300):  # A few dozen histories can miss a rare situation, and then more are run.
        seen += run(marketplace, count, first_seed + turn + offset)
        if wanted <= seen.keys():
            break
    print(marketplace, dict(seen))
    assert seen["histories"] >= count and wanted <= seen.keys()


def test_they_catch_a_broken_promise(run, monkeypatch):
    monkeypatch.setattr(state, "_pay_for_leaving", lambda person, trial: 0)
    with pytest.raises(AssertionError, match=r"p\d+ got \d+ cents less than promised"):
        run("link", 200)
