import math
import re

import numpy as np
import pytest

from crowdtrial.analysis.report import wording


@pytest.mark.parametrize(
    ("rule", "arguments", "text"),
    [
        (wording.number, (0.5364,), "0.536"),
        (wording.number, (-0.00031,), "−0.0003"),
        (wording.number, (-1e-17,), "0.000"),
        (wording.number, (-0.0, 1), "0.0"),
        (wording.number, (12345.678, 1), "12,345.7"),
        (wording.number, (-3.21e-8,), "−3.2e−8"),
        (wording.number, (math.nan,), "–"),
        (wording.plain, (100.0,), "100"),
        (wording.plain, (25.25,), "25.25"),
        (wording.plain, (1.04e10,), "1.0e10"),
        (wording.signed, (0.0002,), "+0.0002"),
        (wording.signed, (1e-17,), "0.000"),
        (wording.with_error, (0.003123, 0.000412), "0.00312 (0.00041)"),
        (wording.with_error, (0.473, 0.147), "0.473 (0.147)"),
        (wording.with_error, (0.473, math.nan), "0.473"),
        (wording.with_interval, (0.12, 0.0004, 0.24), "0.120 [0.0004, 0.240]"),
        (wording.with_interval, (0.12, math.nan, math.nan), "0.120"),
        (wording.percent, (3 / 4100,), "0.1%"),
        (wording.percent, (0.9996,), "99.96%"),
        (wording.percent, (1.0,), "100%"),
        (wording.percent, (0.0,), "0%"),
        (wording.factor, (math.log10(7.8e10),), "7.8e10"),
        (wording.factor, (math.log10(9.97e5),), "1.0e6"),
        (wording.exact_percent, (0.975,), "97.5%"),
        (wording.coverage, (0.05, 0.1, 0.05), "95% and 90%"),
        (wording.factor, (412.5,), "3.2e412"),
        (wording.factor, (math.log10(152.3),), "152"),
        (wording.factor, (math.log10(3.26),), "3.3"),
        (wording.p_value, (0.0496,), "0.0496"),
        (wording.p_value, (0.05,), "0.050"),
        (wording.p_value, (math.nan,), "–"),
        (wording.p_is, (0.0002,), "p < 0.001"),
        (wording.digits_for, ([0.2, 1.0],), 3),
        (wording.digits_for, ([1, 7, math.nan],), 2),
        (wording.digits_for, ([35.5],), 1),
    ],
)
def test_the_rules(rule, arguments, text):
    assert rule(*arguments) == text


def test_a_printed_number_keeps_its_sign_and_its_size():
    generator = np.random.default_rng(1)
    for value in generator.choice([-1, 1], 2000) * 10 ** generator.uniform(-11, 14, 2000):
        printed = float(re.sub(",", "", wording.number(value, int(generator.integers(4)))).replace("−", "-"))
        assert 0.5 <= printed / value <= 2
