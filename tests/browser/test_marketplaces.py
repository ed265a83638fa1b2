"""From a marketplace's page to a submitted code, and on into the export."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from crowdtrial.hits.addresses import completion_code
from crowdtrial.study.payment.pay import pay
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.store.models import Trial
from devtools.studies import write_study
from tests.support.browser import launch_options
from tests.support.clicking import label, press, read_code, run_out_the_clock, saved, start_trial, submit, type_word
from tests.support.servers import served
from tests.support.site import FULL, exported

ONE_EACH = {"per_condition": 1}


def launched(site):
    """The client talks to the stand-in over HTTP."""
    market = open_market_session(site.workspace, standin=site.standin.url)
    launch(market)
    return market


def accept_hit(page, site, worker):
    page.goto(f"{site.standin.url}/?worker={worker}")
    page.get_by_role("link", name="Preview").click()
    frame = page.frame_locator("iframe[title=HIT]")
    expect(frame.get_by_text("This is a preview")).to_be_visible()
    press(page, "Accept")
    return frame


def test_a_hit_in_each_condition_from_preview_to_a_submitted_code(tmp_path, page):
    with served(write_study(tmp_path, recruitment=ONE_EACH | {"marketplace": "mturk"})) as site:
        market, clicked = launched(site), None
        for worker in ("AONE", "ATWO", "ATHREE"):
            frame = accept_hit(page, site, worker)
            start_trial(frame)
            label(frame, 0, "Music")
            submit(frame)
            label(frame, 1, "Travel")
            if frame.locator(".column").count():
                clicked = frame.locator(".suggested button").first.inner_text()
                frame.locator(".suggested button").first.click()
                type_word(frame, "Music", "guitar")
            run_out_the_clock(frame, site)
            code = read_code(frame)
            page.reload()
            expect(frame.locator("#code")).to_have_text(code)
            press(frame, "Submit the HIT")
            expect(frame.get_by_text("HIT submitted")).to_be_visible()
        assert collect(market).matched == 3
        pay(market)
        assert sorted(p.worker for p in site.standin.truth().payments if p.kind == "reward") == [
            "AONE",
            "ATHREE",
            "ATWO",
        ]
        tables = exported(site.workspace)
    assert set(tables["participants"].status) == {"complete"}
    actions = tables["actions"].merge(tables["participants"])
    documents = [["label_doc", "music"], ["label_doc", "travel"]]
    assert {name: rows[["action", "label"]].values.tolist() for name, rows in actions.groupby("condition")} == {
        "passive-doc": documents,
        "active-doc": documents,
        "dualist": [*documents, ["label_word", "cooking"], ["volunteer_word", "music"]],
    }
    assert list(actions[actions.action != "label_doc"].item) == [clicked, "guitar"]


def test_a_trial_works_in_a_cross_site_frame_with_cookies_and_storage_blocked(tmp_path, browser):
    (tmp_path / "profile/Default").mkdir(parents=True)
    (tmp_path / "profile/Default/Preferences").write_text(
        '{"profile": {"default_content_setting_values": {"cookies": 2}}}'
    )
    blocking = browser.browser_type.launch_persistent_context(tmp_path / "profile", **launch_options())
    folder = write_study(tmp_path / "study", conditions=[FULL], recruitment=ONE_EACH | {"marketplace": "mturk"})
    with blocking, served(folder) as site:
        launched(site)
        page = blocking.new_page()
        frame = accept_hit(page, site, "AONE")
        start_trial(frame)
        probe = "() => { try { return sessionStorage.length } catch (error) { return error.name } }"
        assert frame.locator("body").evaluate(probe) == "SecurityError"
        type_word(frame, "Music", "guitar")
        saved(frame)
        page.reload()
        expect(frame.get_by_role("button", name="Remove guitar")).to_be_visible()
        run_out_the_clock(frame, site)
        assert len(read_code(frame)) == 10


@pytest.mark.parametrize("agrees", [True, False])
def test_prolific_gets_its_participant_back(tmp_path, page, agrees):
    with served(write_study(tmp_path, conditions=[FULL], recruitment=ONE_EACH | {"marketplace": "prolific"})) as site:
        market = launched(site)
        page.goto(site.standin.url)
        press(page, "Take part")
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Open the study").click()
        study = opened.value
        if agrees:
            start_trial(study)
            label(study, 0, "Music")
            run_out_the_clock(study, site)
            read_code(study)
            assert study.locator(".code strong").all_inner_texts() == [
                completion_code(site.workspace.store.keys.secret)
            ]
        else:
            press(study, "No, thank you")
        study.get_by_role("link", name="Finish and go back").click()
        study.wait_for_url(f"{site.standin.url}/**")
        pay(market)
        assert [p.cents for p in site.standin.truth().payments if p.kind == "reward"] == ([100] if agrees else [])


def test_withdrawing_on_a_link_gives_a_reference_that_the_link_leads_back_to(tmp_path, page):
    recruitment = ONE_EACH | {"link": {"single_use": True}}
    with served(write_study(tmp_path, conditions=[FULL], recruitment=recruitment)) as site:
        client = launched(site).client
        link = f"{site.url}/join?{urlsplit(client.batches()[0].links[0]).query}"
        page.goto(link)
        start_trial(page)
        page.get_by_text("Withdraw", exact=True).click()
        press(page, "Withdraw from the study")
        reference = site.workspace.store.keys.reference("p0001")
        expect(page.locator("#reference")).to_have_text(reference)
        expect(page.locator("main")).to_contain_text("You are owed $0.25")
        page.goto(link)
        expect(page.locator("#reference")).to_have_text(reference)


def test_someone_who_loses_the_tab_opens_their_link_late_and_finds_a_code_and_their_pay(tmp_path, page):
    recruitment = ONE_EACH | {"link": {"single_use": True}}
    with served(write_study(tmp_path, conditions=[FULL], recruitment=recruitment)) as site:
        market = launched(site)
        link = f"{site.url}/join?{urlsplit(market.client.batches()[0].links[0]).query}"
        page.goto(link)
        start_trial(page)
        page.route("**/sync", lambda route: route.abort())
        type_word(page, "Music", "guitar")
        page.goto("about:blank")
        page.unroute("**/sync")
        with site.workspace.store.write() as session:
            session.execute(update(Trial).values(expires_at=0))

        page.goto(link)
        expect(page.locator("#owed")).to_contain_text("You will be paid $0.25")
        expect(page.locator("#code")).to_have_text(site.workspace.store.keys.reference("p0001"))
        assert pay(market).statements[0].paid_cents == 25
