import numpy as np
import pytest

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
