"""How well the dialogue embeddings hold success and length, apart from any policy."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from dialgym.arrays import Bools, Floats, Ints
from dialgym.experiments.reports.plots import COLOURS, legend, panels
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.results import add_table
from dialgym.pretraining import simulate
from dialgym.rewards.features.steps import OutcomeEmbedding
from dialgym.rewards.online.active import Embedding
from dialgym.rewards.turns import split_dialogues

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIALOGUES, _NEIGHBOURS = 1000, 10
_KINDS = "success", "failure"


def report_embeddings(
    report: Report, networks: Mapping[str, Embedding], env_id: str, seed: int
) -> None:
    """Add their scores on fresh dialogues, beside those of our outcomes, and t-SNE plots."""
    corpus = simulate(env_id, {}, _DIALOGUES, seed)
    steps, successes = corpus.require_steps(), corpus.successes > 0
    dialogues = split_dialogues(steps)
    embeddings: dict[str, Embedding] = {**networks, "outcomes": OutcomeEmbedding(steps.layout)}
    vectors = {
        name: np.array([embed(*dialogue) for dialogue in dialogues])
        for name, embed in embeddings.items()
    }
    rows: list[Row] = [
        {"embedding": name, **embedding_scores(points, successes, steps.lengths)}
        for name, points in vectors.items()
    ]
    add_table(
        report,
        "embeddings",
        rows,
        f"On {_DIALOGUES:,} fresh dialogues, {successes.mean():.0%} of them successes: five-fold "
        f"linear probes for success and for length, and the share of each dialogue's {_NEIGHBOURS} "
        "nearest neighbours that ended as it did, with both outcomes weighted alike.",
        title="What the embeddings know of a dialogue",
        headings={
            "success_auc": "AUC for success",
            "length_r2": "R² for length",
            "purity": "neighbours alike",
        },
    )
    maps = {name: cache(partial(_flattened, vectors[name])) for name in networks}
    report.figure(
        "embeddings",
        partial(_draw, maps, successes, steps.lengths),
        "Each dot is a dialogue, placed by t-SNE so that those with like embeddings lie together. "
        "In a useful embedding, the colours keep apart.",
        title="Maps of the embeddings",
    )


def embedding_scores(points: Floats, successes: Bools, lengths: Ints) -> dict[str, float]:
    """A useless embedding scores about 0.5 in AUC and purity, and 0 in R²."""
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import scale

    scaled, probe = scale(points), LogisticRegression(C=0.1, max_iter=1000)
    neighbours = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(points).kneighbors()[1]
    alike = (successes[neighbours] == successes[:, None]).mean(axis=1)
    return {
        "success_auc": float(cross_val_score(probe, scaled, successes, scoring="roc_auc").mean()),
        "length_r2": float(cross_val_score(Ridge(), scaled, lengths).mean()),
        "purity": float((alike[successes].mean() + alike[~successes].mean()) / 2),
    }


def _flattened(points: Floats) -> Floats:
    from sklearn.manifold import TSNE

    return np.asarray(TSNE(max_iter=500, random_state=0).fit_transform(points))


def _draw(
    maps: Mapping[str, Callable[[], Floats]], successes: Bools, lengths: Ints, figure: "Figure"
) -> None:
    grid = panels(figure, 2 * len(maps), 2, subplot_kw={"xticks": [], "yticks": []})
    for left, right, name in zip(grid[::2], grid[1::2], maps, strict=True):
        x, y = maps[name]().T
        kinds = {
            kind: left.scatter(x[which], y[which], 5, colour, rasterized=True)
            for kind, which, colour in zip(_KINDS, (successes, ~successes), COLOURS, strict=False)
        }
        figure.colorbar(right.scatter(x, y, 5, lengths, rasterized=True), label="turns")
        left.set_title(f"{name}, by success")
        right.set_title(f"{name}, by length")
    legend(figure, kinds)
