"""The endpoint's client, against servers on loopback that answer, refuse, hang and talk rubbish."""

import json
import socket
import threading
import time
from email.utils import formatdate

import pytest
from mock_server import MockServer, completion

from dialgym import DialgymError, Endpoint, evaluate_text
from dialgym.cli import main

ENV = "RestaurantsText-v0"
KEY = "sk-test/0123456789abcdef"


@pytest.fixture
def serve():
    servers = []
    yield lambda behave: servers.append(MockServer(behave)) or servers[-1]
    for server in servers:
        server.close()


@pytest.fixture
def answer(teacher):
    """Answer a request as the reference agent would."""
    lock = threading.Lock()

    def send(request):
        with lock:
            action = teacher(request.body["messages"], request.body["tools"])
        request.send(completion(action))

    return send


def ask_more(request):
    request.send(completion('{"name": "ask_more", "arguments": {}}'))


def command(server, *words):
    return ["evaluate", ENV, "--url", server.url, "--model", "m", *map(str, words)]


def test_an_endpoint_holds_the_same_dialogues_as_its_function(serve, answer, teacher):
    server = serve(answer)
    remote = evaluate_text(Endpoint(f"{server.url}/", "m", parameters={"seed": 3}), dialogues=3)
    assert remote.dialogues == evaluate_text(teacher, dialogues=3).dialogues
    request = server.requests[0]
    assert request.path == "/v1/chat/completions"
    assert request.body.keys() == {"model", "messages", "tools", "seed"}


def test_several_dialogues_go_at_a_time_after_the_first_reply(serve):
    together = threading.Barrier(4, timeout=20)

    def behave(request):
        if 1 <= request.number <= 4:
            together.wait()
        ask_more(request)

    result = evaluate_text(Endpoint(serve(behave).url, "m"), dialogues=4, parallel=4, retries=0)
    assert len(result.finished) == 4


def drip(request):
    request.send(b"", Content_Length=10_000)
    while not request.server.closing.wait(0.05):
        request.wfile.write(b" ")


MISHAPS = {
    "500: busy": lambda r: r.send({"error": {"message": "busy"}}, 500),
    "429": lambda r: r.send(b"", 429, Retry_After="soon"),
    "no chat completion: <html>": lambda r: r.send(b"<html>\x1b[2J\xff"),
    'no chat completion: {"choices": []}': lambda r: r.send({"choices": []}),
    'no chat completion: {"choices": [{"message": 3': lambda r: r.send(
        {"choices": [{"message": 3}]}
    ),
    "no chat completion: [[[": lambda r: r.send(b"[" * 100_000),
    'no chat completion: {"cho': lambda r: r.send(b'{"cho', Content_Length=99),
    "broke off": lambda r: r.send(completion('{"name": "bye", "arguments": {}}', "error")),
    "sent over 4,000,000 bytes": lambda r: r.send(b" " * 5_000_000),
    "broken HTTP": lambda r: r.wfile.write(b"hello\r\n\r\n"),
    "cannot reach": lambda r: None,
    "no reply came within 0.3 s": lambda r: r.hang(),
    "within 0.3 s": drip,
}


@pytest.mark.parametrize("cause", MISHAPS)
def test_a_mishap_is_retried_and_never_blamed_on_the_agent(cause, serve):
    timeout = 0.3 if "0.3" in cause else 20
    server = serve(MISHAPS[cause])
    with pytest.raises(DialgymError) as stop:
        evaluate_text(Endpoint(server.url, "m", timeout=timeout), retries=1)
    assert cause in str(stop.value)
    assert str(stop.value).isprintable()
    assert len(str(stop.value)) < 500
    assert stop.value.evaluation.failures == {}
    assert len(server.requests) <= 2


def test_passing_mishaps_change_no_dialogue(serve, answer, teacher):
    mishaps = [mishap for cause, mishap in MISHAPS.items() if "0.3" not in cause]

    def behave(request):
        half, odd = divmod(request.number, 2)
        (answer if odd or half >= len(mishaps) else mishaps[half])(request)

    server = serve(behave)
    result = evaluate_text(Endpoint(server.url, "m"), dialogues=3, parallel=1, retries=1)
    assert result.dialogues == evaluate_text(teacher, dialogues=3).dialogues
    assert len(server.requests) > 2 * len(mishaps)


@pytest.mark.parametrize(
    "message",
    [
        {"content": "Hello \ud83d\ude00"},
        {"role": "assistant", "content": None},
        {"role": "assistant", "content": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "tool_calls": [{"function": {"name": "offer", "arguments": '{"na'}}]},
        {"role": "assistant", "tool_calls": [{"function": {"name": "", "arguments": "{}"}}]},
        {"role": "assistant", "tool_calls": [7, 8]},
    ],
)
def test_a_models_nonsense_is_its_own_failure(message, serve, cli, tmp_path):
    server = serve(lambda request: request.send({"choices": [{"message": message}]}))
    printed = cli(*command(server, "--dialogues", 1, "--out", tmp_path / "out"))
    assert (printed["success"], printed["finished"], printed["unfinished"]) == (0, 1, 0)
    chats = tmp_path / "out" / "transcripts.jsonl"
    assert cli("import", "messages", chats, "--out", tmp_path / "corpus.jsonl")["dialogues"] == 1


@pytest.mark.parametrize(
    ("status", "words"),
    [(400, "400: no"), (401, "--key-env"), (403, "403: no"), (404, "/v1"), (307, "redirect")],
)
def test_a_plainly_wrong_endpoint_gets_one_request(status, words, serve, refused):
    elsewhere = serve(ask_more)
    server = serve(lambda r: r.send({"error": "no"}, status, Location=elsewhere.url))
    assert words in refused(*command(server))
    assert (len(server.requests), len(elsewhere.requests)) == (1, 0)


def test_a_closed_port_is_one_clear_error(refused):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        error = refused("evaluate", ENV, "--url", url, "--model", "m")
    assert error.endswith(f"error: cannot reach {url}/chat/completions: Connection refused\n")


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(as_date, serve):
    def behave(request):
        when = formatdate(time.time() + 1.4, usegmt=True) if as_date else 0.4
        ask_more(request) if request.number else request.send(b"", 429, Retry_After=when)

    server = serve(behave)
    assert evaluate_text(Endpoint(server.url, "m"), dialogues=1).finished
    assert server.requests[1].time - server.requests[0].time >= 0.39


def test_a_pause_of_hours_is_not_waited_for(serve, refused):
    server = serve(lambda request: request.send(b"", 429, Retry_After=7200))
    assert "a pause of 7,200 s" in refused(*command(server))


def test_lost_dialogues_are_kept_apart_and_bound_the_success(serve, answer, capsys, tmp_path):
    def behave(request):
        request.send({"error": "too long"}, 400) if request.number == 1 else answer(request)

    words = command(serve(behave), "--dialogues", 4, "--parallel", 1, "--out", tmp_path, "--json")
    assert main(words) == 1
    printed = json.loads(capsys.readouterr().out)
    assert (printed["finished"], printed["unfinished"], printed["success"]) == (3, 1, 1)
    assert "75% if they had all failed, and 100%" in printed["verdict"]
    assert len((tmp_path / "transcripts.jsonl").read_text().splitlines()) == 3
    assert "too long" in json.loads((tmp_path / "unfinished.jsonl").read_text())["error"]


def test_an_endpoint_that_dies_stops_the_run_and_loses_nothing(serve, capsys, tmp_path):
    server = serve(lambda r: ask_more(r) if r.number < 30 else r.send(b"", 503))
    assert main(command(server, "--parallel", 1, "--retries", 0, "--out", tmp_path)) == 1
    kept = len((tmp_path / "transcripts.jsonl").read_text().splitlines())
    assert kept > 0
    assert f"stopped after {kept} of 100 dialogues" in capsys.readouterr().out
    assert len(server.requests) == 35


def test_a_key_goes_only_where_it_is_told_to(serve, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-someone-else")
    monkeypatch.setenv("MINE", f"{KEY}\n")
    server, proxy = serve(ask_more), serve(ask_more)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    cli(*command(server, "--dialogues", 1))
    assert {request.headers["Authorization"] for request in server.requests} == {None}
    cli(*command(server, "--dialogues", 1, "--key-env", "MINE"))
    assert server.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert proxy.requests == []


def test_a_key_that_the_server_repeats_is_written_nowhere(serve, monkeypatch, capsys, tmp_path):
    def behave(request):
        echo = f"{request.headers['Authorization']} {request.path}"
        body = {"choices": [{"message": {"role": "assistant", "content": echo}}]}
        body, status = ({"error": echo}, 400) if request.number == 1 else (body, 200)
        request.send(json.dumps(body).replace("/", "\\/").encode(), status)

    monkeypatch.setenv("MINE", KEY)
    server = serve(behave)
    server.url += "?code=0123456789"
    main(command(server, "--dialogues", 2, "--key-env", "MINE", "--out", tmp_path))
    written = [*capsys.readouterr(), *(file.read_text("utf-8") for file in tmp_path.iterdir())]
    assert sum("[key]" in text for text in written) >= 4
    assert not any("0123456789" in text for text in written)


@pytest.mark.parametrize(
    ("url", "key_env", "words"),
    [
        ("http://models.invalid/v1", "MINE", "plain HTTP"),
        ("http://localhost.invalid/v1", "MINE", "plain HTTP"),
        ("https://me:0123456789@models.invalid/v1", None, "no name or password"),
        ("file:///v1", None, "is like"),
        ("localhost:8000", None, "is like"),
        ("http://localhost:port", None, "is like"),
        ("http://localhost/v1", "NO_SUCH_VARIABLE", "NO_SUCH_VARIABLE is not set"),
        ("http://localhost/v1", KEY, "is not set"),
        ("http://localhost/v1", "BROKEN", "unusual character"),
    ],
)
def test_an_unsafe_endpoint_cannot_be_made(url, key_env, words, monkeypatch):
    """Making one opens no connection."""
    monkeypatch.setenv("MINE", KEY)
    monkeypatch.setenv("BROKEN", f"{KEY}\nX: y")
    with pytest.raises(DialgymError, match=words) as error:
        Endpoint(url, "m", key_env)
    assert "0123456789" not in str(error.value)
