"""TownInfo's summary of the tracker: its observations, its masks, and its actions as acts."""

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined
from dialgym.domain.vocabulary import NO_SLOT, NO_VALUE, Kind
from dialgym.tracking.catalogue import Catalogue
from dialgym.tracking.codes import pack
from dialgym.tracking.tracker import ASSUMED, EMPTY, FILLED, Move
from dialgym.tracking.view import View

ACTIONS = ("ask", "confirm", "confirm and ask", "close")
ASK, CONFIRM, CONFIRM_AND_ASK, CLOSE = range(4)
# The "counts" observation is the first three of these; "belief" is all, then each slot's belief.
_COUNTS = ("empty", "filled", "confirmed", "confirmed implicitly")
_SHARES = ("weakest filled belief", "turn")
_EMPTY, _FILLED, _CONFIRMED, _ASSUMED, _WEAKEST, _TURN, _BELIEFS = range(7)


def _actions(slots: tuple[str, ...]) -> tuple[str, ...]:
    return ACTIONS


def _features(slots: tuple[str, ...], observation: str) -> list[tuple[str, int]]:
    if observation == "index":
        states = count_states(len(slots))
        return [("{} empty, {} filled, {} confirmed".format(*state), 1) for state in states]
    counts = [(name, len(slots)) for name in _COUNTS]
    if observation == "counts":
        return counts[:_ASSUMED]
    return counts + [(name, 1) for name in (*_SHARES, *(f"{slot} belief" for slot in slots))]


def count_states(slot_count: int) -> list[tuple[int, int, int]]:
    """Every (empty, filled, confirmed), as `observation="index"` numbers them."""
    return [
        (slot_count - known, known - confirmed, confirmed)
        for known in range(slot_count + 1)
        for confirmed in range(known + 1)
    ]


@inlined
def observe(rule: Record, state: Record, slots: Array, observation: Floats, mask: Ints) -> None:
    """Fill in the mask; and the index, the counts or the belief, as the observation has room."""
    empty, filled = 0, 0
    for number in range(len(slots)):
        empty += slots[number].status == EMPTY
        filled += slots[number].status == FILLED
    mask[ASK], mask[CONFIRM], mask[CLOSE] = empty > 0, filled > 0, True
    mask[CONFIRM_AND_ASK] = (empty > 0) & (filled > 0)
    known = len(slots) - empty
    if len(observation) == 1:
        observation[0] = known * (known + 1) // 2 + known - filled
        return
    observation[_EMPTY], observation[_FILLED] = empty, filled
    observation[_CONFIRMED] = known - filled
    if len(observation) > _BELIEFS:
        assumed, weakest = 0, 1.0
        for number in range(len(slots)):
            slot = slots[number]
            assumed += slot.status == ASSUMED
            weakest = min(weakest, slot.beliefs[0]) if slot.status == FILLED else weakest
            observation[_BELIEFS + number] = min(slot.beliefs[0], 1)
        observation[_ASSUMED], observation[_WEAKEST] = assumed, weakest
        observation[_TURN] = min(state.turn / rule.max_turns, 1)


@inlined
def _eligible(slots: Array) -> tuple[int, int]:
    """The first empty slot and the least believed filled one, each -1 if there is none."""
    empty, filled, weakest = -1, -1, 2.0
    for number in range(len(slots) - 1, -1, -1):
        slot = slots[number]
        empty = number if slot.status == EMPTY else empty
        weaker = (slot.status == FILLED) & (slot.beliefs[0] <= weakest)
        filled, weakest = (number, slot.beliefs[0]) if weaker else (filled, weakest)
    return empty, filled


@inlined
def ground(state: Record, slots: Array, catalogue: Catalogue, action: int, acts: Ints) -> int:
    """Write the acts of an allowed action, and return how many there are."""
    if action == CLOSE:
        acts[0] = pack(Kind.BYE, NO_SLOT, NO_VALUE)
        return 1
    empty, filled = _eligible(slots)
    kind = Kind.CONFIRM if action == CONFIRM else Kind.IMPLICIT_CONFIRM
    acts[0] = pack(kind, filled, slots[filled].value)
    acts[int(action != ASK)] = pack(Kind.REQUEST, empty, NO_VALUE)
    return 1 + (action == CONFIRM_AND_ASK)


@inlined
def action_of(state: Record, slot_count: int, alternative_wanted: bool) -> int:
    """The action behind the system turn just noted, or -1 if it is none of ours."""
    if state.move == Move.ASK:
        return ASK
    if state.move == Move.CONFIRM:
        return CONFIRM
    if state.move == Move.CONFIRM_AND_ASK:
        return CONFIRM_AND_ASK
    return CLOSE if state.move == Move.BYE else -1


VIEW = View(
    max_turns=50,
    greets=False,
    returns_goodbyes=True,
    observations=("counts", "index", "belief"),
    actions=_actions,
    features=_features,
    observe=observe,
    ground=ground,
    action_of=action_of,
)
