"""The researcher pays a link study from its payout sheet, and writes in it. The reward is 100."""

import csv

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.standins.base import AcceptedPlace
from crowdtrial.study.api import OpenStudy
from crowdtrial.study.forget import forget
from crowdtrial.study.payment.adjustments import record_outcomes
from crowdtrial.study.payment.payout_sheet import sheet_path
from crowdtrial.study.recruitment.launch import launch, links, stop
from crowdtrial.study.recruitment.links_file import links_path
from crowdtrial.study.recruitment.restoring import catch_up_from_sheet
from crowdtrial.study.recruitment.status import study_status
from tests.study.payment.test_restoring import backed_up

ONE_CONDITION = {"conditions": [{"name": "a"}], "per_condition": 5}


@pytest.fixture
def world(make_world):
    world = make_world("link", **ONE_CONDITION)
    launch(world.market)
    return world


def finish(world, *workers):
    for worker in workers:
        world.finish(world.follow_link(worker))
    world.pay()


def read(world):
    with sheet_path(world.workspace).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def cells(world, *columns):
    return [tuple(row[column] for column in columns) for row in read(world)]


def save(world, rows, *, encoding="utf-8", **dialect):
    with sheet_path(world.workspace).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)), **dialect)
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("saved_as", [{}, {"encoding": "utf-8-sig", "delimiter": ";", "quoting": csv.QUOTE_ALL}])
def test_marks_columns_and_rows_are_kept_however_it_is_sorted_and_saved(world, saved_as):
    finish(world, "ann", "bo", "cy")
    ann, bo, cy = read(world)
    total = {"participant": "Total", "amount": "3"}
    rows = [cy | {"": "x"}, bo | {"state": "bounced"}, ann | {"state": "Paid 3 May", "Sent to": "Zoë, by bank"}, total]
    save(world, rows, **saved_as)
    finish(world, "di"), world.pay()
    assert cells(world, "participant", "state", "Sent to", "note") == [
        ("p0001", "Paid 3 May", "Zoë, by bank", ""),
        ("p0002", "bounced", "", ""),
        ("p0003", "for you to pay", "", "x"),
        ("p0004", "for you to pay", "", ""),
        ("Total", "", "", ""),
    ]
    assert [row.worker for row in OpenStudy(world.workspace).payout_rows() if row.is_to_pay] == ["bo", "cy", "di"]


def test_a_row_is_recorded_as_paid_and_an_older_sheet_cannot_take_that_back(world):
    finish(world, "ann", "bo"), finish(world, "cy", "di")
    before = read(world)
    record_outcomes(world.market, ["round-1", before[2]["references"]], [])
    save(world, before), world.pay()
    assert cells(world, "state") == [("paid",)] * 3 + [("for you to pay",)]
    assert study_status(world.workspace, world.now).to_pay_cents == 100

    record_outcomes(world.market, ["P0004"], ["p0001"])
    sheet_path(world.workspace).unlink(), world.pay()
    assert cells(world, "state") == [("for you to pay",)] + [("paid",)] * 3
    with pytest.raises(UserError, match="No open payment"):
        record_outcomes(world.market, ["round-3"], [])


def test_a_sheet_that_cannot_be_read_is_not_written_over(world):
    finish(world, "ann")
    save(world, [read(world)[0] | {"note": "Zoë"}], encoding="cp1252")
    saved = sheet_path(world.workspace).read_bytes()
    with pytest.raises(UserError, match="Save it as CSV UTF-8"):
        finish(world, "bo")
    assert sheet_path(world.workspace).read_bytes() == saved and len(world.market.snapshot().ledger) == 1


def test_nobody_is_forgotten_until_their_row_is_paid_and_then_its_notes_go_too(world):
    finish(world, "ann", "bo")
    with pytest.raises(UserError, match="--paid p0001"):
        forget(world.workspace, "ann", world.now)
    ann, bo = read(world)
    save(world, [ann | {"state": "paid to ann@example.org", "IBAN": "DE02"}, bo | {"IBAN": "FR14"}])
    forget(world.workspace, "ann", world.now)
    assert cells(world, "worker", "state", "IBAN") == [("", "paid", ""), ("bo", "for you to pay", "FR14")]


def test_whoever_leads_for_the_best_score_bonus_is_not_forgotten_unasked(make_world):
    world = make_world("mturk", payment={"best_bonus_cents": 200}, **ONE_CONDITION)
    launch(world.market)
    leader, other = world.work(1, 0.9), world.work(2, 0.4)
    world.pay()
    with pytest.raises(UserError, match="lead for the best-score bonus"):
        forget(world.workspace, leader.name, world.now)
    assert forget(world.workspace, other.name, world.now) == other.name


def test_a_reconciled_copy_has_the_originals_rows_and_can_forget_their_payees(world, tmp_path):
    finish(world, "ann")
    restore = backed_up(world)
    finish(world, "bo", "cy")
    ann, bo, cy = read(world)
    original = [ann | {"note": ""}, bo | {"state": "paid", "note": "cash"}, cy | {"note": ""}]
    save(world, original)
    latest = sheet_path(world.workspace).rename(tmp_path / "latest.csv")
    restore(), catch_up_from_sheet(world.market, latest)
    assert [each.paid_cents for each in world.pay().values()] == [100] * 3 and read(world) == original

    with pytest.raises(UserError, match="for you to pay"):
        forget(world.workspace, "cy", world.now)
    forget(world.workspace, "bo", world.now)
    assert cells(world, "participant", "worker", "note")[1] == ("p0002", "", "")


def test_the_file_of_links_loses_a_forgotten_name_and_the_pilots_spare_links(make_world):
    world = make_world("link", per_condition=1, recruitment={"link": {"single_use": True}})
    launch(world.market, pilot=3)
    used, sent, _ = pilot = links(world.market)
    path = links_path(world.workspace)
    path.write_text(f"Ann Smith: {used}\n{sent} to Bo\n{pilot[2]}\n")
    ann = world.finish(world.arrive(AcceptedPlace("", "", "", used)))
    stop(world.market), launch(world.market)
    forget(world.workspace, ann.name, world.now, unpaid=True)
    main_links = links(world.market)
    assert path.read_text().splitlines() == [f"{used}  # used", f"{sent} to Bo  # pilot, do not hand out", *main_links]
