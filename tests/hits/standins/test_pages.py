"""The stand-ins' pages in Chromium, with a one-page study on loopback in place of the trial server."""

from html import escape

import pytest
from playwright.sync_api import expect

from crowdtrial.config.modes import Mode
from crowdtrial.hits.addresses import completion_code
from crowdtrial.hits.arrival import Entrance
from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.hits.policy import policy_for
from crowdtrial.hits.standins.loopback import serve
from crowdtrial.hits.standins.pages import HTML
from crowdtrial.hits.standins.wire import Reply
from tests.hits.rig import SECRET

TITLE = "Teach <b>a</b> computer & more"


@pytest.fixture
def start(make_rig, page):
    rigs = []

    def study(request):
        (rig,) = rigs
        arrival = policy_for(rig.settings).read_arrival(
            request.fields, Entrance(Mode.REHEARSAL, SECRET, rig.standin.url)
        )
        if arrival is None:
            return Reply(200, b"A preview", HTML)
        back = policy_for(rig.settings).way_back(arrival, "K7PQ", Entrance(Mode.REHEARSAL, SECRET, rig.standin.url))
        fields = "".join(f'<input type="hidden" name="{name}" value="{value}">' for name, value in back.fields.items())
        form = f'<form method="post" action="{back.url}">{fields}<button>Hand in</button></form>'
        return Reply(200, f'Hello {arrival.worker} {form}<a href="{escape(back.url)}">Go back</a>'.encode(), HTML)

    with serve(study, 0) as url:

        def start(marketplace, **table):
            rigs.append(make_rig(marketplace, http=True, **table))
            batch = rigs[0].publish(title=TITLE, entry_url=f"{url}/join")
            page.goto(rigs[0].standin.url)
            expect(page.get_by_role("heading", name=TITLE)).to_be_visible()
            return rigs[0], batch

        yield start


def handed_in(rig, batch):
    return [(each.status, each.code) for each in rig.market.submissions(batch.id)]


def test_a_framed_hit_from_preview_through_return_to_submission(start, page):
    rig, batch = start("mturk")
    frame = page.frame_locator("iframe")
    for button in (page.get_by_role("button", name="Return"), frame.get_by_role("button", name="Hand in")):
        page.get_by_role("link", name="Preview").click()
        expect(frame.get_by_text("A preview")).to_be_visible()
        page.get_by_role("button", name="Accept").click()
        button.click()
    expect(frame.get_by_text("HIT submitted")).to_be_visible()
    assert handed_in(rig, batch) == [(SubmissionStatus.SUBMITTED, "K7PQ")]


def test_a_link_and_code_hit_shows_its_link_only_once_accepted(start, page):
    rig, batch = start("mturk", hit="link-and-code")
    frame = page.frame_locator("iframe")
    page.get_by_role("link", name="Preview").click()
    expect(frame.get_by_role("heading", name=TITLE)).to_be_visible()
    expect(frame.get_by_role("link")).to_be_hidden()
    page.get_by_role("button", name="Accept").click()
    with page.context.expect_page() as opened:
        frame.get_by_role("link", name="Open the study").click()
    expect(opened.value.get_by_text("Hello AVISITOR00001")).to_be_visible()
    frame.get_by_label("completion code").fill("k7pq")
    frame.get_by_role("button", name="Submit the HIT").click()
    expect(frame.get_by_text("HIT submitted")).to_be_visible()
    assert handed_in(rig, batch) == [(SubmissionStatus.SUBMITTED, "k7pq")]


def test_a_compensation_hit_is_one_click_and_hidden_from_others(start, page):
    rig, _ = start("mturk")
    batch = rig.market.publish_compensation("sorry", ["AUNLUCKY"], 75, "Our server failed.")
    page.reload()
    expect(page.get_by_role("article")).to_have_count(1)
    page.get_by_label("You are").fill("AUNLUCKY")
    page.get_by_role("button", name="Switch").click()
    page.get_by_role("article").filter(has_text="Our server failed.").get_by_role("link").click()
    page.get_by_role("button", name="Accept").click()
    page.frame_locator("iframe").get_by_role("button", name="Submit the HIT").click()
    expect(page.frame_locator("iframe").get_by_text("HIT submitted")).to_be_visible()
    assert handed_in(rig, batch) == [(SubmissionStatus.SUBMITTED, "")]


def test_a_prolific_study_from_its_listing_to_its_completion_link(start, page):
    rig, batch = start("prolific")
    page.get_by_role("button", name="Take part").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the study").click()
    opened.value.get_by_role("link", name="Go back").click()
    expect(opened.value.get_by_text("Awaiting review")).to_be_visible()
    assert handed_in(rig, batch) == [(SubmissionStatus.SUBMITTED, completion_code(SECRET))]


def test_a_single_use_link_leads_to_the_study(start, page):
    _, batch = start("link", single_use=True)
    page.get_by_role("button", name="Follow your link").click()
    expect(page).to_have_url(batch.links[0])
