"""Plain statements convert no value, so each database is checked to give back what it was given."""

import pandas as pd
import pytest
from sqlalchemy.exc import IntegrityError

from crowdtrial.study import api
from crowdtrial.study.store import log
from crowdtrial.study.store.database_location import URL_VARIABLE
from crowdtrial.study.store.log import EntryKind, LogEntry
from devtools.studies import write_study
from tests.support.databases import postgres_database
from tests.support.labelling import QUESTIONS, documents, write_labelling
from tests.support.site import open_site


def test_the_log_keeps_awkward_values_and_a_failed_transaction_keeps_nothing(tmp_path, either_database):
    data = {"text": "100% %(key)s :key \0 \\u0000 \U0001f600", "big": 2**70, "small": 1e-320, "none": None}
    entry = LogEntry("@a%s", EntryKind.UNCHECKED, "name", 0.1 + 0.2, data, 0)
    with open_site(write_study(tmp_path)) as site:
        store, trial = site.workspace.store, site.started().row.trial.id
        with store.database.write_raw() as connection:
            log.append(connection, trial, [entry])
        with pytest.raises(IntegrityError), store.database.write_raw() as connection:
            log.append(connection, trial, [entry._replace(key="@b"), entry])
        with store.read() as session:
            assert log.read(session, trial)[-1] == entry


def test_a_rehearsal_with_blocks_and_shares_is_the_same_on_both_databases(tmp_path, monkeypatch):
    def rehearse(name):
        settings = {
            "task": {"items_per_person": 3},
            "conditions": [{"name": "alone"}, {"name": "helped", "suggestions": "before"}],
            "design": {"within": ["conditions"]},
            "questionnaires": QUESTIONS,
            "recruitment": {"marketplace": "link", "per_condition": 3},
            "payment": {"score_bonus_cents": 60},
        }
        (tmp_path / name).mkdir()
        with api.open_study(write_labelling(tmp_path / name, rows=documents(12), **settings)) as study:
            paid = {each.participant: each.paid_cents for each in study.rehearse().statements}
        return paid, pd.read_csv(tmp_path / name / "tables/actions.csv")

    paid, actions = rehearse("sqlite")
    with postgres_database() as url:
        monkeypatch.setenv(URL_VARIABLE, url)
        paid_there, actions_there = rehearse("postgresql")
    assert paid_there == paid and sum(cents > 0 for cents in paid.values()) >= 6
    pd.testing.assert_frame_equal(actions_there, actions)
