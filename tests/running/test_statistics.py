import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dialgym.errors import DialgymError
from dialgym.experiments.statistics import Estimate, bootstrap, bootstrap_columns, paired


@pytest.mark.parametrize("size", [800, 100_000])
def test_a_large_sample_gets_the_normal_interval(size):
    values = np.random.default_rng(0).normal(3, 2, size)
    error = stats.sem(values)
    expected = stats.t.interval(0.95, size - 1, values.mean(), error)
    assert bootstrap(values) == pytest.approx((values.mean(), *expected), abs=0.2 * error)


@pytest.mark.parametrize("seeds", [2, 3, 5, 10, 30])
def test_intervals_cover_the_truth_as_often_as_they_say(seeds):
    _, low, high = bootstrap_columns(np.random.default_rng(1).normal(size=(seeds, 1000)))
    assert 0.92 <= np.mean((low < 0) & (high > 0)) <= 0.97


def test_pairing_removes_what_seeds_share():
    rng = np.random.default_rng(2)
    luck = rng.normal(0, 10, 20)
    better = luck + 1 + rng.normal(0, 0.1, 20)
    assert bootstrap(better).low < bootstrap(luck).mean
    assert 0.9 < paired(better, luck).low < paired(better, luck).high < 1.1
    with pytest.raises(DialgymError, match="cannot pair 20 values with 1"):
        paired(better, [0.0])


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30))
def test_an_interval_holds_the_mean_and_mirrors_with_the_values(values):
    mean, low, high = bootstrap(values)
    assert low - 1e-6 <= mean <= high + 1e-6
    assert bootstrap(np.negative(values)) == pytest.approx((-mean, -high, -low), abs=1e-6)


def test_one_value_has_no_interval():
    estimate = bootstrap([0.25])
    assert math.isnan(estimate.low)
    assert str(estimate) == "0.250"
    assert f"{Estimate(0.5, 0.25, 0.75):.0%}" == "50% [25%, 75%]"
