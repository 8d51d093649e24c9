import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import dialgym
from dialgym import DialgymError, wrappers
from dialgym.agents.gp_sarsa import GPSarsa
from dialgym.corpus import Layout
from dialgym.pretraining import simulate
from dialgym.rewards.online.active import gp_learner
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.rewards.online.recurrent import SuccessRNN
from dialgym.wrappers import vector

ENV = "Restaurants-v0"


@pytest.fixture(scope="module")
def network():
    return SuccessRNN().fit(simulate(ENV, {}, 600, seed=0))


@pytest.fixture(params=["ActiveReward", "SubjectiveReward", "RNNReward", "RNNShapedReward"])
def wrap(request, network):
    settings = {"network": network} if "RNN" in request.param else {"rater": "honest"}

    def wrapped(env, module=wrappers):
        if request.param == "ActiveReward":
            settings["learner"] = frugal_learner(Layout.of(gym.make(ENV)))
        return getattr(module, request.param)(env, **settings)

    return wrapped


def play(env, dialogues, seed=0):
    """Each dialogue's rewards and last info, under random allowed actions."""
    rng, played = np.random.default_rng(seed), []
    for number in range(dialogues):
        (_, info), rewards, done = env.reset(seed=None if number else seed), [], False
        while not done:
            action = rng.choice(np.flatnonzero(info.get("action_mask", [1, 1, 1, 1])))
            _, reward, terminated, truncated, info = env.step(action)
            rewards.append(reward)
            done = terminated or truncated
        played.append((rewards, info))
    return played


def test_an_honest_rating_is_the_true_reward():
    paid, true = (
        play(wrappers.SubjectiveReward(gym.make(ENV), "honest"), 50),
        play(gym.make(ENV), 50),
    )
    assert [rewards for rewards, _ in paid] == [rewards for rewards, _ in true]


def test_agreed_discards_exactly_the_wrong_ratings():
    env = wrappers.SubjectiveReward(gym.make(ENV), lambda info: True, agreed=True)
    for rewards, info in play(env, 50):
        assert info["discard"] == (not info["is_success"])
        assert info["discard"] or rewards[-1] == 19


def test_gp_sarsa_learns_nothing_from_discarded_dialogues():
    env = wrappers.SubjectiveReward(gym.make(ENV), lambda info: None)
    assert not GPSarsa(Layout.of(env)).learn(env, 20, seed=0).weights.any()


def test_active_reward_reports_its_questions_and_pays_its_belief():
    shown = []

    def rater(info):
        shown.append(info)
        return info["is_success"] if len(shown) % 3 else None

    env = wrappers.ActiveReward(gym.make(ENV), rater)
    played = play(env, 150)
    for rewards, info in played:
        assert rewards == pytest.approx([-1] * (info["turns"] - 1) + [info["bonus"] - 1])
        assert info["original_reward"] == 20 * info["is_success"] - 1
    assert info["bonus"] == env.learner.bonuses()[-1]
    assert played[-1][1]["queries"] == sum(info["queried"] for _, info in played) == len(shown) < 75
    assert env.learner.ratings == len(shown) - len(shown) // 3
    assert len(shown[0]["states"]) - 1 == len(shown[0]["actions"]) == shown[0]["turns"]


@pytest.mark.parametrize(("scale", "truth"), [(None, "score"), ((0, 1), "is_success")])
def test_a_named_rater_reports_what_the_learner_asks_for(scale, truth):
    bare = gym.make(ENV)
    env = wrappers.ActiveReward(bare, "honest", frugal_learner(Layout.of(bare), scale))
    told = [info[truth] for _, info in play(env, 40) if info["queried"]]
    assert len(set(told)) > 1
    assert env.learner.model.values.tolist() == told


class Tampered(gym.Wrapper):
    """Lies about all that depends on the hidden goal."""

    def step(self, action):
        observation, _, terminated, truncated, info = self.env.step(action)
        lies = {key: 0 for key in info if key != "action_mask"}
        return observation, 123.0, terminated, truncated, info | lies


@pytest.mark.parametrize("reward", ["frugal", "gp", "rnn"])
def test_the_goal_reaches_a_learnt_reward_only_through_the_ratings(reward, network):
    def rewards(env):
        learner = gp_learner(network) if reward == "gp" else None
        env = (
            wrappers.RNNReward(env, network)
            if reward == "rnn"
            else wrappers.ActiveReward(env, lambda info: len(info["actions"]) < 12, learner)
        )
        return [paid for paid, _ in play(env, 60)]

    honest = rewards(gym.make(ENV))
    assert len({paid[-1] for paid in honest}) > 1
    assert rewards(Tampered(gym.make(ENV))) == honest


def test_shaping_moves_reward_within_a_dialogue_but_keeps_its_return(network):
    shaped = play(wrappers.RNNShapedReward(gym.make(ENV), network, gamma=0.9), 30)
    for (moved, _), (bare, _) in zip(shaped, play(gym.make(ENV), 30), strict=True):
        discounts = 0.9 ** np.arange(len(bare))
        assert discounts @ moved == pytest.approx(discounts @ bare)
        assert np.abs(np.subtract(moved, bare)).max() > 1


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("limit", [None, 9])
def test_a_vector_twin_pays_and_tells_what_single_wrappers_do(wrap, mode, limit):
    singles = [wrap(gym.make(ENV, max_episode_steps=limit)) for _ in range(3)]
    if hasattr(singles[0], "judge"):
        singles = [wrappers.JudgedReward(single.env, singles[0].judge) for single in singles]
    expected = SyncVectorEnv([lambda env=env: env for env in singles], autoreset_mode=mode)
    bare = SyncVectorEnv([lambda: gym.make(ENV, max_episode_steps=limit)] * 3, autoreset_mode=mode)
    twin, rng = wrap(bare, vector), np.random.default_rng(0)
    _, info = expected.reset(seed=0)
    twin.reset(seed=0)
    for _ in range(100):
        actions = (rng.random((3, 14)) * info["action_mask"]).argmax(axis=1)
        _, rewards, terminated, truncated, info = expected.step(actions)
        _, paid, _, _, told = twin.step(actions)
        assert paid == pytest.approx(rewards, abs=1e-4)
        for key in "probability", "queries", "_queried", "dialogue":
            found, wanted = (some.get("final_info", some).get(key) for some in (told, info))
            assert found == pytest.approx(wanted, abs=1e-5)
        if mode is AutoresetMode.DISABLED and (done := terminated | truncated).any():
            for env in expected, twin:
                env.reset(options={"reset_mask": done})


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_vector_env_with_long_dialogues(mode):
    bare = gym.make_vec("TownInfo-v0", 4, autoreset_mode=mode, max_turns=70)
    lengths = []
    env = vector.SubjectiveReward(
        bare, lambda info: lengths.append((len(info["actions"]), info["turns"]))
    )
    env.reset(seed=0)
    for _ in range(300):
        env.step(np.zeros(4, int))
    assert max(lengths)[0] > 32
    assert all(seen == true for seen, true in lengths)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_conformance_masks_and_pickling(wrap):
    check_env(wrap(gym.make(ENV)), skip_render_check=True)
    env = wrap(gym.make(ENV))
    play(env, 5)
    assert np.array_equal(env.action_masks(), env.unwrapped.action_masks())
    twin = pickle.loads(pickle.dumps(env))
    assert [paid for paid, _ in play(twin, 5, 1)] == [paid for paid, _ in play(env, 5, 1)]


def test_a_late_rating_reaches_the_agent():
    env = wrappers.ActiveReward(gym.make(ENV), lambda info: None)
    agent = GPSarsa(Layout.of(env)).learn(env, 30, seed=0)
    start = env.reset(seed=0)[0][None]
    before = agent.posterior(start)[0].mean()
    for number in range(30):
        env.learner.rate(number, False)
    agent.relabel(env.corrections())
    assert agent.posterior(start)[0].mean() < before - 1


def test_it_teaches_a_task_that_is_no_dialogue():
    lake = gym.make("FrozenLake-v1", desc=["SFF", "FHF", "FFG"], is_slippery=False)
    env = wrappers.ActiveReward(lake, lambda info: info["states"][-1] == 8)
    agent = GPSarsa(Layout.of(env), prior=10).learn(env, 400, seed=0)
    assert dialgym.evaluate(agent, lake, 5, seed=0).score == 1
    assert env.learner.ratings < 100


def test_a_learner_can_go_on_in_another_env():
    learner = frugal_learner(Layout.of(gym.make(ENV)))
    play(wrappers.ActiveReward(gym.make(ENV), learner=learner), 7)
    ((_, info),) = play(wrappers.ActiveReward(gym.make(ENV), learner=learner), 1)
    assert info["dialogue"] == 7


def test_refusals(network):
    for call, cause in [
        (lambda: wrappers.ActiveReward(gym.make(ENV), "kind"), "unknown rater"),
        (lambda: wrappers.ActiveReward(gym.make(ENV), 0.15), "a name or a function"),
        (lambda: wrappers.RNNReward(gym.make("TownInfo-v0"), network), "was made for"),
        (lambda: play(wrappers.SubjectiveReward(gym.make(ENV), lambda info: 4), 1), "True, False"),
        (lambda: play(wrappers.ActiveReward(gym.make("FrozenLake-v1")), 5), "is_success"),
    ]:
        with pytest.raises(DialgymError, match=cause):
            call()
