import pytest

from crowdtrial.study.payment.rules.statements import PaymentResult
from crowdtrial.study.simulation import worker
from crowdtrial.study.simulation.rehearsal import rehearse
from crowdtrial.study.simulation.virtual_clock import VirtualClock
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.support.site import FULL, exported

SMALL = {"conditions": [FULL | {"coaching": True}], "task": {"minutes": 0.7}}


def rehearsed(folder):
    with open_workspace(folder) as workspace:
        done = rehearse(workspace)
        return done, exported(workspace, done.now)


def test_processes_take_turns_in_order_of_time():
    clock, seen = VirtualClock(0), []

    def process(name, times):
        for time in times:
            yield time
            seen.append((name, clock()))

    assert list(clock.run([process("a", [2, 5]), process("b", [1, 2, 3])])) == [1, 0]
    assert seen == [("b", 1), ("a", 2), ("b", 2), ("b", 3), ("a", 5)]


@pytest.mark.parametrize(
    "recruitment",
    [{"marketplace": "mturk"}, {"marketplace": "prolific"}, {}, {"link": {"single_use": True}}],
    ids=["mturk", "prolific", "open link", "single-use links"],
)
def test_drop_outs_are_replaced_and_everyone_is_settled_with(tmp_path, monkeypatch, recruitment):
    for share, value in {"DROP_OUTS": 0.4, "WITHDRAWING_DROP_OUTS": 0.5, "DECLINERS": 0.15}.items():
        monkeypatch.setattr(worker, share, value)
    done, tables = rehearsed(write_study(tmp_path, **SMALL, seed=6, recruitment=recruitment | {"per_condition": 5}))
    people = tables["participants"].set_index("participant")
    assert done.counts["full"].usable == 5 and set(people.status) == {"complete", "incomplete", "withdrawn"}
    assert people.simulated.all()
    results = {outcome.participant: outcome.result for outcome in done.statements}
    assert {results[name] for name in people.index[people.status != "incomplete"]} == {PaymentResult.PAID}
    assert set(results.values()) == {PaymentResult.PAID, PaymentResult.NOTHING_OWED}


def test_the_same_seed_gives_the_same_tables_and_another_does_not(tmp_path):
    def files(name, seed):
        rehearsed(write_study(tmp_path / name, **SMALL, seed=seed, recruitment={"per_condition": 3}))
        return {path.name: path.read_bytes() for path in (tmp_path / name / "tables").iterdir()}

    first = files("one", 1)
    assert first == files("two", 1)
    assert first["actions.csv"] != files("one", 2)["actions.csv"]
    assert first == files("one", 1)


def test_a_study_that_cannot_fill_its_quota_still_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "DECLINERS", 1)
    monkeypatch.setattr("crowdtrial.study.simulation.rehearsal.MOST_WORKERS_PER_PLACE", 0)
    done, _ = rehearsed(write_study(tmp_path, **SMALL, recruitment={"per_condition": 10}))
    assert done.counts["full"].usable == 0 and len(done.statements) == 20
