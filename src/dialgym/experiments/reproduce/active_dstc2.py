"""DSTC2's real dialogues, and its callers' own ratings, streamed through the on-line rewards."""

from collections.abc import Callable
from functools import partial

import numpy as np
from tqdm import tqdm

from dialgym.corpus import Corpus
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.envs.logs import track
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.results import add_table
from dialgym.experiments.statistics import mean_interval
from dialgym.files import PathLike
from dialgym.rewards.online.active import ActiveLearner, gp_learner
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.rewards.online.recurrent import Autoencoder
from dialgym.rewards.turns import split_dialogues


def report_streaming(report: Report, path: PathLike, seeds: range) -> None:
    """Add how well each reward judges the dev split after meeting the train split."""
    train, dev = (track(read_dstc2(path, split)) for split in ("train", "dev"))
    learners: dict[str, Callable[[], ActiveLearner]] = {
        "gp": partial(gp_learner, Autoencoder().fit(train.visible())),
        "frugal": partial(frugal_learner, train.require_steps().layout),
    }
    rows: list[Row] = []
    for name, make in learners.items():
        shown = tqdm(seeds, f"streaming DSTC2 through {name}", leave=False, disable=None)
        aucs, queries = np.transpose([stream(make(), train, dev, seed) for seed in shown])
        scores = {
            "auc": mean_interval(aucs).as_share(),
            "worst_auc": aucs.min(),
            "queries": mean_interval(queries).within(0, len(train)),
        }
        rows.append({"reward": name, **scores})
    add_table(
        report,
        "dstc2",
        rows,
        f"DSTC2: the {len(train):,} training dialogues come in a random order, and each caller's "
        f"own verdict is had only if asked for. AUC is on the {len(dev)} dev dialogues. Intervals "
        "are over orders, not callers.",
        {"queries": ".0f"},
        title="Real callers' ratings",
        headings={"auc": "AUC", "worst_auc": "lowest AUC", "queries": "ratings asked"},
    )


def stream(learner: ActiveLearner, train: Corpus, test: Corpus, seed: int) -> tuple[float, int]:
    """The AUC on `test` after one shuffled pass over `train`, and how many ratings it took."""
    from sklearn.metrics import roc_auc_score

    dialogues = split_dialogues(train.require_steps())
    for position in np.random.default_rng(seed).permutation(len(train)):
        number = learner.add(*dialogues[position])
        if learner.wants_rating(number) and not np.isnan(train.successes[position]):
            learner.rate(number, train.successes[position])
    known = test.take(~np.isnan(test.successes))
    chances = [learner.assess(*dialogue)[0] for dialogue in split_dialogues(known.require_steps())]
    return float(roc_auc_score(known.successes, chances)), learner.ratings
