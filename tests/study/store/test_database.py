from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, delete, func, select, text, update

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.store.database import Database
from crowdtrial.study.store.database_location import database_url
from crowdtrial.study.store.models import InMode, LogRow, Participant, Trial, Visit
from crowdtrial.study.store.money import Base
from crowdtrial.study.trials.lookup import UnknownToken
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.support.site import exported, open_site


def test_the_migrations_build_the_schema_that_the_models_describe(tmp_path, either_database):
    engine = create_engine(database_url(tmp_path))
    with engine.begin() as connection:  # A database that is not empty is migrated, from the first revision.
        connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    engine.dispose()
    with closing(Database(database_url(tmp_path))) as database, database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_later_version_is_left_alone(tmp_path, either_database):
    with closing(Database(database_url(tmp_path))) as database, database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="newer crowdtrial"):
        Database(database_url(tmp_path))


def test_a_file_that_is_no_database_gets_a_clear_error(tmp_path):
    (tmp_path / "study.sqlite").write_text("not a database, but long enough to have a header" * 5)
    with pytest.raises(UserError, match="Cannot open the database"):
        Database(database_url(tmp_path))


def test_modes_share_nothing_and_clearing_a_rehearsal_spares_live_data(tmp_path, either_database):
    with open_site(write_study(tmp_path)) as rehearsal, open_workspace(tmp_path, Mode.LIVE) as live:
        person = rehearsal.started("ann")
        with live.store.write() as session:
            live.store.run(session).admitting = True
        Admission(live).consent(Admission(live).arrive(Arrival("ann", "A", ""), 0), 0)
        with pytest.raises(UnknownToken):
            Admission(live).decline(person.token)
        with pytest.raises(ValueError, match="Only a rehearsal"):
            live.store.reset_rehearsal(simulated=False)
        rehearsal.workspace.store.reset_rehearsal(simulated=False)
        assert [len(exported(each)["participants"]) for each in (rehearsal.workspace, live)] == [0, 1]


def test_the_mode_must_be_named_once_a_study_is_live(tmp_path):
    with open_workspace(write_study(tmp_path), Mode.LIVE) as live, live.store.write() as session:
        live.store.run(session).launched = True
    with pytest.raises(UserError, match="--live or --rehearsal"), open_workspace(tmp_path):
        pass
    with open_workspace(tmp_path, Mode.REHEARSAL) as workspace:
        assert workspace.mode is Mode.REHEARSAL


def test_commits_wait_for_the_disk_except_in_a_simulation(tmp_path):
    def waits():
        with database.write() as session:
            return session.scalar(text("PRAGMA synchronous")) == 2

    with closing(Database(database_url(tmp_path))) as database:
        before = waits()
        with database.expendable_writes():
            during = waits()
        assert (before, during, waits()) == (True, False, True)


def test_a_query_cannot_forget_its_mode(tmp_path, either_database):
    without_a_mode = {m.class_.__name__ for m in Base.registry.mappers if not issubclass(m.class_, InMode)}
    assert without_a_mode == {"LogRow", "ConsoleSession", "ConsoleAction"}
    with open_site(write_study(tmp_path)) as rehearsal, open_workspace(tmp_path, Mode.LIVE) as live:
        person = rehearsal.started("ann")
        queries = [
            select(Participant),
            select(Trial.id),
            select(Visit.assignment),
            select(LogRow).join(Trial),
            select(func.max(Participant.arrived_at)).having(func.count() > 0),
            select(func.count()).select_from(Trial).having(func.count() > 0),
        ]
        with rehearsal.workspace.store.read() as own, live.store.write() as other:
            assert [(bool(own.execute(q).all()), other.execute(q).all()) for q in queries] == [(True, [])] * len(
                queries
            )
            assert other.get(Participant, person.row.id) is None
            other.execute(update(Participant).values(code="TAKEN"))
            other.execute(delete(Trial))
        assert person.row.code is None and person.trial
