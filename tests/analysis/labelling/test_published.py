import pandas as pd
import pytest

from crowdtrial.analysis import import_table, read_tables, screen
from crowdtrial.analysis.report.model import results_paragraph
from tests.support.labels import Told, assert_matches
from tests.support.needs import shared


@pytest.fixture(scope="module")
def deverna():
    return read_tables(shared("data/studies/deverna2024"))


def test_deverna_matches_r_and_only_the_excess_is_called_an_effect(deverna):
    told = Told(deverna)

    assert_matches(told["outcomes"], pd.read_csv(shared("reference/studies/deverna2024.csv")))
    assert "control agreed with 33.5% of the model's wrong suggestions without seeing them" in told.findings
    assert "+12.7 points [1.8, 23.7] in forced" in results_paragraph(told.chapter.results) and "[" not in told.findings
    assert list(told["against_model"]["model_right"]) == pytest.approx([21 / 25] * 3)


def test_the_default_screening_leaves_devernas_published_effect(deverna):
    effects = Told(deverna, keep_all=False)["advice_effects"].set_index(["outcome", "a"])

    assert not screen(deverna)["excluded"].any()
    assert effects.at[("over_reliance", "forced"), "difference"] == pytest.approx(0.127488366623549)


def test_snows_majority_vote_is_the_published_one(tmp_path):
    found = import_table(shared("data/crowd/snow2008_rte.csv"), tmp_path / "tables")
    tables = read_tables(tmp_path / "tables")
    everyone, screened = (Told(tables, keep_all)["majority_vote"].set_index("raters") for keep_all in (True, False))

    assert (found.participants, found.items, found.answers) == (164, 800, 8000)
    assert everyone.at[10, "accuracy"] == pytest.approx(0.897, abs=5e-4)
    assert screened.at[10, "accuracy"] == pytest.approx(0.897, abs=2e-3)
