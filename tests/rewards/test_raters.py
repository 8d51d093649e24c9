import numpy as np
import pytest

from dialgym import DialgymError
from dialgym.rewards.raters import ScoreRater, SimulatedRater, rate_scores, rate_successes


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


SCORES = np.random.default_rng(0).normal(-40, 70, 4000)


def one_by_one(rater, scores):
    return np.array([rater({"score": score}) for score in scores])


@pytest.mark.parametrize("rate", [ScoreRater.rate, one_by_one])
@pytest.mark.parametrize(("name", "noise"), [("noisy", 0.5), ("careless", 1), ("shuffled", np.inf)])
def test_a_score_is_reported_on_the_raters_own_scale(rate, name, noise):
    ratings = rate(ScoreRater(name, 1, SCORES), SCORES)
    assert np.corrcoef(SCORES, ratings)[0, 1] == pytest.approx(1 / np.hypot(1, noise), abs=0.04)
    assert 4 < ratings.mean() < 7
    assert 1 < ratings.std() < 3.6


def test_scales_differ_between_raters_and_say_nothing_of_the_scores_unit():
    def ratings(seed, scores):
        return ScoreRater("noisy", seed, scores).rate(scores)

    assert ratings(0, SCORES) == pytest.approx(ratings(0, 3 + SCORES / 100))
    assert np.std([ratings(seed, SCORES).mean() for seed in range(20)]) > 0.5


def test_honest_gives_the_score_and_lenient_five_steady_points():
    assert np.array_equal(one_by_one(ScoreRater("honest", 0, SCORES), SCORES), SCORES)
    together = ScoreRater("lenient", 0, SCORES).rate(SCORES[:500])
    assert np.array_equal(together, one_by_one(ScoreRater("lenient", 0, SCORES), SCORES[:500]))
    assert set(together) == {1, 2, 3, 4, 5}


def test_shuffled_verdicts_keep_their_share_and_tell_nothing():
    truth, rater = np.random.default_rng(0).random(8000) < 0.8, SimulatedRater("shuffled", 0)
    streamed = np.array([rater({"is_success": success}) for success in truth])
    for ratings in streamed, rate_successes(truth, "shuffled", 0):
        shares = [ratings[truth].mean(), ratings[~truth].mean()]
        assert shares == pytest.approx([0.8 * 0.85 + 0.2 * 0.15] * 2, abs=0.03)


def test_refusals():
    with pytest.raises(DialgymError, match="unknown rater 'kind'"):
        SimulatedRater("kind")
    with pytest.raises(DialgymError, match="is_success"):
        SimulatedRater()({})
    with pytest.raises(DialgymError, match="'score'"):
        ScoreRater("noisy", 0, SCORES)({})
