import json

import numpy as np
import pytest

from dialgym import Corpus

ASKS = ["Where is my parcel?", "I want to return these shoes", "Can I change my address?"]
GOOD = ["It arrives on Friday.", "I have sent you a label.", "Done, that is changed."]
BAD = ["Sorry, I did not understand that.", "I cannot help with that.", "Please rephrase."]
PLEASED = ["Lovely, thanks!", "Great, that helps a lot", "Perfect, cheers"]
CROSS = ["That is useless", "I already told you that", "Let me talk to a person"]


def _chats(count, seed=0, rates=(("A", 0.45), ("B", 0.85))):
    """A shop's chats, in which each version of the bot helps at its own rate."""
    rng, lines = np.random.default_rng(seed), []
    for number in range(count):
        bot, rate = rates[number % len(rates)]
        helped, messages = rng.random() < rate, [{"role": "user", "content": rng.choice(ASKS)}]
        for went_well in [False] * rng.integers(0, 2) + [helped]:
            messages.append(
                {"role": "assistant", "content": rng.choice(GOOD if went_well else BAD)}
            )
            messages.append(
                {"role": "user", "content": rng.choice(PLEASED if went_well else CROSS)}
            )
        rating = int(np.clip(round(1.8 + 2.6 * helped + rng.normal(0, 0.7)), 1, 5))
        line = {"id": f"c{number}", "bot": bot, "rating": rating, "success": bool(helped)}
        lines.append(json.loads(json.dumps(line | {"messages": messages})))
    return lines


@pytest.fixture(scope="session")
def chats():
    return _chats


@pytest.fixture(scope="session")
def shop():
    return Corpus.from_messages(_chats(600))
