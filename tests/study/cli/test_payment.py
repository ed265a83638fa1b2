"""From launch to forget, as a researcher types it."""

import time

import pytest

from crowdtrial.config.load import load_study
from crowdtrial.study.payment.rules.costs import cost_per_participant_cents, estimate_cost
from crowdtrial.study.payment.rules.terms import pay_terms_of
from crowdtrial.study.recruitment.reset_rehearsal import reset_rehearsal
from tests.support.commands import command, command_json
from tests.support.recruiting import HOUR, LONG_REASON, MARKETPLACES, write_study


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_a_whole_study_never_prints_a_worker_id(make_world, marketplace, monkeypatch):
    monkeypatch.setattr("crowdtrial.study.recruitment.screening.refresh_exclusions", lambda *_, **__: None)
    world, printed = make_world(marketplace, now=time.time() - HOUR, payment={"best_bonus_cents": 200}), []

    def run(name, *options, answer=None):
        result = command(name, world.folder, *options, answer=answer)
        printed.append(result.output + str(result.exception))
        assert result.exit_code == (answer == "n\n"), printed[-1]
        assert result.exit_code or "--json" in options or result.stdout.splitlines()[-1].startswith("Next: crowdtrial")
        return result.output

    assert ("Share this link: http://" in run("launch")) == (marketplace == "link")
    world.now = time.time() - HOUR / 2
    good, bad = world.work(1, 0.8), world.work(2, 0.9)
    counts = command_json("collect", world.folder)
    assert (counts["submissions"], counts["matched"], counts["unmatched"]) == (2, 2, 0)
    assert run("review").count("approve (proposed)") == 2
    run("review", "--reject", bad.name, "--reason", LONG_REASON, answer="n\n")
    assert command_json("review", world.folder)["reject"] == 0
    assert "1 to approve, 1 to reject" in run("review", "--reject", bad.name, "--reason", LONG_REASON, "--yes")

    run("stop")
    assert "Best-score bonuses" in run("pay", "--dry-run")
    run("pay", answer="n\n")
    assert not world.received()
    for _ in range(2):
        paid = run("pay", "--bonus", f"{good.name}=35", "--reason", "For your comments", "--yes")
        counts = (
            "0 paid, 1 nothing owed, 1 waiting" if marketplace == "prolific" else "1 paid, 1 nothing owed, 0 waiting"
        )
        assert f"{counts}, 0 failed" in paid
    assert world.received() == {good.worker: 335}
    world.wait(HOUR), world.pay()  # Prolific has shown the bonuses by then.
    assert command_json("pay", world.folder)["people"][0]["paid_cents"] == 335

    assert "stopped" in run("status")
    assert "consented" in run("status", "--participant", good.name)
    run("status", "--json"), run("review", "--json"), run("collect")
    if marketplace == "link":
        assert "$3.35" in run("status") and "is left for you to pay" in run("pay", "--paid", good.name)
    assert "out of reach" in run("forget", good.worker, "--yes")
    assert not [text for text in printed if good.worker in text or bad.worker in text]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["pay", "--bonus", "p0001=1.50", "--reason", "x"], "whole cents"),
        (["pay", "--bonus", "p0001=150"], "needs a reason"),
        (["pay", "--bonus", "p0404=150", "--reason", "x"], "not in this study"),
        (["pay", "--paid", "best-0"], "No open payment"),
        (["review", "--reject", "p0404", "--reason", "x"], "No submission"),
        (["collect", "--from", "missing.csv"], "Cannot read"),
        (["status", "--participant", "p0404"], "no participant 'p0404'"),
    ],
)
def test_a_mistake_gets_a_message(make_world, options, message):
    assert message in str(command(options[0], make_world("link").folder, *options[1:]).exception)


def test_launch_clears_a_simulated_rehearsal_and_asks_before_clearing_any_other(make_world):
    world = make_world("prolific", now=time.time())
    reset_rehearsal(world.workspace, simulated=True)
    world.market.client.account()
    assert "last rehearsal were deleted" in command("launch", world.folder).output
    assert not world.run().simulated
    world.work(1)

    world.edit("recruitment.marketplace", "link")
    assert 'launched with recruitment.marketplace = "prolific"' in str(command("pay", world.folder).exception)
    assert command("launch", world.folder, answer="n\n").exit_code == 1
    assert len(world.market.snapshot().people) == 1
    assert command_json("launch", world.folder, "--yes")["added"] == 4
    assert world.market.snapshot().people == []


def test_the_cost_and_the_terms(tmp_path):
    payment = {"reward_cents": 160, "best_bonus_cents": 200, "score_bonus_cents": 50}
    study = load_study(write_study(tmp_path, per_condition=25, payment=payment))
    assert cost_per_participant_cents(study) == 192 + 60
    assert estimate_cost(study).total == 50 * 252 + 2 * 240 + 960
    assert estimate_cost(study, pilot=3).total == 3 * 252 + 58
    assert command_json("check", tmp_path)["cost_cents"]["total"] == estimate_cost(study).total
    for pilot in (False, True):
        terms = " ".join(pay_terms_of(study, pilot=pilot).sentences)
        assert [amount in terms for amount in ("$1.60", "$0.50", "$0.25", "$2.00")] == [True, True, True, not pilot]
