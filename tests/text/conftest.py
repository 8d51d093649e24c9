import pytest

from dialgym.agents import TextAgent


@pytest.fixture(scope="package")
def reference():
    return TextAgent()
