import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from dialgym import collect
from dialgym.agents import LSPI
from dialgym.corpus.layout import Layout, numbered
from dialgym.errors import DialgymError
from dialgym.rewards import DistanceMinimisation
from dialgym.wrappers import LearntReward


@pytest.fixture
def env_with(tmp_path):
    def make(*slots, env="Restaurants-v0", **settings):
        rows = [["name", *slots], *([f"v{k}", *[f"x{k % 2}"] * len(slots)] for k in range(6))]
        table = tmp_path / f"{len([*tmp_path.iterdir()])}.csv"
        table.write_text("\n".join(map(",".join, rows)))
        return gym.make(env, domain=table, **settings)

    return make


def test_every_name_has_a_slot_and_a_role_or_no_slot():
    layout = Layout.of(gym.make("Restaurants-v0"))
    assert layout.slots == ("area", "food", "pricerange")
    assert layout.action_roles[4] == ("food", "confirm")
    assert layout.action_roles[-1] == (None, "bye")
    assert layout.feature_roles[6] == ("food", "second belief")
    assert layout.action("confirm", "food") == layout.action("confirm food") == 4
    assert layout.features[layout.feature("don't care", "area")] == "area don't care"
    assert layout.features_with("belief").tolist() == [0, 5, 10]
    assert layout.actions_with("request", "bye").tolist() == [0, 3, 6, 13]
    assert layout.actions_with("close").tolist() == []
    with pytest.raises(DialgymError, match="no action 'request colour'"):
        layout.action("request", "colour")


@pytest.mark.parametrize(
    "env_id",
    [name for name, spec in gym.registry.items() if "dialgym" in str(spec.vector_entry_point)],
)
def test_no_name_that_holds_a_slot_is_left_without_it(env_id):
    layout = Layout.of(gym.make(env_id))
    for slot, role in (*layout.action_roles, *layout.feature_roles):
        assert slot or not set(role.split()) & set(layout.slots)


@pytest.mark.parametrize("slots", [("venue",), ("open", "system"), ("area", "heard", "user")])
def test_slots_may_be_named_like_other_features(env_with, slots):
    layout = Layout.of(env_with(*slots))
    assert layout.slots == slots
    assert sum(slot is not None for slot, _ in layout.feature_roles) == 5 * len(slots)


def test_town_info_has_slots_only_where_it_shows_their_beliefs(env_with):
    assert Layout.of(env_with("a", "b", env="TownInfo-v0")).slots == ()
    layout = Layout.of(env_with("a", "b", env="TownInfo-v0", observation="belief"))
    assert layout.slots == ("a", "b")
    assert {slot for slot, _ in layout.action_roles} == {None}


def test_a_reward_and_a_policy_refuse_other_slots_and_name_both_sets(env_with):
    corpus = collect("Restaurants-v0", 40, seed=0)
    other = env_with("colour", "shape", "size")
    both = "slots area, food, pricerange, but .* slots colour, shape, size"
    with pytest.raises(DialgymError, match=both):
        LearntReward(other, DistanceMinimisation().fit(corpus))
    with pytest.raises(DialgymError, match=both):
        collect(other, 1, policy=LSPI().fit(corpus))


def test_spelling_and_numbered_layouts_fit_but_other_names_do_not():
    named = Layout(("request price range", "bye"), ("price range belief", "turn"))
    for fitting in (
        Layout(["request PriceRange", "bye"], ["PriceRange belief", "turn"]),
        Layout(named.actions, numbered(2, 2, False).features),
        numbered(2, 2, False),
    ):
        named.check_fits(fitting, "it")
        fitting.check_fits(named, "it")
    with pytest.raises(DialgymError, match=r"feature 'turn', but .* 'confidence'"):
        named.check_fits(Layout(named.actions, ("price range belief", "confidence")), "it")
    with pytest.raises(DialgymError, match="3 features"):
        named.check_fits(numbered(2, 3, False), "it")


def shortened(env):
    return wrappers.TransformObservation(env, lambda seen: seen[:2], gym.spaces.Box(0, 1, (2,)))


@pytest.mark.parametrize("mode", [None, "sync", "async"])
def test_a_wrapper_keeps_the_names_of_the_space_that_it_leaves_alone(mode):
    def layout(wrapper):
        if mode is None:
            return Layout.of(wrapper(gym.make("Restaurants-v0")))
        env = gym.make_vec("Restaurants-v0", 1, mode, wrappers=[wrapper])
        found = Layout.of(env)
        env.close()
        return found

    bare = layout(wrappers.RecordEpisodeStatistics)
    assert bare == gym.make("Restaurants-v0").unwrapped.layout
    for wrapper in wrappers.NormalizeObservation, shortened:
        changed = layout(wrapper)
        assert (changed.actions, changed.features[0]) == (bare.actions, "feature 0")


def test_a_declared_layout_must_match_the_spaces():
    env = gym.make("FrozenLake-v1")
    env.unwrapped.layout = "a map"
    assert Layout.of(env) == numbered(4, 16, True)
    env.unwrapped.layout = Layout(("left", "right"), ("ice",), True)
    with pytest.raises(DialgymError, match="its layout names 1 states and 2 actions"):
        Layout.of(env)
    with pytest.raises(DialgymError, match=r"shape \(3,\)"):
        numbered(4, 16, True).check_observations(np.zeros((1, 3)), "it")
