from dataclasses import replace

import pytest

from crowdtrial.analysis import read_tables, screen
from crowdtrial.study.recruitment import screening
from crowdtrial.study.recruitment.screening import refresh_exclusions
from crowdtrial.study.trials.maintenance import heartbeat
from tests.support.labelling import Labeller, write_labelling
from tests.support.site import open_site


@pytest.fixture
def groups(monkeypatch):
    """How many people each screening read."""
    sizes, real = [], screening._screen
    monkeypatch.setattr(screening, "_screen", lambda *given: (sizes.append(len(given[3])), real(*given)))
    return sizes


def test_each_person_is_screened_once_in_groups_of_a_bounded_size(site, groups, monkeypatch):
    monkeypatch.setattr(screening, "_AT_A_TIME", 2)
    idle = [site.started(f"idle{number}").finish() for number in range(3)]
    refresh_exclusions(site.workspace)
    refresh_exclusions(site.workspace)
    assert groups == [2, 1] and all(person.row.excluded for person in idle)


def test_a_new_plan_screens_again_and_a_server_with_the_old_one_leaves_that_alone(site, groups):
    site.started().finish()
    study = site.workspace.study
    edited = study.model_copy(update={"plan": study.plan.model_copy(update={"max_outage_seconds": 99})})
    refresh_exclusions(site.workspace, rules_are_current=False)
    refresh_exclusions(replace(site.workspace, study=edited))
    refresh_exclusions(site.workspace, rules_are_current=False)
    assert groups == [1, 1]


def label(site, name, wrong, right):
    person = site.started(name)
    task = site.workspace.task_for(site.workspace.design, person.row.sequence, 1)
    classes = list(task.corpus.classes)
    gold_of = {task.display(document.text): classes.index(document.label) for document in task.corpus.pool}
    shown = person.reply["shown"]
    turns = wrong + right
    for turn in range(turns):
        is_wrong = (turn + 1) * wrong // turns > turn * wrong // turns
        choice = (gold_of[shown["documents"][0]] + is_wrong) % len(classes)
        person.act("label_doc", round=shown["round"], position=0, label=choice)
        shown = person.act("submit", round=shown["round"])["shown"]
    return person.finish()


def test_an_early_verdict_is_put_right_once_others_show_that_the_task_is_hard(site, groups):
    first = label(site, "first", wrong=8, right=4)
    refresh_exclusions(site.workspace)
    assert "as likely from guessing" in first.row.exclusion_reason

    for number in range(3):
        label(site, f"later{number}", wrong=6, right=6)
    refresh_exclusions(site.workspace)
    refresh_exclusions(site.workspace)

    site.tables()
    assert not first.row.excluded and not screen(read_tables(site.workspace.folder / "tables"))["excluded"].any()
    assert groups == [1, 3, 1]


def test_waiting_out_a_timed_labelling_block_frees_the_seat(tmp_path):
    with open_site(write_labelling(tmp_path, task={"minutes": 1})) as site:
        idle = site.started().finish()
        refresh_exclusions(site.workspace)

        assert idle.row.code and idle.row.exclusion_reason == "Answered 0 items; the least is 1."


@pytest.mark.parametrize(("task", "is_excluded"), [({}, False), ({"minutes": 5}, True)])
def test_a_restart_spoils_only_a_trial_with_a_clock(tmp_path, task, is_excluded):
    with open_site(write_labelling(tmp_path, task=task)) as site:
        ann = Labeller(site.started())
        heartbeat(site.workspace.store, site.clock)
        site.clock.sleep(20)
        heartbeat(site.workspace.store, site.clock)
        ann.finish()
        refresh_exclusions(site.workspace)

        assert (ann.visitor.trial.outage_seconds, ann.visitor.row.excluded) == (20, is_excluded)
