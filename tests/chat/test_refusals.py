"""Whatever the policy and the conversation, nothing that was refused is offered."""

import random

import numpy as np
import pytest

from dialgym.chat import Generation, Understanding
from dialgym.chat.conversation import Conversation
from dialgym.chat.setting import PolicyView, Setting
from dialgym.chat.store import ConversationRow, Exchange
from dialgym.domain import as_domain

TOWN = as_domain(None)
VENUES = {venue["name"][0]: venue for venue in TOWN.venues}
UNDERSTAND, GENERATE = Understanding(TOWN), Generation(TOWN)
ROW = ConversationRow(1, "id", None, 0.0, "Hello")

REFUSALS = ("not {}", "I don't want {}", "anything but {}", "{} is out", "I hate {}", "no {}, ever")
WISHES = ("{}", "I'd like {}", "how about {}?")
TURNING_DOWN = ("not that one", "I don't like it", "been there")
OTHERS = (
    *("another", "what else?", "cheaper", "phone?", "is it Thai?", "thanks", "yes", "help"),
    *("say that again", "any food", "anywhere", "with a garden", "what do you have?", "hm"),
)


def converse(seed, task):
    """Hold one random conversation, with a record of refusals that owes nothing to the chat's."""
    rng, setting = random.Random(seed), SETTINGS[task]
    conversation, refused, current, offers = Conversation(ROW, setting), set(), None, 0

    def policy(observation, mask):
        return rng.randrange(len(mask)) if rng.random() < 0.2 else fallback(observation, mask)[0], 1

    def fallback(_, mask):
        return int(rng.choice(np.flatnonzero(mask))), None

    for _ in range(25):
        slot, said = rng.choice(TOWN.informable), {act.kind for act in conversation.system_acts}
        if "confirm" in said or "canthelp" in said:
            # Yes to a value takes back its refusal, as does "any" where nothing matches.
            others = [text for text in OTHERS if text not in ("yes", "any food", "anywhere")]
        else:
            others = OTHERS
        value = rng.choice(slot.values if rng.random() < 0.3 else VENUES_WITH[slot.name])
        move = rng.choices(["refuse", "wish", "turn down", "name", "other"], [3, 2, 2, 1, 5])[0]
        if move == "refuse":
            text = rng.choice(REFUSALS[: -1 if said - {"hello"} else None]).format(value)
            refused.add((slot.name, value))
        elif move == "wish":
            text = rng.choice(WISHES).format(value)
            refused.discard((slot.name, value))
        elif move == "turn down" and said & {"offer", "reqmore"}:
            text = rng.choice(TURNING_DOWN)
            refused.add(("name", current))
        elif move == "name":
            refused.add(("name", name := rng.choice([*VENUES])))
            text = f"anywhere except {name}" if said == {"hello"} else f"not {name}"
        else:
            text = rng.choice(others)
            if text == "cheaper":  # It may ask for the only price that is left.
                refused -= {("pricerange", "cheap"), ("pricerange", "moderate")}
        heard = UNDERSTAND(text, conversation.system_acts)
        conversation.hear(heard)
        action, acts, voiced, *_ = conversation.decide(heard, policy, fallback)
        conversation.record(Exchange(0.0, None, (), heard, action, acts, GENERATE(voiced)))
        if acts[0].kind == "offer":
            current = acts[0].value
            if {act.slot for act in acts} >= {*TOWN.informable_names}:
                offers += 1
                has = {(slot, values[0]) for slot, values in VENUES[current].items()}
                assert not has & refused, [exchange.reply for exchange in conversation.exchanges]
    return conversation, offers


SETTINGS = {task: Setting(TOWN, PolicyView(task)) for task in ("Restaurants-v1", "TownInfo-v0")}
VENUES_WITH = {slot: [venue[slot][0] for venue in TOWN.venues] for slot in TOWN.informable_names}


@pytest.mark.parametrize("task", SETTINGS)
def test_no_refused_value_or_venue_is_offered(task):
    assert sum(converse(seed, task)[1] for seed in range(200)) > 300


def test_a_replayed_conversation_goes_on_as_the_live_one_does():
    def offer(observation, mask):
        return SETTINGS["Restaurants-v1"].layout.action("offer"), 1.0

    for seed in range(40):
        live, _ = converse(seed, "Restaurants-v1")
        replayed = Conversation(ROW, SETTINGS["Restaurants-v1"], live.exchanges)
        for text in ("another, anywhere", "the first one"):
            heard, decisions = UNDERSTAND(text, live.system_acts), []
            for one in (live, replayed):
                one.hear(heard)
                decisions.append(decision := one.decide(heard, offer, offer))
                one.record(Exchange(0.0, None, (), heard, decision.action, decision.acts, ""))
            assert decisions[0] == decisions[1]
        np.testing.assert_equal(live.finish(), replayed.finish())
