import pytest

from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits.addresses import completion_code, return_code, single_use_pass
from crowdtrial.hits.arrival import Arrival, BadArrival, Entrance
from crowdtrial.hits.policy import policy_for
from tests.hits.rig import SECRET

MTURK = RecruitmentSettings(marketplace="mturk")
BY_CODE = RecruitmentSettings(marketplace="mturk", mturk={"hit": "link-and-code"})
PROLIFIC = RecruitmentSettings(marketplace="prolific")
ACCEPTED = {"workerId": "A1B2", "assignmentId": "3ASSIGNMENT", "hitId": "3HIT"}
TAKEN = {"PROLIFIC_PID": "a" * 24, "SESSION_ID": "b" * 24, "STUDY_ID": "c" * 24}
ARRIVAL = Arrival("A1B2", "3ASSIGNMENT", "3HIT")


def link(**table):
    return RecruitmentSettings(marketplace="link", link=table)


def arrive(settings, query, mode=Mode.LIVE):
    return policy_for(settings).read_arrival(query, Entrance(mode, SECRET))


@pytest.mark.parametrize(
    "extra", [{}, {"turkSubmitTo": "https://www.mturk.com"}, {"turkSubmitTo": "https://www.mturk.com/"}]
)
def test_the_submit_host_may_be_missing_or_end_in_a_slash(extra):
    assert arrive(MTURK, ACCEPTED | extra) == ARRIVAL


@pytest.mark.parametrize(
    ("settings", "query"),
    [
        (MTURK, {}),
        (MTURK, ACCEPTED | {"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE"}),
        (PROLIFIC, {}),
        (PROLIFIC, TAKEN | {"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"}),
        (link(single_use=True), {}),
    ],
)
def test_a_preview_is_nobody(settings, query):
    assert arrive(settings, query) is None


@pytest.mark.parametrize(
    ("settings", "query"),
    [
        (MTURK, ACCEPTED | {"workerId": ""}),
        (MTURK, ACCEPTED | {"hitId": "<b>"}),
        (MTURK, ACCEPTED | {"turkSubmitTo": "https://workersandbox.mturk.com"}),
        (MTURK, ACCEPTED | {"turkSubmitTo": "https://www.mturk.com.example"}),
        (PROLIFIC, TAKEN | {"SESSION_ID": "b" * 23}),
        (link(require_id=True), {}),
        (link(), {"id": "{{ID}}"}),
        (link(), {"id": "x" * 129}),
        (link(single_use=True), {"link": single_use_pass("another study", "0123abcd", 1)}),
        (link(single_use=True), {"link": single_use_pass(SECRET, "0123abcd", 1).replace("-1-", "-2-")}),
    ],
)
def test_a_damaged_or_foreign_link_is_turned_away(settings, query):
    with pytest.raises(BadArrival):
        arrive(settings, query)


def test_prolifics_ids_are_read_despite_case_and_spaces():
    assert arrive(PROLIFIC, TAKEN | {"PROLIFIC_PID": " " + "A" * 24}) == Arrival("a" * 24, "b" * 24, "c" * 24)


def test_an_open_link_resumes_a_named_person_and_never_an_unnamed_one():
    settings = link(id_parameter="pid")
    assert arrive(settings, {"pid": "s1"}) == arrive(settings, {"pid": " s1 "}) != arrive(settings, {"pid": "s2"})
    assert arrive(settings, {}).assignment != arrive(settings, {}).assignment


@pytest.mark.parametrize(
    ("mode", "site"),
    [
        (Mode.LIVE, "https://www.mturk.com"),
        (Mode.SANDBOX, "https://workersandbox.mturk.com"),
        (Mode.REHEARSAL, "http://127.0.0.1:9"),
    ],
)
def test_a_framed_hit_is_posted_to_its_own_modes_site(mode, site):
    back = policy_for(MTURK).way_back(ARRIVAL, "K7PQ", Entrance(mode, SECRET, "http://127.0.0.1:9"))
    assert (back.method, back.url) == ("post", f"{site}/mturk/externalSubmit")
    assert back.fields == {"assignmentId": "3ASSIGNMENT", "code": "K7PQ"}
    assert site in policy_for(MTURK).frame_ancestors(Entrance(mode, SECRET, "http://127.0.0.1:9"))


@pytest.mark.parametrize("settings", [BY_CODE, PROLIFIC, link()])
def test_nothing_else_may_be_framed(settings):
    assert policy_for(settings).frame_ancestors(Entrance(Mode.LIVE, SECRET)) == ()


def test_a_link_and_code_hit_or_a_refusal_gets_only_instructions():
    assert policy_for(BY_CODE).way_back(ARRIVAL, "K7PQ", Entrance(Mode.LIVE, SECRET)).method == "none"
    assert "return the HIT" in policy_for(MTURK).way_back(ARRIVAL, None, Entrance(Mode.LIVE, SECRET)).instructions


@pytest.mark.parametrize(("code", "shared"), [("K7PQ", completion_code(SECRET)), (None, return_code(SECRET))])
def test_prolific_gets_the_studys_shared_code(code, shared):
    url = policy_for(PROLIFIC).way_back(ARRIVAL, code, Entrance(Mode.LIVE, SECRET)).url
    assert url == f"https://app.prolific.com/submissions/complete?cc={shared}"


def test_a_return_url_is_filled_in_and_not_followed_in_rehearsal():
    settings, arrival = link(return_url="https://panel.example/done?who={id}&c={code}"), Arrival("a&b=c", "L1", "")
    back = policy_for(settings).way_back(arrival, "K7PQ", Entrance(Mode.LIVE, SECRET))
    assert back.url == "https://panel.example/done?who=a%26b%3Dc&c=K7PQ"
    assert policy_for(settings).way_back(arrival, "K7PQ", Entrance(Mode.REHEARSAL, SECRET)).method == "none"


def test_the_preview_button_on_prolifics_site_is_a_preview():
    query = {"PROLIFIC_PID": "a" * 24, "SESSION_ID": "0u7k2x9qzp4m", "STUDY_ID": "c" * 24}
    assert policy_for(PROLIFIC).read_arrival(query, Entrance(Mode.LIVE, SECRET)) is None
    with pytest.raises(BadArrival):
        policy_for(PROLIFIC).read_arrival(query | {"STUDY_ID": ""}, Entrance(Mode.LIVE, SECRET))
