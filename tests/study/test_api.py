import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.api import WouldDiscard, open_study
from devtools.studies import write_study
from tests.support.site import FULL, open_site


def test_a_pilot_from_check_to_export(tmp_path):
    folder = write_study(tmp_path / "study", conditions=[FULL])
    with open_study(str(folder)) as study:
        readiness = study.check(pilot=1)
        assert (readiness.problems, readiness.cost.total) == ([], 110)
        assert study.launch(pilot=1).added == 1 and "/join?batch=" in study.links()[0]
        nothing_yet = study.payment_plan()
        with open_site(folder) as site:
            site.started().finish()
        assert study.status().pilots == 1
        assert study.pay(nothing_yet).statements[0].paid_cents == 0
        assert [(due.name, due.cents) for due in study.payment_plan().ready] == [("p0001", 100)]
        assert study.pay().statements[0].paid_cents == study.status().money.spent == 100
        assert [(each.out.name, each.participants) for each in study.export(pilot=True)] == [("pilot-tables", 1)]
        with pytest.raises(WouldDiscard, match="1 rehearsal trials"):
            study.rehearse()
        assert study.stop() == 0 and study.status().pilots == 1


def test_a_live_study_cannot_be_launched_unready_or_rehearsed(tmp_path):
    with open_study(write_study(tmp_path), "live") as study:
        with pytest.raises(UserError, match="needs a cap"):
            study.launch()
        with pytest.raises(UserError, match="no place in a live study"):
            study.rehearse(discard=True)
        assert study.status().recruitment == "not launched"
    with pytest.raises(UserError, match="no mode 'Live'"), open_study(tmp_path, "Live"):
        pass
