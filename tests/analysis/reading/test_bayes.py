import math

import numpy as np
import pytest
from scipy import integrate, stats

from crowdtrial.analysis.reading.bayes import CAUCHY_SCALE, means_log_bf, paired_log_bf, rates_log_bf

# Student's sleep data, as R's `sleep` has it.
FIRST_DRUG = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
SECOND_DRUG = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


def test_the_paired_factor_is_that_of_the_bayesfactor_package():
    # ttestBF(x = sleep$extra[1:10] - sleep$extra[11:20]), in the package's manual
    assert 10 ** paired_log_bf(FIRST_DRUG - SECOND_DRUG) == pytest.approx(17.25888, rel=1e-5)


@pytest.mark.parametrize("shift", [0, 1.5, -2])
def test_the_two_sample_factor_is_a_noncentral_t_averaged_over_the_cauchy_prior(shift):
    a, b = FIRST_DRUG[:7] + shift, SECOND_DRUG
    t, freedom, size = stats.ttest_ind(a, b).statistic, 15, 70 / 17
    effects = np.linspace(-5, 3, 801)
    density = stats.nct.pdf(t, freedom, effects * math.sqrt(size)) * stats.cauchy.pdf(effects, scale=CAUCHY_SCALE)
    expected = integrate.simpson(density, x=effects) / stats.t.pdf(t, freedom)
    assert 10 ** means_log_bf(a, b) == pytest.approx(expected, rel=1e-4)


def test_the_factor_for_rates_is_a_ratio_of_integrated_likelihoods():
    def marginal(yes, no):
        return integrate.quad(lambda p: p**yes * (1 - p) ** no, 0, 1)[0]

    found = rates_log_bf([1] * 7 + [0] * 2, [1] * 2 + [0] * 6)
    assert 10**found == pytest.approx(marginal(7, 2) * marginal(2, 6) / marginal(9, 8))


def test_an_enormous_difference_does_not_overflow():
    noise = np.random.default_rng(0).normal(size=5000)
    assert 1000 < means_log_bf(noise, noise + 10) < math.inf


def test_without_enough_data_or_variance_there_is_no_factor():
    found = means_log_bf([1], [1, 2]), means_log_bf([1, 1], [2, 2]), paired_log_bf([3]), rates_log_bf([], [1])
    assert np.isnan(found).all()
