from dataclasses import replace

import pytest

from crowdtrial.study.recruitment import screening
from crowdtrial.study.recruitment.screening import refresh_exclusions


@pytest.fixture
def groups(monkeypatch):
    """How many people each screening read."""
    sizes, real = [], screening._screen
    monkeypatch.setattr(screening, "_screen", lambda *given: (sizes.append(len(given[2])), real(*given)))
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
