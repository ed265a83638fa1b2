"""The rehearsal marketplace's rules, as plain boto3 meets them over HTTP."""

import boto3
import httpx
import pytest
from botocore.exceptions import ClientError

from crowdtrial.hits.mturk.questions import framed
from tests.hits.rig import DAY

HIT = {
    "Title": "Title",
    "Description": "Description",
    "Reward": "0.50",
    "LifetimeInSeconds": 7 * DAY,
    "AssignmentDurationInSeconds": 600,
    "Question": framed("https://study.example/join"),
}
EXISTS = {"QualificationTypeId": "3CUSTOM", "Comparator": "Exists"}


@pytest.fixture
def rig(make_rig):
    return make_rig("mturk", http=True)


@pytest.fixture
def mturk(rig):
    return boto3.client("mturk", endpoint_url=rig.standin.url)


@pytest.mark.parametrize(
    "change",
    [
        {"Title": "x" * 129},
        {"Description": "x" * 2001},
        {"Keywords": "x" * 1001},
        {"RequesterAnnotation": "x" * 256},
        {"Reward": "0.30000000000000004"},
        {"LifetimeInSeconds": 29},
        {"AutoApprovalDelayInSeconds": 30 * DAY + 1},
        {"Question": framed("http://study.example/join")},
        {"Question": HIT["Question"].replace("2006-07-14", "2011-11-11")},
        {"Question": HIT["Question"].replace("join", "join?a&b")},
        {"Question": HIT["Question"] + " " * 65_535},
        {"QualificationRequirements": [EXISTS] * 11},
        {"QualificationRequirements": [EXISTS | {"IntegerValues": [1]}]},
        {"QualificationRequirements": [EXISTS | {"ActionsGuarded": "Accept", "RequiredToPreview": True}]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_hit_outside_the_contract_is_refused(rig, mturk, change):
    with pytest.raises(mturk.exceptions.RequestError):
        mturk.create_hit(**HIT | change)
    assert not rig.standin.truth().batches


def test_a_token_gives_an_error_for_24_hours_and_then_a_duplicate(rig, mturk):
    hit = mturk.create_hit(**HIT, UniqueRequestToken="once")["HIT"]["HITId"]
    work = rig.work()
    bonus = {"WorkerId": work.worker, "AssignmentId": work.assignment, "BonusAmount": "1", "Reason": "Thanks"}
    mturk.send_bonus(**bonus, UniqueRequestToken="once")
    rig.now += DAY - 1
    with pytest.raises(ClientError, match=hit) as caught:
        mturk.create_hit(**HIT, UniqueRequestToken="once")
    assert caught.value.response["TurkErrorCode"] == "AWS.MechanicalTurk.HitAlreadyExists"
    with pytest.raises(ClientError, match="already been processed"):
        mturk.send_bonus(**bonus, UniqueRequestToken="once")
    rig.now += 1
    mturk.create_hit(**HIT, UniqueRequestToken="once"), mturk.send_bonus(**bonus, UniqueRequestToken="once")
    assert (len(rig.standin.truth().batches), len(rig.payments())) == (2, 2)


def test_submitted_work_is_in_none_of_the_counters(rig, mturk):
    hit = mturk.create_hit(**HIT, MaxAssignments=7)["HIT"]["HITId"]
    rig.accept(), rig.work(), mturk.approve_assignment(AssignmentId=rig.work().assignment)
    shown = mturk.get_hit(HITId=hit)["HIT"]
    assert [shown[f"NumberOfAssignments{name}"] for name in ("Available", "Pending", "Completed")] == [4, 1, 1]
    assert mturk.get_account_balance()["OnHoldBalance"] == "3.60"


def test_a_second_approval_fails_and_a_rejection_is_final_after_30_days(rig, mturk):
    mturk.create_hit(**HIT, MaxAssignments=2)
    approved, rejected = rig.work().assignment, rig.work().assignment
    mturk.approve_assignment(AssignmentId=approved)
    mturk.reject_assignment(AssignmentId=rejected, RequesterFeedback="Empty")
    rig.now += 30 * DAY
    for assignment in (approved, rejected):
        with pytest.raises(ClientError, match="status Submitted"):
            mturk.approve_assignment(AssignmentId=assignment, OverrideRejection=True)


def test_pages_hold_ten_by_default_and_old_hits_drop_out(rig, mturk):
    for _ in range(11):
        mturk.create_hit(**HIT)
    assert [page["NumResults"] for page in mturk.get_paginator("list_hits").paginate()] == [10, 1, 0]
    rig.now += 127 * DAY
    assert mturk.list_hits()["HITs"] == []


def test_a_grant_emails_the_worker_unless_told_not_to(rig, mturk):
    made = mturk.create_qualification_type(Name="Took part", Description="Yes", QualificationTypeStatus="Active")
    type_id = made["QualificationType"]["QualificationTypeId"]
    mturk.associate_qualification_with_worker(QualificationTypeId=type_id, WorkerId="ALOUD")
    mturk.associate_qualification_with_worker(QualificationTypeId=type_id, WorkerId="AQUIET", SendNotification=False)
    assert rig.standin.emailed() == ["ALOUD"]


def test_a_submission_needs_a_held_assignment_and_one_more_field(rig, mturk):
    hit = mturk.create_hit(**HIT)["HIT"]["HITId"]
    held = rig.accept().assignment
    forms = [
        {"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE", "code": "X"},
        {"assignmentid": held, "code": "X"},
        {"assignmentId": held, "hitId": hit},
        {"assignmentId": held, "code": "X"},
        {"assignmentId": held, "code": "Y"},
    ]
    with httpx.Client(base_url=rig.standin.url, trust_env=False) as site:
        statuses = [site.post("/mturk/externalSubmit", data=form).status_code for form in forms]
    assert statuses == [409, 409, 409, 200, 409]
    assert [each.code for each in rig.market.submissions(hit)] == ["X"]
