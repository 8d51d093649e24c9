"""Rewards from text: scoring, fitting and estimating."""

import json
import os
import tempfile
from functools import partial

import numpy as np
import torch
from huggingface_hub.constants import HF_HOME
from sentence_transformers import SentenceTransformer

from benchmarks.harness import PUBLIC_DATA, Bench
from dialgym.corpus import Corpus
from dialgym.corpus.public import USS_NAMES, read_uss
from dialgym.rewards import Bayesian
from dialgym.rewards.text.choice import ENCODERS, load_encoder

_DIALGYM = "-m", "dialgym"


def run(bench: Bench) -> None:
    if not (PUBLIC_DATA / "rated").is_dir():
        return
    os.environ |= {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(bench.scratch)}
    parts = [read_uss(PUBLIC_DATA / "rated", name) for name in USS_NAMES]
    model = Bayesian().fit(parts[0].take(slice(100)))
    chats = [_messages(part, position) for part in parts for position in range(len(part))]
    for threads in sorted({1, os.cpu_count()}):
        _beside_sentence_transformers(bench, model, chats[100::25], threads)
    bench.time("Score one chat in Python, cached", partial(model.score, chats[:1]))
    _commands(bench, chats, parts[0].ratings)


def _messages(corpus: Corpus, position: int) -> list[dict[str, str]]:
    turns = zip(*corpus.take([position]).require_turns().words(), strict=True)
    spoken = (pair for turn in turns for pair in zip(("assistant", "user"), turn, strict=True))
    return [{"role": role, "content": text} for role, text in spoken if text]


def _beside_sentence_transformers(bench: Bench, model: Bayesian, chats: list, threads: int) -> None:
    """The peer only embeds, and is handed each different message once."""
    name, texts = ENCODERS["english"], list({m["content"] for chat in chats for m in chat})
    torch.set_num_threads(threads)
    load_encoder(name).threads = threads

    def score() -> None:
        os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=bench.scratch)
        model.score(chats)

    for peer_name, layers in ("sentence-transformers", 6), ("the same, cut to our 3 layers", 3):
        peer = SentenceTransformer(name, device="cpu", config_kwargs={"num_hidden_layers": layers})
        what = f"Score {len(chats)} chats with a cold cache, {threads} thread(s)"
        encode = partial(peer.encode, texts)
        bench.versus(what, score, peer_name, encode, len(texts), "messages", aim=2)


def _commands(bench: Bench, chats: list, ratings: np.ndarray) -> None:
    """The large corpora repeat 3,000 chats, so that they time all but the embedding."""
    for size in 3000, 10_000, 100_000:
        raw, corpus = bench.scratch / f"raw-{size}.jsonl", bench.scratch / f"{size}.jsonl"
        picks = np.random.default_rng(0).choice(size, 100, replace=False)
        with raw.open("w") as file:
            for number in range(size):
                line = {"bot": "AB"[number % 2], "messages": chats[number % len(chats)]}
                rating = {"rating": ratings[number % 1000]} if number in picks else {}
                print(json.dumps(line | rating), file=file)
        reward, scores = bench.scratch / f"reward-{size}", bench.scratch / f"{size}.csv"
        for name, *words in (
            ("import", "messages", raw, "--out", corpus),
            ("fit-reward", corpus, "--out", reward),
            ("score", corpus, "--reward", reward, "--out", scores),
            ("estimate", corpus, "--by", "bot"),
        ):
            cold = ", cold cache" * (size == 3000 and name == "fit-reward")
            bench.command(f"{name}, {size:,} chats{cold}", *_DIALGYM, name, *words, repeat=False)
