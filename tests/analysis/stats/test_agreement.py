from collections import Counter
from itertools import combinations
from math import isnan

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis.stats.agreement import krippendorff_alpha
from crowdtrial.analysis.stats.votes import plurality_accuracy

RATERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
RATINGS = pd.DataFrame(
    [(item, int(label)) for rater in RATERS for item, label in enumerate(rater) if label != "."],
    columns=["item", "label"],
)


@pytest.mark.parametrize(
    ("metric", "alpha", "low"),
    [
        ("nominal", 0.7434210526, 0.4173849538),
        ("ordinal", 0.8153875038, 0.4855531188),
        ("interval", 0.8491071429, 0.5352964426),
    ],
)
def test_alpha_is_what_agreement_r_computes(metric, alpha, low):
    found = krippendorff_alpha(RATINGS["item"], RATINGS["label"], metric)
    assert (found.items, found.ratings, found.high) == (11, 40, 1)
    assert found.alpha == pytest.approx(alpha, abs=1e-9)
    # R ranks the labels afresh for each item that it leaves out.
    assert found.low == pytest.approx(low, abs=0.02 if metric == "ordinal" else 1e-9)


def test_alpha_is_empty_without_two_raters_or_two_labels_and_has_no_interval_when_all_agree():
    assert isnan(krippendorff_alpha(pd.Series([1, 2, 3]), pd.Series(list("aba"))).alpha)
    assert isnan(krippendorff_alpha(pd.Series([1, 1, 2, 2]), pd.Series(list("aaaa"))).alpha)
    perfect = krippendorff_alpha(pd.Series([1, 1, 2, 2, 3, 3, 4, 4]), pd.Series(list("aabbaabb")))
    assert perfect.alpha == 1
    assert isnan(perfect.low)


def every_subset(counts, raters):
    votes = [label for label, times in enumerate(counts) for _ in range(times)]
    tallies = [Counter(subset) for subset in combinations(votes, min(raters, len(votes)))]
    winners = [[label for label, times in tally.items() if times == max(tally.values())] for tally in tallies]
    return np.mean([(0 in won) / len(won) for won in winners])


@pytest.mark.parametrize("classes", [1, 2, 3, 7])
def test_the_vote_equals_a_count_over_every_subset_of_raters(classes):
    rng = np.random.default_rng(classes)
    counts = rng.multinomial(rng.integers(1, 10, 25), rng.dirichlet(np.ones(classes) * 3, 25))
    expected = np.array([[every_subset(item, raters) for raters in range(1, 10)] for item in counts])
    assert plurality_accuracy(counts[:, 0], counts[:, 1:], 9) == pytest.approx(expected)
    assert plurality_accuracy(counts[:, 0], counts[:, 1:], 4) == pytest.approx(expected[:, :4])
