import csv
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import spearmanr

import dialgym
from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.corpus.public import read_betold, read_convai2
from dialgym.domain import Hypothesis, parse_acts
from dialgym.experiments.fitting.baselines import by_words
from dialgym.experiments.fitting.reward_quality import Trial, shuffled
from dialgym.rewards import Bayesian, RewardModel, choose
from dialgym.rewards.calibration import Calibration
from dialgym.rewards.features.acts import ActFeatures
from dialgym.rewards.features.transcripts import TranscriptFeatures
from dialgym.rewards.inference.ratings import held_out_scores, learn_ratings
from dialgym.rewards.inference.regression import NONE, Prior, Problem, regress
from dialgym.rewards.offline.reader import Reader
from dialgym.rewards.text import choice
from dialgym.rewards.text.encoder import Encoder


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def intents(name, *turns, rating=None):
    spoken = [Turn(parse_acts(s), (Hypothesis(parse_acts(u), 1.0),)) for s, u in turns]
    return Dialogue(name, spoken, votes=[] if rating is None else [Vote(rating)])


def scores_in(path):
    with path.open(encoding="utf-8-sig") as file:
        return {row.pop("id"): [*map(float, row.values())] for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def model(shop):
    return Bayesian().fit(shop.keep_ratings(slice(100)).visible())


def test_a_prior_mean_gives_the_textbook_posterior():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(12, 3)), rng.normal(size=12)
    means, variances = np.array([1.0, -2, 0]), np.array([0.1, 0.5, 2])
    prior = Prior(variances, np.arange(3), False, means=means, firmness=1e9)
    found = regress(Problem.plain(x, y, binary=False), prior)
    centred, sigma = x - x.mean(axis=0), found.noise**0.5
    precision = centred.T @ centred + np.diag(1 / variances)
    expected = np.linalg.solve(precision, centred.T @ y + sigma * means / variances)
    assert found.mean[:3] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("scale", ["numeric", "ordinal"])
def test_held_out_scores_are_near_those_of_refitting_without_each_rating(scale):
    rng = np.random.default_rng(1)
    x, nobody = rng.normal(size=(60, 40)), np.full(60, NONE)
    x -= x.mean(axis=0)
    y, prior = np.digitize(x[:, 0] + rng.normal(size=60), [-1, 0, 1]) * 1.0, Prior.ridge(40)
    prior = prior._replace(firmness=1e9)
    belief = learn_ratings(x, y, nobody, prior, scale)
    refitted = [
        x[n] @ learn_ratings(x[rest], y[rest], nobody[1:], prior, scale).posterior.mean[:40]
        for n, rest in enumerate(~np.eye(60, dtype=bool))
    ]
    gap = np.std(held_out_scores(belief) - refitted)
    assert gap < 0.15 * np.std(x @ belief.posterior.mean[:40] - refitted)


def test_calibration_recovers_a_known_curve_and_its_intervals_cover():
    rng, grid = np.random.default_rng(2), np.linspace(-2, 2, 5)
    covered = []
    for _ in range(100):
        x = rng.normal(size=300)
        scores = Calibration.of(10 * x + 3, (rng.random(300) < expit(1 + x)) * 1.0)(10 * grid + 3)
        covered.append((scores.low <= expit(1 + grid)) & (expit(1 + grid) <= scores.high))
    assert 0.92 < np.mean(covered) < 0.98


def test_scores_follow_the_ratings_stay_on_their_scale_and_cover_them(model, shop):
    new = shop.take(slice(100, None))
    predicted, low, high = model.score(new.visible().keep_ratings([]))
    assert np.corrcoef(predicted, new.ratings)[0, 1] > 0.8
    assert predicted.mean() == pytest.approx(new.ratings.mean(), abs=0.2)
    assert ((low >= 1) & (low <= predicted) & (predicted <= high) & (high <= 5)).all()
    assert np.mean((low <= new.ratings + 0.05) & (new.ratings - 0.05 <= high)) > 0.9
    assert np.mean(high - low) < 3


def test_the_prior_counts_at_once_and_ratings_overrule_it(shop):
    features, new = TranscriptFeatures.of(shop, "auto").remembering(), shop.take(slice(100, None))
    assert spearmanr(Reader.unrated(features).predict(new), new.ratings)[0] > 0.5
    few = shop.take(slice(25))
    contrary = Reader.learn(features, few.with_ratings(6 - few.ratings)).reader
    assert spearmanr(contrary.predict(new), new.ratings)[0] < -0.5


def test_shares_sum_to_the_prediction_and_blame_the_bad_turn(model):
    dialogues = [
        chat("Where is my parcel?", "It arrives on Friday.", "Lovely, thanks!"),
        chat("Hi", "Hello!", "Where is my order?", "I cannot help.", "Useless", "Goodbye.", "Bye"),
    ]
    predicted, shares = model.score(dialogues).predicted, model.shares(dialogues)
    assert [own.sum() + model.typical for own in shares] == pytest.approx(predicted)
    assert (shares[0].argmax(), shares[1].argmin()) == (1, 2)


def test_an_opening_request_is_not_blamed_for_what_followed(model, shop):
    failed = shop.take(shop.successes == 0)
    assert np.mean([own.argmin() == 0 for own in model.shares(failed)]) < 0.02


def test_odd_chats_score_as_they_would_in_any_batch_and_system_prompts_do_not_count(model):
    plain = chat("Where is my parcel?", "It arrives on Friday.")
    odd = [
        chat("", ""),
        chat("Hello?"),
        [{"role": "assistant", "content": "Welcome!"}],
        chat("blah " * 30_000, "ok"),
        chat("😡😡", "🙂"),
        chat("我的包裹在哪里", "Завтра", "شكرا"),
        chat(*["again"] * 2000),
        plain,
        [{"role": "system", "content": "You are useless and rude."}, *plain],
    ]
    together = model.score(odd).predicted
    assert together == pytest.approx([model.score([one]).predicted[0] for one in odd], abs=1e-4)
    assert together[-1] == pytest.approx(together[-2])


@given(st.lists(st.lists(st.text(max_size=30), min_size=1, max_size=5), min_size=1, max_size=3))
def test_any_text_gets_a_score_on_the_scale(model, texts):
    scores = np.array(model.score([chat(*turns) for turns in texts]))
    assert ((scores >= 1) & (scores <= 5)).all()


def test_another_language_gets_the_multilingual_encoder_and_its_prior():
    pairs = [("Perfecto, muchas gracias", 5), ("Eso no me sirve para nada", 1)] * 6
    lines = [
        {"messages": chat("¿Dónde está mi paquete?", "Un momento.", t), "rating": r}
        for t, r in pairs
    ]
    model = Bayesian().fit(Corpus.from_messages(lines))
    assert "multilingual" in model.reader.features.text.encoder
    new = [chat("¿Y mi pedido?", "Un momento.", t) for t in ("¡Genial, gracias!", "Esto no sirve")]
    pleased, cross = model.score(new).predicted
    assert pleased > cross + 1


def test_ratings_of_turns_teach_what_few_dialogues_cannot():
    rng, fruit = np.random.default_rng(0), ["apples", "pears", "plums", "figs", "limes", "dates"]
    lines = []
    for _ in range(400):
        offered = rng.integers(0, 6, 4)
        messages = []
        for number in offered.tolist():
            messages.append({"role": "assistant", "content": f"We have {fruit[number]}."})
            messages.append({"role": "user", "content": "I see", "rating": number % 2})
        lines.append(
            {"messages": messages, "rating": float((offered % 2).sum() + rng.normal(0, 1.5))}
        )
    corpus = Corpus.from_messages(lines)
    few = corpus.with_ratings(np.where(np.arange(400) < 15, corpus.ratings, np.nan))
    truth = np.add.reduceat(corpus.turns.ratings, corpus.turns.offsets[:-1])
    with_turns, without = (
        np.corrcoef(Bayesian().fit(c).predict(corpus), truth)[0, 1]
        for c in (few, replace(few, turns=replace(few.turns, ratings=None)))
    )
    assert with_turns > max(without + 0.15, 0.7)


def test_intents_alone_need_no_encoder_and_a_batch_may_lack_some(tmp_path, monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "dialgym.rewards.text.encoder", None)
    good, bad = ("give_status()", "praise()"), ("fallback()", "want_human(team=sales)")
    calls = [intents(f"d{n}", (good, bad)[n % 2], rating=5 - 4 * (n % 2)) for n in range(40)]
    Corpus.from_dialogues(calls).save(tmp_path / "calls.jsonl")
    assert cli("fit-reward", tmp_path / "calls.jsonl", "--out", tmp_path / "reward")["auc"] == 1
    Corpus.from_dialogues([intents("=new", bad), intents("b", ("joke()", "laugh()"))]).save(
        tmp_path / "new.jsonl"
    )
    words = "--reward", tmp_path / "reward", "--out", tmp_path / "new.csv"
    assert cli("score", tmp_path / "new.jsonl", *words) == {"dialogues": 2}
    cli("score", tmp_path / "calls.jsonl", *words[:3], tmp_path / "all.csv")
    new, old = scores_in(tmp_path / "new.csv"), scores_in(tmp_path / "all.csv")
    assert new["'=new"] == old["d1"]
    assert old["d1"][0] < 1.5 < new["b"][0] < 4.5 < old["d0"][0]
    with pytest.raises(DialgymError, match="reads the users' intents"):
        dialgym.load_reward(tmp_path / "reward").score([chat("Hello")])


def test_a_few_pictures_among_the_rated_chats_do_not_bar_plain_ones(chats):
    lines, picture = chats(60), [{"type": "image_url", "image_url": {"url": "a.png"}}]
    for line in lines[::2]:
        line["messages"].insert(0, {"role": "user", "content": picture})
    reward = Bayesian().fit(Corpus.from_messages(lines))
    for dialogue in chat("Hello"), [{"role": "user", "content": picture}]:
        assert 1 < reward.score([dialogue]).predicted[0] < 5


def test_logs_of_which_a_reward_can_read_nothing_are_refused(model, shop):
    calls = [intents(f"d{n}", (f"tool{n % 2}()", ""), rating=n % 2) for n in range(30)]
    with pytest.raises(DialgymError, match="reads text"):
        model.score(Corpus.from_dialogues(calls))
    with pytest.raises(DialgymError, match="none that it knows, such as system tool0"):
        Bayesian().fit(Corpus.from_dialogues(calls)).score(shop)


def test_what_is_no_list_of_chats_is_named(model, tmp_path, refused):
    assert (len(model.score([]).low), model.shares([])) == (0, [])
    for one in chat("Hello"), {"messages": chat("Hello")}:
        with pytest.raises(DialgymError, match=r"write \[chat\]"):
            model.score(one)
    with pytest.raises(DialgymError, match=r"not a str: .* Corpus\.load"):
        dialgym.estimate("corpus.jsonl")
    for raw in '{"messages": []}', '[{"role": "user"}]', "id,speaker,text":
        (tmp_path / "raw").write_text(raw)
        assert "dialgym import" in refused("estimate", tmp_path / "raw")


@pytest.mark.parametrize("name", ["centre", "user_basis", "system_basis", "heads"])
def test_a_reader_with_a_damaged_array_is_not_restored(model, name):
    state = model.reader.state()
    text = state["features"]["text"]
    for damaged, cause in (text[name][:-1], "mismatch"), (text[name] * np.nan, "not finite"):
        state["features"]["text"] = text | {name: damaged}
        with pytest.raises(ValueError, match=cause):
            Reader.restored(state)


def test_an_intent_is_shown_once_for_all_its_entities():
    said = "book(day=4) book(town) book(day=5) book()", "inform(food=thai, area=north)"
    assert intents("a", said).transcript() == [
        "System: book(day=4, town) book(day=5) book()",
        "User: inform(food=thai) inform(area=north)",
    ]


def test_without_the_extra_text_gets_one_line(shop, tmp_path, monkeypatch, refused):
    monkeypatch.setitem(sys.modules, "dialgym.rewards.text.encoder", None)
    shop.save(tmp_path / "shop.jsonl")
    message = refused("fit-reward", tmp_path / "shop.jsonl", "--out", tmp_path / "reward")
    assert message.count("\n") == 1
    assert "pip install '.[text]'" in message


def test_a_saved_reward_names_its_encoder_and_a_second_fit_embeds_nothing(
    model, shop, tmp_path, monkeypatch
):
    monkeypatch.setattr(Encoder, "embed", lambda *_: pytest.fail("embedded again"))
    again = Bayesian().fit(shop.keep_ratings(slice(100)).visible())
    again.save(tmp_path / "reward.npz")
    loaded = RewardModel.load(tmp_path / "reward.npz")
    assert loaded.reader.features.text.encoder == choice.ENCODERS["english"]
    assert np.array_equal(loaded.score(shop), model.score(shop))
    loaded.move_encoder("multilingual")
    with pytest.raises(DialgymError, match="other weights"):
        loaded.score(shop)


def test_a_reward_from_text_refuses_an_environment_and_logs_without_text(model, tmp_path, refused):
    model.save(tmp_path / "text.npz")
    words = "--agent", "gp-sarsa", "--reward", tmp_path / "text.npz", "--out", tmp_path / "run"
    assert "cannot pay" in refused("train", "Restaurants-v1", *words)
    with pytest.raises(DialgymError, match="reads text"):
        model.score(Corpus.from_dialogues([intents("a", ("hello()", "greet()"))]))


@pytest.mark.parametrize("reward", ["bayesian", "paradise"])
def test_a_reward_from_steps_scores_untracked_logs_as_chances(reward, tmp_path, cli):
    calls = dialgym.track(dialgym.collect("Restaurants-v0", 300, seed=0))
    calls.save(tmp_path / "calls.jsonl")
    replace(calls, steps=None).take([7]).save(tmp_path / "one.jsonl")
    words = "--reward", reward, "--target", "success", "--out", tmp_path / "reward"
    cli("fit-reward", tmp_path / "calls.jsonl", *words)
    for name in "calls", "one":
        cli(
            "score",
            tmp_path / f"{name}.jsonl",
            "--reward",
            words[-1],
            "--out",
            tmp_path / f"{name}.csv",
        )
    scores, ((name, alone),) = (
        scores_in(tmp_path / "calls.csv"),
        scores_in(tmp_path / "one.csv").items(),
    )
    predicted, low, high = np.transpose([*scores.values()])
    assert ((low >= 0) & (low <= predicted) & (predicted <= high) & (high <= 1)).all()
    assert predicted.mean() == pytest.approx(calls.successes.mean(), abs=0.05)
    assert alone == scores[name]


def test_intents_reach_betolds_target_and_chosen_ratings_beat_random_ones(public_data):
    calls = read_betold(public_data / "rated")
    features, trial = (
        TranscriptFeatures.of(calls, None).remembering(),
        Trial.cross_validation(calls),
    )

    def auc(fit):
        return trial.quality(
            trial.predict(lambda c: Reader.learn(features, fit(c)).reader), "auc"
        ).mean

    rng = np.random.default_rng(0)
    assert auc(lambda c: c) > 0.915
    assert auc(lambda c: shuffled(c, rng)) < 0.58
    chosen = auc(lambda c: c.take(choose(c.keep_ratings([]), 50)))
    assert chosen > auc(lambda c: c.take(rng.permutation(len(c))[:50]))


def test_a_public_corpus_is_read_without_its_own_prior_and_beats_tf_idf(public_data):
    chats = read_convai2(public_data / "rated")
    chats = chats.take(chats.rated)
    features = TranscriptFeatures.of(chats, "auto").remembering()
    assert features.text.families == ["USS", "DSTC2"]
    leads = []
    for seed in range(8):
        order = np.random.default_rng(seed).permutation(len(chats))
        rated, new = chats.take(order[:100]), chats.take(order[100:])
        ours, theirs = Reader.learn(features, rated).reader.predict(new), by_words(rated, new)
        leads.append(spearmanr(ours, new.ratings)[0] - spearmanr(theirs, new.ratings)[0])
    assert np.mean(leads) > 0.05


def test_a_tool_counts_once_for_each_call_however_many_arguments_it_has():
    calls = [intents(name, ("book(day=1, hour=2) book(day=3) pay()", "")) for name in "ab"]
    turns = Corpus.from_dialogues(calls).turns
    features = ActFeatures.of(turns)
    counts = dict(zip(features.names, features.blocks(turns)["acts"][0].tolist(), strict=True))
    assert counts == {
        "system book": 2,
        "system book(day)": 2,
        "system book(hour)": 1,
        "system pay": 1,
    }
