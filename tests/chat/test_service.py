import io
import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import dialgym
from dialgym import Corpus, DialgymError
from dialgym.agents import GPSarsa
from dialgym.chat import ChatService, Limits, Reading, read_chats
from dialgym.chat.store import ChatStore
from dialgym.domain import Act, Hypothesis, as_domain, format_acts
from dialgym.rewards.online.queries import USUAL_PACE
from dialgym.rewards.payer import Payer
from dialgym.simulation.caller import Caller


def talk(service, *messages):
    conversation, _ = service.open()
    return conversation, [service.say(conversation, message) for message in messages]


def plainly(act):
    words = {"affirm": "yes", "negate": "no", "reqalts": "another", "request": f"what {act.slot}"}
    if act.value == "dontcare":
        return f"any {act.slot}"
    return act.value or words.get(act.kind, act.kind)


def offered(domain, reply):
    name = next(act.value for act in reply.acts if act.kind == "offer")
    assert name.lower() in reply.reply.lower()
    venue = next(venue for venue in domain.venues if venue["name"] == (name,))
    return {slot: values[0] for slot, values in venue.items() if values}


@pytest.mark.parametrize("seed", range(3))
def test_the_talks_dialogues(cambridge, seed):
    with ChatService(domain=cambridge, seed=seed) as service:
        _, (_, answer, last) = talk(
            service,
            "Yeah I want to find a restaurant that serves European food.",
            "Uh what is the address and phone number?",
            "Thank you goodbye.",
        )
        venue = offered(cambridge, answer)
        assert venue["food"] == "european"
        assert venue["address"] in answer.reply
        assert venue["phone"] in answer.reply
        assert last.done

        _, (first, second, _, answer, postcode, last) = talk(
            service,
            "And I want to find a expensive restaurant it should be in the south part of town.",
            "And do you have something else?",
            "Yes.",
            "Okay can I have the uh address phone number called for any.",
            [
                Reading("What is the pub called for free you any?", 0.4),
                Reading("What is the post code for free you any?", 0.3),
            ],
            "Thank you goodbye.",
        )
        venue = offered(cambridge, answer)
        assert offered(cambridge, second) == venue
        assert venue["name"] not in first.reply.lower()
        assert (venue["area"], venue["pricerange"]) == ("south", "expensive")
        assert venue["address"] in answer.reply
        assert venue["phone"] in answer.reply
        assert venue["postcode"] in postcode.reply
        assert last.done

        # The real table has no cheap Chinese restaurant in the west.
        _, (_, refusal, _, last) = talk(
            service,
            "I want a cheap Chinese Restaurant.",
            "Somewhere in the west, please.",
            "Great, can you give me the address?",
            "Ok, thank you, bye!",
        )
        assert format_acts(refusal.acts) == (
            "canthelp(area=west) canthelp(food=chinese) canthelp(pricerange=cheap)"
        )
        assert last.done


@pytest.mark.parametrize("from_scratch", [False, True])
def test_a_goodbye_always_ends(from_scratch):
    with ChatService(from_scratch=from_scratch) as service:
        assert talk(service, "bye")[1][0].done
        assert [reply.done for reply in talk(service, "thai", "north, goodbye")[1]] == [False, True]


def test_what_people_say_and_simulated_callers_do_not(cambridge):
    with ChatService(domain=cambridge) as service:
        _, replies = talk(
            service,
            "What's the phone number of Pizza Hut City Centre?",
            "and the postcode",
            "thanks",
            "no, thank you",
        )
        assert "01223323737" in replies[0].reply
        assert "cb21ab" in replies[1].reply
        assert [reply.done for reply in replies] == [False, False, False, True]

        _, replies = talk(
            service, "cheap, centre, any food", "not Italian or Indian", *["next"] * 9
        )
        venues = [offered(cambridge, reply) for reply in replies[1:]]
        assert {(venue["area"], venue["pricerange"]) for venue in venues} == {("centre", "cheap")}
        assert {venue["food"] for venue in venues}.isdisjoint({"italian", "indian"})

        _, (_, again) = talk(service, "korean, any area, any price", "anything else?")
        assert again.reply.startswith("I know of no other restaurant")


def test_own_understanding_and_generation():
    def understand(readings, system):
        return [Hypothesis((Act("inform", "food", readings[0].text), Act("request", "phone")))]

    with ChatService(understand=understand, generate=format_acts) as service:
        conversation, greeting = service.open()
        assert greeting == "hello()"
        assert "inform(food=greek)" in service.say(conversation, "greek").reply
        assert service.say(service.open().id, "martian").reply == "canthelp(food=martian)"


def test_a_failed_message_leaves_no_trace():
    def generate(acts):
        if Act("inform", "food", "greek") in acts:
            raise RuntimeError
        return "Words"

    with ChatService(generate=generate) as service:
        conversation, _ = talk(service, "thai")
        with pytest.raises(RuntimeError):
            service.say(conversation, "greek, and its phone")
        assert service.belief(conversation)["food"] == {"thai": 1}
        assert len(service.exchanges(conversation)) == 1


def test_vanished_callers_are_learnt_from_and_may_be_rated(monkeypatch):
    with ChatService(limits=Limits(idle_seconds=60)) as service:
        spoke, silent = talk(service, "thai")[0], talk(service)[0]
        assert service.idle() == []
        later = service.row(silent).opened + 61
        monkeypatch.setattr("time.time", lambda: later)
        for conversation in service.idle():
            service.hang_up(conversation)
        assert [(row.id, row.ending) for row in service.store.conversations()] == [
            (spoke, "vanished")
        ]
        service.rate(spoke, False)
        learnt = service.learning.consult(lambda model: (model.dialogues, model.ratings))
        assert learnt.result() == (1, 1)


def test_annoying_callers_into_a_goodbye_does_not_pay():
    """These callers leave politely at any confirmation, and rate truthfully when asked."""
    served = []
    with ChatService(from_scratch=True) as service:
        for seed in range(400):
            caller, (conversation, _) = Caller(seed=seed), service.open()
            acts, done = (Act("hello"),), False
            while not done:
                said = caller.reply(acts)
                leaving = caller.gone or acts[0].kind in ("confirm", "select")
                words = ", ".join(map(plainly, said))
                _, done, asked, acts = service.say(conversation, "bye" if leaving else words)
            served.append(caller.success)
            if asked:
                service.rate(conversation, caller.success)
            service.learning.consult(id).result()
    assert np.mean(served[-200:]) >= 0.8


def test_replaying_lessons_gives_the_very_same_models(database, tmp_path):
    def held(service, count):
        for number in range(count):
            conversation, _ = talk(service, "cheap", "north" * (number % 2), "phone", "bye")
            if number % 3:
                service.rate(conversation, bool(number % 2))

    def models(service):
        agent, reward = service.learning._agent, io.BytesIO()
        service.learning.consult(lambda model: model.save(reward)).result()
        return reward.getvalue(), agent.weights, agent.covariance

    with ChatService(database, from_scratch=True) as service:
        held(service, 10)
    with ChatService(database) as service:
        held(service, 10)
        live = models(service)
        # What a crash would leave: the first checkpoint, and the lessons since.
        for suffix in ("", "-wal"):
            shutil.copy(f"{database}{suffix}", tmp_path / f"crashed.db{suffix}")
    for path in (tmp_path / "crashed.db", database):
        with ChatService(path) as service:
            np.testing.assert_equal(models(service), live)
    assert live[1].any()


def test_a_database_of_version_1_keeps_its_dialogues_and_gets_todays_reward(database, monkeypatch):
    """It has a checkpoint after 12 dialogues, 3 more after that, and 2 open conversations."""
    stored = Path(__file__).parents[1] / "stored" / "0.1.0" / "restaurants" / "chats.db"
    before = read_chats(shutil.copy(stored, database))
    # The models that the same lessons give afresh, under the stored policy's own settings.
    monkeypatch.setattr(GPSarsa, "create", partial(GPSarsa, noise=5, prior=1.5))
    with ChatService(from_scratch=True) as new:
        with ChatStore.for_reading(database) as old:
            for lesson in old.lessons(after=0):
                new.learning.teach(lesson)
        chances = new.learning.consult(lambda model: model.probabilities()).result()
        policy = new.learning._agent
    for _ in range(2):
        with ChatService(database) as service:
            found = service.learning.consult(lambda model: model.probabilities()).result()
            np.testing.assert_allclose(found, chances, atol=1e-6)
            np.testing.assert_allclose(service.learning._agent.weights, policy.weights, atol=1e-3)
            np.testing.assert_allclose(service.learning._agent.covariance, policy.covariance)
    after = read_chats(database)
    assert len(after) == 16
    assert list(map(after.dialogue, range(16))) == list(map(before.dialogue, range(16)))
    with ChatService(database) as service:
        spoke, silent = service.store.open_conversations()
        assert service.belief(spoke.id)["food"] == {"greek": 1}
        assert all(service.say(row.id, "bye").done for row in (spoke, silent))


def test_a_reward_of_ones_own():
    class Dislikes(Payer):
        def pay(self, step):
            return -10.0 * np.isin(step.actions, step.layout.actions_with(*roles))

    for roles in (("request", "confirm", "select"), ("offer",)):
        with ChatService(from_scratch=True, reward=Dislikes()) as service:
            kinds = []
            for _ in range(150):
                kinds.append(talk(service, "thai", "bye")[1][0].acts[0].kind)
                service.learning.consult(id).result()
        assert np.isin(kinds[-50:], roles).mean() < 0.1


def test_the_chat_learns_from_the_steps_that_the_tracker_finds_in_its_export(database):
    with ChatService(database) as service:
        talk(service, "indain food", "hm", "in the centre", "cheap", "phone", "bye")
        (lesson,) = service.store.lessons(after=0)
    steps = dialgym.track(read_chats(database), domain=service.domain).steps
    np.testing.assert_array_equal(steps.actions, np.frombuffer(lesson.actions, "<i4"))
    np.testing.assert_array_equal(steps.states.ravel(), np.frombuffer(lesson.states, "<f4"))


@pytest.mark.parametrize(
    ("env", "agent", "options"),
    [
        ("Restaurants-v0", "gp-sarsa", ["--reward", "true"]),
        ("Restaurants-v0", "handcrafted", ["--reward", "true", "--no-masks"]),
        ("TownInfo-v0", "lspi", ["--reward", "distance", "--observation", "index"]),
    ],
)
def test_any_saved_run(cli, tmp_path, database, env, agent, options):
    cli("train", env, "--agent", agent, *options, "--dialogues", 600, "--out", tmp_path / "run")
    with ChatService(database, run=tmp_path / "run") as service:
        assert service.learning.improves == (agent == "gp-sarsa")
    with ChatService(database, run=tmp_path / "run") as service:
        conversation, replies = talk(service, "cheap indian in the centre")
        while replies[-1].acts[0].kind != "offer":
            replies.append(service.say(conversation, "yes, cheap indian in the centre"))
        assert offered(service.domain, replies[-1])["food"] == "indian"
        assert service.say(conversation, "bye").done
    with pytest.raises(DialgymError, match="has a policy already"):
        ChatService(database, from_scratch=True)


def test_a_database_keeps_its_domain_but_takes_edits(database):
    town = as_domain(None)
    with pytest.raises(DialgymError, match="unknown template"):
        ChatService(database, replace(town, templates={"helo": "Hi"}))
    with pytest.raises(DialgymError, match="has no run"):
        ChatService(database, run=database.parent)
    assert not database.exists()
    with ChatService(database, replace(town, noun="diner")) as service:
        thai, _ = talk(service, "thai, and its phone")
        greek, _ = talk(service, "greek, and its phone")
    with ChatService(database) as service:
        assert "a diner" in service.open().reply
    left = tuple(venue for venue in town.venues if venue["food"] != ("thai",))
    with ChatService(database, replace(town, noun="bistro", venues=left)) as service:
        assert "a bistro" in service.open().reply
        assert service.row(thai).ending == "vanished"
        assert offered(town, service.say(greek, "address"))["food"] == "greek"
    with pytest.raises(DialgymError, match="searches by area, food, pricerange, but"):
        ChatService(database, replace(town, informable=town.informable[:2]))


def test_terminal_chat_and_export(cli, refused, capsys, monkeypatch, database, tmp_path):
    def type_in(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))

    type_in("thai food, and the phone number", "x" * 1001, "bye", "eh?", "Yes")
    assert dialgym.cli.main(["chat", "--db", str(database), "--explain"]) == 0
    printed = capsys.readouterr().out
    assert "understood  inform(food=thai) request(phone) (100%)" in printed
    assert "believed    food: thai (100%)" in printed
    assert "at most 1,000 characters" in printed
    assert re.search(r"phone number of .* is 01632 960\d{3}", printed)

    type_in("greek")
    assert cli("chat", "--db", database)["exchanges"][0]["understood"] == "inform(food=greek)"

    out = tmp_path / "chats.jsonl"
    assert cli("export", database, "--out", out) == {"dialogues": 2, "rated": 1}
    corpus = Corpus.load(out)
    np.testing.assert_equal([corpus.ratings, corpus.successes], [[1, np.nan]] * 2)
    assert corpus.transcript(1)[1] == "User: greek"
    assert "already exists" in refused("export", database, "--out", out)
    assert "the file to export" in refused("export", database, "--out", database, "--overwrite")
    assert "add --minari" in refused("export", out, "--out", tmp_path / "again")
    pytest.importorskip("minari")
    assert cli("export", out, "--minari", "--out", tmp_path / "set")["dialogues"] == 2


def test_dull_calls_never_stop_the_questions():
    asked = 0
    with ChatService(from_scratch=True) as service:
        for _ in range(150):
            conversation, replies = talk(service, "cheap thai in the centre", "bye")
            if replies[-1].ask_rating:
                service.rate(conversation, asked % 2 == 0)
                asked += 1
            service.learning.consult(id).result()
    assert asked >= 0.6 * USUAL_PACE * 150**0.5 - 1
