import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from dialgym import DialgymError
from dialgym.experiments.reproduce.active_embeddings import embedding_scores
from dialgym.files import cache_folder
from dialgym.pretraining import simulate
from dialgym.rewards.online import networks
from dialgym.rewards.online.recurrent import TARGETS, Autoencoder, SuccessRNN
from dialgym.rewards.turns import split_dialogues, turn_features


@pytest.fixture(scope="module")
def corpus():
    return simulate("Restaurants-v0", {}, 600, seed=0)


@pytest.fixture(scope="module")
def fresh():
    return simulate("Restaurants-v0", {}, 400, seed=1)


def test_the_compiled_encoder_equals_torchs_bidirectional_lstm(fresh):
    layout, held = fresh.steps.layout, split_dialogues(fresh.steps)[:20]
    turns = [torch.from_numpy(turn_features(layout, taken, seen[1:])) for seen, taken in held]
    torch.manual_seed(0)
    net, both = networks.EncoderDecoder(65, 8), torch.nn.LSTM(65, 8, bidirectional=True)
    backwards = {f"{name}_reverse": value for name, value in net.backwards.state_dict().items()}
    both.load_state_dict(net.forwards.state_dict() | backwards)
    ours = Autoencoder(hidden=8)
    ours.layout, ours.weights = layout, {"centre": 0, "spread": 1}
    ours.weights |= networks.lstm_arrays("forward", net.forwards)
    ours.weights |= networks.lstm_arrays("backward", net.backwards)
    with torch.no_grad():
        expected = np.array([both(dialogue)[0].mean(0).numpy() for dialogue in turns])
        padded = torch.nn.utils.rnn.pad_sequence(turns, batch_first=True)
        assert net.encode(padded, padded.any(2)).numpy() == pytest.approx(expected, abs=1e-5)
    assert ours.embed(fresh)[:20] == pytest.approx(expected, abs=1e-5)
    assert ours(*held[7]) == pytest.approx(expected[7], abs=1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_tells_success_on_fresh_dialogues(corpus, fresh, target):
    network = SuccessRNN(target).fit(corpus)
    chances, last = network.probabilities(fresh), split_dialogues(fresh.steps)[-1]
    assert roc_auc_score(fresh.successes, chances) > 0.85
    assert chances.mean() == pytest.approx(fresh.successes.mean(), abs=0.1)
    assert network.probability(*last) == pytest.approx(chances[-1], abs=1e-5)


def test_the_autoencoder_finds_success_with_no_labels(corpus, fresh):
    network = Autoencoder(epochs=8).fit(corpus.visible())
    scores = embedding_scores(network.embed(fresh), fresh.successes > 0, fresh.steps.lengths)
    assert scores["success_auc"] > 0.8
    assert scores["length_r2"] > 0.6
    assert network.embed(corpus).var(axis=0).sum() == pytest.approx(1)


def test_it_trains_once_for_each_corpus_and_settings(corpus, fresh, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    trainings, train = [], networks.train_estimator
    monkeypatch.setattr(
        networks, "train_estimator", lambda *a, **k: trainings.append(1) or train(*a, **k)
    )
    first, second = (SuccessRNN(epochs=1).fit(corpus).probabilities(fresh) for _ in range(2))
    assert len(trainings) == 1
    (cached,) = cache_folder().glob("*.npz")
    cached.write_bytes(b"damaged")
    third = SuccessRNN(epochs=1).fit(corpus).probabilities(fresh)
    assert np.array_equal(first, second)
    assert np.array_equal(first, third)
    SuccessRNN(epochs=1).fit(fresh), SuccessRNN(epochs=1, seed=1).fit(corpus)
    assert len(trainings) == 4


def test_training_stops_early(corpus):
    short, long = (SuccessRNN(epochs=n).fit(corpus.take(slice(100))) for n in (200, 10**9))
    assert np.array_equal(short.weights["head"], long.weights["head"])


def test_a_saved_network_runs_without_torch(corpus, tmp_path):
    network = SuccessRNN().fit(corpus)
    network.save(tmp_path / "rnn.npz")
    script = (
        "import sys; sys.modules['torch'] = None; import numpy as np;"
        "from dialgym.rewards.online.recurrent import SuccessRNN;"
        "print(SuccessRNN.load(sys.argv[1]).probability(np.ones((2, 51)), [3]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "rnn.npz"])
    assert float(printed) == pytest.approx(network.probability(np.ones((2, 51)), [3]))
    with pytest.raises(DialgymError, match="not a dialogue autoencoder"):
        Autoencoder.load(tmp_path / "rnn.npz")


def test_refusals(corpus):
    for call, cause in [
        (lambda: SuccessRNN().fit(corpus.visible()), "unknown or all alike"),
        (lambda: Autoencoder().fit(corpus.take(slice(5))), "needs 20 dialogues"),
        (lambda: Autoencoder().embed(corpus), "not trained"),
        (lambda: SuccessRNN("ordinal"), "unknown target"),
    ]:
        with pytest.raises(DialgymError, match=cause):
            call()
