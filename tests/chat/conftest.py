"""Servers on this machine's loopback, each with a database of its own."""

import re
import signal
import subprocess
import sys

import httpx
import pytest
from starlette.testclient import TestClient

from dialgym.chat import ChatService, Limits
from dialgym.chat.server import create_app
from dialgym.domain import as_domain

TOKEN = "the-operators-secret"


class Server:
    """`dialgym serve` in a process of its own."""

    def __init__(self, database, *options, env=None):
        command = [sys.executable, "-m", "dialgym", "serve", "--db", database, "--port", "0"]
        self.process = subprocess.Popen(
            [*map(str, [*command, *options])], stderr=subprocess.PIPE, text=True, env=env
        )
        printed = ""
        for line in self.process.stderr:
            printed += line
            if found := re.search(r"Operator: ((\S+:(\d+))/operator\?token=(\S+))", line):
                break
        else:
            pytest.fail(printed)
        self.operator_url, self.url, port, token = found.groups()
        self.port = int(port)
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self._authority = {"Authorization": f"Bearer {token}"}

    def operator(self, path):
        return self.client.get(f"/api/operator/{path}", headers=self._authority).json()

    def talk(self, *texts, address=None):
        """Open a conversation and send these messages. Gives its path."""
        headers = {"X-Forwarded-For": address} if address else {}
        opening = self.client.post("/api/conversations", headers=headers).raise_for_status()
        path = f"/api/conversations/{opening.json()['id']}"
        for text in texts:
            reply = self.client.post(f"{path}/messages", json={"text": text}, headers=headers)
            reply.raise_for_status()
        return path

    def stop(self, how=signal.SIGKILL):
        """Send it a signal, and give what it complained of."""
        self.client.close()
        self.process.send_signal(how)
        return self.process.communicate(timeout=60)[1]


@pytest.fixture
def database(tmp_path):
    return tmp_path / "chat.db"


@pytest.fixture
def serve(database):
    """Start servers, all on the test's one database."""
    started = []

    def start(*options, env=None):
        started.append(Server(database, *options, env=env))
        return started[-1]

    yield start
    complaints = [server.stop() for server in started if server.process.returncode is None]
    assert not any(complaints)


@pytest.fixture
def api(database):
    """Make a client of an app in this process, with some limits changed."""
    services = []

    def connect(**limits):
        services.append(ChatService(database, limits=Limits(**limits)))
        client = TestClient(create_app(services[-1], TOKEN, ["chat.example"]), "http://localhost")
        client.service, client.token = services[-1], TOKEN
        return client

    yield connect
    for service in services:
        service.close()


@pytest.fixture(scope="session")
def cambridge(public_data):
    return as_domain(public_data / "venues" / "restaurant_db.json")
