import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from dialgym import DialgymError
from dialgym.corpus import Layout
from dialgym.rewards.online.active import gp_learner
from dialgym.rewards.online.frugal import FrugalClassifier, PlainFeatures, frugal_learner
from dialgym.rewards.online.queries import InformationGain
from dialgym.rewards.raters import rate_successes

LAYOUT = Layout(("ask", "bye"), ("x", "y", "heard bye"))
LEARNERS = [lambda: frugal_learner(LAYOUT), lambda: gp_learner(PlainFeatures(LAYOUT))]


def dialogues(count, seed=0):
    """Each succeeds if its last x is positive."""
    states = np.random.default_rng(seed).normal(size=(count, 3, 3))
    states[:, :, 2] = 1
    return [(some, np.array([0, 1])) for some in states], states[:, -1, 0] > 0


def stream(learner, held, ratings):
    for dialogue, rating in zip(held, ratings, strict=True):
        number = learner.add(*dialogue)
        if learner.wants_rating(number):
            learner.rate(number, rating)
        learner.pay(number)
    return learner


def test_plain_features():
    states = np.arange(12.0).reshape(4, 3)
    assert PlainFeatures(LAYOUT)(states, np.array([0, 0, 1])) == pytest.approx(
        [2 / 3, 1 / 3, 9, 10, 11, 0.5]
    )
    assert PlainFeatures(LAYOUT)(states, np.array([0, 1, 0]))[-1] == -0.5
    assert PlainFeatures(LAYOUT)(0 * states, np.array([0, 0, 1]))[-1] == -0.5
    lake = Layout(("left", "right"), ("start", "ice", "goal"), discrete=True)
    assert list(PlainFeatures(lake)(np.array([0, 2]), np.array([1]))) == [0, 1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("rater", "forgives", "faults"),
    [("honest", 0, 0), ("noisy", 0.15, 0.15), ("lenient", 0.69, 0.02)],
)
def test_it_recovers_both_flip_rates_and_the_truth(rater, forgives, faults):
    held, truth = dialogues(400)
    learner = frugal_learner(LAYOUT, rule=lambda doubt: True)
    stream(learner, held, rate_successes(truth, rater, 0))
    reports = learner.model.reports
    assert (reports[0, 1], reports[1, 0]) == pytest.approx((forgives, faults), abs=0.1)
    assert np.mean((learner.probabilities() > 0.5) == truth) > 0.9


def test_it_takes_ordinal_ratings():
    (held, truth), rng = dialogues(400), np.random.default_rng(1)
    shares = np.array([[0.2, 0.2, 0.3, 0.2, 0.1], [0.0, 0.05, 0.05, 0.4, 0.5]])
    stars = [1 + rng.choice(5, p=shares[int(success)]) for success in truth]
    learner = stream(frugal_learner(LAYOUT, scale=range(1, 6)), held, stars)
    assert learner.ratings < 80
    assert roc_auc_score(truth, learner.probabilities()) > 0.95
    with pytest.raises(DialgymError, match=r"scale \(1, 2, 3, 4, 5\)"):
        learner.rate(0, 0)


def test_ratings_overrule_its_belief_about_callers_who_leave():
    held, _ = dialogues(200)
    left = [(states, np.array([0, 0])) for states, _ in held]
    learner = frugal_learner(LAYOUT)
    assert learner.assess(*left[0])[0] < 0.5 < learner.assess(*held[0])[0]
    stream(learner, [d for pair in zip(left, held, strict=True) for d in pair], [1, 0] * 200)
    assert learner.assess(*held[0])[0] < 0.2 < 0.8 < learner.assess(*left[0])[0]


def test_questions_grow_rarer_but_go_on():
    held, truth = dialogues(3000)
    ratings = rate_successes(truth, "noisy", 0)
    asked = stream(frugal_learner(LAYOUT), held, ratings).model.numbers
    early, late = np.sum(asked < 1000), np.sum(asked >= 2000)
    assert 0 < late < early / 2
    keener = stream(
        frugal_learner(LAYOUT, rule=InformationGain(pace=3)), held[:1000], ratings[:1000]
    )
    assert keener.ratings > 1.5 * early


@given(st.lists(st.tuples(st.integers(0, 11), st.booleans(), st.booleans()), max_size=25))
def test_payments_and_corrections_add_up_to_its_latest_belief(ratings):
    learner = frugal_learner(LAYOUT)
    paid = np.array([learner.pay(learner.add(*dialogue)) for dialogue in dialogues(12)[0]])
    for number, rating, collect in [*ratings, (0, True, True)]:
        learner.rate(number, rating)
        if collect and (owed := learner.corrections()):
            paid[owed.first :] += owed.changes
    assert paid == pytest.approx(20 * learner.probabilities())
    assert learner.corrections() is None
    # A second rating of a dialogue replaces the first.
    latest = {number: rating for number, rating, _ in [*ratings, (0, True, True)]}
    assert dict(zip(learner.model.numbers, learner.model.grades, strict=True)) == latest
    assert learner.ratings == len(latest)


def test_corrections_cover_only_its_memory():
    learner, (held, truth) = frugal_learner(LAYOUT), dialogues(30)
    learner.memory = 10
    owed = stream(learner, held, truth).corrections()
    assert (owed.first, len(owed.changes)) == (20, 10)


def test_the_papers_reward_pays_all_or_nothing_and_once():
    held, truth = dialogues(100)
    learner = stream(gp_learner(PlainFeatures(LAYOUT)), held, truth)
    assert {learner.pay(number) for number in range(100)} == {0, 20}
    assert learner.corrections() is None


@pytest.mark.parametrize("make", LEARNERS)
def test_a_restored_learner_goes_on_identically(make, tmp_path):
    held, truth = dialogues(120)
    first = stream(make(), held[:60], truth[:60])
    first.save(tmp_path / "reward.npz")
    twins = [
        stream(x, held[60:], truth[60:]) for x in (first, make().restore(tmp_path / "reward.npz"))
    ]
    assert twins[0].ratings == twins[1].ratings
    assert np.array_equal(*(twin.probabilities() for twin in twins))


@pytest.mark.parametrize("make", LEARNERS)
def test_assessing_foretells_and_changes_nothing(make):
    held, truth = dialogues(41)
    learner = stream(make(), held[:40], truth[:40])
    untouched, foretold = copy.deepcopy(learner), learner.assess(*held[40])
    assert learner.dialogues == 40
    number = untouched.add(*held[40])
    assert foretold == (untouched.probability(number), untouched.wants_rating(number))


def test_refusals(tmp_path):
    learner, (held, truth) = frugal_learner(LAYOUT), dialogues(5)
    stream(learner, held, truth).save(tmp_path / "reward.npz")
    wider = Layout(LAYOUT.actions, (*LAYOUT.features, "w"))
    for call, cause in [
        (lambda: learner.rate(5, True), "no dialogue number 5"),
        (lambda: learner.add(np.ones((2, 4)), [0]), "does not fit"),
        (lambda: learner.add(np.full((2, 3), np.nan), [0]), "finite"),
        (lambda: LEARNERS[1]().restore(tmp_path / "reward.npz"), "holds a FrugalClassifier"),
        (
            lambda: (
                frugal_learner(wider).restore(tmp_path / "reward.npz").add(np.ones((2, 4)), [0])
            ),
            "another",
        ),
        (lambda: learner.save(tmp_path / "reward.npz"), "already exists"),
        (lambda: FrugalClassifier(scale=[1, 1]), "different ratings"),
    ]:
        with pytest.raises(DialgymError, match=cause):
            call()
    assert learner.dialogues == 5
