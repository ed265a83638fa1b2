"""The last page, `status`, `review`, `pay` and the export say the same of each person. The reward is 100."""

from contextlib import ExitStack

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.addresses import return_code
from crowdtrial.hits.arrival import Exit
from crowdtrial.study.payment.review import decide, review
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import launch, links, stop, top_up_places
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.simulation.browser import browser_for, code_on, element
from crowdtrial.study.store.money import BatchRow, Decision
from crowdtrial.study.web.app import create_app
from tests.support.labelling import Labeller, documents, write_labelling
from tests.support.recruiting import DAY, HOUR, LONG_REASON, MARKETPLACES, edit_study
from tests.support.site import Site, Visitor, exported

ONE_PLACE = {"conditions": [{"name": "a"}], "per_condition": 1}
CHECK = {"consent": "Yes.", "comprehension": [{"question": "Ready?", "options": ["Yes", "No"], "answer": "Yes"}]}


@pytest.fixture
def visit():
    """Opens an address of a world's study in a browser of its own."""
    with ExitStack() as stack:

        def open_page(world, url):
            browser = stack.enter_context(browser_for(create_app(world.workspace, world.clock, world.standin.url)))
            return Visitor(Site(world.workspace, world, browser), browser.request("GET", url))

        yield open_page


def status(world):
    return study_status(world.workspace, world.now)


def seven_items(make_world, marketplace):
    world = make_world(marketplace)
    write_labelling(world.folder, rows=documents(7))
    settings = {"marketplace": marketplace, "link.single_use": True, "per_condition": 2}
    for key, value in settings.items():
        edit_study(world.folder, f"recruitment.{key}", value)
    edit_study(world.folder, "payment", {"reward_cents": 100})
    world.reopen()
    world.sleep = world.wait
    launch(world.market)
    return world


def label(visitor, items):
    labeller = Labeller(visitor.press("consent").press("start"))
    for _ in range(items):
        labeller.do("label", choice=0)
    return labeller


def test_part_of_the_work_is_paid_the_same_whether_or_not_they_come_back(make_world, visit):
    world = seven_items(make_world, "link")
    returns, vanishes = links(world.market)
    label(visit(world, returns), 2), label(visit(world, vanishes), 2)
    world.wait(HOUR)
    assert [(each.status, each.share_done, each.owed_cents) for each in status(world).people] == [
        ("left in the trial", 0.286, 29)
    ] * 2

    page = visit(world, returns).page
    assert "You will be paid $0.29" in page.text and "You have finished" not in page.text
    assert [each.paid_cents for each in world.pay().values()] == [29, 29]
    assert code_on(page) in (world.folder / "payouts-rehearsal.csv").read_text()
    assert exported(world.workspace, world.now)["participants"].status.tolist() == ["incomplete"] * 2


def test_a_last_answer_that_comes_late_by_the_same_link_earns_the_code_and_the_reward(make_world, visit):
    world = seven_items(make_world, "link")
    link = links(world.market)[0]
    labeller = label(visit(world, link), 6)
    unsent = labeller.action("label", choice=0)
    world.wait(HOUR), world.pay()
    again = visit(world, link)
    assert "send_unsent.js" in again.page.text and "$0.86" in again.page.text

    assert again.send(unsent)["stored"] == [unsent["id"]]
    assert code_on(again.reload()) == again.row.code and "You have finished" in again.page.text
    assert world.pay()["p0001"].paid_cents == 100 and status(world).left == {"finished too late": 1}


def compensated_then_finished(world, visit):
    place = world.accept(1)
    labeller = label(visit(world, place.url), 6)
    unsent = labeller.action("label", choice=0)
    world.wait(3 * HOUR), world.pay(), world.take_compensation(place.worker), world.pay()
    assert world.received() == {place.worker: 86}
    assert labeller.visitor.send(unsent)["stored"] == [unsent["id"]]
    return place.worker, labeller.visitor


def test_someone_compensated_who_finishes_late_is_not_asked_to_submit_for_the_whole_reward(make_world, visit):
    world = seven_items(make_world, "mturk")
    worker, visitor = compensated_then_finished(world, visit)
    page = visitor.reload()
    assert "You will be paid $1.00" in page.text and "submit the HIT there" not in page.text
    assert "Submit the HIT" not in page.text
    world.wait(DAY), world.pay()
    assert world.received() == {worker: 100}


def test_someone_compensated_cannot_take_another_place_to_submit(make_world, visit):
    world = seven_items(make_world, "mturk")
    worker, _ = compensated_then_finished(world, visit)
    assert world.accept(1) is None and world.accept(2)
    world.wait(31 * DAY), world.pay()
    assert world.received() == {worker: 100}


@pytest.mark.parametrize("submits", [True, False])
@pytest.mark.parametrize("accepts_during_pay", [False, True])
def test_compensation_waits_for_a_second_place_that_they_may_hold(make_world, visit, accepts_during_pay, submits):
    world = seven_items(make_world, "mturk")
    first = world.accept(1)
    label(visit(world, first.url), 6)
    world.wait(3 * HOUR)
    places = [] if accepts_during_pay else [world.accept(1)]

    def accept_just_before_the_bar(call, deliver):
        if call.name == "AssociateQualificationWithWorker" and not places:
            places.append(world.accept(1))
        return deliver()

    world.standin.hook = accept_just_before_the_bar
    assert "someone holds a place" in world.pay()["p0001"].notes[0] and not world.places("compensation")

    if submits:
        world.standin.hand_in(places[0], "anything")
    world.wait(DAY), world.pay(), world.take_compensation(first.worker), world.wait(31 * DAY), world.pay()
    assert world.received() == {first.worker: 100 if submits else 86}


def test_a_submission_after_compensation_is_not_approved_and_rejecting_it_forfeits_nothing(
    make_world, visit, monkeypatch
):
    world = seven_items(make_world, "mturk")
    monkeypatch.setattr(world.market.client, "bar", lambda workers: None)  # MTurk has not enforced it yet.
    worker, visitor = compensated_then_finished(world, visit)
    world.standin.hand_in(world.accept(1), visitor.row.code)
    notes = world.pay()["p0001"].notes
    assert world.received() == {worker: 86} and any("already paid" in note for note in notes)

    decide(world.market, {Decision.REJECT: ["p0001"]}, LONG_REASON)
    world.pay(), world.wait(DAY), world.pay()
    assert world.received() == {worker: 100} and status(world).money.owed == 0


@pytest.mark.parametrize(("marketplace", "reloads"), [("prolific", False), ("mturk", True)])
def test_a_place_returned_in_mid_block_ends_the_block_and_its_work_is_paid(make_world, visit, marketplace, reloads):
    world = seven_items(make_world, marketplace)
    place = world.accept(1)
    labeller = label(visit(world, place.url), 2)
    unsent = labeller.action("label", choice=0)
    world.standin.give_back(place)
    world.arrive(world.accept(2), consent=False), collect(world.market)
    assert status(world).people[0].status == "gave the place back"

    if reloads:
        assert "You gave your place back" in labeller.visitor.reload().text
    reply = labeller.visitor.send(unsent)
    assert reply["ended"] and reply["stored"] == [unsent["id"]]
    page = labeller.visitor.reload()
    assert "You gave your place back" in page.text and "You will be paid $0.43" in page.text
    world.wait(DAY), world.pay_and_confirm(), world.take_compensation(place.worker), world.pay_and_confirm()
    assert world.received() == {place.worker: 43}


def test_a_last_answer_after_a_return_is_paid_in_full(make_world, visit):
    world = seven_items(make_world, "prolific")
    place = world.accept(1)
    labeller = label(visit(world, place.url), 6)
    world.standin.give_back(place), collect(world.market)
    labeller.visitor.send(labeller.action("label", choice=0))
    page = labeller.visitor.reload()
    assert "You will be paid $1.00" in page.text and "to be paid" not in page.text
    assert status(world).people[0].status == "finished too late"
    world.pay_and_confirm()
    assert world.received() == {place.worker: 100}


def test_review_proposes_no_whole_reward_for_part_of_the_work(make_world, visit):
    world = seven_items(make_world, "prolific")
    place = world.accept(1)
    visitor = label(visit(world, place.url), 2).visitor
    world.standin.hand_in(place, "")
    world.wait(HOUR)
    assert "$0.29" in visitor.reload().text and not code_on(visitor.page)
    collect(world.market)
    [submission] = review(world.market.snapshot())
    assert (submission.action, submission.status, submission.earned_cents) == ("undecided", "left in the trial", 29)


def test_someone_who_returns_their_place_is_not_working_anywhere_and_holds_up_no_bonus(make_world):
    world = make_world("prolific", payment={"best_bonus_cents": 200}, conditions=[{"name": "a"}])
    launch(world.market)
    finisher, leaver = world.work(1), world.arrive(world.accept(2))
    world.set_trial(leaver, status="running", started_at=world.now, deadline=world.now + HOUR, share_done=0.5)
    world.standin.give_back(leaver.place)
    assert stop(world.market) == 0
    assert [each.status for each in status(world).people] == ["complete", "gave the place back"]
    assert exported(world.workspace, world.now)["participants"].status.tolist() == ["complete", "incomplete"]
    assert {each.result for each in world.pay_and_confirm().values()} == {"paid"}
    assert world.received() == {finisher.worker: 300, leaver.worker: 50}


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_collecting_does_not_change_the_money(make_world, marketplace):
    world = make_world(marketplace, payment={"budget_cents": 1000, "score_bonus_cents": 50})
    launch(world.market)
    world.work(1), world.work(2), world.arrive(world.accept(3))
    before = status(world).money
    collect(world.market)
    assert status(world).money == before and before.owed < 100


def test_the_best_score_bonus_is_not_for_excluded_work_as_the_consent_page_says(make_world, visit):
    world = make_world("link", payment={"best_bonus_cents": 200}, conditions=[{"name": "a"}])
    launch(world.market)
    assert "cannot win it" in visit(world, links(world.market)[0]).page.text
    script, person = world.work(1, 1.0, excluded=True), world.work(2, 0.6)
    stop(world.market), world.wait(DAY), world.pay()
    assert world.received() == {script.worker: 100, person.worker: 300}


@pytest.mark.parametrize(("query", "owed"), [("", ""), ("&id=made-up-{}", "depends on what is left")])
def test_strangers_who_consent_and_withdraw_do_not_use_up_the_cap(make_world, visit, query, owed):
    world = make_world("link", payment={"budget_cents": 150}, **ONE_PLACE)
    launch(world.market)
    [link] = links(world.market)
    for number in range(8):
        page = visit(world, link + query.format(number)).press("consent").press("withdraw").page
        assert "You have withdrawn" in page.text and owed in page.text
        assert bool(element(page, "reference")) == bool(owed)
    assert not top_up_places(world.market).stopped
    world.pay()
    honest = world.finish(world.follow_link("honest"))
    assert world.pay()[honest.name].paid_cents == 100 and status(world).money.spent == (150 if owed else 100)


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_those_who_withdraw_or_are_turned_away_are_told_what_they_get(make_world, visit, marketplace):
    world = make_world(marketplace)
    launch(world.market)
    leaver, late = world.withdraw(1, after=150), world.accept(2)
    stop(world.market)
    assert "You will be paid $0.50" in visit(world, f"/t/{leaver.token}").page.text
    page = visit(world, late.url).page
    assert "stopped taking new participants" in page.text and "You will be paid $0.25" in page.text


def test_why_someone_was_turned_away_is_shown_and_recorded(make_world, visit):
    world = make_world("link", **ONE_PLACE)
    launch(world.market)
    [link] = links(world.market)
    first = world.follow_link("first")
    assert "It is full." in visit(world, f"{link}&id=second").page.text
    stop(world.market)
    assert "This study is closed" in visit(world, f"{link}&id=third").page.text
    world.finish(first)
    assert "It is full." in visit(world, f"{link}&id=fourth").page.text
    assert status(world).turned_away == {"full": 2, "stopped": 1}
    assert status(world).people[2].status == "turned away (stopped)"


def test_on_prolific_someone_screened_out_is_not_told_that_they_declined(make_world, visit):
    world = make_world("prolific", pages=CHECK | {"comprehension_attempts": 2})
    launch(world.market)
    secret = world.workspace.store.keys.secret
    failing = visit(world, world.accept(1).url).press("consent").press("start", check0="1").press("start", check0="1")
    declining = visit(world, world.accept(2).url).press("decline")
    assert return_code(secret, Exit.SCREENED_OUT) in failing.page.text and return_code(secret) in declining.page.text

    with world.workspace.store.write() as session:
        session.query(BatchRow).one().has_return_codes = False
    assert return_code(secret) in failing.reload().text, "a study that was published with one code knows no other"


def test_prolific_requires_two_tries_at_a_comprehension_check(make_world):
    world = make_world("prolific", pages=CHECK | {"comprehension_attempts": 1})
    with pytest.raises(UserError, match="comprehension_attempts to 2"):
        launch(world.market)


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_a_link_with_another_studys_id_takes_no_place(make_world, visit, marketplace):
    world = make_world(marketplace, **ONE_PLACE)
    launch(world.market)
    place = world.accept(1)
    page = visit(world, place.url.replace(place.batch, "1" * 24)).page
    assert page.status_code == 400 and "another study" in page.text and not status(world).people
    assert visit(world, place.url).press("consent").row.sequence == "a"


@pytest.mark.parametrize(
    ("seconds", "has_started", "is_freed"), [(700, False, True), (500, False, False), (700, True, False)]
)
def test_an_id_that_prolific_does_not_list_loses_its_place_only_after_the_lag_and_before_any_work(
    make_world, visit, seconds, has_started, is_freed
):
    world = make_world("prolific", conditions=[{"name": "a"}])
    launch(world.market)
    place = world.accept(1)
    visit(world, place.url).press("consent")
    unlisted = visit(world, place.url.replace(place.worker, "1" * 24).replace(place.assignment, "2" * 24))
    unlisted.press("consent")
    world.wait(seconds)
    if has_started:
        unlisted.press("start")
    collect(world.market)
    assert not unlisted.row.gave_back, "the list may only be late, until it has someone who came after them"

    newcomer = visit(world, world.accept(2).url)
    assert unlisted.row.gave_back == is_freed == ("It is full." not in newcomer.page.text)
    assert status(world).people[0].status == "tutorial"
