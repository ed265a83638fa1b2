import re
import tomllib

import pytest
from pydantic import ValidationError

from crowdtrial.config.recruitment import RecruitmentSettings
from tests.support.needs import ROOT


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"mturk": {"qualifications": [{"id": "3A", "values": [1]}]}}, "takes no values"),
        ({"mturk": {"qualifications": [{"id": "3A", "comparator": "LessThan"}]}}, "takes one value"),
        ({"mturk": {"qualifications": [{"id": "3A", "comparator": "In", "values": [1] * 16}]}}, "1 to 15"),
        ({"mturk": {"qualifications": [{"id": "3A"}] * 9, "masters": True}}, "at most 9"),
        ({"link": {"id_parameter": "batch"}}, "choose another"),
        ({"link": {"return_url": "http://panel.example"}}, "return_url"),
    ],
)
def test_what_a_marketplace_would_refuse_is_caught_in_the_study_file(table, message):
    with pytest.raises(ValidationError, match=message):
        RecruitmentSettings(**table)


def test_the_manuals_examples_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "marketplaces.md").read_text(encoding="utf-8"), re.S)
    each = [RecruitmentSettings(**tomllib.loads(example)["recruitment"]) for example in examples]
    assert "GBP" in [settings.prolific.currency for settings in each]
    assert ("US", "GB") in [settings.mturk.locales for settings in each]
