"""The corpus rewards' wrappers pay exactly what their models give the same dialogues."""

import pickle
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import dialgym
from dialgym import Corpus, DialgymError, wrappers
from dialgym.corpus import Dialogue, Episode, Layout, Vote
from dialgym.rewards import DistanceMinimisation, PotentialShaping, RewardModel, Sparse
from dialgym.wrappers import vector

ENVS = {
    "counts": ("TownInfo-v0", {}),
    "index": ("TownInfo-v0", {"observation": "index"}),
    "restaurants": ("Restaurants-v0", {}),
    "lake": ("FrozenLake-v1", {"max_episode_steps": 6, "desc": ["SFGF", "FHFH", "FFFH", "HFFG"]}),
}


class Timed(RewardModel):
    """A third party's model, which reads the time and the action."""

    name = "test-timed"

    def learn(self, corpus):
        self.weights = np.array([0.1, -2.0])

    def turn_rewards(self, transitions):
        columns = np.column_stack([transitions.times, transitions.actions])
        return columns @ self.weights - transitions.ended


MODELS = {
    "sparse": lambda: Sparse(0.9),
    "shaping": lambda: PotentialShaping(0.9),
    "ng": lambda: PotentialShaping(0.9, form="ng"),
    "distance": lambda: DistanceMinimisation(0.9),
    "timed": lambda: Timed(0.9),
}
every_env = pytest.mark.parametrize("task", ENVS)
every_model = pytest.mark.parametrize("reward", MODELS)


def make(task):
    return gym.make(ENVS[task][0], **ENVS[task][1])


@cache
def corpus_for(task):
    return dialgym.collect(make(task), dialogues=300, seed=0)


def check_payments(model, env, dialogues):
    """Each dialogue is ([(observation, mask)], [(action, paid, original)], terminated)."""
    layout, records, paid = Layout.of(env), [], []
    for number, (states, moves, terminated) in enumerate(dialogues):
        observations, masks = zip(*states, strict=True)
        masks = [np.ones(len(layout.actions)) if mask is None else mask for mask in masks]
        actions, rewards, originals = map(np.array, zip(*moves, strict=True))
        steps = Episode(layout, np.array(observations), np.array(masks, bool), actions, terminated)
        kept = model.env_reward == "kept"
        rating = 0.0 if kept else float(originals.sum())
        records.append(Dialogue(str(number), votes=[Vote(rating)], steps=steps))
        paid.extend(rewards - kept * originals)
    assert len(records) > 15
    assert paid == pytest.approx(model.rewards(Corpus.from_dialogues(records)), abs=1e-4, rel=1e-5)


@every_env
@every_model
def test_the_single_wrapper_pays_the_models_rewards(task, reward):
    model = MODELS[reward]().fit(corpus_for(task))
    env, bare = wrappers.LearntReward(make(task), model), make(task)
    rng, dialogues = np.random.default_rng(0), []
    for seed in range(40):
        observation, info = env.reset(seed=seed)
        bare.reset(seed=seed)
        states, moves, terminated, truncated = [(observation, info.get("action_mask"))], [], 0, 0
        while not (terminated or truncated):
            action = rng.integers(env.action_space.n)  # Masked ones too.
            observation, paid, terminated, truncated, info = env.step(action)
            assert info["original_reward"] == bare.step(action)[1]
            states.append((observation, info.get("action_mask")))
            moves.append((action, paid, info["original_reward"]))
        dialogues.append((states, moves, terminated))
    check_payments(model, env, dialogues)


@every_env
@every_model
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_wrapper_pays_the_models_rewards(task, reward, mode):
    model, (name, settings) = MODELS[reward]().fit(corpus_for(task)), ENVS[task]
    choice = {"autoreset_mode": mode}
    bare = gym.make_vec(
        name, 5, **settings, **({"vector_kwargs": choice} if task == "lake" else choice)
    )
    env, rng, dialogues = vector.LearntReward(bare, model), np.random.default_rng(0), []

    def state(row):
        return observations[row], info["action_mask"][row] if "action_mask" in info else None

    observations, info = env.reset(seed=0)
    going = [([state(row)], []) for row in range(5)]
    for _ in range(130):
        actions = rng.integers(env.single_action_space.n, size=5)
        observations, paid, terminated, truncated, info = env.step(actions)
        done = terminated | truncated
        for row, dialogue in enumerate(going):
            if dialogue is None:
                assert paid[row] == 0
                going[row] = [state(row)], []
                continue
            same_step = done[row] and mode is AutoresetMode.SAME_STEP
            dialogue[0].append((info["final_obs"][row], None) if same_step else state(row))
            dialogue[1].append((actions[row], paid[row], info["original_reward"][row]))
            if done[row]:
                dialogues.append((*dialogue, terminated[row]))
                going[row] = ([state(row)], []) if same_step else None
        if mode is AutoresetMode.DISABLED and done.any():
            observations, info = env.reset(options={"reset_mask": done})
            for row in np.flatnonzero(done):
                going[row] = [state(row)], []
    check_payments(model, env, dialogues)


def named(module, env):
    corpus = corpus_for("counts")
    return [
        module.SparseReward(env(), gamma=0.9),
        module.PotentialShapedReward(env(), corpus, form="ng"),
        module.DistanceMinimisedReward(env(), DistanceMinimisation().fit(corpus)),
    ]


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
def test_named_wrappers_conform_and_are_made_again_from_their_spec():
    for env in named(wrappers, lambda: make("counts")):
        check_env(env, skip_render_check=True)
        twin = gym.make(env.spec)
        assert type(twin) is type(env)
        twin.reset(seed=3), env.reset(seed=3)
        assert [twin.step(a)[1] for a in (0, 0, 3)] == [env.step(a)[1] for a in (0, 0, 3)]


def test_a_copy_pickled_mid_dialogue_goes_on_alike_and_masks_pass_through():
    singles = named(wrappers, lambda: make("counts"))
    batches = named(vector, lambda: gym.make_vec("TownInfo-v0", 3))
    for env in singles + batches:
        shape = env.action_space.shape
        env.reset(seed=5)
        env.step(np.full(shape, 0))
        twin = pickle.loads(pickle.dumps(env))
        for action in 0, 1, 3:
            _, paid, _, _, info = env.step(np.full(shape, action))
            assert np.array_equal(twin.step(np.full(shape, action))[1], paid)
            assert np.array_equal(env.action_masks(), info["action_mask"])
    assert not wrappers.SparseReward(make("lake")).has_wrapper_attr("action_masks")


@pytest.mark.parametrize("kind", [PotentialShaping, DistanceMinimisation])
@pytest.mark.parametrize("asks", [0, 1, 3])
def test_stalling_with_a_masked_action_earns_less_than_finishing_well(kind, asks):
    model = kind().fit(corpus_for("counts"))
    env = wrappers.LearntReward(make("counts"), model)

    def discounted_return(seed, stall):
        (_, info), rewards, ended = env.reset(seed=seed), [], False
        while not ended:
            mask = info["action_mask"]
            action = mask.argmin() if stall and len(rewards) >= asks else mask.argmax()
            _, reward, ended, _, info = env.step(action)
            rewards.append(reward)
        return np.array(rewards) @ model.gamma ** np.arange(len(rewards))

    stalled, finished = (np.mean([discounted_return(s, x) for s in range(60)]) for x in (1, 0))
    assert stalled < finished - 0.3


def test_a_third_partys_model_is_saved_and_found(tmp_path):
    corpus = corpus_for("counts")
    model = Timed().fit(corpus)
    model.save(tmp_path / "reward.npz")
    assert np.array_equal(
        RewardModel.load(tmp_path / "reward.npz").rewards(corpus), model.rewards(corpus)
    )


@pytest.mark.parametrize("module", [wrappers, vector])
def test_mistakes_get_clear_errors(module):
    env = make("counts") if module is wrappers else gym.make_vec("TownInfo-v0", 2)
    shaping = PotentialShaping().fit(corpus_for("counts"))
    for mistake, message in [
        (lambda: module.PotentialShapedReward(env, PotentialShaping()), "not fitted"),
        (lambda: module.PotentialShapedReward(env, corpus_for("lake")), "was made for 16 states"),
        (lambda: module.PotentialShapedReward(env, shaping, gamma=0.5), "with gamma=0.5"),
        (lambda: module.LearntReward(env, corpus_for("counts")), "not a Corpus"),
        (lambda: module.DistanceMinimisedReward(env, shaping), "not a PotentialShaping"),
    ]:
        with pytest.raises(DialgymError, match=message):
            mistake()
