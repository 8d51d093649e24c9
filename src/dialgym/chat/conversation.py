"""One open conversation: who takes each turn, and the steps to learn from."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.chat import rules
from dialgym.chat.call import Call
from dialgym.chat.remarks import voiced
from dialgym.chat.setting import Setting
from dialgym.chat.store import ConversationRow, Exchange
from dialgym.domain import Act, Hypothesis

#: From one observation and its mask to an action, and the chance with which it was picked.
Policy: TypeAlias = Callable[[Array, Bools], tuple[int, float | None]]

GREETING: tuple[Act, ...] = (Act("hello"),)
FAREWELL = (Act("bye"),)


class Decision(NamedTuple):
    """A system turn, and who chose it.

    Attributes:
        action: None for a turn that is no step to learn from, such as help.
        voiced: The acts to put into words: `acts`, and remarks that the tracker has no use for.
        probability: The chance with which the policy picked the action, if it did and can say.
        overridden: Whether a rule chose in place of the policy.
    """

    action: int | None
    acts: tuple[Act, ...]
    voiced: tuple[Act, ...]
    probability: float | None = None
    overridden: bool = True


def closes(acts: Sequence[Act]) -> bool:
    """Whether a system turn ends the conversation. An answer may come before its goodbye."""
    return FAREWELL[0] in acts


class Conversation:
    """Call `hear`, then `decide`, then `record`. Stored exchanges restore it exactly.

    States and actions are always those of Restaurants. A policy for TownInfo-v0 has a tracker
    of its own, and speaks until it would close; the fallback policy then finds a venue.
    """

    def __init__(
        self, row: ConversationRow, setting: Setting, past: Iterable[Exchange] = ()
    ) -> None:
        self.row, self.last_active = row, row.opened
        self.address = ""  # Where its last message came from. This is not stored.
        self.exchanges: list[Exchange] = []
        self._setting, self._action = setting, setting.layout.action
        self._states: list[Floats] = []
        self._actions: list[int] = []
        self._start()
        for exchange in past:
            self.hear(exchange.heard)
            self.record(exchange)

    @property
    def system_acts(self) -> tuple[Act, ...]:
        """What the system said last, and then the wishes that "make it 10" may amend."""
        return *self._call.system, *self._call.standing()

    @property
    def fits_domain(self) -> bool:
        """Whether every venue that it has offered is still there, after edits to the domain."""
        acts = (act for exchange in self.exchanges for act in exchange.acts)
        venues = self._setting.directory.venues
        return all(act.value in venues for act in acts if act.kind == "offer")

    def belief(self) -> dict[str, dict[str, float]]:
        return self._call.manager.belief()

    def hear(self, heard: Sequence[Hypothesis], unused: Sequence[Act] = ()) -> None:
        """`unused` quotes the words that were not understood. It bears on the next reply alone."""
        if heard and Act("restart") in heard[0].acts:
            self._start()
        self._call.hear(heard)
        self._call.meant += tuple(unused)
        self._states.append(self._call.manager.observation)

    def decide(self, heard: Sequence[Hypothesis], policy: Policy, fallback: Policy) -> Decision:
        """The system's turn. A caller's goodbye is always answered in kind."""
        call = self._call
        by_rule = rules.reply_by_rule(call, heard)
        if rules.is_leaving(call):
            return self._farewell(by_rule)
        if by_rule:
            return Decision(None, by_rule, voiced(call, by_rule))
        if slot := self._slot_to_ask():
            acts, action = (Act("request", slot),), self._action("request", slot)
            return Decision(action if call.manager.mask[action] else None, acts, voiced(call, acts))
        if rules.is_sure(heard) and self._must_search():
            return self._grounded(self._action("offer"))
        if call.gatherer is not None:
            return self._gather(policy)
        state, mask = self._states[-1], call.manager.mask.astype(np.bool_)
        if self._setting.policy_offers:
            action, probability = policy(state, mask)
            if mask[action]:
                return self._grounded(action)._replace(probability=probability, overridden=False)
        return self._grounded(fallback(state, mask)[0])

    def record(self, exchange: Exchange) -> None:
        self.exchanges.append(exchange)
        self.last_active = exchange.time
        self._call.say(exchange.acts)
        if exchange.action is not None:
            self._actions.append(exchange.action)
        elif not closes(exchange.acts):
            self._states.pop()

    def finish(self) -> tuple[Floats, Ints]:
        """Its T + 1 states and T actions. The system's last turn may have had no reply."""
        if not self._actions:  # Only rules have spoken, and the one step is that the call ends.
            self._actions.append(self._action("bye"))
        while len(self._states) <= len(self._actions):
            self.hear(())
        return np.array(self._states, "<f4"), np.array(self._actions, "<i4")

    def _start(self) -> None:
        self._call = Call(self._setting)
        self._call.say(GREETING)

    def _farewell(self, by_rule: tuple[Act, ...]) -> Decision:
        """Whatever came with the goodbye is answered first, but no question is put."""
        call, exhausted = self._call, False
        acts = tuple(act for act in by_rule if act.kind in ("offer", "inform", "no_such"))
        if not by_rule and (call.changed or call.offers.wants_other):
            acts, exhausted = self._search(call.offers.wants_other)
        elif not by_rule and call.asked and call.offers.current:
            acts = rules.answer(call, call.offers.current)
        acts += FAREWELL
        return Decision(self._action("bye"), acts, voiced(call, acts, exhausted))

    def _slot_to_ask(self) -> str:
        """No train is offered before it is known where it is to go, unless none could match."""
        call = self._call
        slot = call.missing_slot() if call.changed or not call.offers.current else ""
        return slot if slot and call.directory.matching(call.search) else ""

    def _must_search(self) -> bool:
        """Questions are no use if nothing matches, nor answers about a venue turned down."""
        call = self._call
        is_outdated = call.offers.is_outdated(call.search)
        if call.changed and (is_outdated or not call.directory.matching(call.search)):
            return True
        if not (call.asked and call.offers.current):
            return False
        return call.offers.wants_other or (
            call.changed and not call.offers.is_acceptable(call.search)
        )

    def _gather(self, policy: Policy) -> Decision:
        gatherer = self._call.gatherer
        assert gatherer is not None
        action, _ = policy(gatherer.observation, gatherer.mask.astype(np.bool_))
        asked = () if gatherer.summary.actions[action] == "close" else gatherer.ground(action)
        if not asked:
            return self._grounded(self._action("offer"))
        action = self._action(asked[-1].kind, asked[-1].slot)
        return Decision(action, asked, voiced(self._call, asked), overridden=False)

    def _grounded(self, action: int) -> Decision:
        call, exhausted = self._call, False
        name = self._setting.layout.actions[action]
        if name in ("offer", "alternative"):
            acts, exhausted = self._search(name == "alternative" or call.offers.wants_other)
        elif (acts := call.manager.ground(action)) and name == "answer":
            asked = dict.fromkeys(act.slot for act in acts[1:])
            acts = acts[0], *call.directory.facts(acts[0].value, asked)
        return Decision(action, acts, voiced(call, acts, exhausted))

    def _search(self, other: bool) -> tuple[tuple[Act, ...], bool]:
        """The acts of an offer or of its failure, and whether the matches have run out."""
        call, search = self._call, self._call.search
        directory, offers = call.directory, call.offers
        if name := offers.pick(search, call.wishes.preferred, other):
            # An offer also answers what was asked: "a Thai place, and its phone number".
            details = [slot for slot in call.asked if slot not in directory.slots]
            return (*directory.offer(name, search), *directory.facts(name, details)), False
        if offers.is_acceptable(search):
            return directory.offer(offers.current, search), True
        return search.acts("canthelp") or (Act("canthelp"),), bool(directory.matching(search))
