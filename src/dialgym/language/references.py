"""Which venue a message is about: one by its name, an earlier one, or one that nobody knows."""

from dialgym.language.context import Context
from dialgym.language.english import everyday_words
from dialgym.language.mentions import DETERMINERS, REACH, Mention, after, at, before

#: How an earlier venue is pointed to, unless by its number among the offers.
PREVIOUS, LATEST, OTHER = "previous", "latest", "other"

_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5"}
_OPEN = frozenset(("unknown", "part"))
_IN_A_NAME = _OPEN | {"value", "noun", "place"}
_BEFORE_A_DESCRIPTION = ("indefinite", "within", "near")
_SHORTEST_GUESS = 5  # Of a strange word that is taken for a name with little else to go by.


def find_references(text: str, mentions: list[Mention], context: Context) -> None:
    """Give each such mention the kind "venue", "earlier" or "stranger"."""
    has_open_words = any(mention.kind in _OPEN for mention in mentions)
    for place, mention in enumerate(mentions):
        if mention.kind in _ORDINALS or mention.kind in (PREVIOUS, LATEST, OTHER):
            _count(mentions, place, context)
        elif mention.kind == "venue" and before(mentions, place, DETERMINERS).kind == "near":
            mention.start = before(mentions, place, DETERMINERS).start
            mention.become("unknown")
        elif mention.kind == "unknown" and mention.slot:
            continue
        elif has_open_words and (mention.kind in _IN_A_NAME or _is_titled(text, mentions, place)):
            _name(text, mentions, place, context)


def _count(mentions: list[Mention], place: int, context: Context) -> None:
    mention, following = mentions[place], after(mentions, place).kind
    alone = len(mentions) <= 2 or any(map(str.isdigit, mention.key))
    pointed = alone or before(mentions, place).kind in (*DETERMINERS, "back", "of")
    counts = following in ("place", "noun") or (pointed and following not in ("unknown", "unit"))
    order = _ORDINALS.get(mention.kind, mention.kind)
    choices = [act for act in context.acts if act.kind in ("select", "which") and act.value]
    if order.isdigit() and not counts:
        mention.become("idle")
    elif picked := choices[int(order) - 1 :][:1] if order.isdigit() else choices[-1:]:
        _, slot, value = picked[0]
        mention.become("venue" if slot == "name" else "value", slot, value)
    else:
        going_back = order == LATEST and any(other.kind == "back" for other in mentions)
        mention.become("earlier", "", PREVIOUS if going_back else order)


def _name(text: str, mentions: list[Mention], start: int, context: Context) -> None:
    """Read the words from `start` as a name, if they look like one or stand where one would."""
    end = start + 1
    while end < start + REACH and (
        at(mentions, end).kind in _IN_A_NAME or _is_titled(text, mentions, end)
    ):
        end += 1
    last = mentions[end - 1]
    end -= end - start > 2 and last.kind == "value" and text[last.start].islower()  # "Is X cheap?"
    run = mentions[start:end]
    open_words = [mention for mention in run if mention.kind in _OPEN]
    words = text[run[0].start : run[-1].end].split()
    capitals = 0 if text.isupper() else sum(word[0].isupper() for word in words)
    titled = capitals > 1 or (capitals and before(mentions, start).kind in DETERMINERS)
    described = before(mentions, start, DETERMINERS).kind in _BEFORE_A_DESCRIPTION
    expected = _expects_a_name(mentions, start, end, len(words), capitals > 0, context)
    if [mention.kind for mention in open_words] == ["part"]:
        is_name = expected or bool(titled and (capitals > 1 or not described))
        _settle_a_part(text, mentions, mentions.index(open_words[0]), is_name, context)
    elif not open_words:
        return
    elif not context.spoken and (expected or (titled and not described and run[0].kind != "value")):
        run[0].end = run[-1].end
        run[0].become("stranger", "name", " ".join(words))
        del mentions[start + 1 : end]
    elif run[0].kind == "part":
        run[0].become("unknown")


def _settle_a_part(
    text: str, mentions: list[Mention], place: int, is_name: bool, context: Context
) -> None:
    """A word or two of a venue's name may also be plain English, or the name of the town."""
    part, lead = mentions[place], before(mentions, place, DETERMINERS).kind
    is_one_word = " " not in text[part.start : part.end]
    definite = before(mentions, place).kind in DETERMINERS
    is_rare = part.key not in everyday_words()
    if part.confidence < 1:
        is_rare &= len(part.key) >= _SHORTEST_GUESS and (
            definite or len(mentions) == 1 or (place > 0 and text[part.start].isupper())
        )
    is_shared = len(part.meanings) > 1
    pointed = definite and (context.offered or not is_shared)
    pointed |= not context.spoken and (not is_shared or len(mentions) == 1)
    telling = not is_one_word or (is_rare and pointed)
    part.confidence = 1.0
    if is_name or (telling and lead not in _BEFORE_A_DESCRIPTION):
        part.kind = "venue"
    elif is_one_word and is_rare and is_shared and lead != "indefinite":
        part.become("idle")
    else:
        part.become("unknown")


def _expects_a_name(
    mentions: list[Mention], start: int, end: int, length: int, titled: bool, context: Context
) -> bool:
    """As in "the phone number of X", "where is X", "it is called X" and "X's address"."""

    def is_detail(mention: Mention) -> bool:
        return mention.kind == "slot" and mention.slot not in context.lexicon.informable

    definite = before(mentions, start).kind in DETERMINERS
    cue, lead = at(mentions, start - 1 - definite), at(mentions, start - 2 - definite)
    if cue.kind == "of":
        return is_detail(lead) or lead.kind == "question" or (lead.kind == "slot" and definite)
    if cue.kind in ("where", "back") or (cue.kind, cue.slot) == ("slot", "name"):
        return True
    if cue.kind == "verb" and lead.kind in ("pause", "and", "question", "slot"):
        return (definite and length > 1) or titled
    last = mentions[end - 1]
    is_rare = len(last.key) >= _SHORTEST_GUESS and last.key not in everyday_words()
    is_owner = last.kind in _OPEN and (length > 1 or is_rare or last.key.endswith("s"))
    return is_owner and is_detail(at(mentions, end)) and at(mentions, end).slot != "name"


def _is_titled(text: str, mentions: list[Mention], place: int) -> bool:
    """An everyday word inside a name, as in "the Good Luck"."""
    mention = at(mentions, place)
    if mention.kind not in ("idle", "agree") or before(mentions, place).kind == "pause":
        return False
    word = text[mention.start : mention.end]
    return len(word) > 2 and word.istitle()
