import pytest

from crowdtrial.study.payment.payout_sheet import sheet_path
from crowdtrial.study.payment.rules.matching import MatchKind
from crowdtrial.study.payment.rules.statements import PaymentResult
from crowdtrial.study.recruitment.collect import collect, import_export
from crowdtrial.study.recruitment.launch import launch
from tests.support.needs import shared


def take_in(world, *lines):
    path = world.folder.parent / "export.csv"
    path.write_text("\n".join(lines))
    result = import_export(world.workspace, path, world.now)
    return result.matched, [(each.where, each.why) for each in result.unmatched]


@pytest.mark.parametrize("name", ["mturk_survey_code_2017", "prolific_2023"])
def test_another_studys_real_export_matches_nobody_and_pays_nobody(make_world, name):
    world = make_world()
    launch(world.market)
    for _ in range(2):
        result = import_export(world.workspace, shared(f"data/exports/{name}.csv"), world.now)
        assert (result.submissions, result.matched, len(world.market.snapshot().submissions)) == (30, 0, 30)
    assert world.pay() == {}
    assert not world.received()


def test_a_link_posted_on_mturks_site_is_matched_by_code(make_world):
    world = make_world("link")
    launch(world.market)
    sloppy, approved, generous = (world.finish(world.follow_link(name)) for name in ("v1", "v2", "v3"))
    lines = [
        "WorkerId,AssignmentId,AssignmentStatus,Answer.surveycode",
        f"A1,X1,Submitted, {sloppy.code[:4].lower()} {sloppy.code[4:]} ",
        f"A2,X2,Approved,{approved.code}",
        f"A3,X3,Submitted,{generous.code}",
        f"A4,X4,Submitted,{generous.code}",
        "A5,X5,Submitted,A5",
    ]
    unmatched = [("row 4", MatchKind.SHARED_CODE), ("row 5", MatchKind.SHARED_CODE), ("row 6", MatchKind.NO_TRIAL)]
    assert take_in(world, *lines) == take_in(world, *lines) == (2, unmatched)
    take_in(world, lines[0], lines[2].replace("Approved", "Submitted"))

    results = world.pay()
    assert (results[approved.name].result, results[approved.name].paid_cents) == (PaymentResult.PAID, 0)
    assert [line.split(",")[2] for line in sheet_path(world.workspace).read_text().splitlines()[1:]] == ["A1", "v3"]


@pytest.mark.parametrize(("with_assignment", "listed_first"), [(True, False), (False, True)])
def test_prolifics_export_adds_demographics_and_changes_no_payment(make_world, with_assignment, listed_first):
    world = make_world("prolific")
    launch(world.market)
    worker, decliner = world.work(1), world.arrive(world.accept(2), consent=False)
    if listed_first:
        collect(world.market)
    rows = [f"{p.place.assignment * with_assignment},{p.worker},APPROVED,37" for p in (worker, decliner)]
    assert take_in(world, "Submission id,Participant id,Status,Age", *rows) == (2, [])
    assert (world.participant(worker).demographics, world.participant(decliner).demographics) == ({"age": "37"}, None)
    assert take_in(world, "Participant id,Status", f"{worker.worker},APPROVED") == (1, [])
    assert world.participant(worker).demographics == {"age": "37"}

    assert world.pay()[worker.name].result is PaymentResult.PAID
    assert world.received() == {worker.worker: 100}

    take_in(world, "Participant id,Status,Age", f"{worker.worker},RETURNED,CONSENT_REVOKED")
    assert world.participant(worker).demographics is None
