"""What is particular to the MTurk client."""

import json

import pytest

from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import MTurkSettings
from crowdtrial.hits.marketplace import BatchState, NotYet, OutcomeUnknown, Refused, SubmissionStatus
from crowdtrial.hits.mturk.qualifications import ADULT, APPROVAL_RATE, APPROVED_HITS, LOCALE, requirements
from crowdtrial.hits.mturk.questions import code_in
from crowdtrial.hits.standins.base import WorkerRefused
from crowdtrial.hits.standins.wire import Lost, json_reply
from tests.hits.rig import DAY, HOUR, bonus_for, lose_reply, query_of, submission_of


@pytest.fixture
def rig(make_rig):
    return make_rig("mturk")


def refusal(message):
    return json_reply(400, {"__type": "RequestError", "Message": message})


def test_a_hit_has_at_most_nine_places_by_default(rig):
    with pytest.raises(Refused, match="batch_size"):
        rig.publish(10)
    with pytest.raises(Refused, match="batch_size"):
        rig.market.set_places(rig.publish(9).id, 10)


def test_a_small_hit_cannot_grow_past_the_surcharge(make_rig):
    rig = make_rig("mturk", batch_size=50)
    with pytest.raises(Refused, match="InvalidMaximumAssignmentsIncrease"):
        rig.market.set_places(rig.publish(9).id, 10)
    rig.market.approve(rig.work(rig.publish(10, "large")))
    assert rig.standin.truth().charged_cents == 210


@pytest.mark.parametrize("change", [{"title": "x" * 129}, {"title": ""}, {"description": "x" * 2001}])
def test_limits_that_boto3_does_not_know_are_checked_before_any_call(rig, change):
    calls = rig.record()
    with pytest.raises(Refused, match="characters"):
        rig.publish(**change)
    assert calls == []


@pytest.mark.parametrize("hit", ["framed", "link-and-code"])
def test_markup_and_the_studys_own_parameters_survive_the_xml(make_rig, hit):
    rig = make_rig("mturk", hit=hit)
    rig.publish(title='A & <b> ]]> href="x"', description="]]>", entry_url="https://study.example/join?a=1&b=2")
    assert query_of(rig.accept().url).items() >= {"a": "1", "b": "2"}.items()


def test_a_hit_expires_by_itself(make_rig):
    rig = make_rig("mturk", lifetime_hours=2)
    batch = rig.publish()
    rig.now += 2 * HOUR
    assert (rig.market.batch(batch.id).state, rig.accept()) == (BatchState.CLOSED, None)
    assert rig.market.account().balance_cents == 1_000_000


def test_an_expiry_whose_reply_is_lost_counts_as_done(rig):
    batch = rig.publish()
    rig.intercept("UpdateExpirationForHIT", lose_reply)
    rig.market.close(batch.id)
    assert rig.market.batch(batch.id).state is BatchState.CLOSED


def test_deletion_waits_for_closing_submission_and_decision(rig):
    batch = rig.publish()
    place = rig.accept()
    steps = (lambda: rig.market.close(batch.id), lambda: rig.finish(place), lambda: rig.market.approve(rig.visits[0]))
    for step in steps:
        with pytest.raises(NotYet):
            rig.market.delete(batch.id)
        step()
    rig.market.delete(batch.id), rig.market.delete(batch.id)
    assert rig.market.batches() == []
    with pytest.raises(Refused, match="deleted"):
        rig.pay(bonus_for(place))
    rig.now += 2 * DAY
    assert (rig.publish().state, len(rig.standin.truth().batches)) == (BatchState.CLOSED, 1)


def test_unreviewed_work_is_approved_after_the_delay(make_rig):
    rig = make_rig("mturk", auto_approve_days=2)
    rig.publish()
    work = rig.work()
    rig.now += 2 * DAY
    assert rig.status(work) is SubmissionStatus.APPROVED


def test_a_reissued_assignment_pays_only_its_second_worker(rig):
    rig.publish(1)
    first = rig.accept()
    rig.now += HOUR
    second = rig.accept()
    assert second.assignment == first.assignment
    with pytest.raises(WorkerRefused):
        rig.standin.hand_in(first, "LATE")
    work = rig.finish(second)
    for attempt in (lambda: rig.market.approve(submission_of(first)), lambda: rig.pay(bonus_for(first))):
        with pytest.raises(Refused, match="another worker"):
            attempt()
    rig.market.approve(work)
    assert rig.payments() == [("reward", second.worker, 150)]


def test_a_hit_that_the_listing_lacks_is_recovered_from_the_token(rig):
    batch = rig.publish()
    rig.forget_notes()
    rig.intercept("ListHITs", lambda deliver: json_reply(200, {"HITs": []}), times=9)
    assert rig.publish().id == batch.id
    assert rig.market.batches() == [batch]


def test_a_repeat_that_names_no_hit_is_unknown(rig):
    rig.intercept("CreateHIT", lambda deliver: refusal("AWS.MechanicalTurk.HITAlreadyExists"))
    with pytest.raises(OutcomeUnknown):
        rig.publish()


def test_a_bonus_that_the_listing_lacks_is_stopped_by_its_token(rig):
    rig.publish()
    bonus = bonus_for(rig.work())
    rig.pay(bonus)
    rig.intercept("ListBonusPayments", lambda deliver: json_reply(200, {"BonusPayments": []}), times=9)
    with pytest.raises(OutcomeUnknown):
        rig.pay(bonus)
    assert len(rig.payments()) == 1


@pytest.mark.parametrize("operation", ["ApproveAssignment", "SendBonus"])
def test_a_write_that_another_command_made_first_counts_as_done(rig, operation):
    rig.publish()
    work = rig.work()
    rig.intercept(operation, lambda deliver: deliver() and deliver())
    rig.market.approve(work), rig.pay(bonus_for(work))
    assert rig.payments() == [("reward", work.worker, 150), ("bonus", work.worker, 125)]


def test_a_last_page_without_a_token_ends_the_listing(rig):
    batch = rig.publish()
    rig.work()
    rig.intercept("ListAssignmentsForHIT", lambda go: json_reply(200, json.loads(go().body) | {"NextToken": None}), 9)
    assert len(rig.market.submissions(batch.id)) == 1


@pytest.mark.parametrize(
    ("scores", "admitted"),
    [
        ({}, True),
        ({LOCALE: "GB"}, True),
        ({LOCALE: "US-NY"}, False),
        ({APPROVAL_RATE: 94}, False),
        ({APPROVED_HITS: 99}, False),
        ({ADULT: None}, False),
        ({"3CUSTOM": 3}, False),
        ({"3CUSTOM": None}, False),
    ],
)
def test_requirements_decide_who_may_accept(make_rig, scores, admitted):
    rig = make_rig(
        "mturk",
        locales=["US-PA", "GB"],
        min_approval_percent=95,
        min_approved_hits=100,
        adults_only=True,
        qualifications=[{"id": "3CUSTOM", "comparator": "In", "values": [1, 2]}],
    )
    rig.publish()
    just_enough = {LOCALE: "US-PA", APPROVAL_RATE: 95, APPROVED_HITS: 100, ADULT: 1, "3CUSTOM": 2}
    rig.standin.scores["AWORKER"] = just_enough | scores
    assert bool(rig.standin.accept("AWORKER")) == admitted


def test_masters_has_another_id_in_the_sandbox():
    ids = [
        requirements(MTurkSettings(masters=True), mode)[0]["QualificationTypeId"] for mode in (Mode.SANDBOX, Mode.LIVE)
    ]
    assert ids == ["2ARFPLSP75KLA8M8DH1HTEQVJT3SY6", "2F1QJWKUDD8XADTFD2Q0G6UTO95ALH"]


@pytest.mark.parametrize("later", [0, HOUR])
def test_barring_is_silent_and_survives_a_lost_reply_and_a_lagging_search(rig, later):
    def stall(deliver):
        deliver()
        rig.now += later
        raise Lost

    rig.intercept("CreateQualificationType", stall)
    rig.market.bar(["AEARLIER"])
    rig.publish()
    assert (rig.standin.accept("AEARLIER"), rig.standin.emailed()) == (None, [])


def test_a_worker_whom_mturk_does_not_know_does_not_stop_the_barring_of_others(rig):
    rig.publish()
    rig.intercept("AssociateQualificationWithWorker", lambda deliver: refusal("No such worker."))
    rig.market.bar(["AONE", "ATWO", "ATHREE"])
    assert sum(bool(rig.standin.accept(worker)) for worker in ("AONE", "ATWO", "ATHREE")) == 1


def test_compensation_is_for_the_invited_alone_even_if_barred(rig):
    rig.market.bar(["AUNLUCKY"])
    batch = rig.market.publish_compensation("sorry", ["AUNLUCKY"], 75, "Our server failed.")
    assert rig.open().publish_compensation("sorry", ["AUNLUCKY"], 75, "Our server failed.") == batch
    assert (rig.standin.emailed(), rig.standin.accept("ASTRANGER")) == (["AUNLUCKY"], None)
    place = rig.standin.accept("AUNLUCKY")
    assert place.url is None
    rig.market.approve(rig.finish(place, ""))
    assert rig.payments() == [("reward", "AUNLUCKY", 75)]


@pytest.mark.parametrize(
    "answers",
    ["", "<broken", "<QuestionFormAnswers/>", "<a><Answer><QuestionIdentifier>code</QuestionIdentifier></Answer></a>"],
)
def test_an_answer_without_a_readable_code_has_none(answers):
    assert code_in(answers) == ""
