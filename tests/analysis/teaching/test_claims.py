"""A paper's claims, and the rule that judges them."""

import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.report.claims import Range, measured, with_test
from crowdtrial.analysis.stats.contrasts import Contrast
from tests.support.tables import made_up, notes, report_of, table

LEVELS = {"passive-doc": 0.7, "active-doc": 0.6, "dualist": 0.85}


@pytest.mark.parametrize(
    ("claimed", "low", "high", "verdict"),
    [
        (Range(low=0), 0.01, 0.2, "replicated"),
        (Range(low=0), -0.01, 0.2, "inconclusive"),
        (Range(low=0), -0.2, -0.01, "contradicted"),
        (Range(0, published=0.5), 0.1, 0.3, "replicated"),
        (Range(0, published=0.5), -0.1, 0.3, "contradicted"),
        (Range(0, published=0.5), -0.1, 0.6, "inconclusive"),
        (Range(-0.05, 0.05), -0.04, 0.04, "replicated"),
        (Range(-0.05, 0.05), -0.3, 0.3, "inconclusive"),
        (Range(-0.05, 0.05), 0.06, 0.3, "contradicted"),
    ],
)
def test_the_rule(claimed, low, high, verdict):
    assert claimed.verdict(Contrast((low + high) / 2, low, high)) == verdict


@pytest.mark.parametrize(
    ("significant", "p", "verdict"),
    [
        (True, 0.01, "replicated"),
        (True, 0.2, "inconclusive"),
        (False, 0.2, "replicated"),
        (False, 0.01, "contradicted"),
    ],
)
def test_the_papers_own_test_has_its_say(significant, p, verdict):
    claim = measured("", "", Contrast(0.02, 0.01, 0.03), "", Range(low=0))

    assert with_test(claim, "KS", p, 0.05, significant=significant).verdict == verdict


def test_a_presets_report_opens_with_the_papers_claims():
    frames = made_up(LEVELS, people=10)

    report = report_of(tables_from(frames, {"preset": "science"}))

    claims, people = table(report, "claims").set_index("claim"), table(report, "behaviour")
    dualist, active = (people[people["condition"] == name] for name in ("dualist", "active-doc"))
    welch = stats.ttest_ind(dualist["final"], active["final"], equal_var=False).confidence_interval()
    assert claims.loc["dualist beats active-doc", ["low", "high"]].tolist() == pytest.approx(welch)
    assert claims["verdict"][:3].tolist() == ["replicated", "replicated", "contradicted"]
    terms = dualist[["docs", "words", "volunteered", "error_rate", "entropy"]].assign(one=1).astype(float)
    beta = OLS(dualist["final"], terms).fit().conf_int().loc["entropy"]
    assert claims.filter(like="Balanced", axis=0).iloc[0][["low", "high"]].tolist() == pytest.approx(beta.tolist())
    assert any(section.leading and section.title == "The paper's claims" for section in report.sections)
    assert table(report, "codebook").query("meaning == ''").empty


def test_too_few_people_get_no_verdict_and_a_study_of_ones_own_no_claims():
    frames = made_up(LEVELS, people=2)

    report = report_of(tables_from(frames, {"preset": "movies"}))

    assert table(report, "claims").empty
    assert "no claim can be judged yet. The first needs 5 people in each condition" in notes(report)
    assert "claims" not in [each.name for each in report_of(frames).tables]
