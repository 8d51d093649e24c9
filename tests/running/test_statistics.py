import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dialgym.errors import DialgymError
from dialgym.experiments.statistics import (
    Estimate,
    bootstrap,
    holm,
    mean_interval,
    paired,
    paired_p_value,
    paired_ratio,
)


@given(st.integers(0, 10_000), st.integers(2, 40))
def test_intervals_and_p_values_are_those_of_scipys_t_tests(seed, size):
    values, baseline = np.random.default_rng(seed).normal(size=(2, size))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx((values.mean(), *expected))
    expected = stats.ttest_rel(values, baseline)
    assert paired(values, baseline)[1:] == pytest.approx(expected.confidence_interval())
    assert paired_p_value(values, baseline) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("size", [2, 3, 10, 800])
def test_the_bootstrap_of_a_mean_is_as_wide_as_the_t_interval(size):
    values = np.random.default_rng(0).normal(3, 2, size)
    exact = mean_interval(values)
    assert bootstrap(values) == pytest.approx(exact, abs=0.05 * (exact.high - exact.low))


def test_the_bootstrap_of_a_median_has_the_known_error():
    values = np.random.default_rng(0).normal(size=4000)
    median, low, high = bootstrap(values, np.median)
    assert median == np.median(values)
    assert high - low == pytest.approx(2 * 1.96 * math.sqrt(math.pi / 2 / 4000), rel=0.25)


@pytest.mark.parametrize("seeds", [3, 10, 30])
def test_a_ratios_interval_covers_the_truth_as_often_as_it_says(seeds):
    rng = np.random.default_rng(1)
    luck, x, y = rng.normal(size=(3, 1000, seeds))
    _, low, high = np.transpose(list(map(paired_ratio, 6 + luck + x, 10 + luck + y)))
    assert 0.93 <= np.mean((low < 0.6) & (high > 0.6)) <= 0.97


@given(st.integers(0, 10_000))
def test_at_a_ratios_ends_the_paired_test_is_just_significant(seed):
    x, y = np.random.default_rng(seed).normal([[1], [9]], 1, (2, 8))
    ratio, low, high = paired_ratio(x, y)
    assert low < ratio == pytest.approx(x.mean() / y.mean())
    for end in low, high:
        assert stats.ttest_rel(x, end * y).pvalue == pytest.approx(0.05)


def test_a_ratio_is_unbounded_where_its_denominator_may_be_zero():
    assert paired_ratio([1, 2, 3], [-1, 1, 3]) == (2, -math.inf, math.inf)
    assert math.isnan(paired_ratio([1, 2], [-1, 1]).mean)


def test_values_must_pair_up():
    with pytest.raises(DialgymError, match="cannot pair 2 values with 1"):
        paired([1.0, 2.0], [0.0])


def test_equal_runs_do_not_differ_and_a_constant_gap_does():
    assert paired_p_value([1, 2], [1, 2]) == 1
    assert paired_p_value([2, 3], [1, 2]) == 0


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_equals_statsmodels(p_values):
    from statsmodels.stats.multitest import multipletests

    expected = multipletests(p_values, method="holm")[1]
    assert holm([math.nan, *p_values])[1:] == pytest.approx(expected)


@pytest.mark.parametrize("interval", [mean_interval, bootstrap])
def test_one_value_has_no_interval(interval):
    estimate = interval([0.25])
    assert math.isnan(estimate.low)
    assert str(estimate) == "0.250"
    assert str(interval([])) == "–"
    assert f"{Estimate(0.5, 0.25, 0.75):.0%}" == "50% [25%, 75%]"
