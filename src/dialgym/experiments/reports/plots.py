"""The one style in which every figure is drawn."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dialgym.experiments.statistics import Estimate, mean_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

#: Draws on an empty figure: `axes = figure.subplots()`, and so on.
Drawing: TypeAlias = Callable[["Figure"], object]

#: Okabe and Ito's colours, which colour-blind readers can tell apart, and grey for yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#999999")

_DASHES = ("-", "--", ":")
# The same figure is then the same file.
_UNDATED = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#888888",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "svg.hashsalt": "dialgym",
    "text.parse_math": False,  # Labels may be users' text.
    "xtick.color": "#444444",
    "ytick.color": "#444444",
}


def images(draw: Drawing, size: tuple[float, float], kinds: Sequence[str]) -> dict[str, bytes]:
    """A figure of this size in inches, as each kind of file. Matplotlib's own state is left alone.

    Mathtext is off, so give a logarithmic axis its ticks with `log_axis`.
    """
    from matplotlib import rcsetup, style
    from matplotlib.figure import Figure

    cycle = rcsetup.cycler(linestyle=_DASHES) * rcsetup.cycler(color=COLOURS)
    with style.context(["default", _STYLE | {"axes.prop_cycle": cycle}]):
        figure = Figure(size, dpi=130, layout="constrained")
        draw(figure)
        found = {}
        for kind in kinds:
            figure.savefig(image := io.BytesIO(), format=kind, metadata=_UNDATED[kind])
            figure.set_layout_engine("none")  # Laying out is most of the work, and is done.
            found[kind] = image.getvalue()
    return found


def line_style(number: int) -> dict[str, str]:
    """The look of the nth line, for keeping a method's look the same from panel to panel."""
    dashes, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[dashes % len(_DASHES)]}


def band(axes: "Axes", x: ArrayLike, runs: ArrayLike, **style: Any) -> "Line2D":
    """Plot the mean of several runs [seeds, len(x)] as a line, inside its 95% interval.

    NaN is a run that is missing.
    """
    values = np.asarray(runs, dtype=np.float64)
    mean, low, high = np.transpose([mean_interval(y[~np.isnan(y)]) for y in values.T])
    (line,) = axes.plot(x, mean, **style)
    seen = axes.dataLim.frozen()
    axes.fill_between(np.asarray(x), low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    # With two or three runs an interval dwarfs the data, so the view takes in only what occurred.
    axes.dataLim.set(seen)
    for edge in low, high:
        occurred = np.clip(edge, np.fmin.reduce(values, None), np.fmax.reduce(values, None))
        axes.update_datalim(np.column_stack([x, occurred]))
    return line


def forest(axes: "Axes", estimates: Mapping[str, Estimate], **style: Any) -> None:
    """Plot named estimates one under another, each as a dot on its interval."""
    means, lows, highs = np.array(list(estimates.values())).T
    rows = np.arange(len(estimates))
    (dots,) = axes.plot(means, rows, "o", **style)
    axes.hlines(rows, lows, highs, color=dots.get_color())
    axes.set_yticks(rows, list(estimates))
    axes.set_ylim(len(rows) - 0.5, -0.5)


def log_axis(axes: "Axes", ticks: Sequence[float]) -> None:
    """Make the x axis logarithmic, with these ticks as plain numbers."""
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.minorticks_off()
