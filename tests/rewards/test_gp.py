"""The reference numbers are those of GPy 1.16.1, which is no dependency of ours:

x, y, new = case()
kernel = GPy.kern.RBF(3, variance=4.0, lengthscale=1.5) + GPy.kern.White(3, variance=0.09)
ep = GPy.inference.latent_function_inference.EP(epsilon=1e-14, ep_mode="nested")
gp = GPy.core.GP(x, y[:, None], kernel, GPy.likelihoods.Bernoulli(), inference_method=ep)
means, variances = gp.predict_noiseless(new)
gp.kern.white.variance.fix()
gp.optimize()
fitted_length, fitted_probabilities = gp.kern.rbf.lengthscale, gp.predict(new)[0]
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import entr, ndtr
from scipy.stats import norm

from dialgym import DialgymError
from dialgym.rewards.inference.gp import GPClassifier
from dialgym.rewards.inference.propagation import Evidence, SitePosterior, extend, match, solve
from dialgym.rewards.online.queries import Assessment, AtRandom, UncertaintyBand

GPY_MEANS = [2.3496314, -2.9787963, -2.5268188, -3.1505998, 2.2877044, 1.7782848]
GPY_VARIANCES = [0.7957274, 1.3587844, 1.2049087, 1.3803504, 0.9526539, 1.4158866]
GPY_FITTED_LENGTH = 2.27882
GPY_FITTED_PROBABILITIES = [0.9519, 0.0209, 0.0454, 0.0098, 0.9449, 0.9087]


def case(count=40):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count + 6, 3))
    x = points[:count]
    return x, 1.0 * (x[:, 0] + np.sin(2 * x[:, 1]) + rng.normal(0, 0.5, count) > 0), points[count:]


def test_posterior_matches_gpy():
    x, y, new = case()
    means, variances = GPClassifier(2.0, 1.5, 0.3).fit(x, y).latent(new)
    assert means == pytest.approx(GPY_MEANS, abs=1e-5)
    assert variances == pytest.approx(GPY_VARIANCES, abs=1e-5)


def test_tuning_reaches_gpys_optimum():
    x, y, new = case()
    model = GPClassifier(2.0, 1.5, 0.3).fit(x, y)
    for _ in range(30):
        model.tune()
        model.refresh(sweeps=20, tolerance=1e-5)
    assert model.length == pytest.approx(GPY_FITTED_LENGTH, abs=0.01)
    assert model.probabilities(new) == pytest.approx(GPY_FITTED_PROBABILITIES, abs=1e-3)


def test_probabilities_are_near_the_exact_integral():
    x, y, new = case(8)
    model = GPClassifier(2.0, 1.5, 0.3).fit(x, y)
    points = np.concatenate([x, new])
    prior = model.covariance(points, points) + 0.09 * np.eye(len(points))
    draws = norm.cdf(np.random.default_rng(1).multivariate_normal(np.zeros(14), prior, 300_000))
    weights = np.where(y, draws[:, :8], 1 - draws[:, :8]).prod(axis=1)
    assert model.probabilities(new) == pytest.approx(
        weights @ draws[:, 8:] / weights.sum(), abs=0.01
    )


@given(st.floats(-4, 4), st.floats(0.1, 9), st.floats(0, 1), st.floats(0.01, 1))
def test_a_site_matches_moments_found_by_quadrature(mean, variance, if_failed, if_succeeded):
    def moment(power):
        def tilted(z):
            f = mean + z * variance**0.5
            chance = if_failed * ndtr(-f - 0.7) + if_succeeded * ndtr(f + 0.7)
            return f**power * chance * np.exp(-(z**2) / 2)

        return quad(tilted, -12, 12, epsabs=1e-12)[0]

    total, first, second = map(moment, range(3))
    evidence = Evidence(np.array([[if_failed], [if_succeeded]]), offsets=0.7)
    (precision,), (shift,) = match(np.array([mean]), np.array([variance]), evidence)
    found = 1 / (1 / variance + precision)
    assert found * (mean / variance + shift) == pytest.approx(first / total, abs=1e-5)
    # A site may narrow its cavity, but never widen it.
    assert found == pytest.approx(min(second / total - (first / total) ** 2, variance), abs=1e-4)


def test_adding_sites_one_by_one_equals_solving_with_them():
    x, y, _ = case()
    model = GPClassifier().fit(x, y)
    prior, posterior = model.prior(), SitePosterior.empty()
    for n, grade in enumerate(model.grades):
        posterior = extend(posterior, prior[n, :n], prior[n, n], Evidence(np.eye(2)[:, [grade]]))
    solved, _ = solve(prior, posterior.precisions, posterior.shifts)
    assert posterior.weights == pytest.approx(solved.weights, abs=1e-9)
    assert posterior.inverse == pytest.approx(solved.inverse, abs=1e-9)


def test_streaming_stays_near_a_full_refit():
    x, y, new = case(330)
    model = GPClassifier()
    for number, rating in enumerate(y):
        model.add(x[: number + 1], number, rating)
    refit = GPClassifier(model.amplitude, model.length, model.noise).fit(x, y)
    assert model.length != 1.0
    assert model.probabilities(new) == pytest.approx(refit.probabilities(new), abs=0.01)


def test_hyperparameters_wait_for_three_of_each_class():
    x, model = case()[0], GPClassifier()
    for number, rating in enumerate([1] * 10 + [0, 0, 0]):
        assert (model.length, model.has_both_classes) == (1.0, False)
        model.add(x[: number + 1], number, rating)
    assert model.has_both_classes
    assert model.length != 1.0


def test_the_label_set_is_bounded_and_keeps_the_latest():
    (x, y, _), model = case(100), GPClassifier(capacity=20)
    for number, rating in enumerate(y):
        model.add(x[: number + 1], number, rating)
        assert len(model.points) <= 20
    assert list(model.numbers) == list(range(100 - len(model.numbers), 100))


@pytest.mark.parametrize("rating", [0.5, 5, np.nan, "yes", None])
def test_a_rating_off_the_scale_is_refused(rating):
    with pytest.raises(DialgymError, match="not on this model's scale"):
        GPClassifier().add(np.zeros((1, 2)), 0, rating)


def doubt(number=100, probability=0.5, mean=0.0, variance=1.0, both=True):
    return Assessment(
        number, probability, mean, variance, 0.0, ratings=0, has_both_classes=both, reliability=1
    )


def test_the_band_narrows_and_guards_against_lock_out():
    band = UncertaintyBand()
    assert [band(doubt(probability=p)) for p in (0.14, 0.16, 0.84, 0.86)] == [0, 1, 1, 0]
    assert [band(doubt(number, 0.95)) for number in (0, 10, 20)] == [1, 1, 0]
    assert band(doubt(probability=0.999, both=False))


@given(st.floats(-6, 6), st.floats(0, 30))
def test_information_gain_matches_quadrature(mean, variance):
    chances = norm.cdf(mean + variance**0.5 * norm.ppf(np.linspace(0, 1, 4001)[1::2]))
    bits = lambda p: (entr(p) + entr(1 - p)) / np.log(2)  # noqa: E731
    model = GPClassifier()
    model.latent = lambda _: (np.array([mean]), np.array([variance]))
    found = model.appraise(np.zeros((1, 1)), 20.0)[0, -1]
    assert found == pytest.approx(bits(chances.mean()) - bits(chances).mean(), abs=0.005)


def test_asking_at_random_keeps_to_its_share():
    assert np.mean([AtRandom(0.1, 3)(doubt(n)) for n in range(3000)]) == pytest.approx(
        0.1, abs=0.02
    )
