import pytest

from dialgym.agents import TextAgent
from dialgym.experiments.text import asking


@pytest.fixture(scope="session")
def teacher():
    return TextAgent()


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(asking, "_FIRST_PAUSE", 0.001)
