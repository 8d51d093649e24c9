"""What `domain=` accepts."""

import os
from pathlib import Path
from typing import TypeAlias

from dialgym.domain.domain import Domain
from dialgym.domain.toml import load_domain
from dialgym.domain.town import built_in_town
from dialgym.domain.venues import domain_from_table
from dialgym.errors import DialgymError
from dialgym.files import PathLike

DomainLike: TypeAlias = Domain | PathLike | None


def as_domain(domain: DomainLike) -> Domain:
    """The built-in town for None; else the domain itself, a .toml file's, or a bare table's."""
    if domain is None:
        return built_in_town()
    if isinstance(domain, Domain):
        return domain
    if not isinstance(domain, str | os.PathLike):
        raise DialgymError(f"domain must be a Domain or a path, not {domain!r}")
    is_toml = Path(domain).suffix.lower() == ".toml"
    return load_domain(domain) if is_toml else domain_from_table(domain)
