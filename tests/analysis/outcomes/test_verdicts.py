"""A plain verdict names the significant differences, and no others."""

from itertools import combinations

import pytest

from crowdtrial.analysis.outcomes.verdicts import PairResult, pair_verdicts


def verdict(names, significant, **options):
    pairs = [PairResult(a, b, a + b in significant.split()) for a, b in combinations(names, 2)]
    return pair_verdicts(pairs, "system", **options)


@pytest.mark.parametrize(
    ("names", "significant", "expected"),
    [
        ("ab", "ab", "a is significantly higher than b."),
        ("ab", "", "the data cannot say whether a and b differ."),
        ("abc", "", "the data cannot say whether any of the 3 pairs of systems differ."),
        ("abc", "ab ac bc", "a is significantly higher than b, and b than c."),
        ("abc", "ac bc", "a and b are significantly higher than c. The data cannot say whether a and b differ."),
        (
            "abc",
            "ac",
            "a is significantly higher than c. The data cannot say whether a and b differ, or whether b and c differ.",
        ),
        (
            "abcd",
            "ac ad bd",
            "a is significantly higher than c and d, and b than d. "
            "The data cannot say whether any of the other 3 pairs of systems differ.",
        ),
        (
            "abcdef",
            "ab ac ad ae af",
            "5 of the 15 pairs of systems differ significantly. "
            "The data cannot say whether any of the other 10 pairs of systems differ.",
        ),
    ],
)
def test_the_verdict_on_every_pair(names, significant, expected):
    assert verdict(names, significant) == expected


def test_neighbours_that_differ_leave_the_pair_around_them_open():
    assert verdict("abc", "ab bc", is_preference=True) == (
        "a is significantly preferred to b, and b to c. The data cannot say whether a and c differ."
    )


def test_differences_that_run_in_a_circle_are_not_told_as_one_order():
    circle = [PairResult(*pair, True) for pair in ("ab", "bc", "ca")]

    assert pair_verdicts(circle, "system") == "a is significantly higher than b, b than c, and c than a."
