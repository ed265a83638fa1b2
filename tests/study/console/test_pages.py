"""What the console's pages show, and what they keep to themselves."""

import re

import pytest

from crowdtrial.hits.money import show
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.live_scores import outcome_curves
from crowdtrial.study.recruitment.participant_timeline import timeline
from crowdtrial.study.store import log
from tests.support.console import console_for

PAGES = ["", "/launch", "/people", "/comments", "/pay", "/files", "/study-file", "/history", "/trials/p0001"]


def teach(world, name, *scores):
    visitor = world.finish(world.follow_link(name), scores[-1][1])
    entries = [log.LogEntry(f"s{seconds}", "score", "accuracy", seconds, {"value": value}) for seconds, value in scores]
    word = {"item": "<b>bold</b>\x1b[2J", "label": "music", "round": 0, "pasted": False, "in_corpus": False}
    entries.append(log.LogEntry("w", "action", "volunteer_word", 12, word, 12))
    with world.workspace.store.write() as session:
        log.append(session, world.participant(visitor).trial.id, entries)
    return visitor


@pytest.fixture
def world(make_live_world):
    pages = {"consent": "Agreed.", "contact": "The lab.", "survey": [{"name": "comments", "question": "Well?"}]}
    world = make_live_world("link", conditions=[{"name": "<i>a</i>"}], pages=pages)
    launch(world.market)
    world.visitor = teach(world, "ada-lovelace", (0, 0.25), (90, 0.789))
    world.set(world.visitor, answers={"pages.survey": {"given": {"comments": "<b>Fun</b>, says ada-lovelace"}}})
    return world


@pytest.fixture
def researcher(world):
    with console_for(world.workspace) as opened:
        opened.sign_in()
        yield opened


def test_pages_hide_scores_and_identities_keep_text_as_text_and_link_only_to_pages(world, researcher):
    links = set()
    for path in PAGES:
        page = researcher.open(path)
        assert page.status_code == 200, page.text
        for unwanted in (
            "0.789",
            "ada-lovelace",
            world.visitor.token,
            world.visitor.code,
            "<i>",
            "<b>",
            "\x1b",
            "style=",
        ):
            assert unwanted not in page.text, path
        relative = re.findall(r'href="([^":]+)"', page.text)
        assert not any(link.startswith("/") for link in relative)
        links |= {page.url.join(link) for link in relative if "outcomes" not in link}
    assert all(researcher.request("GET", link).status_code == 200 for link in links)
    assert world.run().looks is None
    overview = researcher.open().text
    for text in ("1 of 2", "$20.00", "&lt;b&gt;Fun&lt;/b&gt;, says [worker-id]"):
        assert text in overview
    assert "Nobody in this study" in researcher.open("/trials/p9999").text
    assert "p0001" in researcher.open("/people?search=P0001&page=99").text
    assert "Nobody matches" in researcher.open("/people?search=zzz&page=x").text


@pytest.mark.parametrize("path", ["", "/trials/p0001"])
def test_a_look_at_the_scores_is_recorded(world, researcher, path):
    assert "0.789" in researcher.open(f"{path}?outcomes=show").text
    assert [look["finished"] for look in world.run().looks["looks"]] == [1]


def test_a_curve_is_the_mean_of_each_usable_trials_latest_score(make_world):
    world = make_world("link", per_condition=3, conditions=[{"name": "a"}])
    launch(world.market)
    teach(world, "one", (0, 0.2), (60, 0.6)), teach(world, "two", (0, 0.2), (120, 0.4), (180.4, 1.0))
    world.set(teach(world, "spammer", (0, 0.0)), excluded=True)
    curve = dict(outcome_curves(world.workspace)["a"])
    assert [curve[seconds] for seconds in (57, 60, 177, 180)] == pytest.approx([0.2, 0.4, 0.5, 0.8])


def test_a_curve_ends_with_the_longest_trial_and_one_score_makes_no_curve(make_world):
    world = make_world("link", per_condition=3, conditions=[{"name": "a"}])
    launch(world.market)
    teach(world, "one", (20, 0.2)), teach(world, "two", (30, 0.6))
    assert outcome_curves(world.workspace)["a"] == [(30, pytest.approx(0.4))]
    teach(world, "three", (0, 0.2), (42, 0.7))
    assert outcome_curves(world.workspace)["a"][-1] == (42, pytest.approx(0.5))


def test_the_overview_owes_a_reward_that_awaits_approval_and_keeps_its_sentences_apart(make_world):
    world = make_world("prolific")
    launch(world.market)
    world.work(1, 0.8)
    with console_for(world.workspace) as researcher:
        researcher.sign_in()
        overview = researcher.open().text
    reward = show(world.workspace.study.payment.reward_cents, "USD")
    assert f"<dt>Owed</dt><dd>{reward}</dd>" in overview
    assert re.search(r"Places on offer: \d+\.\n", overview)


def test_a_timeline_shows_short_answers_only_with_the_scores(world):
    given = {"answers": {"better": "tie", "why": "I am ada-lovelace"}, "systems": ["big", "small"], "gold": {}}
    with world.workspace.store.write() as session:
        log.append(session, world.participant(world.visitor).trial.id, [log.LogEntry("a", "action", "label", 5, given)])

    def detail(scores):
        [event] = [each for each in timeline(world.workspace, "p0001", scores=scores) if each.what == "label"]
        return event.detail

    assert detail(True) == "answers (better tie, why …), systems (big, small)"
    assert detail(False) == "answers (2), systems (2)"
