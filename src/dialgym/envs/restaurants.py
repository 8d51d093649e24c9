"""Restaurants-v0: find the caller a venue, and answer their questions (Su et al. 2016)."""

from dialgym.domain import DomainLike, as_domain
from dialgym.envs.single import DialogueEnv
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.errors import DialgymError
from dialgym.simulation.channel import Channel, ChannelLike
from dialgym.simulation.network import UserLike
from dialgym.simulation.simulator import World
from dialgym.simulation.user import PATIENCE
from dialgym.tracking.summary import MAX_TURNS, RESTAURANTS, Summary

ERROR_RATE = 0.15


def restaurants(
    *,
    user: UserLike = "standard",
    channel: ChannelLike | None = None,
    error_rate: float | None = None,
    domain: DomainLike = None,
    max_turns: int = MAX_TURNS[RESTAURANTS],
    masks: bool = True,
) -> World:
    if channel is None:
        channel = Channel.with_error_rate(ERROR_RATE if error_rate is None else error_rate)
    elif error_rate is not None:
        raise DialgymError(
            "a channel has its own error rates: give channel or error_rate, not both"
        )
    domain = as_domain(domain)
    summary = Summary(RESTAURANTS, domain.informable_names, max_turns, masks=masks)
    return World.build(summary, domain, user, channel, PATIENCE)


class RestaurantsEnv(DialogueEnv):
    """Each turn costs 1, and a caller who gets what they wanted pays 20."""

    task = restaurants


class RestaurantsVectorEnv(DialogueVectorEnv):
    """Restaurants dialogues side by side."""

    task = restaurants
