"""Questionnaires and checks, through the real routes. The reward is 100, and compensation 25."""

import re
from contextlib import ExitStack

import pytest

from crowdtrial.analysis import read_tables, screen
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.study.designs.protocol import check_settings, freeze
from crowdtrial.study.forget import forget
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.recruitment.launch import launch, stop, top_up_places
from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.simulation.browser import browser_for, code_on, element, has_button
from crowdtrial.study.web.app import create_app
from tests.support.databases import postgres_database
from tests.support.questionnaires import ABOUT_YOU, CHECK, EVERY_KIND, LAST, RATING, form
from tests.support.recruiting import DAY, MARKETPLACES, edit_study, write_study
from tests.support.site import Site, Visitor, open_site

TEXTS = {"consent": "You may stop at any time.", "contact": "lab@example.org"}
TWO_ATTEMPTS = TEXTS | {"comprehension": [CHECK], "comprehension_attempts": 2}
IN_ORDER = {"sequences": [{"name": "ab", "blocks": [{"condition": "a"}, {"condition": "b"}], "participants": 9}]}


@pytest.fixture
def make_site(tmp_path):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(open_site(write_study(tmp_path, "link", **settings)))


def asked(person):
    return "".join(re.findall(r'id="questionnaire" value="([^"]*)"', person.reload().text))


def answer(person, **changes):
    return person.press("survey", **form(asked(person), **changes))


def do_block(person):
    person.press("start")
    person.site.clock.now = person.trial.deadline
    person.send(finish=True, block=person.trial.block)
    return person


def verdicts(site):
    site.tables()
    return screen(read_tables(site.workspace.folder / "tables", plan={"min_labels": 0}))


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_each_is_asked_in_its_place_exported_and_forgotten(tmp_path, monkeypatch, database):
    survey = [{"name": "bye", "question": "Anything else?"}]
    folder = write_study(tmp_path, "link", design=IN_ORDER, questionnaires=EVERY_KIND, pages=TEXTS | {"survey": survey})
    with ExitStack() as stack:
        if database == "postgresql":
            monkeypatch.setenv("CROWDTRIAL_DATABASE_URL", stack.enter_context(postgres_database()))
        site = stack.enter_context(open_site(folder))
        ann = site.join("1234567").press("consent")
        ann.press("start").press("survey", **form("last"))
        assert asked(ann) == "about_you" and ann.trial.status == "tutorial"
        answer(ann, job="I am 1234567.")
        again = site.browser.request("POST", ann.url, data={"step": "survey"} | form("about_you", age="99"))
        assert again.status_code == 409 and "were not saved" in again.text
        assert asked(do_block(ann)) == "rating/1" and "What about words" not in ann.page.text
        assert asked(do_block(answer(ann))) == "rating/2" and "What about words" in ann.page.text
        assert asked(answer(answer(ann, effort="100"), sum="1234567")) == "pages.survey"
        assert code_on(ann.press("survey", survey_bye="No").page) == ann.row.code

        tables = site.tables()
        rows = {(str(block), name): given for _, block, name, given in tables["answers"].to_numpy()}
        each_block = {"easy": "5", "tiring": "2", "awake": "2"}
        assert rows == {
            ("", "age"): "41",
            ("", "device"): "N/A",
            ("", "tools"): "Spreadsheets; R",
            ("", "colour"): "Green",
            **{(block, name): given for block in "12" for name, given in each_block.items()},
            ("1", "effort"): "35",
            ("2", "effort"): "100",
            ("2", "words"): "-1",
            ("", "job"): "I am [worker-id].",
            ("", "remarks"): "'=Fine, thanks",
            ("", "sum"): "[worker-id]",
            ("", "bye"): "No",
        }
        assert [name for name in tables["participants"] if name.startswith("survey_")] == ["survey_bye"]
        assert tables["scales"][["block", "scale", "score"]].to_numpy().tolist() == [
            [b, "comfort", 4.5] for b in (1, 2)
        ]
        forget(site.workspace, "1234567", site.clock.now, unpaid=True)
        assert site.tables()["answers"].empty and site.workspace.store.records().participants[0].answers is None


def test_a_page_that_lacks_an_answer_comes_back_with_the_others(make_site):
    site = make_site(questionnaires=[ABOUT_YOU])
    ann = site.join().press("consent")
    page = site.browser.request("POST", ann.url, data={"step": "survey"} | form("about_you", age="17", job="<b>Cook"))
    assert page.status_code == 422 and page.text.count(">Please enter a number that fits.<") == 1
    assert "&lt;b&gt;Cook</textarea>" in page.text and page.text.count(" checked") == 4
    assert ann.row.answers is None


def test_a_long_questionnaire_keeps_the_place_and_late_answers_are_kept(make_site):
    site = make_site(questionnaires=[ABOUT_YOU | {"minutes": 20}])
    ann, bob = (site.join(name).press("consent") for name in ("ann", "bob"))
    site.clock.sleep(85 * 60)
    answer(ann)
    site.clock.sleep(20 * 60)
    assert ann.press("start").trial.status == "running"
    assert bob.press("survey", **form("about_you")).row.status == "incomplete"
    assert site.tables()["answers"].participant.nunique() == 2


def test_withdrawing_takes_the_answers_out_and_gives_the_code(make_site):
    site = make_site(questionnaires=[ABOUT_YOU, LAST])
    ann = do_block(answer(site.join().press("consent")))
    assert asked(ann) == "last" and code_on(ann.press("withdraw").page) == ann.row.code
    assert site.tables()["answers"].empty


def test_a_preview_opens_any_questionnaire_and_a_participant_cannot(make_site):
    site = make_site(questionnaires=[RATING])
    tokens = Admission(site.workspace).preview("b", site.clock.now), site.join().press("consent").token
    pages = [site.browser.request("GET", f"/t/{token}?questionnaire=rating/1") for token in tokens]
    assert [has_button(page, "survey") for page in pages] == [True, False]


@pytest.mark.parametrize(
    ("checks", "reason"),
    [
        ({}, "Failed 1 attention check; the plan allows 0."),
        ({"attention": "screen_out"}, "Failed 1 attention check; the plan allows 0."),
        ({"attention": "keep"}, ""),
        ({"attention_failures_allowed": 1}, ""),
    ],
)
def test_a_check_that_is_failed_after_the_work_costs_no_pay(make_site, checks, reason):
    site = make_site(questionnaires=[LAST], plan={"checks": checks, "min_labels": 0})
    ann = do_block(site.started())
    refresh_exclusions(site.workspace, clock=site.clock)
    assert not ann.row.excluded and code_on(answer(ann, sum="8").page) == ann.row.code
    refresh_exclusions(site.workspace)
    assert (ann.row.excluded, ann.row.exclusion_reason) == (bool(reason), reason)


def test_a_check_that_is_never_answered_fails_once_its_time_is_up(make_site):
    site = make_site(questionnaires=[LAST], plan={"min_labels": 0})
    ann = do_block(site.started())
    site.clock.sleep(3600)
    refresh_exclusions(site.workspace, clock=site.clock)
    assert ann.row.exclusion_reason == "Did not answer 1 attention check; the plan allows 0."
    assert site.tables()["participants"]["unanswered_attention_checks"].tolist() == [1]


@pytest.mark.parametrize(("meaning", "rule"), [("exclude", "comprehension check"), ("keep", "")])
def test_the_plan_can_let_someone_start_after_their_last_attempt(make_site, meaning, rule):
    site = make_site(pages=TWO_ATTEMPTS, plan={"checks": {"comprehension": meaning}})
    ann, bob = (site.join(name).press("consent").press("start", check0="1", attempt="1") for name in ("ann", "bob"))
    assert "Attempt 2 of 2" in ann.page.text and "the study ends there" not in ann.page.text
    assert "You can still do the task" in ann.press("start", check0="1", attempt="2").page.text
    bob.press("start", check0="0", attempt="2"), ann.press("start")
    ann.finish(), bob.finish()
    assert verdicts(site)[["rule", "failed_comprehension"]].to_numpy().tolist() == [[rule, True], ["", False]]


def test_people_are_screened_out_by_the_rule_that_they_agreed_to(tmp_path):
    folder = write_study(tmp_path, "link", questionnaires=[ABOUT_YOU])
    with open_site(folder) as site:
        own_address = site.join("ann").press("consent").url
    edit_study(folder, "plan.checks.attention", "screen_out")
    with open_site(folder) as site:
        ann, bob = Visitor(site, site.browser.request("GET", own_address)), site.join("bob")
        assert "Failing them can end the study. You are then paid as if you had withdrawn." in bob.page.text
        assert has_button(answer(ann, colour="0").page, "start")
        assert "you missed more of them" in answer(bob.press("consent"), colour="0").page.text
        assert verdicts(site).reason[1] == "Screened out for failing attention checks."


def test_a_live_study_may_reword_a_question_but_not_change_what_it_measures(tmp_path):
    folder = write_study(tmp_path, questionnaires=[RATING])
    frozen = freeze(load_study(folder), "", 0)
    edit_study(folder, "questionnaires.0.questions.1.question", "How hard was it?")
    check_settings(frozen, load_study(folder))
    edit_study(folder, "questionnaires.0.questions.1.max", 10)
    with pytest.raises(UserError, match="the question effort was slider from 0 to 100"):
        check_settings(frozen, load_study(folder))


@pytest.fixture
def on_market(make_world):
    """A study with one place, and a way to take it and consent."""
    with ExitStack() as stack:

        def make(marketplace, **settings):
            world = make_world(marketplace, conditions=[{"name": "a"}], per_condition=1, **settings)
            launch(world.market)
            browser = stack.enter_context(browser_for(create_app(world.workspace, world.clock, world.standin.url)))

            def join(number):
                if place := world.accept(number):
                    page = browser.request("GET", place.url)
                    return place, Visitor(Site(world.workspace, world, browser), page).press("consent")
                return None, None

            return world, join

        yield make


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_someone_screened_out_is_told_the_truth_paid_once_and_replaced(on_market, marketplace):
    world, join = on_market(marketplace, pages=TWO_ATTEMPTS)
    place, ann = join(1)
    world.wait(120)
    ann.press("start", check0="1", attempt="1").press("start", check0="1", attempt="1")
    assert "Attempt 2 of 2" in ann.page.text, "a double click counts once"
    page = ann.press("start", check0="1", attempt="2").press("start", check0="0").page
    how = {"mturk": "a separate HIT", "prolific": "as a bonus", "link": "send it to us"}[marketplace]
    assert "Your last attempt" in page.text and "0.40" in page.text and how in page.text and not code_on(page)
    assert bool(element(page, "reference")) == (marketplace == "link")
    assert study_status(world.workspace, world.now).left == {"screened out": 1}

    world.standin.give_back(place), top_up_places(world.market)
    other = world.work(2)
    ann.press("withdraw")
    world.wait(DAY), world.pay_and_confirm(), world.take_compensation(place.worker), world.pay_and_confirm()
    assert world.received() == {place.worker: 40, other.worker: 100}


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_a_stream_of_people_who_are_screened_out_does_not_break_the_cap(on_market, marketplace):
    world, join = on_market(
        marketplace, pages=TWO_ATTEMPTS, payment={"budget_cents": 260}, recruitment={"link": {"single_use": True}}
    )
    promised = []
    for number in range(8):
        place, person = join(number)
        if person and person.row.trial:
            promised.append(place.worker)
            assert person.press("start", check0="1").press("start", check0="1").row.screened_out == "comprehension"
        if place:
            world.standin.give_back(place)
        if marketplace == "link":
            top_up_places(world.market)
    stop(world.market)
    world.wait(DAY), world.pay_and_confirm(), world.take_compensation(*promised), world.pay_and_confirm()
    money = study_status(world.workspace, world.now).money
    assert 2 <= len(promised) < 8 and all(world.received()[worker] == 25 for worker in promised)
    assert money.spent <= 260


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_someone_who_leaves_at_the_last_questionnaire_is_paid_in_full(on_market, marketplace):
    world, join = on_market(marketplace, questionnaires=[LAST])
    place, ann = join(1)
    assert asked(do_block(ann)) == "last"
    world.wait(DAY), world.pay_and_confirm(), world.take_compensation(place.worker), world.pay_and_confirm()
    assert world.received() == {place.worker: 100}
