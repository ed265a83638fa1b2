"""Three programs and three ways of being a person, in one study with a preset's plan. All of them label rightly.

The people are played by a browser that does not say it is automated, through the input events that theirs would give.
"""

import json
from contextlib import closing
from importlib.resources import files
from itertools import accumulate

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from crowdtrial.analysis import read_tables, screen
from crowdtrial.study.simulation.browser import trial_data
from devtools.studies import write_study
from tests.support.browser import launch_options
from tests.support.clicking import pass_time, run_out_the_clock, start_trial
from tests.support.servers import served
from tests.support.site import DOCUMENTS_ONLY, exported

TEXTS = 20
PAUSE = 30
"""Seconds on the moved clock: long, so that a busy machine's own delays do not count."""
CLASSES = ["cooking", "gardening", "travel", "music"]
_RECORDS = (files("crowdtrial.study.corpus") / "practice-model-written.jsonl").read_text("utf-8").splitlines()
GOLD = {record["text"]: CLASSES.index(record["label"]) for record in map(json.loads, _RECORDS)}


def click(page, button, label):
    button.click()


def glide(page, button, label):
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, box["y"] + box["height"] / 3, steps=3)
    page.mouse.down()
    page.mouse.up()


def key(page, button, label):
    page.keyboard.press(str(label + 1))


def tap(page, button, label):
    button.tap()


def read_aloud(page, button, label):
    """Screen readers click by script or put the pointer on the button. This reader also copies, to translate."""
    page.keyboard.press("Control+a")
    page.keyboard.press("Control+c")
    button.evaluate("button => button.click()") if label % 2 else button.click()


def send_keys(page, button, label):
    page.locator("body").dispatch_event("keydown", {"key": str(label + 1), "code": f"Digit{label + 1}"})


def take_trial(site, context, choose, pauses):
    """Labels a text after each pause, and skips to the end."""
    with closing(context):
        page = context.new_page()
        page.goto(f"{site.url}/join?id={choose.__name__}")
        start_trial(page)
        texts = page.locator(".document .text").all_text_contents()
        for position, (text, pause) in enumerate(zip(texts, pauses, strict=False)):
            pass_time(site, pause, page)
            choose(page, page.locator(".document").nth(position).locator(f"[data-label='{GOLD[text]}']"), GOLD[text])
        if len(pauses) > TEXTS:
            pass_time(site, pauses[-1], page)
            page.keyboard.press("Control+Enter")
        run_out_the_clock(page, site)
        expect(page.locator("#code")).to_be_visible()


def post_directly(site, pauses):
    with httpx.Client(trust_env=False, follow_redirects=True) as client:
        url = str(client.get(f"{site.url}/join?id=direct").url)
        client.post(url, data={"step": "consent"})
        data = trial_data(client.post(url, data={"step": "start"}))
        actions = [
            {
                "id": f"a{at}",
                "name": "label_doc",
                "seconds": seconds,
                "data": {"round": 0, "position": at, "label": GOLD[text]},
            }
            for at, (text, seconds) in enumerate(
                zip(data["reply"]["shown"]["documents"], accumulate(pauses), strict=False)
            )
        ]
        site.ahead += data["duration"]
        assert client.post(f"{url}/sync", json={"actions": actions, "finish": True}).json()["ended"]


@pytest.fixture(scope="module")
def verdicts(browser, tmp_path_factory):
    folder = write_study(
        tmp_path_factory.mktemp("bots"),
        conditions=[DOCUMENTS_ONLY],
        task={"minutes": 30, "documents_per_round": TEXTS},
        pages={"survey": []},
    )
    uneven = np.random.default_rng(1).lognormal(np.log(PAUSE), 0.5, TEXTS + 1).tolist()
    hiding = launch_options("--disable-blink-features=AutomationControlled")
    with served(folder) as site, closing(browser.browser_type.launch(**hiding)) as ordinary:

        def unmarked(**device):
            return ordinary.new_context(user_agent="Mozilla/5.0 Chrome", **device)

        take_trial(site, browser.new_context(), click, [PAUSE] * (TEXTS + 1))
        post_directly(site, uneven)
        take_trial(site, unmarked(), glide, uneven)
        take_trial(site, unmarked(), send_keys, uneven[:3])
        take_trial(site, unmarked(), key, uneven)
        take_trial(site, unmarked(has_touch=True), tap, uneven[:4])
        take_trial(site, unmarked(), read_aloud, uneven[:8])
        exported(site.workspace, site.clock())
    found = screen(read_tables(folder / "tables"))
    found.index = ["undisguised", "direct", "noisy", "in-page", "keyboard", "touch", "screen reader"]
    print(found.loc[:, "automation_signs":].to_string())
    assert found["docs"].tolist() == [TEXTS, TEXTS, TEXTS, 3, TEXTS, 4, 8]
    assert not found["wrong"].any()
    return found


@pytest.mark.parametrize(
    ("who", "signs", "rule"),
    [
        ("undisguised", "automation_flag, regular_timing", "automation"),
        ("direct", "no_script", "automation"),
        ("in-page", "untrusted_keys", ""),
        ("noisy", "", ""),  # docs/screening.md says that this one is missed
        ("keyboard", "", ""),
        ("touch", "", ""),
        ("screen reader", "", ""),
    ],
)
def test_who_shows_a_sign_and_who_is_excluded(verdicts, who, signs, rule):
    assert verdicts.loc[who, ["automation_signs", "rule"]].tolist() == [signs, rule]


def test_clicks_and_copies_are_counted_where_they_happen_and_nowhere_else(verdicts):
    counts = verdicts[["untrusted_clicks", "jump_clicks", "copies"]]

    assert counts.loc["undisguised", "jump_clicks"] >= TEXTS / 2
    assert counts.loc["screen reader"].all()
    assert not counts.loc[["noisy", "keyboard", "touch"]].any(axis=None)
