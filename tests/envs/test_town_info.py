import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym.agents import Handcrafted


def test_ask_then_close_scores_as_in_the_paper():
    env = gym.make("TownInfo-v0")
    result = dialgym.evaluate(Handcrafted(env.layout), env, 20_000, seed=0)
    assert result.score == pytest.approx(0.07, abs=0.04)
    assert result.turns == pytest.approx(7.5, abs=0.5)


def test_the_score_is_the_papers_formula_over_the_goal():
    env, random = gym.make("TownInfo-v0", max_turns=12), np.random.default_rng(0)
    for seed in range(300):
        env.reset(seed=seed)
        rewards, ended = [], False
        while not ended:
            counts, reward, ended, _, info = env.step(random.choice(4, p=[0.5, 0.2, 0.2, 0.1]))
            rewards.append(reward)
        batch = env.simulator.batch
        right = np.sum(batch.slots["value"] == batch.wishes["value"])
        wrong = 3 - counts[0] - right
        score = -3 * counts[0] + 0.25 * right - 0.75 * wrong - 0.015 * len(rewards)
        assert rewards == pytest.approx([0] * (len(rewards) - 1) + [score])
        parts = [info[key] for key in ("empty", "right", "wrong", "confirmed", "turns", "score")]
        assert parts == pytest.approx([counts[0], right, wrong, counts[2], len(rewards), score])
        assert info["is_success"] == (right == 3)


def test_masks_and_the_index_follow_the_counts():
    counts, index = (
        dialgym.collect(gym.make("TownInfo-v0", observation=view), 500, seed=0).steps
        for view in ("counts", "index")
    )
    empty, filled = counts.states[:, 0] > 0, counts.states[:, 1] > 0
    assert np.array_equal(counts.masks.T, [empty, filled, empty & filled, empty | True])
    names = ["{} empty, {} filled, {} confirmed".format(*row) for row in counts.states.astype(int)]
    assert names == [index.layout.features[state] for state in index.states]
    assert len(set(names)) == len(index.layout.features) == 10


def test_a_masked_action_wastes_a_turn():
    env = gym.make("TownInfo-v0", max_turns=3)
    env.reset(seed=0)
    steps = [env.step(1) for _ in range(3)]
    assert [step[0].tolist() for step in steps] == [[3, 0, 0]] * 3
    assert steps[-1][1:4] == (pytest.approx(-9.045), True, False)


def test_the_transcript_shows_goal_acts_and_score(capsys):
    texts = []
    for mode in ("ansi", "human"):
        env = gym.make("TownInfo-v0", render_mode=mode, channel="perfect")
        env.reset(seed=0), env.step(0), env.step(3)
        texts.append(env.render() or capsys.readouterr().out.strip())
    assert texts[0] == texts[1]
    starts = [line.split()[0] for line in texts[0].splitlines()]
    assert starts == ["Goal:", "System:", "User:", "heard", "System:", "Score:"]
    assert "request(area)" in texts[0]
