"""What stands between `launch --live` and real money. The marketplace is a stand-in on loopback."""

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import Refused
from crowdtrial.study.designs.protocol import protocol_hash
from crowdtrial.study.payment.pay import plan_payments
from crowdtrial.study.recruitment.check import Level, check_study
from crowdtrial.study.recruitment.launch import launch, stop
from crowdtrial.study.teaching.learning.plugins import LEARNERS
from crowdtrial.study.workspace import open_workspace
from tests.support.commands import command, command_json
from tests.support.recruiting import edit_study, write_study


def problems(world):
    return {finding.topic: finding.text for finding in check_study(world.market) if finding.level is Level.PROBLEM}


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_a_live_launch_needs_a_yes_and_then_freezes_the_design(make_live_world, marketplace):
    world = make_live_world(marketplace)
    declined = command("launch", world.folder, "--live", answer="n\n")
    assert "real money, up to $20.00" in declined.output
    assert ("permanent closure" in declined.output) == (marketplace == "mturk")
    assert (world.places(), world.run().frozen, world.run().admitting) == ([], None, False)

    assert command("launch", world.folder, "--live", answer="y\n").exit_code == 0
    assert world.places() == [4]
    assert world.run().frozen["plan"] == world.workspace.study.plan.model_dump(mode="json")
    assert "Say which you mean" in str(command("status", world.folder).exception)
    assert command_json("status", world.folder, "--live")["frozen_hash"] == world.run().frozen["hash"]


def test_the_sandbox_needs_no_cap_and_keeps_its_own_books(make_live_world):
    world = make_live_world("mturk", payment={})
    with open_workspace(world.folder, Mode.SANDBOX) as sandbox:
        assert "another study, mode or database" in str(command("launch", world.folder, "--sandbox").exception)
        world.health["study"] = sandbox.store.keys.identity
    assert command_json("launch", world.folder, "--sandbox")["added"] == 4
    held = [command_json("status", world.folder, mode)["money"]["held"] for mode in ("--sandbox", "--live")]
    assert held == [480, 0]


def test_each_problem_is_named(make_live_world):
    world = make_live_world("prolific", standin={"balance_cents": 620})
    assert problems(world) == {"account": problems(world)["account"]}
    assert "the study needs $6.21" in problems(world)["account"]

    world.edit("payment.budget_cents", 620)
    assert "at least 621" in problems(world)["budget"]
    world.edit("pages.contact", "Replace me")
    assert "pages.contact" in problems(world)["consent"]
    world.edit("payment.reward_cents", 66)
    assert "$7.92 an hour, under Prolific's floor of $8.00. Set payment.reward_cents to 67" in problems(world)["pay"]
    assert "other settings" in problems(world)["server"]
    world.health = ["not", "ours"]
    assert "another study" in problems(world)["server"]
    world.edit("recruitment.public_url", world.served.url.replace("http:", "https:"))
    assert "does not answer" in problems(world)["server"]

    assert "not ready" in str(command("check", world.folder, "--live").exception)
    assert command("launch", world.folder, "--live", "--yes").exit_code == 1
    assert world.places() == []


def test_a_live_launch_needs_a_cap(make_live_world):
    world = make_live_world("link", payment={})
    with pytest.raises(UserError, match="needs a cap"):
        launch(world.market)


def test_a_pilot_or_a_refused_launch_freezes_nothing(make_live_world):
    world = make_live_world("mturk", standin={"balance_cents": 130})
    launch(world.market, pilot=1)
    with pytest.raises(Refused):
        launch(world.market)
    assert world.run().frozen is None


def test_a_change_to_the_frozen_design_is_refused_with_the_reason(make_live_world):
    world = make_live_world("link")
    launch(world.market)
    original = (world.folder / "study.toml").read_text()
    for key, value, reason in [
        ("task.minutes", 4, "task.minutes was 3.0 and is now 4.0"),
        ("recruitment.per_condition", 3, "the quota of a was 2 and is now 3"),
        ("conditions.1.documents", "uncertain", "conditions.b.documents was random and is now uncertain"),
        ("conditions.1.name", "c", r'conditions was \["a", "b"\]'),
        ("corpus.test_fraction", 0.5, "the corpus, or its split"),
        ("payment.reward_cents", 90, "payment.reward_cents was 100"),
    ]:
        (world.folder / "study.toml").write_text(original)
        world.edit(key, value)
        with pytest.raises(UserError, match=reason):
            world.workspace.check_protocol()
    with pytest.raises(UserError, match="reward_cents was 100"):
        launch(world.market)
    assert plan_payments(world.market).dues == []
    stop(world.market)
    assert not world.run().admitting


@pytest.mark.parametrize(
    ("key", "value"),
    [("payment.budget_cents", 9), ("plan.max_outage_seconds", 1), ("pages.contact", "x"), ("corpus.credit", "x")],
)
def test_what_is_not_design_may_change(tmp_path, key, value):
    before = protocol_hash(load_study(write_study(tmp_path)))
    edit_study(tmp_path, key, value)
    assert protocol_hash(load_study(tmp_path)) == before


def test_a_live_launch_refuses_a_learner_that_fails(make_live_world, monkeypatch):
    world = make_live_world("prolific")
    monkeypatch.setitem(LEARNERS, "balanced", lambda pool, lesson: 1 / 0)
    refused = command("launch", world.folder, "--live", "--yes")
    assert "ZeroDivisionError" in refused.output and "learner" in str(refused.exception)
    assert (world.places(), world.run().frozen) == ([], None)
