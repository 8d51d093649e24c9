"""The database when things go wrong: stops, copies, power cuts, full disks and damage."""

import os
import random
import resource
import shutil
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from dialgym import Corpus, DialgymError
from dialgym.chat import ChatService, read_chats

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

# Loaded into a server, this copies each file as it is synced: the copies are what the disk holds.
DISK = """
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

int fsync(int file) {
    char link[64], path[4096] = "", draft[4200];
    off_t at = 0;
    sprintf(link, "/proc/self/fd/%d", file);
    if (readlink(link, path, 4000) < 0 || !strstr(path, "chat.db")) return 0;
    sprintf(draft, "%s.draft", path);
    int copy = open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    while (sendfile(copy, file, &at, 1 << 30) > 0) {}
    close(copy);
    return rename(draft, strcat(path, ".disk"));
}
int fdatasync(int file) { return fsync(file); }
"""


def alone(database):
    """A copy of the one file, without its log."""
    return shutil.copy(database, database.with_name("alone.db"))


def rated_calls(server, count):
    for _ in range(count):
        path = server.talk("cheap thai", "bye")
        server.client.post(f"{path}/rating", json={"success": True}).raise_for_status()


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A database with a checkpoint, finished dialogues and an open one."""
    path = tmp_path_factory.mktemp("used") / "chat.db"
    with ChatService(path, from_scratch=True) as service:
        for number in range(30):
            conversation, _ = service.open()
            service.say(conversation, "cheap thai")
            if number:
                service.say(conversation, "bye")
                service.rate(conversation, bool(number % 2))
    return path


def test_sigterm_leaves_one_whole_file(serve, database):
    server = serve("--from-scratch")
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(b"POST /api/conversations/x/rating HTTP/1.1\r\nHost: localhost\r\n")
        stalled.sendall(b"Content-Length: 20\r\n\r\n{")
        rated_calls(server, 5)
        assert (server.stop(signal.SIGTERM), server.process.returncode) == ("", 0)
    assert not database.with_name("chat.db-wal").exists()
    assert read_chats(alone(database)).ratings.tolist() == [1] * 5


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP])
def test_so_does_a_terminal_chat_that_is_ended_from_outside(database, how):
    command = [sys.executable, "-m", "dialgym", "chat", "--db", database, "--from-scratch"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as chat:
        print("cheap thai", file=chat.stdin, flush=True)
        assert [chat.stdout.readline()[:4] for _ in range(3)] == ["Syst", "You:", "Syst"]
        chat.send_signal(how)
        assert "Traceback" not in chat.stderr.read()
    assert read_chats(alone(database)).transcript(0)[1] == "User: cheap thai"


def test_so_does_any_asgi_server(api, database):
    with api() as client:
        client.service.say(client.post("/api/conversations").json()["id"], "bye")
    assert len(read_chats(alone(database))) == 1


def test_backing_up_a_running_server(serve, cli, refused, database, tmp_path):
    server, copy = serve("--from-scratch"), tmp_path / "copy.db"
    rated_calls(server, 55)
    still_open = server.talk("greek")
    assert cli("backup", database, "--out", copy) == {"dialogues": 55}
    assert [file.name for file in tmp_path.glob("copy.db*")] == ["copy.db"]
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert "already exists" in refused("backup", database, "--out", copy)
    assert "the database to copy" in refused("backup", copy, "--out", copy, "--overwrite")
    assert "chat.db-wal" in refused("backup", copy, "--out", database, "--overwrite")

    before = server.operator("overview"), server.operator("dialogues")
    server.stop(signal.SIGTERM)
    copy.replace(database)
    server = serve()
    assert (server.operator("overview"), server.operator("dialogues")) == before
    assert server.client.post(f"{still_open}/messages", json={"text": "bye"}).json()["done"]


@linux_only
def test_an_acknowledged_rating_survives_a_power_cut(serve, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    library = tmp_path / "disk.so"
    build = ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"]
    subprocess.run(build, input=DISK, text=True, check=True)
    server = serve("--from-scratch", env=os.environ | {"LD_PRELOAD": str(library)})
    rated_calls(server, 3)
    server.stop()
    for suffix in ("", "-wal"):
        shutil.copy(tmp_path / f"chat.db{suffix}.disk", tmp_path / f"after.db{suffix}")
    assert read_chats(tmp_path / "after.db").ratings.tolist() == [1] * 3


@linux_only
def test_a_full_disk_and_then_ctrl_c(serve, database):
    server = serve("--from-scratch")
    rated_calls(server, 3)
    path = server.talk("thai")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    refusal = server.client.post(f"{path}/messages", json={"text": "bye"})
    assert refusal.status_code == 503
    assert "chat.db" not in refusal.text
    complaints = server.stop(signal.SIGINT)
    assert "Traceback" not in complaints
    # The log may have been flushed just before the disk filled, and then there is nothing to say.
    assert (server.process.returncode == 1) == (f"still in {database}-wal" in complaints)

    server = serve()
    assert server.operator("overview")["given"] == 3
    assert server.client.post(f"{path}/messages", json={"text": "bye"}).json()["done"]


def test_exports_keep_the_secrets(serve, cli, database, tmp_path):
    server = serve("--from-scratch")
    paths = [server.talk(text) for text in ("thai", "greek", "indian")]
    for path in (paths[2], paths[0]):
        server.client.post(f"{path}/messages", json={"text": "bye"})
    out = tmp_path / "chats.jsonl"
    cli("export", database, "--out", out)
    assert not any(path.rpartition("/")[2] in out.read_text() for path in paths)

    corpus = Corpus.load(out)
    exported = {id: corpus.dialogue(at).turns[0].user_text for at, id in enumerate(corpus.ids)}
    shown = server.operator("dialogues")["dialogues"]
    numbered = {str(row["number"]): row["exchanges"][0]["text"] for row in shown}
    assert exported == numbered | {"open-2": "greek"}
    assert stat.S_IMODE(out.stat().st_mode) == stat.S_IMODE(database.stat().st_mode) == 0o600


def test_sqlite_is_called_as_python_3_15_requires(monkeypatch, database):
    connect = sqlite3.connect
    monkeypatch.setattr("sqlite3.connect", lambda path, **by_name: connect(path, **by_name))
    with ChatService(database, from_scratch=True) as service:
        service.say(service.open().id, "bye")
    assert len(read_chats(database)) == 1


def test_databases_that_are_not_to_be_touched(database, tmp_path):
    with ChatService(database), pytest.raises(DialgymError, match="another dialgym serve"):
        ChatService(database)
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE mine (x)")
    (tmp_path / "notes.txt").write_text("Some notes. " * 20)
    causes = {"chat.db": "version 99", "other.db": "not made by", "notes.txt": "not a database"}
    for name, cause in causes.items():
        content = (tmp_path / name).read_bytes()
        for opening in (ChatService, read_chats):
            with pytest.raises(DialgymError, match=f"{name}.*{cause}"):
                opening(tmp_path / name)
        assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("table", ["settings", "conversations", "exchanges", "lessons"])
def test_a_lost_page_is_reported_and_nothing_is_written(used, refused, database, tmp_path, table):
    with closing(sqlite3.connect(shutil.copy(used, database))) as connection:
        select = "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = ?"
        page, size = connection.execute(select, [table]).fetchone()
    content = bytearray(database.read_bytes())
    content[(page - 1) * size : page * size] = bytes(size)
    database.write_bytes(content)
    for command in (["chat", "--db", database], ["export", database, "--out", tmp_path / "out"]):
        assert f"{database}: this chat database is damaged" in refused(*command)
    assert database.read_bytes() == content


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE exchanges SET json = substr(json, 1, 40)",
        "UPDATE conversations SET opened = 'noon'",
        "DELETE FROM settings",
        "DELETE FROM settings WHERE name = 'domain'",
        "UPDATE settings SET value = '{' WHERE name = 'view'",
        "UPDATE settings SET value = '{\"tusk\": 1}' WHERE name = 'view'",
        "UPDATE settings SET value = substr(value, 1, 999) WHERE name = 'agent'",
        "UPDATE settings SET value = substr(value, 1, 999) WHERE name = 'reward'",
        "INSERT INTO lessons VALUES (NULL, 29, x'000000', x'00000000', NULL)",
    ],
    ids=range(9),
)
def test_so_are_damaged_contents(used, refused, database, damage):
    with closing(sqlite3.connect(shutil.copy(used, database))) as connection, connection:
        connection.execute(damage)
    assert f"{database}: this chat database is damaged" in refused("chat", "--db", database)


def test_no_damage_ends_in_a_traceback(used, tmp_path):
    whole, chance, refusals = used.read_bytes(), random.Random(0), {}
    # The models fill most of the file, so the text is picked out to be hit as often.
    texts = [at for at in range(len(whole)) if whole[at] == ord('"')]
    for trial in range(60):
        content, path = bytearray(whole), tmp_path / f"{trial}.db"
        at = chance.choice(texts) if trial % 2 else chance.randrange(len(whole))
        length = chance.choice([1, 8, 512])
        content[at : at + length] = chance.randbytes(length)
        path.write_bytes(content[: at if trial % 10 == 0 else None])
        try:
            read_chats(path)
            ChatService(path).close()
        except DialgymError as error:
            refusals[path] = str(error)
    assert len(refusals) > 30
    assert all(refusal.startswith(f"{path}: ") for path, refusal in refusals.items())
