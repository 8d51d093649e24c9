"""The acts for the words that steer a conversation: answers, goodbyes, help and the like."""

from dialgym.domain import Act
from dialgym.domain.acts import DONT_CARE
from dialgym.language.clauses import Clause
from dialgym.language.mentions import DETERMINERS, FILLING, TARGETS, VENUES, after, before
from dialgym.language.message import Message
from dialgym.language.negation import NEGATIVE, PLAIN
from dialgym.language.references import PREVIOUS
from dialgym.language.target_acts import UNKNOWN, switch_act

_AS_THEY_ARE = frozenset(
    ("hello", "thankyou", "reqalts", "restart", "book", "details", "language", "reverse")
)
_FAREWELLS = frozenset(("bye", "salute", "done", "leave"))
_WANTING = TARGETS | {"reqalts", "restart", "repeat", "back", "question", "check", "book"}
# All that a message may hold if "stop", "fine" or a bare "whatever" is to mean what it says.
_PARTING = _FAREWELLS | {"thankyou", "no", "negate", "affirm", "agree", "pause", "subject", "wish"}
_SMALL_TALK = frozenset(("idle", "pause", "it_is", "that", "degree", "subject", "then", "verb"))
_AGREEING = _SMALL_TALK | {"agree", "enough", "place"}
_SHRUGGING = _AGREEING | {"any", "dontcare", "am"}


def cue_act(message: Message, clause: Clause, place: int) -> Act | None:
    cue, context = clause.mentions[place], message.context
    kind = cue.kind
    if kind in _AS_THEY_ARE:
        return Act(kind)
    if cue in clause.loose:
        return _loose_act(message, clause, place)
    if kind in ("affirm", "agree", "negate"):
        return _answer(message, clause, place)
    if kind == "salute" and "hello" in context.kinds:
        return Act("hello")
    if kind == "done" and (clause.asks or clause.has("exists", "choices")):
        return Act("reqalts") if context.searched else None  # "Nothing else?"
    if kind in _FAREWELLS or (kind == "enough" and message.has("no", "negate")):
        return Act("bye") if _leaves(message, clause, place) else None
    if kind == "enough":
        return Act("negate") if "reqmore" in context.kinds else _agreement(message)
    if kind in ("help", "repeat"):  # Neither is meant in "thanks for helping me find Thai food".
        busy = message.has("value", "slot", "noun", "thankyou", "bye", "done")
        return None if busy or (kind == "help" and message.has("place", "agree")) else Act(kind)
    if cue.key == "more" and context.offered and message.kinds <= {"more", "idle", "pause"}:
        return Act("reqalts")
    if kind == "suggest":
        waives = any(mention.stance == "free" for mention in message.mentions)
        return Act("reqalts") if message.valued or waives else None
    if kind == "choices" and clause.has("question") and not clause.has(*TARGETS):
        return Act("options", context.asked)
    return _pointing_act(message, clause, place)


def _pointing_act(message: Message, clause: Clause, place: int) -> Act | None:
    """For "near me", "go back", "where is it" and "the Thai one"."""
    mentions, context = clause.mentions, message.context
    kind = mentions[place].kind
    if kind == "near" and after(mentions, place, FILLING).kind not in (*TARGETS, *UNKNOWN):
        return Act("unknown", "", message.quote(mentions[place], mentions[: place + 2][-1]))
    if kind == "back" and not message.has(*VENUES):
        return Act("refer", "", "" if message.valued else PREVIOUS)
    if kind == "where" and context.lexicon.address:
        subject = after(mentions, place, (*DETERMINERS, "verb", "it_is")).kind
        is_last = mentions[place] is message.clauses[-1].mentions[-1]
        is_described = subject == "value" and after(mentions, place).kind == "the"
        if (
            subject in (*VENUES, "place")
            or is_described
            or (is_last and context.offered and not context.spoken)
        ):
            return Act("request", context.lexicon.address)
    if kind == "place" and mentions[place].key == "1" and context.offered:
        wishes = [mention.stance == "wish" for mention in mentions if mention.kind == "value"]
        if wishes and all(wishes) and before(mentions, place, ("value",)).kind in DETERMINERS:
            return Act("refer")
    return None


def _loose_act(message: Message, clause: Clause, place: int) -> Act | None:
    """What "any", "no" or "I hate it" is about, when it names nothing."""
    mentions, context = clause.mentions, message.context
    kind = mentions[place].kind
    if kind in ("any", "dontcare", "needless"):
        return _indifference(message, clause, place)
    later = {mention.kind for mention in mentions[place:]}
    if kind == "no":
        return _answer(message, clause, place)
    if kind not in (*NEGATIVE, "except") or "hello" in context.kinds:
        return None
    if not later.isdisjoint(("bye", "done", "reqalts")):
        return None
    turns_down = kind in ("dislike", "bad") or not later.isdisjoint(
        ("that", "it_is", "place", "there", "wish")
    )
    if turns_down and context.kinds.isdisjoint(("confirm", "request")):
        return Act("reject")
    return _answer(message, clause, place) if turns_down or (place == 0 and kind in PLAIN) else None


def _indifference(message: Message, clause: Clause, place: int) -> Act | None:
    mentions, asked = clause.mentions, message.context.asked
    if not asked and message.context.offered and clause.has("that") and clause.has("of"):
        return Act("reject")  # "Not sure about that one"
    if not asked:
        return Act("inform", "", DONT_CARE) if clause.kinds <= _SHRUGGING else None
    qualifies = after(mentions, place, ("idle",)).kind in TARGETS  # "Any cheap place"
    refuses = any(mention.stance == "refuse" for mention in mentions)  # "Not Thai either"
    if mentions[place].kind == "needless" and asked not in message.context.lexicon.switches:
        return None
    if asked in message.valued or (mentions[place].kind == "any" and (qualifies or refuses)):
        return None
    return Act("inform", asked, DONT_CARE)


def _answer(message: Message, clause: Clause, place: int) -> Act | None:
    kind, context = clause.mentions[place].kind, message.context
    switches, refused = context.lexicon.switches, kind not in ("affirm", "agree")
    if before(clause.mentions, place).slot in switches:  # "Parking: yes"
        return None
    if context.asked in switches and not context.kinds.isdisjoint(("request", "select")):
        named = any(mention.slot == context.asked for mention in message.mentions)
        of_another = kind == "agree" and clause.has(*TARGETS)  # "Expensive is fine"
        return None if named or of_another else switch_act(message, context.asked, refused)
    return _agreement(message) if kind == "agree" else Act("negate" if refused else "affirm")


def _agreement(message: Message) -> Act | None:
    """An "ok" is a yes only where something awaits one, and the caller says nothing else."""
    context = message.context
    if "confirm" in context.kinds:
        return None if message.has("negate", "no", "value", *PLAIN) else Act("affirm")
    agrees = context.searched and not context.spoken and message.kinds <= _AGREEING
    return Act("affirm") if agrees else None


def _leaves(message: Message, clause: Clause, place: int) -> bool:
    cue = clause.mentions[place]
    if any(other.start < cue.start and other.kind in PLAIN for other in clause.loose):
        return False
    if cue.kind == "leave":
        return message.kinds <= _PARTING
    if cue.kind in ("done", "enough"):
        return not (message.has(*_WANTING, "unknown") or "?" in message.text)
    later = () if message.context.spoken else message.mentions[message.mentions.index(cue) :]
    return _WANTING.isdisjoint(mention.kind for mention in later) and not clause.asks
