import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit
from sklearn.linear_model import BayesianRidge, LogisticRegression

from dialgym.rewards.inference.regression import Posterior, Prior, Problem, nearest_within, regress


def test_numeric_posterior_matches_scikit_learns_evidence_ridge():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(150, 60))
    outcomes = design @ rng.normal(0, 0.1, 60) + rng.normal(0, 0.6, 150)
    ours = regress(Problem.plain(design, outcomes, binary=False), Prior.ridge(60))
    theirs = BayesianRidge().fit(design, outcomes)
    np.testing.assert_allclose(ours.mean[:60], theirs.coef_, atol=0.005)
    np.testing.assert_allclose((ours.root @ ours.root.T)[:60, :60], theirs.sigma_, atol=1e-4)
    assert ours.noise == pytest.approx(1 / theirs.alpha_, rel=0.03)


@pytest.mark.parametrize("rows", [5000, 40_000])
def test_binary_posterior_matches_logistic_regression(rows):
    rng = np.random.default_rng(1)
    design = rng.normal(size=(rows, 3))
    outcomes = rng.random(rows) < expit(design @ [1.5, -0.7, 0.0] + 1)
    ours = regress(Problem.plain(design, outcomes, binary=True), Prior.ridge(3))
    theirs = LogisticRegression(C=1e6, tol=1e-8).fit(design, outcomes)
    np.testing.assert_allclose(ours.mean, [*theirs.coef_[0], *theirs.intercept_], atol=0.005)
    chances, full = theirs.predict_proba(design)[:, 1], np.column_stack([design, np.ones(rows)])
    fisher = (full.T * chances * (1 - chances)) @ full
    np.testing.assert_allclose(ours.root @ ours.root.T, np.linalg.inv(fisher), atol=0.1 / rows)


def test_biases_do_not_leak_into_weights():
    rng = np.random.default_rng(2)
    raters, biases = np.repeat(np.arange(40), 25), rng.normal(size=40)
    # Generous raters happen to get dialogues with more of a feature that does not matter.
    design = np.column_stack([rng.normal(size=1000), biases[raters] + rng.normal(size=1000)])
    outcomes = design[:, 0] + biases[raters] + rng.normal(0, 0.3, 1000)
    problem = Problem.plain(design, outcomes, binary=False)
    assert regress(problem, Prior.ridge(2)).mean[1] > 0.3
    posterior = regress(problem._replace(raters=raters), Prior.ridge(2))
    np.testing.assert_allclose(posterior.mean[:2], [1, 0], atol=0.03)
    np.testing.assert_allclose(posterior.biases, biases - biases.mean(), atol=0.2)


def test_sparse_prior_finds_two_weights_among_more_than_there_are_rows():
    rng = np.random.default_rng(3)
    design, truth = rng.normal(size=(60, 120)), np.append([0.8, -0.6], np.zeros(118))
    problem = Problem.plain(design, design @ truth + rng.normal(0, 0.2, 60), binary=False)
    sparse = Prior(np.full(120, 1e-3), np.zeros(120, int), sparse=True)
    np.testing.assert_allclose(regress(problem, sparse).mean[:120], truth, atol=0.08)
    assert regress(problem, Prior.ridge(120)).mean[0] < 0.6


@given(st.integers(0, 10_000))
def test_nearest_within_solves_the_quadratic_programme(seed):
    rng = np.random.default_rng(seed)
    mean, root = rng.normal(size=4), np.eye(4) + 0.2 * np.triu(rng.normal(size=(4, 4)))
    rows, whiten = np.column_stack([np.ones(9), rng.normal(size=(9, 3))]), np.linalg.inv(root)
    found = nearest_within(Posterior(mean, root, 1.0, np.empty(0)), rows, -0.1)
    oracle = minimize(
        lambda weights: np.sum((whiten @ (weights - mean)) ** 2),
        [-1.0, 0, 0, 0],
        constraints=LinearConstraint(rows, ub=-0.1),
        tol=1e-12,
    )
    np.testing.assert_allclose(found, oracle.x, atol=1e-4)
