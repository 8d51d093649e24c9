"""The sparse, shaped and distance-minimised rewards, against their definitions."""

from collections import defaultdict
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialgym
from dialgym import Corpus, DialgymError
from dialgym.corpus import UNMAPPED, Dialogue, Episode, Layout, Vote
from dialgym.rewards import RBF, DistanceMinimisation, PotentialShaping, RewardModel, Sparse
from dialgym.rewards.inference.ridge import ridge

LAYOUT = Layout(("a", "b"), tuple("uvwxyz"), discrete=True)


def corpus_of(paths, ratings):
    def episode(path):
        masks, actions = np.ones((len(path), 2), bool), np.zeros(len(path) - 1, int)
        return Episode(LAYOUT, np.array(path), masks, actions, True, None)

    return Corpus.from_dialogues(
        Dialogue(str(i), votes=[] if rating is None else [Vote(rating)], steps=episode(path))
        for i, (path, rating) in enumerate(zip(paths, ratings, strict=True))
    )


paths = st.lists(st.integers(0, 4), min_size=2, max_size=9)
rated_paths = st.lists(st.tuples(paths, st.floats(-9, 1)), min_size=2, max_size=25).filter(
    lambda dialogues: np.ptp([rating for _, rating in dialogues]) > 1e-9
)
gammas = st.sampled_from([0.5, 0.9, 0.99, 1.0])


@given(rated_paths, gammas)
def test_sparse_pays_once_and_its_discounted_return_is_the_rating(dialogues, gamma):
    corpus = corpus_of(*zip(*dialogues, strict=True))
    rewards = Sparse(gamma).rewards(corpus)
    expected = [
        [0.0] * (len(path) - 2) + [rating / gamma ** (len(path) - 2)] for path, rating in dialogues
    ]
    assert rewards == pytest.approx(np.concatenate(expected))
    assert Sparse(gamma).predict(corpus) == pytest.approx(corpus.ratings)


def test_only_sparse_leaves_out_unrated_dialogues():
    corpus = corpus_of([[0, 1], [0, 1, 2], [0, 2]], [1.0, None, 3.0])
    assert list(Sparse().fit(corpus).relabel(corpus).ids) == ["0", "2"]
    for kind in PotentialShaping, DistanceMinimisation:
        model = kind().fit(corpus)
        assert model.ratings_used == 2
        assert np.isfinite(model.relabel(corpus).steps.rewards).sum() == 4


@given(rated_paths, gammas)
def test_shaping_follows_the_paper_with_one_offset_and_separate_final_states(dialogues, gamma):
    visits = defaultdict(list)
    for path, rating in dialogues:
        for time, state in enumerate(path):
            visits[state, time == len(path) - 1].append(rating / gamma**time)
    value = {key: np.mean(seen) for key, seen in visits.items()}
    expected = [
        gamma * value[path[t + 1], t == len(path) - 2] - value[path[t], False] * (t > 0)
        for path, _ in dialogues
        for t in range(len(path) - 1)
    ]
    corpus = corpus_of(*zip(*dialogues, strict=True))
    model = PotentialShaping(gamma).fit(corpus)
    assert model.rewards(corpus) == pytest.approx(expected, abs=1e-9)
    returns = [gamma ** (len(path) - 1) * value[path[-1], True] for path, _ in dialogues]
    assert model.predict(corpus) == pytest.approx(returns, abs=1e-9)


@given(rated_paths, gammas)
def test_ngs_form_shifts_each_return_by_the_first_potential_alone(dialogues, gamma):
    corpus = corpus_of(*zip(*dialogues, strict=True))
    model = PotentialShaping(gamma, form="ng").fit(corpus)
    starts = model.potential(np.array([path[0] for path, _ in dialogues]))
    assert model.predict(corpus) == pytest.approx(corpus.ratings - starts, abs=1e-9)


@given(rated_paths, gammas)
def test_distance_predicts_as_least_squares_on_discounted_transition_counts(dialogues, gamma):
    counts = np.zeros((len(dialogues), 5, 5, 2))
    for row, (path, _) in zip(counts, dialogues, strict=True):
        for t in range(len(path) - 1):
            row[path[t], path[t + 1], int(t == len(path) - 2)] += gamma**t
    counts = counts.reshape(len(dialogues), -1)
    corpus = corpus_of(*zip(*dialogues, strict=True))
    expected = counts @ np.linalg.lstsq(counts, corpus.ratings, rcond=1e-9)[0]
    model = DistanceMinimisation(gamma, ridge=0).fit(corpus)
    assert model.predict(corpus) == pytest.approx(expected, abs=1e-4)


def test_distance_recovers_a_transition_reward_and_generalises_to_new_dialogues():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(5, 5))
    walks = [rng.integers(5, size=rng.integers(2, 9)) for _ in range(900)]
    scores = [truth[walk[:-1], walk[1:]] @ 0.9 ** np.arange(len(walk) - 1) for walk in walks]
    corpus = corpus_of(walks, scores)
    model = DistanceMinimisation(0.9).fit(corpus.take(slice(700)))
    assert model.predict(corpus.take(slice(700, None))) == pytest.approx(scores[700:], abs=0.01)


@pytest.mark.parametrize("kind", [PotentialShaping, DistanceMinimisation])
@pytest.mark.parametrize("unseen", [[0, 5], [0, 1], [0, 0]], ids=["state", "ending", "quitting"])
def test_what_no_rated_dialogue_reached_does_not_attract(kind, unseen):
    corpus = corpus_of([[0, 1, 2], [0, 1, 3]] * 5, [-2.0, -6.0] * 5)
    model = kind().fit(corpus)
    assert model.predict(corpus_of([unseen], [None]))[0] <= -5.99


def test_distance_spreads_a_return_so_that_the_best_turns_earn_nothing():
    corpus = corpus_of([[0, 1, 2, 3], [0, 1, 4]] * 5, [2.0, -6.0] * 5)
    quits = np.tile([0, 0, 0, 0, 1], 5)
    corpus = replace(corpus, steps=replace(corpus.steps, actions=quits))
    rewards = DistanceMinimisation(1.0, ridge=0).fit(corpus).rewards(corpus)
    assert rewards[:5] == pytest.approx([2, 0, 0, 2, -8], abs=1e-6)


def test_a_dialogue_cut_short_gives_no_final_potential():
    both = corpus_of([[0, 1], [0, 1]], [4.0, -1.0])
    both = replace(both, steps=replace(both.steps, terminated=np.array([True, False])))
    model = PotentialShaping(1.0).fit(both)
    assert model.potential(np.array([1, 1]), np.array([True, False])).tolist() == [4.0, -1.0]


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_ridge_solves_the_normal_equations(shape):
    rng = np.random.default_rng(1)
    features, targets = rng.normal(size=shape), rng.normal(size=shape[0])
    expected = np.linalg.solve(features.T @ features + 0.7 * np.eye(shape[1]), features.T @ targets)
    assert ridge(features, targets, 0.7) == pytest.approx(expected)


def test_ridge_shrinks_noise_and_not_signal():
    rng = np.random.default_rng(2)
    features, weights = rng.normal(size=(60, 30)), rng.normal(size=30)
    assert ridge(features, features @ weights) == pytest.approx(weights, abs=1e-3)
    noise = rng.normal(size=60)
    assert np.linalg.norm(ridge(features, noise)) < 0.5 * np.linalg.norm(ridge(features, noise, 0))


@pytest.fixture(scope="module")
def corpora():
    envs = {
        "counts": gym.make("TownInfo-v0"),
        "index": gym.make("TownInfo-v0", observation="index"),
        "belief": gym.make("TownInfo-v0", observation="belief"),
        "restaurants": gym.make("Restaurants-v0"),
    }
    return {name: dialgym.collect(env, dialogues=1200, seed=0) for name, env in envs.items()}


@pytest.mark.parametrize("kind", [PotentialShaping, DistanceMinimisation])
def test_counts_and_their_index_give_the_same_reward(kind, corpora):
    counts, index = (kind().fit(corpora[n]).predict(corpora[n]) for n in ("counts", "index"))
    assert counts == pytest.approx(index, abs=1e-6)


@pytest.mark.parametrize("kind", [PotentialShaping, DistanceMinimisation])
@pytest.mark.parametrize("name", ["counts", "belief", "restaurants"])
def test_ratings_of_new_dialogues_are_predicted(kind, name, corpora):
    train, test = corpora[name].take(slice(600)), corpora[name].take(slice(600, None))
    assert np.corrcoef(kind().fit(train).predict(test.visible()), test.ratings)[0, 1] > 0.7


@pytest.mark.parametrize("kind", [PotentialShaping, DistanceMinimisation])
@pytest.mark.parametrize("every", [1, 3])
def test_unmapped_actions_change_no_return(kind, every, corpora):
    corpus = corpora["counts"]
    actions = np.where(np.arange(len(corpus.steps)) % every, corpus.steps.actions, UNMAPPED)
    logs = replace(corpus, steps=replace(corpus.steps, actions=actions))
    assert kind().fit(logs).predict(logs) == pytest.approx(kind().fit(corpus).predict(corpus))


@pytest.mark.parametrize(
    "model",
    [
        Sparse(0.9),
        PotentialShaping(0.9, form="ng"),
        PotentialShaping(basis=RBF(5)),
        DistanceMinimisation(),
        DistanceMinimisation(ridge=2, basis="linear"),
    ],
)
def test_a_saved_model_pays_the_same(model, corpora, tmp_path):
    corpus, path = corpora["counts"], tmp_path / "reward.npz"
    model.fit(corpus).save(path)
    loaded = RewardModel.load(path)
    assert (type(loaded), loaded.masked_cap) == (type(model), model.masked_cap)
    assert np.array_equal(loaded.rewards(corpus), model.rewards(corpus))
    assert np.array_equal(loaded.fit(corpus).rewards(corpus), model.rewards(corpus))
    with pytest.raises(DialgymError, match="already exists"):
        model.save(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda settings, arrays: settings.update(model="os.system"), "plugin is not installed"),
        (lambda settings, arrays: settings.update(version=9), "format version 9"),
        (lambda settings, arrays: settings["state"].update(basis="Sparse"), "basis 'Sparse'"),
        (lambda settings, arrays: arrays.pop("weights"), "damaged"),
        (lambda settings, arrays: arrays.update(weights=np.ones((4, 1))), "damaged"),
        (lambda settings, arrays: arrays.update(gamma=np.array(7.0)), "gamma"),
    ],
)
def test_a_bad_model_file_is_refused_by_name(change, message, corpora, tmp_path):
    path = tmp_path / "reward.npz"
    DistanceMinimisation().fit(corpora["counts"]).save(path)
    with RewardModel.file_format.reading(path) as fields:
        change(fields, fields["arrays"])
    RewardModel.file_format.write(path, fields, overwrite=True)
    with pytest.raises(DialgymError, match=f"reward.npz: .*{message}"):
        RewardModel.load(path)


@pytest.mark.parametrize("kind", [Sparse, PotentialShaping, DistanceMinimisation])
def test_ratings_that_are_all_alike_are_refused(kind, corpora):
    with pytest.raises(DialgymError, match=r"all alike \(3\)"):
        kind().fit(corpora["counts"].with_ratings(np.full(1200, 3)))


def test_mistakes_get_clear_errors(corpora, tmp_path):
    corpus = corpora["counts"]
    PotentialShaping().fit(corpus).save(tmp_path / "shaping.npz")
    own_basis = PotentialShaping(basis=lambda states: states[:, 0].astype(int)).fit(corpus)
    for mistake, message in [
        (lambda: Sparse(gamma=0), "gamma"),
        (lambda: PotentialShaping(form="Ng's"), "unknown form"),
        (lambda: DistanceMinimisation(ridge=-1), "ridge"),
        (lambda: PotentialShaping().fit("corpus.jsonl"), "not a str"),
        (lambda: PotentialShaping().fit(corpus_of([[0, 1]], [None])), "none of .* is rated"),
        (lambda: PotentialShaping().predict(corpus), "not fitted"),
        (lambda: PotentialShaping().save(tmp_path / "unfitted.npz"), "not fitted"),
        (lambda: PotentialShaping().fit(corpus).predict(corpora["index"]), "was made for"),
        (lambda: PotentialShaping(basis="linear").fit(corpora["index"]), "needs vectors"),
        (lambda: PotentialShaping(basis=lambda states: states[0]).fit(corpus), "a basis must"),
        (lambda: own_basis.save(tmp_path / "own.npz"), "plain function"),
        (lambda: Sparse.load(tmp_path / "shaping.npz"), "not a Sparse"),
    ]:
        with pytest.raises(DialgymError, match=message):
            mistake()
