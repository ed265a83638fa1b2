import asyncio
import re
from urllib.parse import urljoin

import httpx
import pytest

from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.live_scores import outcome_curves
from crowdtrial.study.store import log
from crowdtrial.study.web.app import create_app
from crowdtrial.study.web.dashboard import PASSWORD_VARIABLE

SIGNED_IN = ("anyone", "dummy-password")
PAGES = ["/dashboard", "/dashboard/trials/p0001", "/dashboard/style.css"]


def get(world, path, auth=SIGNED_IN):
    async def fetch():
        transport = httpx.ASGITransport(create_app(world.workspace, world.clock))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return await client.get(path, auth=auth)

    return asyncio.run(fetch())


def teach(world, name, *scores):
    visitor = world.finish(world.follow_link(name), scores[-1][1])
    entries = [log.LogEntry(f"s{seconds}", "score", "accuracy", seconds, {"value": value}) for seconds, value in scores]
    entries.append(log.LogEntry("w", "action", "volunteer_word", 12, {"item": "<b>bold</b>\x1b[2J"}))
    with world.workspace.store.write() as session:
        log.append(session, world.participant(visitor).trial.id, entries)
    return visitor


@pytest.fixture
def world(make_live_world, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, SIGNED_IN[1])
    world = make_live_world("link", conditions=[{"name": "<i>a</i>"}])
    launch(world.market)
    world.visitor = teach(world, "ada-lovelace", (0, 0.25), (90, 0.789))
    return world


def test_every_page_needs_the_password_and_without_one_there_are_none(world, monkeypatch):
    for path in PAGES:
        for auth in (None, ("anyone", "wrong"), ("anyone", "wröng")):
            refused = get(world, path, auth)
            assert (refused.status_code, refused.headers["www-authenticate"][:5]) == (401, "Basic")
    assert get(world, "/dashboard/trials/p9999").status_code == 404
    monkeypatch.setenv(PASSWORD_VARIABLE, "")
    assert get(world, "/dashboard", ("", "")).status_code == 404


def test_pages_hide_live_outcomes_and_identities_and_keep_text_as_text(world):
    world.pay()
    for path in PAGES[:2]:
        hidden, shown = get(world, path).text, get(world, f"{path}?outcomes=show").text
        assert ("0.789" in hidden, "0.789" in shown) == (False, True)
        for unwanted in ("ada-lovelace", world.visitor.token, world.visitor.code, "<i>", "<b>", "\x1b", "style="):
            assert unwanted not in shown
        for link in re.findall(r'href="([^":]+)"', hidden):
            assert not link.startswith("/")
            assert get(world, urljoin(path, link)).status_code == 200
    assert all(text in get(world, "/dashboard").text for text in ("1 of 2", "$1.00", "$20.00"))


def test_a_curve_is_the_mean_of_each_usable_trials_latest_score(make_world):
    world = make_world("link", per_condition=3, conditions=[{"name": "a"}])
    launch(world.market)
    teach(world, "one", (0, 0.2), (60, 0.6)), teach(world, "two", (0, 0.2), (120, 0.4), (180.4, 1.0))
    world.set(teach(world, "spammer", (0, 0.0)), excluded=True)
    curve = dict(outcome_curves(world.workspace)["a"])
    assert [curve[seconds] for seconds in (57, 60, 177, 180)] == pytest.approx([0.2, 0.4, 0.5, 0.8])


def test_past_the_limit_a_right_guess_looks_like_a_wrong_one_until_time_has_passed(world):
    now = [world.clock()]
    app = create_app(world.workspace, lambda: now[0])

    async def statuses(address, *passwords):
        transport = httpx.ASGITransport(app, client=(address, 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return [(await client.get(PAGES[2], auth=("anyone", word))).status_code for word in passwords]

    assert asyncio.run(statuses("127.0.0.1", *["wrong"] * 61, SIGNED_IN[1])) == [401] * 60 + [429, 429]
    assert asyncio.run(statuses("127.0.0.2", SIGNED_IN[1])) == [200]
    now[0] += 2
    assert asyncio.run(statuses("127.0.0.1", SIGNED_IN[1])) == [200]


@pytest.mark.parametrize("auth", [None, ("anyone", "wrong")])
def test_the_page_for_a_wrong_password_says_what_to_do(world, auth):
    response = get(world, "/dashboard", auth)
    assert response.status_code == 401 and response.headers["WWW-Authenticate"].startswith("Basic")
    assert PASSWORD_VARIABLE in response.text and SIGNED_IN[1] not in response.text
