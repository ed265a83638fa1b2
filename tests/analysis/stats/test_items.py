from itertools import product
from math import isnan

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from devtools.item_studies import ItemStudy, item_p


def side(number, first_person=0):
    """The data of items.R."""
    rows = [
        (
            p + first_person,
            i,
            (p * 7 + i * i * 3 + p * i * number) % 11 < 2 + p * number % 5 + (i % 4 * 2) * (2 - number),
        )
        for p, i in product(range(1, 13), range(1, 8))
    ]
    return pd.DataFrame(rows, columns=["participant", "item", "value"])


def test_it_is_the_quasi_f_test_that_items_r_computes():
    assert item_p(side(1), side(2)) == pytest.approx(0.0940432357228, rel=1e-9)
    assert item_p(side(1), side(2, first_person=100)) == pytest.approx(0.0945629658702, rel=1e-9)


def test_neither_the_order_of_conditions_nor_of_rows_matters():
    a, b = ItemStudy("between, half the items each", people=20).draw(np.random.default_rng(1))
    assert item_p(b.sample(frac=1, random_state=1), a) == pytest.approx(item_p(a, b))


def test_when_nobody_shares_an_item_it_is_close_to_welchs_test():
    sides = ItemStudy(people=60, spread=0, effect=0.3).draw(np.random.default_rng(2))
    a, b = (rows.assign(item=rows["participant"] * 100 + rows["item"]) for rows in sides)
    welch = ttest_ind(*(rows.groupby("participant")["value"].mean() for rows in (a, b)), equal_var=False)
    assert item_p(a, b) == pytest.approx(welch.pvalue, rel=0.15)


def test_it_is_empty_with_one_person_one_item_or_no_variation():
    a, b = side(1), side(2)
    assert isnan(item_p(a[a["participant"] == 1], b))
    assert isnan(item_p(a, b[b["item"] == 1]))
    assert isnan(item_p(a, b.head(0)))
    assert isnan(item_p(a.assign(value=1), b.assign(value=0)))


@pytest.mark.parametrize(
    "study", [ItemStudy(), ItemStudy("within", people=60), ItemStudy("between, different items", people=60)]
)
def test_effects_that_vary_around_zero_fool_the_test_by_person_and_not_this_one(study):
    by_person, by_item = study.rejections(400, seed=1)
    assert by_person > 0.3
    assert 0.025 <= by_item <= 0.08


@pytest.mark.parametrize("study", [ItemStudy(spread=0, people=60), ItemStudy(people=8)])
def test_it_holds_with_no_variation_and_with_few_people(study):
    assert 0.01 <= study.rejections(400, seed=1)[1] <= 0.07


def test_it_finds_a_real_effect():
    assert ItemStudy(effect=1).rejections(200, seed=1)[1] > 0.75
