from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from dialgym import Corpus
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.domain import Hypothesis, parse_acts
from dialgym.experiments.fitting.baselines import ACT_COUNTS, act_counts
from dialgym.experiments.fitting.measures import auc, spearman
from dialgym.experiments.fitting.reward_quality import Trial
from dialgym.experiments.reward_fitting import fit_reward
from dialgym.rewards import Bayesian, DistanceMinimisation, RewardModel


def turn(system, user, confidence=1.0, words=""):
    return Turn(parse_acts(system), (Hypothesis(parse_acts(user), confidence),), user_text=words)


def write_logs(path, ratings, words=""):
    """Dialogue n has n % 5 misunderstandings."""
    missed, ending = (
        turn("request(food)", "", 0.3, words),
        [turn("offer(name=x)", "bye()", 1, words)],
    )
    Corpus.from_dialogues(
        Dialogue(f"d{n}", [missed] * (1 + n % 5) + ending, votes=[] if r is None else [Vote(r)])
        for n, r in enumerate(ratings)
    ).save(path)
    return path


@given(st.integers(0, 10_000))
def test_weighted_measures_equal_the_libraries_on_the_resample(seed):
    rng = np.random.default_rng(seed)
    predictions, ratings = rng.integers(9, size=(2, 60)).astype(float)
    counts, good = rng.integers(4, size=60), (ratings > 4).astype(float)
    drawn = np.repeat(np.arange(60), counts)
    expected = spearmanr(predictions[drawn], ratings[drawn])[0]
    assert spearman(predictions, ratings, counts[None]) == pytest.approx(expected)
    expected = roc_auc_score(good[drawn], predictions[drawn])
    assert auc(predictions, good, counts[None]) == pytest.approx(expected)


def test_the_baseline_counts_acts_repeats_and_confidences():
    ask, offer = (
        turn("request(food)", "", 0.3),
        turn("offer(name=x) inform(a=1, b=2)", "bye()", 0.9),
    )
    corpus = Corpus.from_dialogues([Dialogue("a", [ask, ask, offer]), Dialogue("b", [offer])])
    counts = {name: found.tolist() for name, found in act_counts(corpus.turns).items()}
    assert counts["turns"] == [3, 1]
    assert counts["system request"] == counts["user silent"] == counts["doubtful turns"] == [2, 0]
    assert counts["system inform"] == [2, 2]
    assert counts["system repeats"] == counts["user repeats"] == [1, 0]
    assert counts["mean confidence"] == pytest.approx([0.5, 0.9])
    # Another corpus numbers its kinds of act differently, and has some of its own.
    other = Corpus.from_dialogues([Dialogue("c", [turn("joke()", "laugh()")] * 2 + [ask])])
    counts = act_counts(other.turns)
    assert (counts["turns"], counts["system request"], counts["system joke"]) == (3, 1, 2)


def test_folds_share_no_caller(calls):
    trial = Trial.cross_validation(calls)
    for training, judged in trial.splits:
        assert not set(training.callers) & set(trial.held_out.callers[judged])
    assert sorted(np.concatenate([split.judged for split in trial.splits])) == list(range(2118))


@pytest.mark.parametrize(
    ("target", "measure", "least"), [("ratings", "spearman", 0.56), ("successes", "auc", 0.88)]
)
def test_bayesian_beats_the_linear_baseline_on_dstc2(calls, target, measure, least):
    corpus = calls.with_ratings(getattr(calls, target), calls.callers).visible()
    leads = []
    for seed in range(3):  # Another dealing of the folds moves the lead by up to 0.01.
        trial = Trial.cross_validation(corpus, seed)
        predictions, baseline = trial.predict(Bayesian().fit), trial.baselines()[ACT_COUNTS]
        assert trial.quality(predictions, measure).mean > least
        leads.append(trial.quality(predictions, measure, minus=baseline).mean)
    assert np.mean(leads) > 0.01


def test_shuffled_ratings_are_not_predicted(restaurants):
    shuffled = restaurants.with_ratings(np.random.default_rng(0).permutation(restaurants.ratings))
    trial = Trial.cross_validation(shuffled)
    quality = trial.quality(trial.predict(Bayesian().fit), "spearman")
    assert quality.low < 0.02
    assert quality.high - quality.low == pytest.approx(2 * 1.96 / np.sqrt(600), rel=0.2)


def test_dstc2_success_is_judged_on_another_manager_and_trains_a_policy(dstc2, cli, tmp_path):
    train, dev, out = tmp_path / "train.jsonl", tmp_path / "dev.jsonl", tmp_path / "reward"
    dstc2["train"].save(train)
    dstc2["dev"].save(dev)
    found = cli("fit-reward", train, "--test", dev, "--target", "success", "--out", out)
    assert found["rated"] == 1612
    assert found["auc_low"] < 0.88 < found["auc"] < found["auc_high"]
    assert found["unmapped"] == sum(found["unmapped_reasons"].values()) > 0
    trained = cli(
        "train", "Restaurants-v0", "--agent", "lspi", "--reward", out, "--out", tmp_path / "run"
    )
    assert trained["success"] > 0.75


@pytest.mark.parametrize("reward", ["bayesian", "paradise", "preference", "shaping", "distance"])
def test_every_corpus_reward_is_fitted_and_reported(town, reward, cli, tmp_path):
    town.take(slice(150)).save(tmp_path / "town.jsonl")
    found = cli("fit-reward", tmp_path / "town.jsonl", "--reward", reward, "--out", tmp_path / "r")
    assert found["spearman"] > found["baselines"][0]["spearman"] + 0.1
    assert RewardModel.load(tmp_path / "r" / "reward.npz").name == reward
    assert (tmp_path / "r" / "report.html").read_text().count("<picture>") == 3


def test_a_model_that_draws_at_random_repeats_with_the_seed(town):
    class Wobbly(DistanceMinimisation):
        def learn(self, corpus):
            noise = np.random.normal(size=len(corpus))  # noqa: NPY002
            super().learn(corpus.with_ratings(corpus.ratings + noise))

    corpus = town.take(slice(40))
    one, again, other = (
        fit_reward(corpus, Wobbly, seed=seed).model.predict(corpus) for seed in (0, 0, 1)
    )
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)


def test_sparse_claims_no_quality(cli, tmp_path):
    logs = write_logs(tmp_path / "logs.jsonl", [5 - n % 5 for n in range(30)])
    assert (
        cli("fit-reward", logs, "--reward", "sparse", "--out", tmp_path / "r")["spearman"] is None
    )


def test_users_words_stay_text_in_the_report(cli, tmp_path):
    logs = write_logs(tmp_path / "logs.jsonl", [5 - n % 5 for n in range(30)], "<script>x</script>")
    assert cli("fit-reward", logs, "--out", tmp_path / "r")["spearman"] > 0.9
    page = (tmp_path / "r" / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_a_yes_no_sheet_is_the_success_target(restaurants, cli, tmp_path):
    # The corpus's own verdicts are nonsense, so only the sheet can give a good fit.
    corpus = restaurants.take(slice(200))
    replace(corpus, successes=np.arange(200.0) % 2).save(logs := tmp_path / "logs.jsonl")
    rows = [
        f"{i};{'Yes' if s else 'no'}" for i, s in zip(corpus.ids, corpus.successes, strict=True)
    ]
    (sheet := tmp_path / "sheet.csv").write_text("\n".join(["ID;Rating", *rows[:150]]))
    found = cli(
        "fit-reward", logs, "--ratings", sheet, "--target", "success", "--out", tmp_path / "r"
    )
    assert found["rated"] == 150
    assert found["auc"] > 0.8


def test_pairs_from_a_sheet(cli, refused, tmp_path):
    logs, sheet = write_logs(tmp_path / "logs.jsonl", [None] * 40), tmp_path / "pairs.csv"
    rows = [f"d{n + 1},d{n}" for n in range(39) if n % 5 < 4]
    sheet.write_text("\n".join(["Worse,Better", *rows]))
    found = cli("fit-reward", logs, "--pairs", sheet, "--out", tmp_path / "r")
    assert (found["reward"], found["rated"], found["agreement"]) == ("preference", 32, 1)
    sheet.write_text("better,worse\nd1,d2\nd3,nobody")
    error = refused("fit-reward", logs, "--pairs", sheet, "--out", tmp_path / "s")
    assert "line 3: the corpus has no dialogue 'nobody'" in error


def test_logs_can_be_tracked_for_town_info(cli, tmp_path):
    logs = write_logs(tmp_path / "logs.jsonl", [5 - n % 5 for n in range(30)])
    cli("fit-reward", logs, "--env", "TownInfo-v0", "--out", tmp_path / "r")
    assert RewardModel.load(tmp_path / "r" / "reward.npz").layout.features[0] == "empty"


@pytest.mark.parametrize(
    ("ratings", "options", "message"),
    [
        ([None] * 30, [], "too few ratings"),
        ([1, 2] * 7 + [None] * 9, [], "14 of the corpus's 23 dialogues are rated"),
        ([4] * 30, [], "all alike (4)"),
        ([4] * 29 + [1], [], "all alike but 1"),
        ([1, 2, 3] * 10, ["--target", "success"], "does not say which dialogues succeeded"),
        ([1, 2, 3] * 10, ["--reward", "gp"], "on-line reward"),
    ],
)
def test_what_cannot_be_learnt_fails_and_writes_nothing(
    ratings, options, message, refused, tmp_path
):
    logs = write_logs(tmp_path / "logs.jsonl", ratings)
    assert message in refused("fit-reward", logs, *options, "--out", tmp_path / "r")
    assert not (tmp_path / "r").exists()
