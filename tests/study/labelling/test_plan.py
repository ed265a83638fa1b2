"""What `check` and `register` make of a plan about systems and the items' columns."""

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.recruitment.check import Level, plan_findings
from crowdtrial.study.sharing.preregistration import register
from crowdtrial.study.workspace import open_workspace
from tests.support.items import BETTER, RATED, write_items


@pytest.mark.parametrize(
    ("plan", "problem"),
    [
        ({"contrasts": [["sys-best", "sys-wurst"]]}, "Did you mean 'sys-worst'"),
        ({"split_by": ["topik"]}, "Did you mean 'topic'"),
        ({"test": "rank"}, "only the default test or equivalence applies"),
        ({"compare": "topic"}, "can compare only systems"),
    ],
)
def test_check_and_register_refuse_alike(tmp_path, plan, problem):
    write_items(tmp_path, [BETTER], plan={"primary_outcome": "better"} | plan)

    with open_workspace(tmp_path) as workspace:
        (finding,) = plan_findings(workspace.study, workspace)
        assert finding.level is Level.PROBLEM and problem in finding.text
        with pytest.raises(UserError, match=problem):
            register(workspace, tmp_path / "preregistration.md", 0)


def test_the_first_question_compares_the_systems_by_default(tmp_path):
    write_items(tmp_path, [RATED], plan={"primary_outcome": "good"})
    file = tmp_path / "study.toml"
    file.write_text(file.read_text(encoding="utf-8").replace('primary_outcome = "good"', ""), encoding="utf-8")

    with open_workspace(tmp_path) as workspace:
        text = register(workspace, tmp_path / "preregistration.md", 0).out.read_text(encoding="utf-8")

    assert "The primary outcome is good: the mean answer to “What of good?”." in text
    assert "treats items as a sample, for every pair of systems, with Holm's adjustment" in text
