"""What the report on a reward shows of its terms and of the dialogues."""

import re

import gymnasium as gym
import pytest

from dialgym import track
from dialgym.chat import ChatService
from dialgym.chat.export import read_chats
from dialgym.corpus import Layout
from dialgym.experiments.fitting.examples import add_examples
from dialgym.experiments.reports.report import Report
from dialgym.rewards import Bayesian
from dialgym.rewards.features.terms import Form, TermTable


def names_of_every_term(layout):
    rows = [
        (form, action, signal, 0.5)
        for signal in range(len(layout.features))
        for form in (Form.FINAL, Form.REACHED, Form.SEEN, Form.EARLY, Form.RISES, Form.FALLS)
        for action in range(len(layout.actions) if form in (Form.RISES, Form.FALLS) else 1)
    ]
    return TermTable.of(rows).names(layout)


@pytest.mark.parametrize(
    ("env", "settings"), [("Restaurants-v1", {}), ("TownInfo-v0", {"observation": "belief"})]
)
def test_every_term_of_our_tasks_has_plain_words_of_its_own(env, settings):
    names = names_of_every_term(Layout.of(gym.make(env, **settings)))
    assert len(set(names)) == len(names)
    jargon = re.compile(r"\bstands|belief|reqalts|in focus|a (rise|fall) in|“(?!turn”|anything)")
    assert list(filter(jargon.search, names)) == []


def test_terms_of_other_tasks_quote_their_names():
    names = names_of_every_term(Layout(("jump",), ("{height}",)))
    assert "on the action “jump”, “{height}” falls" in names


def shown(model, corpus):
    add_examples(report := Report(""), model, corpus)
    return [part.title for part in report.parts if part.kind == "transcript"]


def test_a_chat_under_way_or_abandoned_is_not_the_worst_dialogue(restaurants, tmp_path):
    with ChatService(tmp_path / "chat.db") as service:
        *finished, abandoned, under_way = (service.open().id for _ in range(5))
        for chat in *finished, abandoned, under_way:
            service.say(chat, "hello")
        for chat, food in zip(finished, ("indian", "chinese", "italian"), strict=True):
            service.say(chat, f"cheap {food} food, any area")
            service.say(chat, "what is the phone number?")
            service.say(chat, "thank you, goodbye")
    with ChatService(tmp_path / "chat.db") as service:
        service.hang_up(abandoned)
    chats, model = (
        track(read_chats(tmp_path / "chat.db"), gym.make("Restaurants-v0")),
        Bayesian().fit(restaurants),
    )
    assert set(model.predict(chats).argsort()[:2]) == {3, 4}
    assert set(shown(model, chats)) == {f"Dialogue {id}" for id in chats.ids[:3]}
    # One that somebody rated is known to be bad.
    rated = chats.with_ratings([float("nan")] * 3 + [0, float("nan")])
    assert shown(model, rated)[0] == f"Dialogue {chats.ids[3]}"
