"""What `domain=` accepts."""

import os
from pathlib import Path
from typing import TypeAlias

from dialgym.domain.domain import Domain
from dialgym.domain.laptops import laptops
from dialgym.domain.railway import trains
from dialgym.domain.toml import load_domain
from dialgym.domain.town import hotels, restaurants
from dialgym.domain.venues import domain_from_table
from dialgym.errors import DialgymError, check_choice
from dialgym.files import PathLike

DomainLike: TypeAlias = Domain | PathLike | None

#: The shipped domains, by name.
BUILT_IN_DOMAINS = {domain.__name__: domain for domain in (restaurants, hotels, laptops, trains)}


def as_domain(domain: DomainLike) -> Domain:
    """A shipped domain by its name, a .toml file's, a bare table's, or the domain itself.

    None is "restaurants". For a file that has a shipped domain's name, write "./hotels".
    """
    if domain is None:
        return restaurants()
    if isinstance(domain, Domain):
        return domain
    if not isinstance(domain, str | os.PathLike):
        raise DialgymError(f"domain must be a Domain, a name or a path, not {domain!r}")
    if isinstance(domain, str) and domain in BUILT_IN_DOMAINS:
        return BUILT_IN_DOMAINS[domain]()
    if isinstance(domain, str) and domain.isalpha() and not os.path.exists(domain):  # noqa: PTH110
        check_choice("domain", domain, [*BUILT_IN_DOMAINS, "or a file's path"])
    is_toml = Path(domain).suffix.lower() == ".toml"
    return load_domain(domain) if is_toml else domain_from_table(domain)
