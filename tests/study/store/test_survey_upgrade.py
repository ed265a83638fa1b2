"""Revision 0008, which moves the exit survey's answers, on SQLite and on PostgreSQL."""

import shutil

from crowdtrial.study.simulation.browser import code_on, has_button
from crowdtrial.study.store.database_location import database_url
from tests.study.store.test_upgrade import RELEASED, change, move_to_postgres, rows_in
from tests.support.site import Visitor, open_site


def test_answers_move_and_someone_who_is_at_the_survey_can_still_send_it(tmp_path, either_database):
    folder = shutil.copytree(RELEASED, tmp_path / "study", ignore=shutil.ignore_patterns("tables"))
    [(at_survey,), (finished,), *_] = change(folder, "SELECT token FROM participants WHERE survey IS NOT NULL")
    change(folder, "UPDATE participants SET survey = NULL WHERE token = ?", at_survey)
    if either_database == "postgresql":
        move_to_postgres(folder)
    before = rows_in(database_url(folder))

    with open_site(folder) as site:
        after = rows_in(database_url(folder))
        for old, new in zip(before["participants"], after["participants"], strict=True):
            assert new["answers"] == (old["survey"] and {"pages.survey": {"given": old["survey"]}})
            assert "survey" not in new
        for table in ("log", "ledger", "workers", "visits"):
            assert len(after[table]) == len(before[table]) > 0

        assert code_on(site.browser.request("GET", f"/t/{finished}"))
        person = Visitor(site, site.browser.request("GET", f"/t/{at_survey}"))
        assert has_button(person.page, "survey")
        assert code_on(person.press("survey", survey_comments="Sent after the upgrade.").page) == person.row.code
        people = site.tables()["participants"].set_index("participant")
        assert people.loc[person.row.pseudonym, "survey_comments"] == "Sent after the upgrade."
