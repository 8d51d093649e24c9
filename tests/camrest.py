"""The venues of CamRest676 (Wen et al., 2017; CC BY 4.0), from its archive in ConvLab's format."""

import zipfile

from dialgym.domain import domain_from_table


def camrest_domain(archive, folder):
    """The venues as a domain. Their table is unpacked into `folder`."""
    with zipfile.ZipFile(archive) as files:
        table = files.extract("data/CamRestDB.json", folder)
    return domain_from_table(
        table,
        informable=["area", "food", "pricerange"],
        requestable=["address", "phone", "postcode"],
    )
