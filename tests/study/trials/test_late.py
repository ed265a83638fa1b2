"""Actions that were made in time, and come after their trial has closed."""

import json

from crowdtrial.config.errors import UserError
from crowdtrial.study.simulation.browser import code_on
from crowdtrial.study.store.models import ParticipantStatus
from crowdtrial.study.trials.engine import GRACE_SECONDS
from crowdtrial.study.web import background
from devtools.processes import wait_until


def test_they_are_checked_kept_once_and_are_paid_for_but_not_scored(site):
    person = site.started()
    made = [
        person.action("volunteer_word", word="oven", label=0),
        person.action("label_doc", position=0, label=1),
        person.action("unlabel_word", word="oven", label=0),
    ]
    never_shown = person.action("skip_doc", position=9)
    site.clock.now = person.trial.deadline + GRACE_SECONDS
    out_of_time = person.action("skip_doc", position=1)
    person.send(*made[:2])
    reply = person.send(*made, never_shown, out_of_time)
    assert reply["ended"] and reply["stored"] == [action["id"] for action in made]
    assert list(reply["refused"].values()) == ["That text was not shown.", "The time is up."]
    assert person.trial.share_done == 3 / 180 and person.row.status is ParticipantStatus.INCOMPLETE
    tables = site.tables()
    late = tables["late_actions"]
    assert list(late.columns) == list(tables["actions"].columns) and tables["actions"].empty
    assert late[["seconds", "label", "received_seconds"]].values.tolist() == [
        [1, "cooking", 201],
        [2, "gardening", 201],
        [3, "cooking", 201],
    ]
    assert person.trial.score == 0.25


def test_someone_who_waited_offline_until_the_end_gets_their_code(site):
    person = site.started()
    made = [person.action("label_doc", position=0, label=1), person.action("offline", value=178)]
    site.clock.sleep(1000)
    person.send(*made)
    assert code_on(person.reload()) == person.row.code and "You have finished" in person.page.text


def test_a_complete_trial_that_had_passed_screening_is_excluded_and_keeps_its_code(site, monkeypatch):
    monkeypatch.setattr(background, "TIDY_SECONDS", 0.02)
    person = site.started()
    action = person.action("label_doc", position=0, label=1)
    code = person.finish().row.code
    with background.background_maintenance(site.workspace, site.clock):
        wait_until(lambda: person.row.excluded)  # For having done nothing.
        idle = person.row.exclusion_reason
        person.send(action)
        wait_until(lambda: person.row.exclusion_reason != idle)
    assert person.row.excluded and "closed" in person.row.exclusion_reason and person.row.code == code


def test_they_are_kept_as_sent_when_the_task_cannot_be_had(site, monkeypatch):
    def gone(design):
        raise UserError("The corpus has changed.")

    person = site.started()
    action = person.action("label_doc", position=0, label=1)
    site.clock.sleep(1000)
    monkeypatch.setattr(site.workspace, "task_for", gone)
    assert person.send(action, action)["stored"] == [action["id"]] * 2 and person.trial.share_done == 1 / 180
    [row] = site.tables()["late_actions"].itertuples()
    assert (row.action, json.loads(row.data)) == ("label_doc", action["data"])


def test_an_action_sent_again_or_a_spell_offline_is_not_late_work(site):
    person = site.started()
    action, spell = person.action("skip_doc", position=0), person.action("offline", value=5)
    person.send(action)
    assert len(person.finish().send(action, spell)["stored"]) == 2
    assert "late_actions" not in site.tables()
