from dataclasses import replace
from importlib.resources import files

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import dialgym
from dialgym.errors import DialgymError
from dialgym.experiments.fitting.user_fitting import fit_and_report
from dialgym.simulation import Channel, Errors, fit_channel, fit_user, load_user
from dialgym.simulation.channel import as_channel
from dialgym.simulation.fitting import bigram_log_likelihoods, columns_of, observe_corpus


@pytest.fixture(scope="module")
def simulated():
    return dialgym.collect(gym.make("Restaurants-v0", channel="dstc2"), 4000, seed=0)


def test_the_shipped_user_is_what_fit_user_makes_of_dstc2(dstc2):
    shipped, fitted = load_user(), fit_user(dstc2["all"])
    for cpd in fitted.get_cpds():
        assert np.allclose(cpd.values, shipped.get_cpds(cpd.variable).values, atol=2e-6)
    stored = files("dialgym.simulation") / "data" / "channel.json"
    assert fit_channel(dstc2["all"]) == Channel.load(str(stored))


def test_running_out_of_patience_is_not_also_fitted_as_hanging_up():
    logs = dialgym.collect("Restaurants-v0", 3000, seed=0)
    again = dialgym.collect(gym.make("Restaurants-v0", user=fit_user(logs)), 3000, seed=1)
    assert len(again.turns) == pytest.approx(len(logs.turns), rel=0.05)


def test_the_user_beats_the_bigram_on_dstc2_dev(dstc2):
    fields = fit_and_report(dstc2["train"], dstc2["dev"]).report.fields
    assert fields["log_likelihood"] > fields["baseline_log_likelihood"] + 0.10
    assert fields["turns"]["simulated"] == pytest.approx(fields["turns"]["real"], rel=0.15)


def test_a_turns_inputs_do_not_depend_on_what_is_said_later(dstc2):
    corpus = dstc2["dev"].take(slice(60))
    whole = observe_corpus(corpus)
    dialogues = [corpus.dialogue(position) for position in range(len(corpus))]
    cut = observe_corpus(
        dialgym.Corpus.from_dialogues(replace(one, turns=one.turns[:3]) for one in dialogues)
    )
    early = np.concatenate([np.flatnonzero(whole.dialogues == n)[:3] for n in range(len(corpus))])
    assert np.array_equal(whole.turns[early, :7], cut.turns[:, :7])
    assert np.array_equal(whole.slots[early], cut.slots)


def test_the_bigram_is_a_table_of_counts(simulated):
    def events(seen):
        _, turns, slots = columns_of(seen)
        event = turns["act"] * 8 + slots["mention"] @ [1, 2, 4]
        return pd.DataFrame({"context": turns["system_act"] * 9 + turns["focus"], "event": event})

    old, new = (observe_corpus(simulated.take(part)) for part in (slice(300), slice(300, 350)))
    counts, totals = events(old).value_counts(), events(old)["context"].value_counts()
    expected = [
        (counts.get((context, event), 0) + 0.5) / (totals.get(context, 0) + 28)
        for context, event in events(new).to_numpy()
    ]
    assert bigram_log_likelihoods(old, new) == pytest.approx(np.log(expected))


def test_fitting_recovers_the_user_behind_a_corpus(simulated):
    fitted, true = fit_user(simulated).get_cpds("act"), load_user().get_cpds("act")
    context = {"conflict": "no", "questions": "unasked", "undecided": "no", "repeats": "none"}
    for move, venue, act in [("confirm", "none", "affirm"), ("offer", "fits", "request")]:
        asked = context | {"system_act": move, "venue": venue, "act": act}
        assert fitted.get_value(**asked) == pytest.approx(true.get_value(**asked), abs=0.04)


def test_fitting_recovers_the_channel_behind_a_corpus(simulated):
    fitted, true = fit_channel(simulated).best, as_channel("dstc2").best
    assert fitted.deletion == pytest.approx(true.deletion, abs=0.05)
    assert fitted.substitution["inform"] == pytest.approx(true.substitution["inform"], abs=0.005)


@pytest.mark.parametrize("rate", [0.15, 0.3])
def test_the_error_rate_is_the_share_of_acts_misheard(rate):
    turns = dialgym.collect(gym.make("Restaurants-v0", error_rate=rate), 2000, seed=0).turns
    missed, exact, confidences = [], [], []
    for turn in np.flatnonzero(turns.transcribed):
        said, best = set(turns.said[turn]), turns.n_best[turn]
        missed += [code not in turns.heard[best] for code in said]
        exact.append(said == set(turns.heard[best]))
        confidences.append(turns.confidences[best])
        assert turns.confidences[best : turns.n_best[turn + 1]].sum() <= 1 + 1e-6
    assert np.mean(missed) == pytest.approx(rate, abs=0.012)
    assert 0.7 < roc_auc_score(exact, confidences) < 0.9


def test_fit_user_without_true_acts_says_what_it_cannot_estimate(simulated, cli, tmp_path):
    simulated.take(slice(300)).visible().save(tmp_path / "logs.jsonl")
    fields = cli("fit-user", tmp_path / "logs.jsonl", "--out", tmp_path / "user")
    assert "error rates cannot be estimated" in fields["not_estimated"][0]
    assert fields["log_likelihood"] > fields["baseline_log_likelihood"]
    assert (tmp_path / "user" / "network.png").stat().st_size > 10_000
    env = gym.make("Restaurants-v0", user=tmp_path / "user", channel=tmp_path / "user")
    assert len(dialgym.collect(env, 5, seed=0)) == 5


def test_too_few_dialogues_are_refused(simulated, refused, tmp_path):
    simulated.take(slice(4)).save(tmp_path / "logs.jsonl")
    assert "too few" in refused("fit-user", tmp_path / "logs.jsonl", "--out", tmp_path / "user")
    assert not (tmp_path / "user").exists()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Channel(Errors({"inform": 0.7}, {"inform": 0.7})), "more than 1"),
        (lambda: Channel(Errors({"sing": 0.1})), "'sing' is not one of"),
        (lambda: Channel(Errors(insertion=-1)), "insertion"),
        (lambda: "noisy", "unknown channel 'noisy'"),
    ],
)
def test_a_bad_channel_is_refused(make, cause):
    with pytest.raises(DialgymError, match=cause):
        gym.make("TownInfo-v0", channel=make())
