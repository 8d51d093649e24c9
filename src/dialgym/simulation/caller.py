"""One simulated user outside any environment, to talk to a system of your own."""

from collections.abc import Sequence

import numpy as np

from dialgym.arrays import Array, Ints
from dialgym.compiled import kernel
from dialgym.domain import Act, DomainLike, as_domain
from dialgym.domain.vocabulary import ANY_VALUE
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.mind import MIND, WISH
from dialgym.simulation.network import UserLike, compile_user
from dialgym.simulation.restaurants import PLAIN_RULES, draw_goal, is_served, reply
from dialgym.tracking import DialogueManager
from dialgym.tracking.catalogue import Catalogue, index_venues


class Caller:
    """The user of `Restaurants-v0`, with no channel. A seed gives the goal that it does there."""

    def __init__(
        self, domain: DomainLike = None, seed: int = 0, user: UserLike = "standard"
    ) -> None:
        domain = as_domain(domain)
        self._catalogue, self._vocabulary = index_venues(domain)
        self._user, _ = compile_user(user)
        # The user's own record of the conversation: what kind of turn this is, and how often said.
        self._listener = DialogueManager(domain)
        self._rules = self._listener.summary.rules(**PLAIN_RULES)
        self._mind, self._wishes = np.zeros(1, MIND), np.zeros(len(domain.informable), WISH)
        self._mind["seed"] = seed % 2**64
        _begin(self._mind, self._wishes, self._user, self._catalogue)

    @property
    def goal(self) -> dict[str, str]:
        """What the caller wishes for at present."""
        values = self._wishes["value"].tolist()
        return {
            self._vocabulary.slots[slot]: self._vocabulary.values(slot)[value]
            for slot, value in enumerate(values)
            if value != ANY_VALUE
        }

    @property
    def gone(self) -> bool:
        """Whether the call is over."""
        return bool(self._mind["gone"][0]) or self._listener.done

    @property
    def success(self) -> bool:
        return _is_served(self._mind, self._wishes, self._catalogue)

    def reply(self, system: Sequence[Act]) -> tuple[Act, ...]:
        """The answer to a system turn. The first is a greeting, `Act("hello")`."""
        listener = self._listener
        said = np.empty(listener.summary.most_acts, dtype=np.int64)
        heard = listener.encode(listener.say(system))
        world = self._user, self._catalogue
        count = _reply(self._rules, self._mind, self._wishes, *world, listener.state, heard, said)
        return self._vocabulary.decode_all(said[: max(count, 0)])


@kernel
def _begin(mind: Array, wishes: Array, user: UserTables, catalogue: Catalogue) -> None:
    draw_goal(mind[0], wishes, user, catalogue)


@kernel
def _is_served(mind: Array, wishes: Array, catalogue: Catalogue) -> bool:
    return is_served(mind[0], wishes, catalogue)


@kernel
def _reply(
    rules: Array,
    mind: Array,
    wishes: Array,
    user: UserTables,
    catalogue: Catalogue,
    state: Array,
    system: Ints,
    said: Ints,
) -> int:
    return reply(rules[0], mind[0], wishes, user, catalogue, state[0], system, said)
