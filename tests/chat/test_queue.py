"""The rating queue: its chances, by simulation, and its two stores."""

import csv
import signal

import numpy as np
import pytest
from starlette.testclient import TestClient

from dialgym import Corpus, DialgymError
from dialgym.chat import read_chats
from dialgym.chat.priority_sample import Pool, PrioritySample
from dialgym.chat.queue_server import create_queue_app
from dialgym.chat.scales import STARS
from dialgym.chat.sheet_queue import SheetQueue
from dialgym.corpus import Dialogue, Turn
from dialgym.corpus.ratings import join_ratings
from dialgym.domain import Act, Hypothesis
from dialgym.experiments.estimation import sampling

QUEUE = "/api/operator/queue"


def population(size):
    """Ratings that fall with time, and guesses at them that are too kind."""
    rng = np.random.default_rng(0)
    p = rng.beta(3, 1, size) * np.linspace(1, 0.6, size)
    guesses = p**0.5
    return (rng.random(size) < p).astype(int), guesses, sampling.weights(1 - guesses)


def rated(rng, truth, guesses, weights, sizes, skips=0.0, picks=0):
    """The queue after one answer at each of these numbers of dialogues."""
    pool = np.array([guesses, weights, rng.random(len(truth)) / weights])
    # Before that, the rater picks failures by hand.
    answers, ratings = [], dict.fromkeys(np.flatnonzero(truth[: sizes[0]] == 0)[:picks].tolist(), 0)
    for size in sizes:
        sample = PrioritySample(Pool(*pool[:, :size]), answers, ratings)
        head = sample.head()
        answers.append(sample.answer(head, size))
        if rng.random() >= skips:
            ratings[head] = truth[head]
    return PrioritySample(Pool(*pool), answers, ratings)


@pytest.mark.parametrize("picks", [0, 3])
def test_each_dialogue_counts_once_on_average_however_late_it_came(picks):
    """E[1 / π] = 1 for every dialogue, counting 0 when it is not drawn, is what chances must do."""
    rng, (truth, guesses, weights), totals = np.random.default_rng(1), population(16), np.zeros(16)
    for _ in range(2500):
        sample = rated(rng, truth, guesses, weights, [8] * 3 + [12] + [16] * 5, picks=picks)
        for dialogue, chance in sample.chances().items():
            totals[dialogue] += 1 / chance
    np.testing.assert_allclose(totals / 2500, 1, atol=0.1)
    assert totals.mean() / 2500 == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "habits",
    [
        {"sizes": [400] * 40},
        {"sizes": [400] * 50, "skips": 0.2, "picks": 30},
        {"sizes": [150] * 25 + [400] * 25},
        {"sizes": range(204, 404, 4)},
    ],
    ids=["at once", "skips and picks", "two sittings", "while calls come in"],
)
def test_the_estimate_is_unbiased_and_covers(habits):
    rng, (truth, guesses, weights) = np.random.default_rng(2), population(400)
    samples = [rated(rng, truth, guesses, weights, **habits) for _ in range(300)]
    mean, low, high = np.transpose([sample.estimate((0, 1))[0] for sample in samples])
    plain = np.mean([np.mean([*sample.ratings.values()]) for sample in samples])
    assert abs(mean.mean() - truth.mean()) < 0.012 < abs(plain - truth.mean())
    assert np.mean((low <= truth.mean()) & (truth.mean() <= high)) >= 0.93


def test_a_crowd_of_new_dialogues_is_left_out_until_enough_of_it_is_rated():
    rng, known = np.random.default_rng(3), population(400)
    covered = [rated(rng, *known, [150] * 40 + [400] * n).estimate((0, 1))[2] for n in (2, 30)]
    assert covered == [150, 400]


def answer(client, page, **body):
    shown = page["dialogue"]
    return client.post(f"{QUEUE}/{shown['position']}", json=shown | body).raise_for_status().json()


def operator(api, calls=0):
    client = api()
    client.headers["Authorization"] = f"Bearer {client.token}"
    for n in range(calls):
        conversation, _ = client.service.open()
        for text in ("thai, cheap, centre", "phone", "bye")[n % 3 :]:
            client.service.say(conversation, text)
    return client


def test_a_chats_queue_through_an_undo_a_restart_and_new_calls(api, database, caplog):
    client = operator(api, 30)
    assert client.get("/api/operator/overview").json()["estimate"] is None
    page = client.get(QUEUE).json()
    for _ in range(6):
        page = answer(client, page, success=True)
    before = read_chats(database).votes.chances
    assert len(before) == 6
    assert 0 < before.min() < 1

    for body in ({"success": False}, {"skip": True}):
        assert answer(client, page, **body) == answer(client, page, **body)
        assert client.delete(f"{QUEUE}/{page['dialogue']['position']}").json() == page
    np.testing.assert_array_equal(read_chats(database).votes.chances, before)
    assert client.service.learning.consult(lambda model: model.ratings).result() == 6
    client.service.close()
    client = operator(api, 10)
    np.testing.assert_array_equal(read_chats(database).votes.chances, before)
    assert "10 dialogues ended after the last answer" in caplog.text
    overview = client.get("/api/operator/overview").json()
    assert (overview["estimate"], overview["waiting"]) == (page["estimate"], 34)

    # What was on the screen before they came may still be answered.
    client.get(QUEUE)
    page = answer(client, page, success=False)
    assert (page["estimate"]["ratings"], page["estimate"]["dialogues"]) == (7, 30)
    while page["dialogue"]:
        page = answer(client, page, success=True)
    assert read_chats(database).votes.chances.tolist() == [1] * 40
    assert page["estimate"]["mean"] == pytest.approx(39 / 40)


def test_a_row_that_was_picked_is_no_sample_and_is_not_asked_again(api, database):
    client = operator(api, 12)
    picked = client.get(QUEUE).json()["dialogue"]["position"]
    client.service.rate(client.service.store.finished(picked).id, False, "operator")
    assert read_chats(database).votes.chances.tolist() == [0]
    page = client.get(QUEUE).json()
    assert (page["dialogue"]["position"] != picked, page["waiting"]) == (True, 11)
    answer(client, page, success=True)
    assert read_chats(database).votes.chances.all()


def test_bad_answers_change_nothing(api):
    client = operator(api, 3)
    page = client.get(QUEUE).json()
    good, at = page["dialogue"] | {"success": True}, page["dialogue"]["position"]
    for position, change, status in (
        (3, {}, 404),
        (-1, {}, 404),
        ("first", {}, 422),
        (at, {"among": 4}, 404),
        (at, {"checksum": 0}, 409),
        (at, {"success": None}, 422),
        (at, {"stars": 3}, 422),
    ):
        assert client.post(f"{QUEUE}/{position}", json=good | change).status_code == status
    assert client.get(QUEUE).json() == page


def logs(count=60):
    """Text alone. The user is pleased in two of three, and some ids look like formulas."""
    for n in range(count):
        said = "thanks, that helps" if n % 3 else "useless: get me a person"
        turns = [("user", f"where is order {n}?"), ("assistant", "It has left."), ("user", said)]
        yield {
            "id": f"{'=' * (n % 2)}c{n}",
            "messages": [{"role": r, "content": c} for r, c in turns],
        }


def rate_some(client, count, good, bad):
    page = client.get(QUEUE).json()
    for _ in range(count):
        page = answer(client, page, **(good if "thank" in str(page["dialogue"]) else bad))
    return page


def sheet_client(queue):
    client = TestClient(create_queue_app(queue, "the-raters-secret"), "http://localhost")
    client.headers["Authorization"] = "Bearer the-raters-secret"
    return client


def test_rate_saves_at_once_resumes_after_a_kill_and_feeds_the_reward(
    launch, cli, refused, tmp_path
):
    corpus, sheet = tmp_path / "logs.jsonl", tmp_path / "logs-ratings.csv"
    intents = ["complain", "thanks", "thanks"] * 20
    turns = [Turn((Act("greet"),), (Hypothesis((Act(intent),)),)) for intent in intents]
    Corpus.from_dialogues(Dialogue(f"c{n}", [turn]) for n, turn in enumerate(turns)).save(corpus)

    def start(*options):
        server = launch("rate", corpus, *options)
        server.client.headers.update(server._authority)
        return server

    server = start("--scale", "stars", "--rater", "Ann")
    assert server.url.startswith("http://127.0.0.1:")
    page = answer(
        server.client, rate_some(server.client, 12, {"stars": 5}, {"stars": 1}), skip=True
    )
    assert "another dialgym rate is using it" in refused("rate", corpus, "--port", 0)
    server.stop(signal.SIGKILL)
    server = start("--rater", "Ben")
    assert server.operator("queue") == page
    rate_some(server.client, 12, {"stars": 4}, {"stars": 2})
    assert (server.stop(signal.SIGTERM), server.process.returncode) == ("", 0)

    joined, report = join_ratings(Corpus.load(corpus), sheet)
    votes = joined.votes
    assert (report.votes, report.unanswered, set(votes.raters)) == (24, 1, {"Ann", "Ben"})
    np.testing.assert_array_equal(votes.values > 3, votes.dialogues % 3 > 0)
    assert ((votes.chances > 0) & (votes.chances <= 1)).all()
    options = corpus, "--ratings", sheet
    assert cli("fit-reward", *options, "--out", tmp_path / "reward")["rated"] == 24
    (row,) = cli("estimate", *options)["rows"]
    assert row["low"] < 2 / 3 * 4.5 + 1 / 3 * 1.5 < row["high"]


def test_a_sheet_follows_undos_and_a_corpus_that_grew(tmp_path, caplog):
    sheet, votes = tmp_path / "answers.csv", ({"success": True}, {"success": False})

    def client_of(count):
        return sheet_client(SheetQueue(Corpus.from_messages(logs(count)), "", sheet))

    def chances():
        with sheet.open() as file:
            return [row["chance"] for row in csv.DictReader(file)]

    client = client_of(60)
    client.delete(f"{QUEUE}/{rate_some(client, 1, *votes)['latest']['position']}")
    assert not sheet.exists()
    rate_some(client, 10, *votes)
    before = sheet.read_bytes()
    client.delete(f"{QUEUE}/{rate_some(client, 1, *votes)['latest']['position']}")
    assert sheet.read_bytes() == before

    client = client_of(300)
    assert "count towards estimates once the queue reaches them" in caplog.text
    rate_some(client, 1, *votes)
    assert "not random" in chances()
    rate_some(client, 70, *votes)
    assert "not random" not in chances()


def test_an_answer_that_cannot_be_saved_is_refused(tmp_path):
    sheet = tmp_path / "answers.csv"
    client = sheet_client(SheetQueue(Corpus.from_messages(logs()), "", sheet))
    page = client.get(QUEUE).json()
    sheet.mkdir()
    body = page["dialogue"] | {"success": True}
    assert client.post(f"{QUEUE}/{body['position']}", json=body).status_code == 503
    assert client.get(QUEUE).json() == page


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,rating,rater,transcript,chance\nc0,,,User: hi,0.1", "not written by dialgym rate"),
        ("id,rating,rater,chance\nd0,4,,0.1", "line 2: the dialogue 'd0' is not in the corpus"),
        ("id,rating,rater,chance\nc0,4,A,0.1\nc0,5,B,0.1", "line 3: .* has a row already"),
        ("id,rating,rater,chance\nc0,4,,0.1\nc2,yes,,0.1", "line 3: .* unlike 'yes'"),
        ("id,rating,rater,chance\nc0,yes,,0.1", "has yes-no ratings"),
    ],
    ids=range(5),
)
def test_a_sheet_that_would_lose_something_is_refused(tmp_path, content, cause):
    (sheet := tmp_path / "answers.csv").write_text(content)
    with pytest.raises(DialgymError, match=cause.replace("line", "(line|row)")):
        SheetQueue(Corpus.from_messages(logs()), "", sheet, scale=STARS)
    assert sheet.read_text() == content
