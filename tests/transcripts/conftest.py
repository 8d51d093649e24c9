import runpy
from pathlib import Path

import pytest

from dialgym import Corpus


@pytest.fixture(scope="session")
def chats():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "shop_chats.py"))
    return lambda *args, **settings: list(example["shop_chats"](*args, **settings))


@pytest.fixture(scope="session")
def shop(chats):
    return Corpus.from_messages(chats(600))
