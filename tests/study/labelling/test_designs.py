"""Shares, seats and blocks."""

from collections import Counter

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study import api
from crowdtrial.study.participants.quotas import sequence_counts
from crowdtrial.study.recruitment.check import corpus_findings, refuse_if_unready
from crowdtrial.study.recruitment.check_summary import corpus_lines, design_notes
from crowdtrial.study.recruitment.screening import override
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.summaries import short_items_line
from crowdtrial.study.workspace import open_workspace
from tests.support.labelling import ATTENTION, QUESTIONS, Labeller, documents, write_labelling
from tests.support.site import open_site

TWO = [{"name": "alone"}, {"name": "helped", "suggestions": "before"}]
WITHIN = {"within": ["conditions"]}


def blocks_of(visitor, count, **how):
    return [Labeller(visitor.reload() and visitor.press("start")).finish(**how) for _ in range(count)]


def test_the_seat_of_someone_who_leaves_or_is_excluded_goes_to_the_next_person(tmp_path):
    folder = write_labelling(
        tmp_path, rows=documents(6), task={"items_per_person": 2}, recruitment={"per_condition": 3}
    )
    with open_site(folder) as site:
        ann, bob, cat = (Labeller(site.started(name)) for name in ("ann", "bob", "cat"))
        anns, cats, bobs_first = ann.finish(), cat.finish(), bob.shown["text"]
        assert "no place left" in site.join("dan").page.text
        site.clock.sleep(46 * 60)
        eves = Labeller(site.started("eve")).finish()
        assert eves[0] == bobs_first
        assert sorted(anns + cats + eves) == sorted(row["text"] for row in documents(6))

        for person in (ann, cat):
            override(site.workspace, person.visitor.row.pseudonym, True, "spam")
        assert Labeller(site.started("fay")).finish() == anns
        override(site.workspace, ann.visitor.row.pseudonym, False, "not spam after all")
        assert "The quota is higher by 1," in short_items_line(study_status(site.workspace, site.clock.now))
        assert Labeller(site.started("gus")).finish() == cats
        with site.workspace.store.read() as session:
            full = sequence_counts(session, {"only": 3}, site.clock.now)["only"]
        assert full.usable == full.quota == 4


def test_a_rehearsal_with_drop_outs_and_spammers_gives_each_item_its_raters_and_pays_by_score(tmp_path):
    task = {"items_per_person": 12, "raters": 5, "attention": ATTENTION, "not_sure": True}
    settings = {"conditions": TWO, "recruitment": {"per_condition": 10}, "payment": {"score_bonus_cents": 120}}
    with api.open_study(write_labelling(tmp_path, rows=documents(24), task=task, **settings)) as study:
        done = study.rehearse()
    assert sum(each.dropped for each in done.conditions.values()) > 0
    assert sum(each.excluded for each in done.conditions.values()) > 0
    actions, people = (pd.read_csv(tmp_path / f"tables/{name}.csv") for name in ("actions", "participants"))
    screened = pd.read_csv(tmp_path / "report/tables/screening.csv")
    kept = actions[~actions.attention & actions.participant.isin(screened.participant[~screened.excluded])]
    kept = kept.merge(people[["participant", "condition"]])
    assert Counter(kept.groupby(["condition", "item"]).size()) == {5: 48}
    right = (kept.label == kept.gold).groupby(kept.participant).sum()
    paid = {each.participant: each for each in done.statements}
    assert {name: paid[name].paid_cents for name in right.index} == (140 + 10 * right).to_dict()


def test_nobody_meets_an_item_twice_and_practice_changes_no_scored_block(tmp_path):
    task = {
        "sample": 3,
        "attention": [*ATTENTION, {"text": "Choose Bad again.", "answer": "Bad"}],
        "attention_per_block": 1,
    }
    practice = {"condition": "alone", "sample": 2, "practice": True}
    scored = [{"condition": "alone"}, {"condition": "helped"}]
    sequences = [{"name": "trained", "blocks": [practice, *scored]}, {"name": "cold", "blocks": scored}]
    settings = {"conditions": TWO, "design": {"sequences": sequences}, "questionnaires": QUESTIONS}
    with open_site(write_labelling(tmp_path, rows=documents(10), task=task, **settings)) as site:
        people = [site.join(name).press("consent") for name in ("ann", "bob")]
        met = {each.row.sequence: blocks_of(each, len(each.row.trials)) for each in people}
        tables = site.tables()
    assert [len(texts) for texts in met["trained"]] == [2, 4, 4]
    assert len({text for texts in met["trained"] for text in texts}) == 10
    assert met["trained"][1:] == met["cold"]
    assert Counter(tables["answers"].query("question == 'hard'").block) == {1: 2 + 3, 2: 3 + 3, 3: 3}


def test_items_come_again_only_if_the_file_asks(tmp_path):
    with open_site(write_labelling(tmp_path, task={"repeat_items": True}, conditions=TWO, design=WITHIN)) as site:
        first, second = blocks_of(site.join().press("consent"), 2)
    assert first == second == [row["text"] for row in documents()]


@pytest.mark.parametrize(("choice", "passes"), [(0, False), (1, True)])
def test_a_practice_block_gives_feedback_and_has_a_pass_mark(tmp_path, choice, passes):
    practice = {"feedback": True, "items": ["secret1", "secret3"], "pass_mark": 0.5}
    with open_site(write_labelling(tmp_path, task={"sample": 2}, design={"practice": practice})) as site:
        assert not design_notes(site.workspace.study)
        ann = Labeller(site.started())
        assert ann.do("label", choice=choice).shown["feedback"]["gold"] == {"label": ["1"]}
        ann.finish(lambda text: 0)
        assert ("Start the task" in ann.visitor.reload().text) == passes
        if passes:
            scored = Labeller(ann.visitor.press("start"))
            assert scored.steps == ["label"]
            assert sorted(scored.finish()) == ["Text 0 is <b>fine</b>.", "Text 2 is <b>fine</b>."]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (
            {"task": {"items_per_person": 3, "raters": 10}},
            "take 14 people in each condition, and the quota is 10. Set .* to 14",
        ),
        (
            {"conditions": TWO, "design": WITHIN, "task": {"items_per_person": 2, "raters": 11}},
            "take 12 people in each sequence",
        ),
        ({"task": {"raters": 13}}, "take 13 people"),
        ({"conditions": TWO, "design": WITHIN}, "Block 2 of 'alone.helped' has 0 items that the person has not met"),
        ({"conditions": TWO, "design": WITHIN, "task": {"sample": 3}}, "has 1 items .* and needs 3"),
        (
            {"task": {"items_per_person": 1}, "rows": [*documents(3), documents()[3] | {"label": ""}]},
            "can give someone no item with a gold label, which its bonus needs",
        ),
    ],
)
def test_check_finds_a_design_that_cannot_be_dealt(tmp_path, settings, problem):
    with open_workspace(write_labelling(tmp_path, **settings)) as workspace, pytest.raises(UserError, match=problem):
        refuse_if_unready(corpus_findings(workspace))


@pytest.mark.parametrize(("outcome", "warnings"), [("label_accuracy", 1), ("over_reliance", 1), ("agreement", 0)])
def test_register_warns_of_a_primary_outcome_that_lacks_its_gold_labels(tmp_path, outcome, warnings):
    rows = [*documents(3), documents()[3] | {"label": ""}]
    write_labelling(tmp_path, rows=rows, task={"items_per_person": 1}, plan={"primary_outcome": outcome})
    with api.open_study(tmp_path) as study:
        assert sum("which its primary outcome needs" in each for each in study.register().warnings) == warnings


@pytest.mark.parametrize("design", [{}, WITHIN])
def test_check_says_when_its_counts_are_of_one_block_among_several(tmp_path, design):
    with open_workspace(write_labelling(tmp_path, conditions=TWO, design=design, task={"sample": 2})) as workspace:
        assert ("items of one block" in corpus_lines(workspace)[-1]) == bool(design)
