"""What every environment owes Gymnasium and Stable-Baselines3."""

import hashlib
import pickle
import subprocess
import sys
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import dialgym
from dialgym.agents import Handcrafted
from dialgym.corpus import Layout
from dialgym.errors import DialgymError

ENVS = ["TownInfo-v0", "Restaurants-v0", "Restaurants-v1"]
VARIANTS = [
    ("TownInfo-v0", {}),
    ("TownInfo-v0", {"observation": "index"}),
    ("TownInfo-v0", {"observation": "belief", "channel": "dstc2"}),
    ("Restaurants-v0", {}),
    ("Restaurants-v0", {"masks": False, "error_rate": 0.3, "user": "unfriendly"}),
    ("Restaurants-v1", {}),
    ("Restaurants-v1", {"masks": False, "taste": 1002, "callers": {"terse": 1, "touchy": 1}}),
    ("Trips-v0", {}),
    ("Trips-v0", {"masks": False, "taste": 1003, "domain": ["laptops", "trains"]}),
]
every_variant = pytest.mark.parametrize(("name", "settings"), VARIANTS)


@every_variant
def test_gymnasium_accepts_it(name, settings):
    check_env(gym.make(name, **settings).unwrapped)


@every_variant
def test_stable_baselines_accepts_it(name, settings):
    checker = pytest.importorskip("stable_baselines3.common.env_checker", reason="needs torch")
    checker.check_env(gym.make(name, **settings))


@pytest.mark.parametrize(
    ("name", "settings"), [*VARIANTS, *((name, {"max_episode_steps": 4}) for name in ENVS)]
)
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_the_vector_env_is_single_envs_side_by_side(name, settings, mode):
    ours = gym.make_vec(name, 5, autoreset_mode=mode, **settings)
    theirs = gym.vector.SyncVectorEnv(
        [partial(gym.make, name, **settings)] * 5, autoreset_mode=mode
    )

    def assert_same_info(info, expected):
        assert info.keys() == expected.keys()
        for key in (key for key in info if not key.startswith("_")):
            present = expected[f"_{key}"]
            assert np.array_equal(info[f"_{key}"], present)
            if key == "parts":  # Gymnasium lists only the parts that some caller wanted.
                wanted = {
                    part.strip("_") for part, rows in info[key].items() if rows[present].any()
                }
                assert wanted == {part.strip("_") for part in expected[key]}
                assert_same_info({part: info[key][part] for part in expected[key]}, expected[key])
            elif key == "final_info":
                assert_same_info(info[key], expected[key])
            else:
                assert np.array_equal(info[key][present], np.stack(expected[key][present]))

    def assert_same(result, expected):
        assert data_equivalence(result[:-1], expected[:-1], exact=True)
        assert result[0] in ours.observation_space
        assert_same_info(result[-1], expected[-1])

    assert_same(ours.reset(seed=7), theirs.reset(seed=7))
    for actions in np.random.default_rng(0).integers(ours.single_action_space.n, size=(120, 5)):
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        if mode is AutoresetMode.DISABLED and (done := result[2] | result[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": done}) for envs in (ours, theirs)))


def test_threads_give_what_one_core_does():
    wide, narrow = gym.make_vec("Restaurants-v0", 5000), gym.make_vec("Restaurants-v0", 1000)
    wide.reset(seed=0), narrow.reset(seed=4000)
    for actions in np.random.default_rng(0).integers(14, size=(30, 5000)):
        assert data_equivalence(
            [part[4000:] for part in wide.step(actions)[:4]], [*narrow.step(actions[4000:])[:4]]
        )
    with pytest.raises(DialgymError, match="the action 14"):
        wide.step(np.append(np.zeros(4999, dtype=int), 14))


@every_variant
def test_a_copy_pickled_mid_dialogue_goes_on_the_same(name, settings):
    env, envs = gym.make(name, render_mode="ansi", **settings), gym.make_vec(name, 3, **settings)
    env.reset(seed=1), env.step(0), envs.reset(seed=1), envs.step([0, 0, 0])
    copy, copies = pickle.loads(pickle.dumps((env, envs)))
    for action in np.random.default_rng(0).integers(env.action_space.n, size=60):
        result = env.step(action)
        assert data_equivalence(result, copy.step(action))
        assert data_equivalence(envs.step([action] * 3), copies.step([action] * 3))
        assert env.render() == copy.render()
        if result[2]:
            assert data_equivalence(env.reset(), copy.reset())


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("TownInfo-v0", "425ae61140ad"),
        ("Restaurants-v0", "f89a8a434901"),
        ("Restaurants-v1", "fa36abd2dbac"),
        ("Trips-v0", "8f758bc72248"),
    ],
)
def test_a_version_keeps_its_dialogues(name, digest):
    """If this fails, scores have changed: raise the environment's version."""
    env, record = gym.make(name, render_mode="ansi"), hashlib.sha256()
    for seed in range(50):
        (_, info), ended = env.reset(seed=seed), False
        while not ended:
            allowed = np.flatnonzero(info["action_mask"])
            _, _, ended, _, info = env.step(allowed[len(env.render()) % len(allowed)])
        record.update(env.render().encode())
    assert record.hexdigest()[:12] == digest


@pytest.mark.parametrize("action", [-1, 4, 2**70, 1.0, "ask", None, [0, 1]])
def test_an_action_outside_the_space_is_refused(action):
    env, envs = gym.make("TownInfo-v0"), gym.make_vec("TownInfo-v0", 2)
    env.reset(seed=0), envs.reset(seed=0)
    with pytest.raises(DialgymError, match="action"):
        env.step(action)
    with pytest.raises(DialgymError, match="action"):
        envs.step([action, action])
    assert env.step(3)[4]["turns"] == 1


def test_stepping_needs_a_dialogue():
    env = gym.make("TownInfo-v0")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset(), env.step(3)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("TownInfo-v0", {"error_rate": 0.1}, "unknown setting 'error_rate'"),
        ("TownInfo-v0", {"observation": "all"}, "choose from counts, index, belief"),
        ("TownInfo-v0", {"max_turns": 0}, "max_turns must be a whole number"),
        ("TownInfo-v0", {"user": "nobody"}, "no user at nobody"),
        ("TownInfo-v0", {"user": 3}, "user must be"),
        ("Restaurants-v0", {"error_rate": 15}, "from 0 to 1"),
        ("Restaurants-v0", {"error_rate": 0.1, "channel": "dstc2"}, "not both"),
        ("Restaurants-v0", {"masks": "no"}, "True or False"),
    ],
)
def test_a_bad_setting_is_refused(name, settings, cause):
    with pytest.raises(DialgymError, match=cause):
        gym.make(name, **settings)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_setting_is_refused_in_the_words_that_torchrl_expects(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        make("Restaurants-v1", frameskip=1)


@pytest.mark.parametrize("name", ENVS)
def test_reset_takes_a_goal_for_one_caller(name):
    env, goal = gym.make(name, render_mode="ansi"), {"area": "centre", "food": "italian"}

    def first_line(seed=None, **options):
        env.reset(seed=seed, options=options)
        return env.render().splitlines()[0]

    assert {first_line(seed, goal=goal) for seed in range(20)} == {
        "Goal:   area=centre, food=italian"
    }
    following = first_line()
    first_line(19)
    assert first_line() == following
    envs, chosen = gym.make_vec(name, 40), np.arange(40) < 20
    envs.reset(seed=0)
    envs.reset(options={"goal": goal, "reset_mask": chosen})
    wishes = envs.simulator.batch.wishes["value"]
    assert len(np.unique(wishes[chosen], axis=0)) == 1 < len(np.unique(wishes[~chosen], axis=0))


def test_a_caller_given_an_impossible_goal_can_still_be_served():
    env = gym.make("Restaurants-v1", error_rate=0)
    venues, agent = env.unwrapped.world.domain.venues, Handcrafted(env.unwrapped.layout)
    pairs = {(venue["area"][0], venue["food"][0]) for venue in venues}
    area, food = min({(a, f) for a, _ in pairs for _, f in pairs} - pairs)
    served = 0
    for seed in range(50):
        observation, _ = env.reset(seed=seed, options={"goal": {"area": area, "food": food}})
        ended = False
        while not ended:
            observation, _, ended, _, info = env.step(agent.predict(observation)[0])
        served += info["is_success"]
    assert served > 30


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gaol": {}}, "unknown option of reset 'gaol'"),
        ({"goal": "thai"}, "maps slots to values"),
        ({"goal": {"colour": "red"}}, "unknown slot of a goal 'colour'"),
        ({"goal": {"area": "moon"}}, "unknown area 'moon'"),
    ],
)
def test_a_bad_option_is_refused(make, options, cause):
    with pytest.raises(DialgymError, match=cause):
        make("Restaurants-v1").reset(options=options)


def test_only_an_outer_time_limit_truncates():
    env = gym.make("TownInfo-v0", max_episode_steps=2)
    env.reset(seed=0), env.step(1)
    assert env.step(1)[2:4] == (False, True)
    assert not dialgym.collect(env, 50, seed=0).steps.terminated.all()


def test_making_an_env_imports_nothing_heavy():
    script = (
        "import sys, gymnasium; gymnasium.make('dialgym:Restaurants-v0').reset();"
        "print(*{'pgmpy', 'torch', 'pandas', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_task_needs_none_of_anothers_rules():
    script = (
        "import sys, gymnasium; gymnasium.make('dialgym:TownInfo-v0').reset();"
        "print(*(name for name in sys.modules if name.endswith('.restaurants')))"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert imported.split() == ["dialgym.tracking.restaurants"]  # Only for its name's sake.


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_features_keep_their_names_in_any_vector_env(mode):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("Restaurants-v0", 2, mode))
    assert Layout.of(envs) == gym.make("Restaurants-v0").layout
    assert Layout.of(gym.make_vec("FrozenLake-v1", 2, "sync")).actions[0] == "action 0"
