import numpy as np
import pytest
from scipy import stats

from crowdtrial.analysis.stats.bootstrap import resample, simultaneous_band


def learners(people, generator):
    """Curves from 0.25 that rise by a person's own amount, and wander."""
    rise = generator.normal(0.3, 0.1, (people, 1)) * (1 - np.exp(-np.arange(40) / 10))
    return 0.25 + rise + generator.normal(0, 0.02, (people, 40)).cumsum(axis=1) * (np.arange(40) > 0)


def test_the_interval_is_scipys_percentile_bootstrap():
    curves = learners(30, np.random.default_rng(0))[:, [10, 39]]
    expected = stats.bootstrap([curves], np.mean, method="percentile", rng=np.random.default_rng(1))

    found = resample(curves, 10_000, np.random.default_rng(2))

    np.testing.assert_allclose(found.interval(0.05), expected.confidence_interval, atol=0.004)
    np.testing.assert_allclose(found.se, expected.standard_error, rtol=0.04)


def test_at_a_single_time_the_band_is_welchs_interval():
    generator = np.random.default_rng(3)
    a, b = learners(25, generator)[:, -1:], learners(20, generator)[:, -1:]
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()

    _, low, high = simultaneous_band(resample(a, 20_000, generator), resample(b, 20_000, generator), 0.05)

    np.testing.assert_allclose([low, high], expected, atol=0.003)


def false_alarms(people, studies, resamples):
    generator = np.random.default_rng(people)
    alarms = 0
    for _ in range(studies):
        a, b = (resample(learners(people, generator), resamples, generator) for _ in "ab")
        _, low, high = simultaneous_band(a, b, 0.05)
        alarms += (low > 1e-12).any() or (high < -1e-12).any()
    return alarms / studies


def test_equal_conditions_seldom_part_at_any_time():
    assert 0.02 <= false_alarms(25, studies=300, resamples=250) <= 0.09


@pytest.mark.soak
@pytest.mark.parametrize("people", [5, 12, 25, 100])
def test_the_band_keeps_its_level_at_each_size(people):
    rate = false_alarms(people, studies=2000, resamples=1000)
    print(f"{people} people in each condition: {rate:.1%} of equal pairs part")
    assert 0.02 <= rate <= 0.07
