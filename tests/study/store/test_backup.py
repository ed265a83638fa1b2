import threading

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.store.backup import back_up
from devtools.studies import write_study
from tests.support.site import FULL, Visitor, open_site


def test_a_backup_made_while_people_arrive_is_a_study_in_which_a_trial_goes_on(tmp_path, either_database, monkeypatch):
    with open_site(write_study(tmp_path / "study", conditions=[FULL])) as site:
        person = site.started()
        person.act("volunteer_word", word="oven", label=0)
        done = threading.Event()

        def arrive():
            while not done.is_set():
                Admission(site.workspace).arrive(Arrival("", "A", ""), 0)

        writer = threading.Thread(target=arrive)
        writer.start()
        try:  # A copy that mixed two moments would break a foreign key.
            for number in range(3):
                back_up(site.workspace.folder, site.workspace.store.database, tmp_path / f"copy{number}")
        finally:
            done.set()
            writer.join()
        expected, token = person.reply, person.row.token
    monkeypatch.delenv("CROWDTRIAL_DATABASE_URL", raising=False)
    with open_site(tmp_path / "copy2", site.clock) as restored:
        assert Visitor(restored, restored.browser.request("GET", f"/t/{token}")).reply == expected


@pytest.mark.parametrize("out", ["study", "study/inside"])
def test_a_backup_replaces_nothing_and_stays_outside_the_study(tmp_path, out):
    with open_site(write_study(tmp_path / "study")) as site, pytest.raises(UserError, match="another place"):
        back_up(site.workspace.folder, site.workspace.store.database, tmp_path / out)
