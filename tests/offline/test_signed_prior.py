import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import truncnorm

from dialgym.rewards.inference.ratings import learn_ratings
from dialgym.rewards.inference.regression import NONE, Prior
from dialgym.rewards.inference.signed import SignedPrior

# One outcome that raters like, and three costs that they may mind little or much.
SIGNED = SignedPrior(
    signs=np.array([1.0, -1, -1, -1]),
    shares=np.full((2, 4), 0.5),
    means=np.array([[0.8, 0.0, 0.0, 0.1], [0.8, 0.5, 0.4, 0.1]]),
    variances=np.array([[0.2, 0.1, 0.1, 0.1], [0.2, 0.2, 0.2, 0.2]]) ** 2,
)
PRIOR = Prior(np.zeros(0), np.zeros(0, int), True, SIGNED)


def learn(design, ratings, prior=PRIOR):
    return learn_ratings(design, ratings, np.full(len(ratings), NONE), prior)


@given(st.floats(0, 200), st.floats(-30, 30))
def test_tilted_moments_match_quadrature(precision, shift):
    sizes = np.linspace(0, 4, 8001)[:, None]
    density = np.exp(shift * sizes - precision * sizes**2 / 2) * sum(
        share * truncnorm.pdf(sizes, -mean / deviation, np.inf, mean, deviation)
        for share, mean, deviation in zip(*SIGNED[1:3], np.sqrt(SIGNED.variances), strict=True)
    )
    density /= np.trapezoid(density, axis=0)
    mean = np.trapezoid(density * sizes, axis=0)
    variance = np.trapezoid(density * (sizes - mean) ** 2, axis=0)
    np.testing.assert_allclose(SIGNED.moments(precision, shift)[:2], [mean, variance], rtol=5e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_posterior_mean_matches_importance_sampling(seed):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(30, 4))
    ratings = design @ [0.8, -0.5, 0.0, -0.1] + rng.normal(0, 0.7, 30)
    posterior, unit, *_ = learn(design, ratings)
    which = rng.integers(2, size=(200_000, 4)), np.arange(4)
    means, deviations = SIGNED.means[which], np.sqrt(SIGNED.variances[which])
    draws = truncnorm.rvs(-means / deviations, np.inf, means, deviations, random_state=rng)
    draws *= SIGNED.signs * posterior.unit
    errors = (ratings / unit)[:, None] - design @ draws.T
    fit = -30 * errors.var(axis=0) / (2 * posterior.noise)
    sampled = np.average(draws, axis=0, weights=np.exp(fit - fit.max()))
    np.testing.assert_allclose(posterior.mean[:4], sampled, atol=0.02)


def test_a_cost_stays_a_cost_and_many_ratings_settle_the_rest():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(2000, 4))
    posterior, unit, *_ = learn(design, design @ [3, -6, 0.5, 0] + rng.normal(0, 1, 2000))
    assert posterior.mean[2] <= 0
    np.testing.assert_allclose(unit * posterior.mean[:4], [3, -6, 0, 0], atol=0.1)


def test_one_slip_of_the_pen_changes_next_to_nothing():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(200, 4))
    ratings = np.clip(3 + design @ [0.8, -0.5, 0.0, -0.1] + rng.normal(0, 0.7, 200), 1, 5)
    slipped = np.where(np.arange(200) == design[:, 1].argmax(), 44, ratings)
    clean, kept = (
        belief.unit * belief.posterior.mean[:4]
        for belief in (learn(design, r) for r in (ratings, slipped))
    )
    np.testing.assert_allclose(kept, clean, atol=0.02)
    assert (
        np.linalg.lstsq(design, slipped - slipped.mean())[0][1] > -0.1
    )  # Least squares is misled.
