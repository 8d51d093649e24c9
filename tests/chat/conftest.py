"""Servers on this machine's loopback, each with a database of its own."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from starlette.testclient import TestClient

from dialgym.chat import ChatService, Limits
from dialgym.chat.server import create_app
from dialgym.chat.site import listen
from dialgym.domain import as_domain

TOKEN = "the-operators-secret"


class Client:
    """Requests to a server, given the link that it gives its operator."""

    def __init__(self, link):
        found = re.search(r"(\S+:(\d+))/\w*\?token=(\S+)", link)
        self.operator_url, self.url, port, token = found[0], *found.groups()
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


class Server(Client):
    """A command that serves, in a process of its own."""

    def __init__(self, *words, env=None):
        command = [sys.executable, "-m", "dialgym", *map(str, words)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env)
        printed = ""
        for line in self.process.stderr:
            printed += line
            if "?token=" in line:
                break
        else:
            pytest.fail(printed)
        super().__init__(line)

    def stop(self, how=signal.SIGKILL):
        """Send it a signal, and give what it complained of."""
        self.client.close()
        self.process.send_signal(how)
        return self.process.communicate(timeout=60)[1]


class Hosted(Client):
    """The chat in a thread of this process, which is quicker to start."""

    def __init__(self, database, port=0, token=TOKEN, scale=None, **limits):
        self._resources = ExitStack()
        enter = self._resources.enter_context
        self.service = enter(ChatService(database, scale=scale, limits=Limits(**limits)))
        listener = enter(listen("127.0.0.1", port))
        super().__init__(f"http://127.0.0.1:{listener.getsockname()[1]}/operator?token={token}")
        config = uvicorn.Config(create_app(self.service, token), log_config=None, ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        self._resources.callback(thread.join)
        self._resources.callback(setattr, server, "should_exit", True)
        enter(self.client)

    def stop(self):
        self._resources.close()


@pytest.fixture
def database(tmp_path):
    return tmp_path / "chat.db"


@pytest.fixture
def host(database):
    """Start chats in this process, all on the test's one database."""
    with ExitStack() as started:

        def start(**options):
            server = Hosted(database, **options)
            started.callback(server.stop)
            return server

        yield start


@pytest.fixture
def serve(launch, database):
    """Start `dialgym serve`, always on the test's one database."""
    return lambda *options, env=None: launch("serve", "--db", database, *options, env=env)


@pytest.fixture
def launch():
    """Start commands that serve, each on a free port."""
    started = []

    def start(command, *options, env=None):
        started.append(Server(command, "--port", 0, *options, env=env))
        return started[-1]

    yield start
    complaints = [server.stop() for server in started if server.process.returncode is None]
    assert not any(complaints)


@pytest.fixture
def api(database):
    """Make a client of an app in this process, with some limits changed."""
    services = []

    def connect(scale=None, **limits):
        services.append(ChatService(database, scale=scale, limits=Limits(**limits)))
        client = TestClient(create_app(services[-1], TOKEN, ["chat.example"]), "http://localhost")
        client.service, client.token = services[-1], TOKEN
        return client

    yield connect
    for service in services:
        service.close()


@pytest.fixture(scope="session")
def cambridge(public_data):
    return as_domain(public_data / "venues" / "restaurant_db.json")


@pytest.fixture
def page(browser):
    """A phone's page, which must throw no error and load nothing from elsewhere.

    Its clock runs, and can be put forward.
    """
    with browser.new_context(viewport={"width": 360, "height": 640}, has_touch=True) as context:
        errors, urls = [], []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: urls.append(request.url))
        context.clock.install()
        yield context.new_page()
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


@pytest.fixture
def fits(page):
    """Whether nothing on the page scrolls sideways."""
    wide = "node => node.scrollWidth > node.clientWidth"
    return lambda: (
        not page.evaluate(f"[...document.querySelectorAll('html, #scroller')].some({wide})")
    )
