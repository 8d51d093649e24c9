"""Fitting rewards to few ratings, choosing what to rate, and learning a summary."""

from functools import partial

import numpy as np
from sklearn.linear_model import ARDRegression

import dialgym
from benchmarks.harness import PUBLIC_DATA, Bench
from dialgym.corpus import Corpus
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.rewards import Bayesian, SummaryTree, choose_in_rounds

_LOAD_AND_FIT = """
import sys, dialgym
from dialgym.rewards import Bayesian
Bayesian().fit(dialgym.track(dialgym.Corpus.load(sys.argv[1], recognised=False)))
"""


def run(bench: Bench) -> None:
    for env in ("TownInfo-v0", "Restaurants-v1"):
        for size in (2300, 23_000):
            corpus, name = dialgym.collect(env, size, seed=0), f"{size:,} {env} dialogues"
            aim = "1 s" if size == 2300 else ""
            bench.time(f"Choose 100 of {name}, and fit", partial(_choose_and_fit, corpus), aim=aim)
            model = Bayesian().fit(corpus)
            bench.time(
                f"Fit bayesian to {name}, all rated", partial(Bayesian().fit, corpus), aim=aim
            )
            bench.time(f"Learn a summary of {name}", partial(SummaryTree().fit, corpus, model))
    _beside_scikit_learn(bench, corpus.take(slice(2300)))
    archive = PUBLIC_DATA / "dstc2" / "dstc2_traindev.tar.xz"
    if archive.exists():
        _real_logs(bench, read_dstc2(archive))


def _choose_and_fit(corpus: Corpus) -> None:
    Bayesian().fit(choose_in_rounds(Bayesian(), corpus, 100, corpus.ratings.__getitem__))


def _beside_scikit_learn(bench: Bench, corpus: Corpus) -> None:
    """The peer is handed the features, which our time includes making."""
    design = Bayesian().design(corpus).rows(corpus, np.arange(len(corpus)))
    peer = partial(ARDRegression().fit, design.astype(np.float64), corpus.ratings)
    job = partial(Bayesian().fit, corpus)
    bench.versus("Fit a sparse posterior to 2,300 ratings", job, "ARDRegression", peer, aim=2)


def _real_logs(bench: Bench, corpus: Corpus) -> None:
    path, out = bench.scratch / "logs.jsonl", bench.scratch / "reward"
    corpus.save(path)
    command = "-m", "dialgym", "fit-reward", path, "--out", out, "--overwrite"
    bench.command("fit-reward on DSTC2, with its report", *command, repeat=False)
    lines = path.read_bytes().splitlines(keepends=True)
    with path.open("wb") as file:
        for number in range(100_000):
            file.write(lines[number % len(lines)].replace(b'"id":"', b'"id":"%d-' % number, 1))
    name = "100,000 rated DSTC2 dialogues"
    bench.command(
        f"Load, track and fit {name}", "-c", _LOAD_AND_FIT, path, aim="10 s", repeat=False
    )
    bench.command(f"fit-reward on {name}, with its report", *command, repeat=False)
