"""The reference study against R 4.2.2."""

from collections import Counter
from fractions import Fraction
from math import comb

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import read_tables
from tests.support.needs import shared
from tests.support.tables import report_of, table

KEYS = {
    "curves": ["task", "condition", "seconds"],
    "ks": ["task", "a", "b"],
    "regression": ["task", "term"],
    "spearman": ["task"],
    "behaviour": ["participant", "task", "condition"],
}
R_ROUNDING = 1e-13
"""R takes a KS p-value from 1, so its two below 1e-9 keep only a few digits. Exact fractions check those below."""


@pytest.fixture(scope="module")
def report():
    return report_of(read_tables(shared("reference/study")), keep_all=True)


def from_r(name):
    return pd.read_csv(shared(f"reference/study/expected/{name}.csv")).set_index(KEYS[name])


@pytest.mark.parametrize("name", KEYS)
def test_every_value_is_rs(report, name):
    expected, found = from_r(name), table(report, name).set_index(KEYS[name])

    assert name == "curves" or len(found) == len(expected)
    tolerance = {"rtol": 1e-9, "atol": R_ROUNDING if name == "ks" else 0}
    np.testing.assert_allclose(found.loc[expected.index, expected.columns].astype(float), expected, **tolerance)


def exact_ks_p(a, b):
    """Counts, in integers, the ways to deal each run of ties that never part as far as the data do."""
    m, n, runs = len(a), len(b), sorted(Counter(a + b).items())
    widest = max(abs(sum(x <= v for x in a) * n - sum(x <= v for x in b) * m) for v, _ in runs)
    ways, dealt = Counter({0: 1}), 0
    for _, size in runs:
        dealt, before, ways = dealt + size, ways, Counter()
        for taken, count in before.items():
            for more in range(size + 1):
                if abs((taken + more) * n - (dealt - taken - more) * m) < widest:
                    ways[taken + more] += count * comb(size, more)
    return 1 - Fraction(ways[m], comb(m + n, m))


def test_even_the_smallest_ks_p_values_equal_exact_fractions(report):
    finals = from_r("behaviour")["final"].groupby(["task", "condition"]).agg(list)

    for row in table(report, "ks").itertuples():
        exact = exact_ks_p(finals[row.task, row.a], finals[row.task, row.b])
        assert row.p == pytest.approx(float(exact), rel=1e-12, abs=0)


def test_the_bands_of_figure_2_are_over_people(report):
    last = table(report, "curves").sort_values("seconds").groupby(["task", "condition"]).last()
    finals = table(report, "behaviour").groupby(["task", "condition"])["final"]

    np.testing.assert_allclose(last["person_se"], finals.sem(), rtol=0.15)


def test_curves_have_a_row_every_five_seconds(report):
    assert set(table(report, "curves").groupby(["task", "condition"])["seconds"].diff().dropna()) == {5}


def test_volunteers_get_their_own_correlation(report):
    volunteers = from_r("behaviour").query("volunteered > 0").groupby("task")

    for row in table(report, "spearman").itertuples():
        own = volunteers.get_group(row.task).round(12)
        assert row.n_volunteers == len(own)
        assert row.rho_volunteers == pytest.approx(own["volunteered"].rank().corr(own["entropy"].rank()))


def test_mean_and_entropy_curves_end_at_the_final_values(report):
    behaviour = table(report, "behaviour")
    ends = table(report, "mean_curves").groupby(["task", "condition"])["mean"].last()
    entropies = table(report, "entropy").groupby(["task", "subgroup"])["entropy"].last()

    np.testing.assert_allclose(ends, from_r("behaviour")["final"].groupby(["task", "condition"]).mean())
    np.testing.assert_allclose(
        entropies, behaviour.query("subgroup != ''").groupby(["task", "subgroup"])["entropy"].mean()
    )


def test_the_published_values_stand_beside_these(report):
    rows = table(report, "replication").set_index(["task", "measure"])

    assert rows.loc[("movies", "R²")].tolist() == ["0.4608 **", "0.0717"]
    assert rows.loc[("science", "β (SE), word label entropy")].tolist() == ["0.201 (0.102) .", "0.263 (0.138) ."]
    assert rows.loc[("movies", "DV++ people (words)")].tolist() == ["8 (21–62)", "3 (42–46)"]
    assert "–" not in set(rows["observed"])


def test_it_warns_of_a_fragile_result_a_floor_and_the_condition_at_chance(report):
    fragile, floor, chance = report.warnings
    assert fragile.startswith("science: the result for dualist − passive-doc rests on 2 people")
    assert floor.startswith("movies: final accuracy has a floor: 27 of 31 people in dualist")
    assert chance.startswith("movies: accuracy in dualist stays at chance")


def test_the_codebook_explains_every_column(report):
    assert table(report, "codebook").query("meaning == ''").empty
