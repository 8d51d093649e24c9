import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import dialgym
from dialgym import Corpus, DialgymError
from dialgym.corpus import UNMAPPED, Dialogue, Episode, Layout, Vote
from dialgym.corpus.minari import write_minari

minari = pytest.importorskip("minari")


def test_minari_reads_the_episodes_and_ratings(tmp_path, monkeypatch):
    layout, states = Layout(("ask", "close"), ("x",)), np.float32([[0], [0.5], [1]])
    masks = np.array([[1, 0], [1, 1], [0, 1]], dtype=bool)
    corpus = Corpus.from_dialogues(
        [
            Dialogue("a", votes=[Vote(3), Vote(4)], steps=Episode(layout, states, masks, [0, 1])),
            Dialogue("é", steps=Episode(layout, states[1:], masks[1:], [UNMAPPED], False)),
        ]
    )
    write_minari(corpus, tmp_path / "calls-v0")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = minari.load_dataset("calls-v0")
    assert list(minari.list_local_datasets()) == ["calls-v0"]
    first, second = dataset.iterate_episodes()
    np.testing.assert_equal(first.observations, states)
    np.testing.assert_equal(second.observations, states[1:])
    assert (first.rewards.tolist(), first.terminations.tolist()) == ([0, 3.5], [False, True])
    assert second.infos["action_mask"].tolist() == [[1, 1, 0], [0, 1, 0]]
    assert (second.actions.tolist(), second.truncations.tolist()) == ([2], [True])
    assert dataset.action_space.n == 3
    metadata = list(dataset.storage.get_episode_metadata([0, 1]))
    np.testing.assert_equal(
        [(entry["dialogue"], entry["rating"], entry["votes"]) for entry in metadata],
        [("a", 3.5, [3, 4]), ("é", np.nan, [])],
    )
    with pytest.raises(DialgymError, match="already exists"):
        write_minari(corpus, tmp_path / "calls-v0")


def exported(corpus, folder, **options):
    write_minari(corpus, folder, **options)
    dataset = minari.MinariDataset(folder / "data")
    metadata = dataset.storage.get_episode_metadata(range(len(corpus)))
    return dataset, [episode.rewards for episode in dataset], [m["success"] for m in metadata]


@pytest.fixture(scope="module")
def simulated():
    return dialgym.collect(gymnasium.make("Restaurants-v0"), 6, seed=0)


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("rated", [2, 6])
def test_a_dataset_tells_no_more_than_the_ratings(tmp_path, simulated, rated, noise):
    corpus = simulated.with_ratings(simulated.ratings + noise).keep_ratings(slice(rated))
    _, rewards, successes = exported(corpus, tmp_path / "out")
    assert [paid.sum() for paid in rewards] == np.nan_to_num(corpus.ratings).tolist()
    if rated == 6 and not noise:
        np.testing.assert_equal(np.concatenate(rewards), simulated.steps.rewards)
        np.testing.assert_equal(successes, simulated.successes)
    else:
        assert not any(paid[:-1].any() for paid in rewards)
        assert np.isnan(successes).all()


def as_d3rlpy_recovers(dataset):
    env = dataset.recover_environment()
    env.unwrapped.render_mode = None
    assert isinstance(env.observation_space, gymnasium.spaces.Box)
    assert (env.observation_space, env.action_space) == (
        dataset.observation_space,
        dataset.action_space,
    )
    return gymnasium.wrappers.TimeLimit(env.unwrapped, env.spec.max_episode_steps)


def test_the_environment_is_found_by_its_layout(tmp_path, simulated):
    env = as_d3rlpy_recovers(exported(simulated, tmp_path / "out")[0])
    assert env.unwrapped.spec.id == "Restaurants-v0"
    np.testing.assert_equal(env.reset(seed=0)[0], gymnasium.make(env.spec.id).reset(seed=0)[0])


def test_only_environments_that_could_fit_are_made(tmp_path, monkeypatch):
    corpus, make, made = dialgym.collect("Laptops-Noisy-v1", 3, seed=0), gymnasium.make, []
    monkeypatch.setattr(gymnasium, "make", lambda spec: made.append(spec.id) or make(spec))
    assert exported(corpus, tmp_path / "out")[0].env_spec.id == "Laptops-v1"
    exported(dialgym.collect(make("CartPole-v1"), 2, seed=0), tmp_path / "other")
    assert "Trips-v0" not in made


def test_a_folder_does_not_hide_the_built_in_channel_of_its_name(
    tmp_path, simulated, cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dstc2").mkdir()
    simulated.save("corpus")
    settings = "--env", "Restaurants-v0", "--channel", "dstc2"
    cli("export", "corpus", "--minari", *settings, "--out", "out")
    assert minari.MinariDataset(tmp_path / "out" / "data").env_spec.kwargs["channel"] == "dstc2"


def test_another_environment_has_its_spaces_and_runs_if_it_is_named(tmp_path, cli, refused):
    dialgym.collect(gymnasium.make("CartPole-v1"), 2, seed=0).save(corpus := tmp_path / "corpus")
    words = "export", corpus, "--minari", "--overwrite", "--out", tmp_path / "out"
    assert "names no environment" in cli(*words)["notes"][0]
    with pytest.raises(DialgymError, match="--env"):
        as_d3rlpy_recovers(minari.MinariDataset(tmp_path / "out" / "data")).reset()
    assert "the corpus was made for" in refused(*words, "--env", "FrozenLake-v1")
    cli(*words, "--env", "CartPole-v1")
    env = as_d3rlpy_recovers(minari.MinariDataset(tmp_path / "out" / "data"))
    assert (env.spec.id, env.spec.max_episode_steps) == ("CartPole-v1", 500)


def test_a_full_disk_is_one_line_and_leaves_nothing(tmp_path):
    dialgym.collect(gymnasium.make("FrozenLake-v1"), 50, seed=0).save(tmp_path / "corpus")
    code = (
        "import resource, sys; from dialgym.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); sys.exit(main())"
    )
    words = "export", "corpus", "--minari", "--env", "FrozenLake-v1", "--out", "out"
    command = [sys.executable, "-B", "-c", code, *words]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.splitlines()[-1].endswith("out was not written: File too large")
    assert [entry.name for entry in tmp_path.iterdir()] == ["corpus"]
