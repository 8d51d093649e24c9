"""One open conversation: its tracker, what has been said, and the steps to learn from."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.chat.setting import Setting
from dialgym.chat.store import ConversationRow, Exchange
from dialgym.domain import Act, Hypothesis, Slot
from dialgym.tracking.manager import DialogueManager
from dialgym.tracking.tracker import BELIEVED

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
        self._manager = setting.search_manager()
        self._gatherer = None if setting.policy_offers else setting.policy_manager()
        self._setting = setting
        self._states: list[Floats] = []
        self._actions: list[int] = []
        self._refused: set[tuple[str, str]] = set()
        self._say(GREETING)
        for exchange in past:
            self.hear(exchange.heard)
            self._say(exchange.acts)
            self.record(exchange)

    @property
    def system_acts(self) -> tuple[Act, ...]:
        """What the system said last."""
        return self.exchanges[-1].acts if self.exchanges else GREETING

    @property
    def fits_domain(self) -> bool:
        """Whether every venue that it has offered is still there, after edits to the domain."""
        acts = (act for exchange in self.exchanges for act in exchange.acts)
        return all(act.value in self._setting.venues for act in acts if act.kind == "offer")

    def belief(self) -> dict[str, dict[str, float]]:
        return self._manager.belief()

    def hear(self, heard: Sequence[Hypothesis]) -> None:
        for manager in self._managers():
            manager.hear(heard)
        self._states.append(self._manager.observation)
        for kind, slot, value in heard[0].acts if heard else ():
            if kind == "deny":
                self._refused.add((slot, value))
            elif kind == "inform":
                self._refused.discard((slot, value))

    def decide(self, heard: Sequence[Hypothesis], policy: Policy, fallback: Policy) -> Decision:
        """The system's turn. A caller's goodbye is always answered in kind."""
        action, acts, probability, overridden = self._choose(heard, policy, fallback)
        return Decision(action, acts, self._voiced(heard, acts), probability, overridden)

    def _choose(
        self, heard: Sequence[Hypothesis], policy: Policy, fallback: Policy
    ) -> tuple[int, tuple[Act, ...], float | None, bool]:
        layout = self._setting.layout
        meant = heard[0].acts if heard else ()
        if self._is_leaving(meant):
            return layout.action("bye"), self._say(FAREWELL), None, True
        if offer := self._named_venue(meant):
            return layout.action("offer"), self._say(self._with_answers(offer, meant)), None, True
        if self._gatherer is not None and (asked := self._gather(self._gatherer, policy)):
            action = layout.action(asked[-1].kind, asked[-1].slot)
            return action, self._manager.say(asked), None, False
        state, mask = self._states[-1], self._manager.mask.astype(np.bool_)
        overridden = not self._setting.policy_offers
        if self._gatherer is not None:
            action, probability = layout.action("offer"), None
        else:
            action, probability = (fallback if overridden else policy)(state, mask)
        if not mask[action]:
            action, overridden = fallback(state, mask)[0], True
        acts = self._manager.ground(action)
        if self._refused and action != layout.action("answer") and acts and acts[0].kind == "offer":
            acts = self._acceptable(acts)
        acts = self._say(self._with_answers(acts, meant))
        return action, acts, None if overridden else probability, overridden

    def _voiced(self, heard: Sequence[Hypothesis], acts: tuple[Act, ...]) -> tuple[Act, ...]:
        """The acts to put into words: a person needs to be told why the system does not move on."""
        meant = heard[0].acts if heard else ()
        if not (meant and acts):
            return acts if acts == FAREWELL else (Act("repeat"), *acts)
        stuck = acts[0].kind == "offer" and acts[0] in self.system_acts
        if stuck and Act("reqalts") in meant and all(act.kind != "inform" for act in meant):
            return (acts[0]._replace(kind="canthelp"), *acts)
        return acts

    def record(self, exchange: Exchange) -> None:
        self.exchanges.append(exchange)
        self.last_active = exchange.time
        if exchange.action is not None:
            self._actions.append(exchange.action)
        elif not closes(exchange.acts):
            self._states.pop()
        if any(act.kind in ("offer", "canthelp") for act in exchange.acts):
            self._gatherer = None

    def finish(self) -> tuple[Floats, Ints]:
        """Its T + 1 states and T actions. The system's last turn may have had no reply."""
        if len(self._states) == len(self._actions):
            self.hear(())
        return np.array(self._states, "<f4"), np.array(self._actions, "<i4")

    def _is_leaving(self, meant: tuple[Act, ...]) -> bool:
        kinds = {act.kind for act in meant} - {"thankyou"}
        return "bye" in kinds or (kinds == {"negate"} and Act("reqmore") in self.system_acts)

    def _named_venue(self, meant: tuple[Act, ...]) -> tuple[Act, ...]:
        """The offer of a venue that the caller asks about by name, which no policy can make."""
        for kind, slot, name in meant:
            if (kind, slot) == ("inform", "name") and name in self._setting.venues:
                return self._offer(name)
        return ()

    def _acceptable(self, offer: tuple[Act, ...]) -> tuple[Act, ...]:
        """The next match that has nothing the caller refused: the tracker keeps only wishes."""
        beliefs = self.belief()
        wished = {(s, v) for _, s, v in offer[1:] if beliefs[s].get(v, 0) >= BELIEVED}
        venues, names = self._setting.venues, [*self._setting.venues]
        start = names.index(offer[0].value)
        for name in names[start:] + names[:start]:
            fits = all(value in venues[name].get(slot, ()) for slot, value in wished)
            if fits and not any(value in venues[name].get(s, ()) for s, value in self._refused):
                return self._offer(name)
        return offer

    def _offer(self, name: str) -> tuple[Act, ...]:
        return Act("offer", "name", name), *self._facts(name, self._setting.domain.informable)

    def _facts(self, name: str, slots: Iterable[Slot]) -> tuple[Act, ...]:
        venue = self._setting.venues[name]
        return tuple(Act("inform", s.name, (*venue.get(s.name, ()), "")[0]) for s in slots)

    def _with_answers(self, acts: tuple[Act, ...], meant: tuple[Act, ...]) -> tuple[Act, ...]:
        """An offer also answers what was just asked: "a Thai place, and its phone number"."""
        if not (acts and acts[0].kind == "offer"):
            return acts
        asked = {act.slot for act in meant if act.kind == "request"} - {act.slot for act in acts}
        slots = [slot for slot in self._setting.domain.requestable if slot.name in asked]
        return acts + self._facts(acts[0].value, slots)

    def _gather(self, gatherer: DialogueManager, policy: Policy) -> tuple[Act, ...]:
        action, _ = policy(gatherer.observation, gatherer.mask.astype(np.bool_))
        speaks = gatherer.mask[action] and gatherer.summary.actions[action] != "close"
        return gatherer.act(action) if speaks else ()

    def _say(self, acts: tuple[Act, ...]) -> tuple[Act, ...]:
        for manager in self._managers():
            manager.say(acts)
        return acts

    def _managers(self) -> list[DialogueManager]:
        return [self._manager] if self._gatherer is None else [self._manager, self._gatherer]
