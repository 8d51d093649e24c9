"""CamRest676 (Wen et al., 2017; CC BY 4.0), from the archive in ConvLab's unified format."""

import json
import zipfile

from dialgym import Corpus
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.domain import Hypothesis, domain_from_table, parse_acts

_SLOTS = {"price range": "pricerange"}


def read_camrest(archive):
    """The dialogues, with `finished` as each one's rating and success.

    The acts are the corpus's own, which have no goodbye: that turn reads as silence.
    """
    with zipfile.ZipFile(archive) as files:
        return Corpus.from_dialogues(map(_dialogue, json.loads(files.read("data/dialogues.json"))))


def camrest_domain(archive, folder):
    """Its venues as a domain. Their table is unpacked into `folder`."""
    with zipfile.ZipFile(archive) as files:
        table = files.extract("data/CamRestDB.json", folder)
    return domain_from_table(
        table,
        informable=["area", "food", "pricerange"],
        requestable=["address", "phone", "postcode"],
    )


def _dialogue(entry):
    # The user speaks first, and the system last.
    users, systems = entry["turns"][::2], entry["turns"][1::2]
    turns = [
        Turn(
            _acts(system) if system else (),
            (Hypothesis(_acts(user)),) if user else (),
            system_text=system["utterance"] if system else "",
            user_text=user["utterance"] if user else "",
        )
        for system, user in zip([None, *systems], [*users, None], strict=False)
    ]
    goal = [
        _act(intent, slot, value)
        for intent in ("inform", "request")
        for slot, value in entry["goal"][intent].get("restaurant", {}).items()
    ]
    finished = entry["finished"]
    votes, goal = [Vote(float(finished))], parse_acts(" ".join(goal))
    return Dialogue(entry["dialogue_id"], turns, votes=votes, success=finished, goal=goal)


def _acts(turn):
    acts = (act for group in turn["dialogue_acts"].values() for act in group)
    return parse_acts(" ".join(_act(a["intent"], a["slot"], a.get("value")) for a in acts))


def _act(intent, slot, value):
    intent = "offer" if (intent, slot) == ("inform", "name") else intent
    slot = _SLOTS.get(slot, slot)
    return f"{intent}({slot}={json.dumps(value.lower())})" if value else f"{intent}({slot})"
