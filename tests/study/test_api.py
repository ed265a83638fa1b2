import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.api import WouldDiscard, back_up_study, open_study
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


def test_bonuses_overrides_backups_and_erasure(tmp_path):
    def decline(question):
        raise UserError(question)

    folder = write_study(tmp_path / "study", conditions=[FULL])
    with open_study(folder) as study:
        study.launch(pilot=1)
        with open_site(folder) as site:
            site.started().finish()
        assert study.collect().unmatched == []
        with pytest.raises(UserError, match="needs a reason"):
            study.override("p0001", excluded=True)
        with pytest.raises(UserError, match="No submission has"):
            study.review(approve="p0009")

        for cents in (0, -5, 150.0, True):
            with pytest.raises(UserError, match="whole number of cents"):
                study.adjust_payments(bonuses={"p0001": cents}, reason="Thanks")
        with pytest.raises(UserError, match=r"Add a bonus of .*0\.70 for p0001"):
            study.adjust_payments(bonuses={"p0001": 70}, reason="Thanks", confirm=decline)
        for _ in range(2):
            plan = study.adjust_payments(bonuses={"p0001": 50}, reason="Thanks")
        assert sorted(due.cents for due in plan.ready) == [50, 100]
        with pytest.raises(UserError, match="still be owed"):
            study.forget("p0001")
        assert study.pay(plan).statements[0].paid_cents == 150

        [row] = study.payout_rows()
        study.adjust_payments(paid=row.references)
        assert row.is_to_pay and not study.payout_rows()[0].is_to_pay

        with pytest.raises(UserError, match="Erase the data of p0001"):
            study.forget("p0001", confirm=decline)
        backup = back_up_study(folder, tmp_path / "copy")
        assert study.forget("p0001").name == "p0001"
        assert study.status().pilots == 0
    with open_study(backup.out) as copy:
        assert copy.status().pilots == 1
