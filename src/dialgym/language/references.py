"""Which venue a message is about: one by its name, an earlier one, or one that nobody knows."""

from dialgym.language.context import Context
from dialgym.language.english import everyday_words
from dialgym.language.lexicon import Lexicon
from dialgym.language.mentions import Mention, at, past

#: How an earlier venue is counted: from the first offer, or back from the latest.
ORDERS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5"}
PREVIOUS, LATEST = "previous", "latest"

_DETERMINERS = ("the", "that")
_SHORTEST_GUESS = 6  # Of a misspelt word that is taken for a name with nothing else to go by.
_OPEN = frozenset(("unknown", "part"))
_IN_A_NAME = frozenset(("unknown", "part", "value", "noun", "place"))


def find_references(text: str, mentions: list[Mention], lexicon: Lexicon, context: Context) -> None:
    """Give each such mention the kind "venue", "earlier" or "stranger"."""
    place = 0
    while place < len(mentions):
        mention = mentions[place]
        if mention.kind in ORDERS or mention.kind in (PREVIOUS, LATEST):
            _count(mentions, place, context)
        elif (
            mention.kind == "venue"
            and (near := past(mentions, place, -1, _DETERMINERS)).kind == "near"
        ):
            mention.start = near.start
            mention.become("unknown")
        elif mention.kind in _IN_A_NAME or (place and _is_capitalised(text, mention)):
            _name(text, mentions, place, lexicon, context)
        place += 1


def _count(mentions: list[Mention], place: int, context: Context) -> None:
    mention, after = mentions[place], at(mentions, place + 1)
    alone = len(mentions) <= 2 or any(map(str.isdigit, mention.key))
    definite = at(mentions, place - 1).kind in (*_DETERMINERS, "back", "of")
    counts_venues = after.kind in ("place", "noun") or (
        (alone or definite) and after.kind not in ("unknown", "unit")
    )
    if mention.kind in ORDERS and not counts_venues:
        mention.become("idle")
        return
    order = ORDERS.get(mention.kind, mention.kind)
    choices = [act for act in context.acts if act.kind in ("select", "which")]
    picked = choices[int(order) - 1 :][:1] if order.isdigit() else choices[-1:]
    if picked:
        _, slot, value = picked[0]
        mention.become("venue" if slot == "name" else "value", slot, value)
    else:
        going_back = order == LATEST and any(other.kind == "back" for other in mentions)
        mention.become("earlier", "", PREVIOUS if going_back else order)


def _name(
    text: str, mentions: list[Mention], start: int, lexicon: Lexicon, context: Context
) -> None:
    """Read the words from `start` as a name, if they look like one or stand where one would."""
    end = start + 1
    while at(mentions, end).kind in _IN_A_NAME or _is_capitalised(text, at(mentions, end)):
        end += 1
    if (
        end - start > 2
        and mentions[end - 1].kind == "value"
        and text[mentions[end - 1].start].islower()
    ):
        end -= 1  # "Is the Amber Dragon cheap?"
    run, before = mentions[start:end], past(mentions, start, -1, _DETERMINERS)
    open_words = [mention for mention in run if mention.kind in _OPEN]
    if not open_words or run[0].kind in (*_DETERMINERS, "venue"):
        return
    typed = text[run[0].start : run[-1].end].split()
    capitals = sum(word[0].isupper() for word in typed) if not text.isupper() else 0
    definite = at(mentions, start - 1).kind in _DETERMINERS
    expected = _expects_a_name(mentions, start, end, len(typed), lexicon)
    if len(open_words) == 1 and (part := open_words[0]).kind == "part":
        several_words = " " in text[part.start : part.end]
        spelt_right = part.confidence == 1 or part.end - part.start >= _SHORTEST_GUESS
        pointed = definite or (not context.spoken and 1 in (len(part.meanings), len(mentions)))
        telling = (spelt_right and pointed and part.key not in everyday_words()) or several_words
        part.confidence, is_common = 1.0, len(part.meanings) > 1 and not several_words
        if before.kind in ("within", "near", "of") and is_common and not (definite or expected):
            part.become("idle")  # The town's own name, which is in many of its venues'.
        elif (telling or expected or (capitals and definite)) and (
            before.kind not in ("indefinite", "within", "near") or capitals > 1
        ):
            part.kind = "venue"
        else:
            part.become("unknown")
        return
    titled = capitals > 1 or (capitals and definite)
    described = before.kind in ("indefinite", "within", "near") or run[0].kind == "value"
    if (expected or (titled and not described)) and not context.spoken:
        run[0].end = run[-1].end
        run[0].become("stranger", "name", " ".join(typed))
        del mentions[start + 1 : end]
    elif run[0].kind == "part":
        run[0].become("unknown")


def _expects_a_name(
    mentions: list[Mention], start: int, end: int, length: int, lexicon: Lexicon
) -> bool:
    """As in "the phone number of X", "where is X", "it is called X" and "X's address"."""

    def is_detail(mention: Mention) -> bool:
        return mention.kind == "slot" and mention.slot not in lexicon.informable

    place = start - 1 - (at(mentions, start - 1).kind in _DETERMINERS)
    before, lead = at(mentions, place), at(mentions, place - 1)
    if before.kind == "of":
        asks_of = lead.kind == "slot" and before.key == "of"
        return is_detail(lead) or asks_of or lead.kind in ("question", "back")
    if before.kind in ("where", "back") or (before.kind, before.slot) == ("slot", "name"):
        return True
    if before.kind == "verb" and lead.kind in ("pause", "and", "question", "slot"):
        return length > 1 and place < start - 1
    owner = length > 1 or mentions[end - 1].key.endswith("s")
    return owner and is_detail(at(mentions, end)) and mentions[end - 1].kind in _OPEN


def _is_capitalised(text: str, mention: Mention) -> bool:
    """An everyday word inside a name, as in "The Good Luck"."""
    word = text[mention.start : mention.end]
    return mention.kind in ("idle", "agree") and len(word) > 2 and word.istitle()
