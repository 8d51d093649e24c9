import copy

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import dialgym
from dialgym import DialgymError
from dialgym.agents import GPSarsa
from dialgym.corpus import Layout
from dialgym.rewards import ActiveLearner, Unrated, rate_scores
from dialgym.rewards.features.steps import OutcomeEmbedding, StepFeatures
from dialgym.rewards.online.active import gp_learner
from dialgym.rewards.online.frugal import FrugalClassifier, frugal_learner
from dialgym.rewards.online.queries import InformationGain
from dialgym.rewards.raters import rate_successes
from dialgym.rewards.turns import split_dialogues
from dialgym.wrappers import ActiveReward

LAYOUT = Layout(("ask", "bye"), ("x", "y", "heard bye"))
LEARNERS = [lambda: frugal_learner(LAYOUT), lambda: gp_learner(StepFeatures.plain(LAYOUT))]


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


@pytest.fixture(scope="module")
def calls():
    """Dialogues of a rater who minds confirmations, with their true scores."""
    taste = {"success": 20, "turns": -0.5, "confirmations": -4}
    return dialgym.collect(gym.make("Restaurants-v1", taste=taste), 500, seed=0)


def returns_under(learner, corpus):
    return learner.bonuses() - corpus.steps.lengths


def test_a_dialogues_vector_is_its_features_totals(calls):
    lake = dialgym.collect("FrozenLake-v1", 20, seed=0)
    for corpus in calls.take(slice(20)), lake:
        features = StepFeatures.plain(corpus.steps.layout)
        vectors = [features(*dialogue) for dialogue in split_dialogues(corpus.steps)]
        whole = corpus.steps.terminated
        np.testing.assert_allclose(
            np.array(vectors)[whole], features.totals(corpus, np.flatnonzero(whole)), atol=1e-5
        )


def test_before_any_rating_it_pays_what_the_unrated_control_does(calls):
    learner = frugal_learner(calls.steps.layout)
    for dialogue in split_dialogues(calls.steps):
        learner.add(*dialogue)
    control = Unrated().fit(calls)
    control.quitting_cost = 0.0
    expected = calls.steps.returns(control.rewards(calls))
    np.testing.assert_allclose(returns_under(learner, calls), expected, atol=0.05)


def test_ratings_that_are_all_bad_discount_success(calls):
    learner = stream(
        frugal_learner(calls.steps.layout), split_dialogues(calls.steps), 0 * calls.ratings
    )
    assert learner.probabilities().max() < 0.1


def test_it_never_stops_asking_however_sure_it_is(calls):
    learner = frugal_learner(calls.steps.layout)
    stream(learner, split_dialogues(calls.steps), calls.successes)
    assert learner.model.numbers.max() > 400


@pytest.mark.parametrize("rater", ["noisy", "lenient"])
@pytest.mark.parametrize("seed", range(3))
def test_driving_annoyed_callers_away_does_not_pay(rater, seed):
    env = ActiveReward(gym.make("Restaurants-v1", callers="touchy"), rater, seed=seed)
    agent = GPSarsa(Layout.of(env), seed).learn(env, 850, seed)
    assert dialgym.evaluate(agent, env, 500, seed=9).success > 0.55


@pytest.mark.parametrize(
    ("rater", "unit", "level"), [("noisy", 1, 0), ("noisy", 0.1, 7), ("lenient", 1, 0)]
)
def test_it_learns_the_raters_taste_on_any_scale(calls, rater, unit, level):
    ratings = level + unit * rate_scores(calls.ratings, rater, 0)
    held, layout = split_dialogues(calls.steps), calls.steps.layout

    def costs(given):
        """What one more confirmation, and one more question, take off a sure success."""
        learner = stream(frugal_learner(layout), held, given)
        names, vector = learner.embedding.names, learner.embedding(*held[0])
        vector[names.index("success")] = 1
        more = vector + np.equal.outer(["", "confirmations", "questions"], names)
        bonuses = learner.model.appraise(more, 20)[:, 1]
        return bonuses[0] - bonuses[1:]

    confirmation, question = costs(ratings)
    assert confirmation == pytest.approx(4, abs=1.5)
    assert 0 <= question < 1
    assert costs(np.random.default_rng(0).permutation(ratings))[0] < 2


def test_no_length_pays_even_if_the_rater_likes_long_dialogues(calls):
    held = split_dialogues(calls.steps)
    learner = stream(frugal_learner(calls.steps.layout), held, calls.steps.lengths + 0.5)
    states, actions = held[int(calls.steps.lengths.argmax())]
    returns = []
    for loops in 0, 5, 50:  # The same ending, after so many more turns that change nothing.
        longer = (
            np.insert(states, 0, states[[0] * loops], axis=0),
            np.insert(actions, 0, [0] * loops),
        )
        returns.append(learner.pay(learner.add(*longer)) - len(longer[1]))
    assert returns[0] >= returns[1] >= returns[2]


@pytest.mark.parametrize("rater", ["honest", "noisy", "lenient"])
def test_without_outcomes_it_learns_success_from_yes_or_no(rater):
    held, truth = dialogues(400)
    learner = frugal_learner(LAYOUT, rule=lambda dialogue: True)
    stream(learner, held, rate_successes(truth, rater, 0))
    assert roc_auc_score(truth, learner.probabilities()) > 0.9
    np.testing.assert_allclose(learner.bonuses(), 20 * learner.probabilities())


def test_it_takes_any_embedding():
    held, truth = dialogues(200)
    learner = ActiveLearner(lambda states, _: states[-1], FrugalClassifier(), InformationGain())
    assert roc_auc_score(truth, stream(learner, held, truth).probabilities()) > 0.95


def test_its_reports_show_how_a_lenient_rater_errs(calls):
    learner = frugal_learner(calls.steps.layout, (0, 1), lambda dialogue: True)
    stream(learner, split_dialogues(calls.steps), rate_successes(calls.successes, "lenient", 0))
    (_, forgiven), (faulted, _) = learner.model.reports
    assert (forgiven, faulted) == pytest.approx((0.69, 0.02), abs=0.1)


def test_it_takes_ordinal_ratings():
    (held, truth), rng = dialogues(400), np.random.default_rng(1)
    shares = np.array([[0.2, 0.2, 0.3, 0.2, 0.1], [0.0, 0.05, 0.05, 0.4, 0.5]])
    stars = [1 + rng.choice(5, p=shares[int(success)]) for success in truth]
    learner = stream(frugal_learner(LAYOUT, scale=range(1, 6)), held, stars)
    assert learner.ratings < 80
    assert roc_auc_score(truth, learner.probabilities()) > 0.95
    with pytest.raises(DialgymError, match=r"scale \(1, 2, 3, 4, 5\)"):
        learner.rate(0, 0)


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
    assert paid == pytest.approx(learner.bonuses())
    assert learner.corrections() is None
    # A second rating of a dialogue replaces the first.
    latest = {number: rating for number, rating, _ in [*ratings, (0, True, True)]}
    assert dict(zip(learner.model.numbers, learner.model.values, strict=True)) == latest
    assert learner.ratings == len(latest)


def test_corrections_cover_only_its_memory():
    learner, (held, truth) = frugal_learner(LAYOUT), dialogues(30)
    learner.memory = 10
    owed = stream(learner, held, truth).corrections()
    assert (owed.first, len(owed.changes)) == (20, 10)


def test_the_papers_reward_pays_all_or_nothing_and_once():
    held, truth = dialogues(100)
    learner = stream(gp_learner(StepFeatures.plain(LAYOUT)), held, truth)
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
        (lambda: learner.rate(0, np.inf), "a rating is a number"),
        (lambda: learner.rate(0, "good"), "a rating is a number"),
        (lambda: learner.rate(5, True), "no dialogue number 5"),
        (lambda: learner.add(np.ones((2, 4)), [0]), "does not fit"),
        (lambda: learner.add(np.full((2, 3), np.nan), [0]), "finite"),
        (lambda: LEARNERS[1]().restore(tmp_path / "reward.npz"), "holds a FrugalClassifier"),
        (
            lambda: (
                frugal_learner(wider).restore(tmp_path / "reward.npz").add(np.ones((2, 4)), [0])
            ),
            "made for 3 features",
        ),
        (lambda: learner.save(tmp_path / "reward.npz"), "already exists"),
        (lambda: FrugalClassifier(scale=[1, 1]), "different ratings"),
    ]:
        with pytest.raises(DialgymError, match=cause):
            call()
    assert learner.dialogues == 5


def test_a_learner_with_another_model_refuses_other_slots(calls, tmp_path):
    layout = calls.steps.layout
    gp_learner(OutcomeEmbedding(layout)).save(tmp_path / "reward.npz")
    renamed = Layout(
        *(
            [name.replace("food", "stars") for name in names]
            for names in (layout.actions, layout.features)
        )
    )
    with pytest.raises(DialgymError, match=r"slots area, food, .* slots area, stars, "):
        gp_learner(OutcomeEmbedding(renamed)).restore(tmp_path / "reward.npz")
    with pytest.raises(DialgymError, match="slots area, stars, "):
        ActiveReward(gym.make("Restaurants-v1"), "noisy", gp_learner(OutcomeEmbedding(renamed)))
