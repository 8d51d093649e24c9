"""TownInfo-v0: fill three slots through a poor recogniser (El Asri, Laroche and Pietquin 2013)."""

from dialgym.domain import DomainLike, as_domain
from dialgym.envs.single import DialogueEnv
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.simulation.channel import ChannelLike
from dialgym.simulation.network import UserLike
from dialgym.simulation.simulator import World
from dialgym.tracking.summary import MAX_TURNS, TOWN_INFO, Summary


def town_info(
    *,
    user: UserLike = "standard",
    channel: ChannelLike = "towninfo",
    domain: DomainLike = None,
    max_turns: int = MAX_TURNS[TOWN_INFO],
    observation: str = "counts",
) -> World:
    domain = as_domain(domain)
    summary = Summary(TOWN_INFO, domain.informable_names, max_turns, observation)
    return World.build(summary, domain, user, channel)


class TownInfoEnv(DialogueEnv):
    """Ask for and confirm each slot, then close. The score is paid at the end."""

    task = town_info


class TownInfoVectorEnv(DialogueVectorEnv):
    """TownInfo dialogues side by side."""

    task = town_info
