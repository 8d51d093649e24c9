"""What `domain=` accepts."""

import os
from collections.abc import Mapping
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
    if is_several(domain):
        what = "a folder" if os.path.isdir(domain) else "no file"  # noqa: PTH112
        raise DialgymError(f"{domain} is {what}: give one domain, since only a trip takes several")
    if isinstance(domain, str) and domain.isalpha() and not os.path.exists(domain):  # noqa: PTH110
        check_choice("domain", domain, [*BUILT_IN_DOMAINS, "or a file's path"])
    is_toml = Path(domain).suffix.lower() == ".toml"
    return load_domain(domain) if is_toml else domain_from_table(domain)


def is_several(domains: object) -> bool:
    """Whether a `domain=` names a set of domains, and so a trip's."""
    if isinstance(domains, str | os.PathLike):
        # Unlike Path's, these tests answer for text of any length.
        return os.path.isdir(domains) or ("," in str(domains) and not os.path.exists(domains))  # noqa: PTH110, PTH112
    return isinstance(domains, Mapping | list | tuple)
