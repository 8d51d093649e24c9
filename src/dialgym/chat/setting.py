"""What all of a chat's conversations share."""

import msgspec

from dialgym.chat.directory import Directory
from dialgym.domain import Domain
from dialgym.envs.settings import layout_of
from dialgym.tracking.manager import DialogueManager


class PolicyView(msgspec.Struct, frozen=True, omit_defaults=True):
    """The arguments of the `DialogueManager` whose observations the policy reads."""

    task: str
    observation: str | None = None
    max_turns: int | None = None


class Setting:
    """A domain, and the trackers that follow a conversation in it.

    Attributes:
        policy_offers: Whether the policy holds the whole dialogue. TownInfo's only gathers wishes.
        layout: Of the search for a venue, in whose terms every dialogue is learnt from.
    """

    def __init__(self, domain: Domain, view: PolicyView) -> None:
        self.domain, self.view = domain, view
        self.directory = Directory(domain)
        self.policy_offers = self.policy_manager().summary.searching
        self.layout = layout_of(self.search_manager().summary)

    def policy_manager(self) -> DialogueManager:
        return DialogueManager(self.domain, **msgspec.structs.asdict(self.view))

    def search_manager(self) -> DialogueManager:
        return self.policy_manager() if self.policy_offers else DialogueManager(self.domain)
