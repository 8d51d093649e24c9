"""Reading and writing logs, sheets and domains."""

import csv
import json
import tarfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dialgym
from benchmarks.harness import PUBLIC_DATA, Bench
from dialgym.corpus import Corpus
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.corpus.flat import read_flat_log
from dialgym.corpus.ratings import join_ratings
from dialgym.domain import as_domain, format_acts, save_domain

_LOAD = "import sys, dialgym; dialgym.Corpus.load(sys.argv[1], recognised={})"


def run(bench: Bench) -> None:
    _domains(bench)
    _chats(bench)
    simulated = dialgym.collect("Restaurants-v0", 5000, seed=0)
    path = bench.scratch / "simulated.jsonl"
    bench.time("Save simulated dialogues", lambda: simulated.save(path, True), 5000, "dialogues")
    _load(bench, "Load simulated dialogues", path, 5000)
    archive = PUBLIC_DATA / "dstc2" / "dstc2_traindev.tar.xz"
    if archive.exists():
        corpus = read_dstc2(archive)
        peer = partial(_parse_archive, archive)
        bench.versus("Import DSTC2's archive", partial(read_dstc2, archive), "tarfile, json", peer)
        _logs(bench, corpus)
        _tables(bench, corpus)


def _domains(bench: Bench) -> None:
    random = np.random.default_rng(0)
    for rows in (1000, 10_000):
        table, toml = bench.scratch / f"{rows}.csv", bench.scratch / f"{rows}.toml"
        slots = {f"slot {n}": random.integers(3 + 4 * n, size=rows) for n in range(12)}
        pd.DataFrame(slots).add_prefix("v", axis=0).to_csv(table, index_label="name")
        save_domain(as_domain(table), toml)
        bench.time(f"Make a domain of {rows:,} × 12 values", partial(as_domain, table))
        bench.time("Load it from its file", partial(as_domain, toml))


def _chats(bench: Bench, size: int = 100_000) -> None:
    """Chats of ten messages, each different, in the three forms that teams have."""
    paths = {kind: bench.scratch / f"{kind}.log" for kind in ("messages", "rasa", "table")}
    with ExitStack() as stack:
        chats, trackers, table = (stack.enter_context(path.open("w")) for path in paths.values())
        print("id,role,content,bot", file=table)
        for number in range(size):
            messages, events, bot = [], [], "AB"[number % 2]
            for turn in range(5):
                asked = f"Could you tell me where my parcel {number}-{turn} has got to?"
                reply = f"Your parcel {number}-{turn} has left our depot and arrives on Friday."
                intent = {"name": f"intent_{(number + turn) % 300}", "confidence": 0.9}
                for role, text in (("user", asked), ("assistant", reply)):
                    messages.append({"role": role, "content": text})
                    print(number, role, text, bot, sep=",", file=table)
                events += [
                    {"event": "user", "text": asked, "parse_data": {"intent": intent}},
                    {"event": "action", "name": f"utter_{intent['name']}"},
                    {"event": "bot", "text": reply},
                    {"event": "action", "name": "action_listen"},
                ]
            print(json.dumps({"id": number, "bot": bot, "messages": messages}), file=chats)
            print(json.dumps({"sender_id": str(number), "events": events}), file=trackers)
    for kind, path in paths.items():
        words = "-m", "dialgym", "import", kind, path, "--out", bench.scratch / f"{kind}.jsonl"
        bench.command(f"`import {kind}`, {size:,} chats of ten messages", *words, repeat=False)


def _logs(bench: Bench, corpus: Corpus) -> None:
    path = bench.scratch / "logs.jsonl"
    corpus.save(path)
    lines = [line.partition(b'"id":"') for line in path.read_bytes().splitlines(keepends=True)]
    for size in (10_000, 100_000):
        with path.open("wb") as file:
            for number in range(size):
                start, key, rest = lines[number % len(lines)]
                file.write(b"%s%s%d-%s" % (start, key, number, rest))
        if size == 10_000:
            _load(bench, "Load DSTC2 dialogues", path, size)
        for recognised, what in ((True, "with"), (False, "without")):
            name = f"Load {size:,} DSTC2 dialogues {what} N-best text, as a process"
            bench.command(name, "-c", _LOAD.format(recognised), path, repeat=False)


def _load(bench: Bench, name: str, path: Path, size: int) -> None:
    peer = partial(pd.read_json, path, lines=True)
    bench.versus(
        name, partial(Corpus.load, path), "pandas.read_json", peer, size, "dialogues", aim=2
    )


def _tables(bench: Bench, corpus: Corpus) -> None:
    log, sheet = bench.scratch / "turns.csv", bench.scratch / "ratings.csv"
    with log.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "turn", "system", "user", "confidence"])
        for dialogue in map(corpus.dialogue, range(len(corpus))):
            for number, turn in enumerate(dialogue.turns):
                acts, confidence = turn.heard[0]
                system, user = format_acts(turn.system), format_acts(acts)
                writer.writerow([dialogue.id, number, system, user, confidence])
    bench.time("Import a flat log", partial(read_flat_log, log), len(corpus.turns), "rows")
    pd.DataFrame({"id": corpus.ids, "rating": corpus.ratings}).to_csv(sheet, index=False)
    bench.time("Join a sheet", partial(join_ratings, corpus, sheet), len(corpus), "ratings")


def _parse_archive(archive: Path) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.name.endswith(".json"):
                json.load(tar.extractfile(member))
