"""What `domain=` accepts."""

from typing import TypeAlias

from dialgym.domain.domain import Domain
from dialgym.domain.town import built_in_town
from dialgym.errors import DialgymError
from dialgym.files import PathLike

DomainLike: TypeAlias = Domain | PathLike | None


def as_domain(domain: DomainLike) -> Domain:
    """The built-in town for None, else the domain itself."""
    if domain is None:
        return built_in_town()
    if isinstance(domain, Domain):
        return domain
    raise DialgymError(f"domain must be a Domain, not {domain!r}")
