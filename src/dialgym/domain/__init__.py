"""What a dialogue is about: slots, values and venues; and what is said: dialogue acts."""

from dialgym.domain.acts import Act, Hypothesis, format_acts, parse_acts
from dialgym.domain.domain import Domain, Slot
from dialgym.domain.sources import DomainLike, as_domain
from dialgym.domain.toml import load_domain, save_domain
from dialgym.domain.venues import domain_from_table
from dialgym.domain.vocabulary import Vocabulary

__all__ = [
    "Act",
    "Domain",
    "DomainLike",
    "Hypothesis",
    "Slot",
    "Vocabulary",
    "as_domain",
    "domain_from_table",
    "format_acts",
    "load_domain",
    "parse_acts",
    "save_domain",
]
