"""Whoever opens someone else's link gets nothing of theirs, and those who rightly come back get in."""

import pytest

from crowdtrial.study.simulation.browser import code_on, has_button
from crowdtrial.study.store.models import ParticipantStatus
from devtools.studies import write_study
from tests.support.site import FULL, Visitor, open_site

ELSEWHERE = "begun in another browser"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("study"), conditions=[FULL], pages={"survey": []})
    with open_site(folder) as opened:
        yield opened


def opens(site, link, browser=None):
    browser = browser or site.browser.another()
    return Visitor(site, browser.request("GET", link), browser)


def placed(site):
    return sum(person.sequence is not None for person in site.workspace.store.records().participants)


def test_a_guessed_id_shows_no_code_and_no_address(site):
    owner = site.started("1001")
    during = opens(site, "/join?id=1001").page
    code = code_on(owner.finish().page)
    after = opens(site, "/join?id=1001", site.join("1002").browser).page
    for page in (during, after):
        assert ELSEWHERE in page.text and not page.history and not has_button(page, "withdraw")
        assert code not in page.text and owner.token[:20] not in page.text + str(page.headers)
    assert code_on(site.join("1001").page) == code_on(opens(site, owner.url).page) == code != ""


def test_opening_a_link_before_or_after_its_owner_neither_keeps_them_out_nor_lets_anyone_in(site):
    early, owner, late = opens(site, "/join?id=2001"), site.join("2001"), opens(site, "/join?id=2001")
    owner.press("consent").press("start").finish()
    for stranger in (early, late):
        assert stranger.reload().status_code == 404
        for step in ("withdraw", "consent"):
            assert stranger.browser.request("POST", stranger.url, data={"step": step}).status_code == 404
        assert ELSEWHERE in opens(site, "/join?id=2001", stranger.browser).page.text
    assert owner.row.status is ParticipantStatus.COMPLETE


def test_someone_who_only_looked_on_a_phone_can_take_part_elsewhere_and_then_move_by_the_address(site):
    phone = opens(site, "/join?id=3001")
    laptop = opens(site, "/join?id=3001").press("consent")
    assert has_button(opens(site, laptop.url, phone.browser).page, "start")


def test_people_with_different_ids_can_share_a_browser(site):
    browser = site.browser.another()
    urls = [opens(site, f"/join?id={name}", browser).press("consent").url for name in ("4001", "4002")]
    assert [opens(site, f"/join?id={name}", browser).url for name in ("4001", "4002")] == urls != urls[::-1]


@pytest.mark.parametrize("link", ["/join", "/join?id=5001"])
def test_two_tabs_that_open_at_once_get_one_place(site, link):
    before = placed(site)
    first, second = opens(site, link), opens(site, link)  # Neither request had the other's cookie.
    first.browser = second.browser
    pages = [tab.press("consent").page for tab in (first, second, first)]
    assert {page.url.path for page in pages} == {second.url} and has_button(pages[0], "start")
    assert placed(site) == before + 1
    assert "possible_repeat" not in [entry.name for entry in second.log]


def test_a_visitor_whose_browser_keeps_no_cookie_takes_part_and_is_flagged(site):
    visitor = opens(site, "/join")
    visitor.browser = site.browser.another()
    assert has_button(visitor.press("consent").page, "start")
    assert "possible_repeat" in [entry.name for entry in visitor.log]


def test_no_script_or_other_site_can_read_the_cookie(site):
    page = site.browser.another().request("GET", "/join", headers={"x-forwarded-proto": "https"})
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(page.headers["set-cookie"].split("; "))


@pytest.mark.parametrize(
    ("marketplace", "query"),
    [
        ("mturk", "workerId=A1&assignmentId={secret}&hitId=H1"),
        ("prolific", f"PROLIFIC_PID={'a' * 24}&SESSION_ID={{secret}}&STUDY_ID={'b' * 24}"),
    ],
)
def test_a_marketplaces_link_leads_back_on_any_device_and_a_worker_id_alone_does_not(tmp_path, marketplace, query):
    with open_site(write_study(tmp_path, conditions=[FULL], recruitment={"marketplace": marketplace})) as site:
        own, guessed = (f"/join?{query.format(secret=digit * 24)}" for digit in "12")
        worker = opens(site, own)
        assert "set-cookie" not in worker.page.headers and "cookie" not in worker.page.text
        worker.press("consent")
        assert opens(site, own).url == worker.url
        assert opens(site, guessed).url == "/join"
