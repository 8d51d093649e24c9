"""Print invented chats of a shop's bot, to try `dialgym import messages` on.

Version B of the bot helps more often than version A. A random 100 of the 1,000 chats are rated.
"""

import json
import random

ASKS = {
    "Where is my parcel?": "It left our depot today, and arrives on Friday.",
    "I want to return these shoes": "I have sent you a label for the return.",
    "Can I change my address?": "Yes, I have changed it for this order.",
    "I was charged twice": "I have refunded the second payment.",
}
FAILURES = ["Sorry, I did not understand that.", "I cannot help with that.", "Please rephrase."]
PLEASED = ["Lovely, thanks!", "Great, that helps a lot", "Perfect, cheers", "ok"]
CROSS = ["That is useless", "I already told you that", "Let me talk to a person", "ok"]


def shop_chats(count, seed=0, rates=(("A", 0.45), ("B", 0.85))):
    """Rated chats, in which each version of the bot helps in the end at its own rate."""
    rng = random.Random(seed)
    for number in range(count):
        bot, rate = rates[number % len(rates)]
        helped, ask = rng.random() < rate, rng.choice([*ASKS])
        texts = [ask]
        for went_well in [False] * rng.randrange(2) + [helped]:
            texts.append(ASKS[ask] if went_well else rng.choice(FAILURES))
            texts.append(rng.choice(PLEASED if went_well else CROSS))
        yield {
            "id": f"c{number}",
            "bot": bot,
            "rating": min(max(round(rng.gauss(1.8 + 2.6 * helped, 0.7)), 1), 5),
            "success": helped,
            "messages": [
                {"role": ("user", "assistant")[place % 2], "content": text}
                for place, text in enumerate(texts)
            ],
        }


if __name__ == "__main__":
    rated = random.Random(1).sample(range(1000), 100)
    for number, chat in enumerate(shop_chats(1000)):
        hidden = ("success",) if number in rated else ("success", "rating")
        print(json.dumps({key: value for key, value in chat.items() if key not in hidden}))
