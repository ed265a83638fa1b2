"""Logging the evidence of automation that comes with actions."""

import shutil

import pytest

from crowdtrial.study.recruitment.screening import refresh_exclusions
from tests.study.store.test_upgrade import RELEASED, change
from tests.support.site import Visitor, open_site


def labelled(visitor, evidence, position=0):
    return visitor.action("label_doc", position=position, label=0) | {"evidence": evidence}


def test_evidence_is_summed_and_a_resent_action_counts_once(site):
    ann = site.started()
    first = labelled(ann, {"automation_flag": 1, "copies": 2})

    ann.send(first)
    ann.send(first, labelled(ann, {"automation_flag": 1, "copies": 1, "jump_clicks": 1}, 1))

    assert [entry.name for entry in ann.log].count("automation_flag") == 1
    assert site.tables()["automation"].iloc[0].tolist() == ["p0001", 1, True, 0, 0, 0, 1, 3, ""]


@pytest.mark.parametrize(
    ("evidence", "no_script", "copies"),
    [(None, 1, 0), ("yes", 1, 0), ({"copies": -1, "screen": "1280x800"}, 0, 0), ({"copies": 10**30}, 0, 10_000)],
)
def test_odd_evidence_loses_no_action_and_only_known_counts_are_kept(site, evidence, no_script, copies):
    ann = site.started()
    action = labelled(ann, evidence)

    assert ann.send(action)["stored"] == [action["id"]]
    assert site.tables()["automation"][["no_script", "copies"]].iloc[0].tolist() == [no_script, copies]
    assert "1280" not in str(ann.log)


@pytest.mark.parametrize("simulated", [False, True])
def test_a_client_with_no_page_is_excluded_unless_it_is_a_simulated_worker(site, simulated):
    site.set_run(simulated=simulated)
    ann = site.started()
    ann.send(labelled(ann, None))
    ann.finish()

    refresh_exclusions(site.workspace)

    assert ann.row.code
    assert ann.row.exclusion_reason == ("" if simulated else "Sent 1 action without the page's script.")
    assert ("automation" in site.tables()) != simulated


@pytest.mark.parametrize("step", ["tutorial", "running"])
def test_whoever_consented_under_the_released_version_is_not_watched(tmp_path, step):
    folder = shutil.copytree(RELEASED, tmp_path / "study", ignore=shutil.ignore_patterns("tables"))
    [(token, started)] = change(folder, "SELECT token, started_at FROM participants WHERE pseudonym = 'p0005'")
    change(folder, "UPDATE participants SET status = ?, code = NULL, ended_at = NULL WHERE token = ?", step, token)
    change(folder, "DELETE FROM log WHERE participant_id = (SELECT id FROM participants WHERE token = ?)", token)
    change(folder, "UPDATE runs SET simulated = 0")
    with open_site(folder) as site:
        site.clock.now = started + 1
        person = Visitor(site, site.browser.request("GET", f"/t/{token}")).press("start")

        assert person.send(labelled(person, None))["stored"]
        assert "automation" not in site.tables()
