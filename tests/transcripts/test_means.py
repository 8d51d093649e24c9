import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS

from dialgym.experiments.estimation.means import Means, Sample
from dialgym.experiments.estimation.sampling import chances_of, draw, weights


def means_of(predicted, ratings, picks, chances=None, callers=None, groups=None, scale=(-1e3, 1e3)):
    count = len(ratings)
    chances = np.full(len(picks), len(picks) / count) if chances is None else chances
    return Means(
        predicted,
        Sample(picks, ratings[picks], chances, predicted[picks]),
        np.arange(count) if callers is None else callers,
        np.zeros(count, int) if groups is None else groups,
        scale,
    )


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_it_agrees_with_ppi_python():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    rng = np.random.default_rng(0)
    signal = rng.normal(size=5000)
    ratings, predicted = signal + rng.normal(size=5000), 1.3 * signal + 0.5
    known = ratings[:400], predicted[:400], predicted[400:]
    ours = means_of(predicted, ratings, np.arange(400)).mean()
    low, high = np.ravel(ppi_mean_ci(*known, alpha=0.05))
    assert ours.mean == pytest.approx(ppi_mean_pointestimate(*known).item(), abs=0.005)
    assert ours.high - ours.low == pytest.approx(high - low, rel=0.02)


def test_with_constant_predictions_it_is_the_plain_mean_with_clustered_errors():
    rng = np.random.default_rng(1)
    callers = np.repeat(np.arange(200), 5)
    ratings = rng.normal(size=200)[callers] + rng.normal(size=1000)
    ours = means_of(np.ones(1000), ratings, np.arange(1000), callers=callers).mean()
    fit = OLS(ratings, np.ones(1000)).fit(cov_type="cluster", cov_kwds={"groups": callers})
    assert ours == pytest.approx((ratings.mean(), *fit.conf_int()[0]), abs=0.002)


@pytest.mark.parametrize("yeses", [0, 47, 50])
def test_a_plain_share_gets_wilsons_interval(yeses):
    ratings = (np.arange(5000) < yeses) * 1.0
    ours = means_of(np.zeros(5000), ratings, np.arange(50), scale=(0, 1)).mean()
    wilson = stats.binomtest(yeses, 50).proportion_ci(method="wilson")
    assert ours == pytest.approx((yeses / 50, *wilson), abs=0.005)


@pytest.mark.parametrize("model", ["good", "useless", "backwards"])
def test_intervals_cover_under_unequal_chances_whatever_the_model(model):
    rng = np.random.default_rng(2)
    chance = rng.beta(2, 0.4, 1500)
    ratings, groups = (rng.random(1500) < chance) * 1.0, np.arange(1500) % 2
    predicted = {"good": chance, "useless": rng.random(1500), "backwards": 1 - chance}[model]
    truths, sizes = [ratings[groups == g].mean() for g in (0, 1)], weights(1.05 - chance)
    found = []
    for _ in range(300):
        means = means_of(predicted, ratings, *draw(sizes, 100, rng), groups=groups, scale=(0, 1))
        gap = means.difference(0, 1)
        found.append([covers(means.mean(0), truths[0]), covers(gap, truths[0] - truths[1])])
        assert (means.p_value(0, 1) < 0.05) == (not covers(gap, 0))
    assert np.mean(found, axis=0).min() >= 0.93


def test_versions_that_differ_only_in_their_few_callers_are_seldom_told_apart():
    rng, callers = np.random.default_rng(3), np.repeat(np.arange(16), 50)
    told = {"callers": 0, "dialogues": 0}
    for _ in range(100):
        ratings = rng.normal(size=16)[callers] + rng.normal(size=800)
        for name, units in ("callers", callers), ("dialogues", None):
            picks = rng.choice(800, 200, replace=False)
            means = means_of(np.zeros(800), ratings, picks, None, units, callers % 2)
            told[name] += means.p_value(0, 1) < 0.05
    assert told["callers"] <= 11 < 30 < told["dialogues"]


@pytest.mark.parametrize(("count", "on_both"), [(6, True), (8, False)])
def test_a_few_callers_of_unlike_harshness_make_no_false_difference(count, on_both):
    rng, callers = np.random.default_rng(4), np.arange(960) % count
    groups, told = np.arange(960) // 480 if on_both else callers % 2, []
    for _ in range(300):
        ratings = 2 * rng.normal(size=count)[callers] + rng.normal(size=960)
        picks = rng.choice(960, 100, replace=False)
        found = (
            means_of(np.zeros(960), ratings + gap * groups, picks, None, callers, groups)
            for gap in (0, 2)
        )
        told.append([means.p_value(0, 1) < 0.05 for means in found])
    false, true = np.mean(told, axis=0)
    assert false < 0.07
    assert true > (0.9 if on_both else 2 * false)


def test_a_group_with_one_rating_or_none_claims_nothing():
    ratings, groups = np.arange(30.0) % 5 + 1, np.arange(30) // 10
    means = means_of(np.zeros(30), ratings, np.arange(11), groups=groups, scale=(1, 5))
    assert means.mean(1) == (1, 1, 5)
    assert math.isnan(means.mean(2).mean)
    assert math.isnan(means.p_value(0, 1))
    chances = np.where(np.arange(5, 15) < 10, 0.5, 1)  # The second group's were picked by hand.
    picked = means_of(np.zeros(30), ratings, np.arange(5, 15), chances, groups=groups)
    assert [picked.is_measured(group) for group in (0, 1)] == [True, False]


def test_the_ratings_that_would_tell_match_the_textbook_sample_size():
    groups = np.arange(200_000) % 2
    ratings = np.resize([1.0, 1, -1, -1], 200_000) + 0.2 * groups
    means = means_of(np.zeros(200_000), ratings, np.arange(200), groups=groups)
    assert means.ratings_to_tell(0, 1, 0.2, 2.8) == pytest.approx(4 * (2.8 / 0.2) ** 2, rel=0.05)
    chances = np.where(np.arange(1000) < 200, 200 / 199_200, 1)  # The rest were picked by hand.
    beside = means_of(np.zeros(200_000), ratings, np.arange(1000), chances, groups=groups)
    assert beside.ratings_to_tell(0, 1, 0.2, 2.8) == pytest.approx(800 + 784, rel=0.05)
    few = means_of(np.zeros(400), ratings[:400], np.arange(200), groups=groups[:400])
    assert few.ratings_to_tell(0, 1, 0.2, 2.8) == math.inf


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=40), st.data())
def test_a_draw_has_exactly_the_count_and_chances_that_sum_to_it(sizes, data):
    sizes, count = np.array(sizes), data.draw(st.integers(1, len(sizes)))
    picks, chances = draw(sizes, count, np.random.default_rng(count))
    assert len(set(picks)) == len(picks) == count
    assert chances_of(sizes, count).sum() == pytest.approx(count)
    assert ((chances > 0) & (chances <= 1)).all()


def test_dialogues_are_drawn_as_often_as_their_recorded_chances_say():
    sizes, rng = np.array([1, 30, 2, 1, 5, 3, 1, 8.0]), np.random.default_rng(0)
    drawn = np.concatenate([draw(sizes, 3, rng)[0] for _ in range(5000)])
    assert np.bincount(drawn) / 5000 == pytest.approx(chances_of(sizes, 3), abs=0.02)
