from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import IntegrityError

from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.participants.admission import TUTORIAL_SECONDS, Admission
from crowdtrial.study.store.models import BarredWorker, ParticipantStatus, Role, TrialStatus, Worker
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.support.site import FULL, Visitor, exported, open_site

ONE_PLACE = {"conditions": [FULL], "recruitment": {"per_condition": 1}}
MTURK = {"recruitment": {"marketplace": "mturk"}}


def hit(worker, assignment):
    return {"workerId": worker, "assignmentId": assignment, "hitId": "HIT1"}


def conditions_given(folder, people):
    with open_site(folder) as site:
        return [site.join(f"w{n}").press("consent").row.sequence for n in range(people)]


def test_conditions_fill_evenly_in_an_order_that_the_seed_decides(tmp_path):
    first, again, other = (
        conditions_given(write_study(tmp_path / str(n), seed=s), 12) for n, s in enumerate([1, 1, 2])
    )
    assert first == again != other
    assert all(len(set(first[start : start + 3])) == 3 for start in range(0, 12, 3))


def test_a_smaller_quota_is_not_overfilled(tmp_path):
    conditions = [{"name": "small", "participants": 1}, {"name": "large", "participants": 3}]
    assert Counter(conditions_given(write_study(tmp_path, conditions=conditions), 5)) == {
        "small": 1,
        "large": 3,
        None: 1,
    }


def test_arrivals_at_once_through_two_connections_are_balanced_and_never_overfill(tmp_path, either_database):
    folder = write_study(tmp_path, recruitment={"per_condition": 10})
    with open_workspace(folder) as one, open_workspace(folder) as other, ThreadPoolExecutor(16) as pool:

        def take_part(number):
            admission = Admission((one, other)[number % 2])
            token = admission.arrive(Arrival(f"w{number // 2}", "A", ""), 0)
            admission.consent(token, 0)
            return token

        tokens = list(pool.map(take_part, range(80)))
        people = exported(one)["participants"]
    assert tokens[::2] == tokens[1::2] and len(set(tokens)) == 40
    assert list(people.condition.value_counts()) == [10, 10, 10]
    assert people.participant.is_unique


def test_the_database_itself_keeps_a_worker_to_one_participant(tmp_path, either_database):
    with open_site(write_study(tmp_path)) as site:
        site.join("ann")
        store, preview = site.workspace.store, Admission(site.workspace).preview("dualist", 0)
        second = Visitor(site, site.browser.request("GET", f"/t/{preview}")).row
        with pytest.raises(IntegrityError), store.write() as session:
            session.add(Worker(mode=store.mode, key=store.keys.worker("ANN"), participant_id=second.id))


def test_the_same_assignment_resumes_and_another_is_told_to_return_it(tmp_path):
    with open_site(write_study(tmp_path, **MTURK)) as site:
        first = site.join(**hit("A1", "ONE")).press("consent")
        second = site.join(**hit("A1", "TWO"))
        assert "opened this study before" in second.page.text and "return the HIT" in second.page.text
        assert first.token not in second.page.text + second.url
        assert site.join(**hit("A1", "ONE")).url == first.url


def test_an_assignment_reissued_to_another_worker_is_a_new_trial(tmp_path):
    with open_site(write_study(tmp_path, **MTURK)) as site:
        first, second = (site.join(**hit(worker, "ONE")).press("consent") for worker in ("A1", "A2"))
        assert first.row.id != second.row.id and second.trial.status is TrialStatus.TUTORIAL


def test_someone_who_came_first_with_anothers_worker_id_loses_the_link(tmp_path):
    with open_site(write_study(tmp_path, **MTURK)) as site:
        impostor = site.join(**hit("A1", "INVENTED"))
        site.join(**hit("A1", "REAL")).press("consent")
        assert impostor.reload().status_code == 404
        assert "opened this study before" in site.join(**hit("A1", "INVENTED")).page.text


def test_a_preview_of_the_hit_stores_nobody(tmp_path):
    with open_site(write_study(tmp_path, **MTURK)) as site:
        assert "accept the HIT" in site.join(assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE", hitId="H").page.text
        assert site.join(**hit("A1", "ONE")).row.pseudonym == "p0001"


def test_the_last_place_goes_to_whoever_consents_first(tmp_path):
    with open_site(write_study(tmp_path, **ONE_PLACE)) as site:
        slow, quick = site.join("slow"), site.join("quick").press("consent")
        assert "no place left" in slow.press("consent").page.text
        assert "no place left" in site.join("late").page.text
        assert (quick.row.sequence, slow.row.sequence) == ("full", None)


@pytest.mark.parametrize("leaves", ["withdraws", "idles"])
def test_a_drop_outs_place_is_given_again(tmp_path, leaves):
    with open_site(write_study(tmp_path, **ONE_PLACE)) as site:
        first = site.join("first").press("consent")
        first.press("withdraw") if leaves == "withdraws" else site.clock.sleep(TUTORIAL_SECONDS + 1)
        assert site.join("second").press("consent").row.sequence == "full"
        assert first.press("start").trial.started_at is None


def test_someone_who_declines_gets_no_condition_and_can_think_again(tmp_path):
    with open_site(write_study(tmp_path)) as site:
        person = site.join().press("decline")
        assert "chosen not to take part" in person.page.text and "close this page" in person.page.text
        assert person.press("consent").row.sequence is None
        assert site.join().press("consent").row.consent_version == site.workspace.study.pages.consent_version


def test_after_a_stop_only_those_who_had_arrived_go_on(tmp_path):
    with open_site(write_study(tmp_path)) as site:
        early = site.join("early")
        site.set_run(admitting=False)
        assert site.join("late").row.status is ParticipantStatus.TURNED_AWAY
        assert early.press("consent").trial.status is TrialStatus.TUTORIAL


def test_pilots_and_previews_are_outside_the_quota_and_the_tables(tmp_path):
    with open_site(write_study(tmp_path, **ONE_PLACE)) as site:
        site.set_run(piloting=True)
        assert [site.started(name).row.role for name in "ab"] == [Role.PILOT] * 2
        Admission(site.workspace).consent(Admission(site.workspace).preview("full", site.clock.now), site.clock.now)
        site.set_run(piloting=False)
        main = site.started("c")
        assert list(site.tables()["participants"].participant) == [main.row.pseudonym]


def test_a_barred_worker_is_told_why(tmp_path):
    with open_site(write_study(tmp_path)) as site:
        store = site.workspace.store
        with store.write() as session:
            session.add(BarredWorker(mode=store.mode, key=store.keys.worker("ann")))
        person = site.join("Ann").press("consent")
        assert "earlier, related study" in person.page.text and person.row.sequence is None
