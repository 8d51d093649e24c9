"""TownInfo: fill three slots through a poor recogniser (El Asri, Laroche and Pietquin 2013)."""

from dialgym.domain import DomainLike, as_domain
from dialgym.envs.settings import refuse_unknown
from dialgym.envs.single import DialogueEnv
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.simulation.channel import ChannelLike, channel_of_user
from dialgym.simulation.network import UserLike
from dialgym.simulation.tastes import TasteLike
from dialgym.simulation.town_info import TASK
from dialgym.simulation.world import World
from dialgym.tracking.summary import TOWN_INFO, Summary


class TownInfoEnv(DialogueEnv):
    """Ask for and confirm each slot, then close (El Asri, Laroche and Pietquin 2013).

    Actions:
        Ask, confirm, confirm implicitly and ask, and close. A masked action says nothing, and
        wastes a turn.

    Observations:
        How many slots are empty, filled and confirmed. `layout` names them.

    Rewards:
        At the end, -3 for an empty slot, 0.25 for a right one, -0.75 for a wrong one and -0.015 for
        each turn. A taste weighs the counts `empty`, `right`, `wrong`, `confirmed`, `success`,
        `turns`, `confirmations` and `implicit_confirmations`.

    Start:
        Every slot is empty, and the system speaks first.

    Ending:
        The system closes, the caller hangs up, or the turns run out.

    Args:
        user: "standard", "unfriendly", a fitted user's folder, an XMLBIF file or a pgmpy network.
        channel: "towninfo", "dstc2", "perfect", a fitted user's folder or a `Channel`. By default
            a fitted user's own, or else "towninfo".
        domain: A domain or a table of venues. By default the built-in town.
        max_turns: The turn at which the caller gives up.
        observation: "counts"; "index", which numbers them; or "belief", which adds the beliefs.
        taste: The number of a hidden rater, or the weights of the score.

    Versions:
        v0: The first.
    """

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        user: UserLike = "standard",
        channel: ChannelLike | None = None,
        domain: DomainLike = None,
        max_turns: int = TASK.view.max_turns,
        observation: str = "counts",
        taste: TasteLike = None,
        **unknown: object,
    ) -> None:
        refuse_unknown(TownInfoEnv, unknown)
        if channel is None:
            channel = channel_of_user(user) or "towninfo"
        domain = as_domain(domain)
        summary = Summary(TOWN_INFO, domain.informable_names, max_turns, observation)
        super().__init__(World.build(TASK, summary, domain, user, channel, taste), render_mode)


class TownInfoVectorEnv(DialogueVectorEnv):
    """TownInfo dialogues side by side. The settings are those of `TownInfoEnv`."""

    single = TownInfoEnv
