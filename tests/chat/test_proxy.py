"""The server behind nginx with TLS, on loopback, with the configuration that the docs give."""

import re
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path

import httpx
import pytest

expect = pytest.importorskip("playwright.sync_api").expect

DOCS = (Path(__file__).parents[2] / "docs" / "chat.md").read_text()
NAME = "chat.localhost"  # Browsers take it for loopback, but the server must be told of it.


@pytest.fixture
def proxied(serve, tmp_path):
    """A server, and the port of its proxy."""
    if not (shutil.which("nginx") and shutil.which("openssl")):
        pytest.skip("needs nginx and openssl on PATH")
    docs = DOCS.replace("chat.example.org", NAME)
    options = re.search(r"```nginx.*?\$ dialgym serve ([^\n]*)", docs, re.DOTALL)[1].split()
    server = serve(*options, "--max-open", 2)
    certify = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={NAME} -keyout key.pem"
    certify += f" -out certificate.pem -addext subjectAltName=DNS:{NAME}"
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = re.search(r"```nginx\n(.*?)```", docs, re.DOTALL)[1]
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/chat": str(tmp_path),
        "127.0.0.1:8000": f"127.0.0.1:{server.port}",
    }.items():
        assert theirs in site
        site = site.replace(theirs, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {folders} {site} }}"
    )
    command = ["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx:
        try:
            while not (tmp_path / "nginx.pid").exists():
                assert nginx.poll() is None
                time.sleep(0.05)
            yield server, port
        finally:
            nginx.terminate()


def test_callers_and_the_operator_behind_a_proxy(proxied, browser, tmp_path):
    server, port = proxied
    url = f"https://{NAME}:{port}"
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(url)
        for text in ("cheap thai food, and the phone number", "bye"):
            page.get_by_label("Your message").fill(text)
            page.keyboard.press("Enter")
        page.get_by_role("button", name="yes").click()
        expect(page.get_by_text("Thank you for your answer")).to_be_visible()
        page.goto(server.operator_url.replace(server.url, url))
        page.get_by_role("link", name="Rate dialogues").click()
        page.get_by_role("button", name="no").click()
        expect(page.locator("#count")).to_have_text("1 rated")
    (dialogue,) = server.operator("dialogues")["dialogues"]
    assert dialogue["votes"] == {"caller": True, "operator": False}

    trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")

    def call(address, **headers):
        """The status of a first message from this address."""
        transport = httpx.HTTPTransport(trust, local_address=address)
        with httpx.Client(transport=transport, headers={"Host": NAME} | headers) as client:
            path, tls = f"https://127.0.0.1:{port}/api/conversations", {"sni_hostname": NAME}
            if (opening := client.post(path, extensions=tls)).is_error:
                return opening.status_code
            path += f"/{opening.json()['id']}/messages"
            return client.post(path, json={"text": "thai"}, extensions=tls).status_code

    assert call("127.0.0.2", Origin="https://other.example") == 403
    assert call("127.0.0.2", Host="other.example") == 400
    # Lines are shared by the caller's true address, whatever it claims to be.
    claims = [call("127.0.0.2", **{"X-Forwarded-For": f"192.0.2.{n}"}) for n in range(3)]
    assert (claims, call("127.0.0.3")) == ([200, 200, 429], 200)
