import numpy as np
import pytest

from dialgym import DialgymError
from dialgym.rewards.raters import SimulatedRater, rate_scores, rate_successes


@pytest.mark.parametrize(
    ("rater", "forgiven", "faulted"),
    [("honest", 0, 0), ("noisy", 0.15, 0.15), ("careless", 0.3, 0.3), ("lenient", 0.69, 0.02)],
)
def test_flip_rates(rater, forgiven, faulted):
    truth = np.arange(40_000) % 2 == 0
    ratings = rate_successes(truth, rater, seed=0)
    assert ratings[~truth].mean() == pytest.approx(forgiven, abs=0.01)
    assert 1 - ratings[truth].mean() == pytest.approx(faulted, abs=0.01)


def test_one_at_a_time_gives_the_same_ratings():
    truth, rater = np.arange(50) % 3 == 0, SimulatedRater("careless", seed=4)
    assert [rater({"is_success": t}) for t in truth] == list(rate_successes(truth, "careless", 4))


@pytest.mark.parametrize(("rater", "noise"), [("honest", 0), ("noisy", 0.5), ("careless", 1)])
def test_noise_is_relative_to_the_scores(rater, noise):
    scores = np.random.default_rng(0).normal(3, 7, 20_000)
    assert np.std(rate_scores(scores, rater, 1) - scores) == pytest.approx(7 * noise, rel=0.03)


def test_lenient_scores_are_five_points_bunched_at_the_top():
    scores = np.random.default_rng(0).normal(size=20_000)
    ratings = rate_scores(scores, "lenient", 1)
    points, counts = np.unique(ratings, return_counts=True)
    assert list(points) == [1, 2, 3, 4, 5]
    assert counts / len(scores) == pytest.approx([0.05, 0.07, 0.13, 0.25, 0.5], abs=0.01)
    assert np.corrcoef(scores, ratings)[0, 1] > 0.8
    assert rate_scores(-5.0, "lenient", 0, reference=scores) == 1


def test_refusals():
    with pytest.raises(DialgymError, match="unknown rater 'kind'"):
        SimulatedRater("kind")
    with pytest.raises(DialgymError, match="is_success"):
        SimulatedRater()({})
