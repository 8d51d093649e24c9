"""The one style in which every figure is drawn."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dialgym.experiments.statistics import Estimate, mean_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

#: Draws on an empty figure, of either width: `axes = figure.subplots()` or `panels`, and so on.
Drawing: TypeAlias = Callable[["Figure"], object]

#: The widths, in inches, at which a figure is drawn so that its text can be read on each screen.
DESK, PHONE = 7.5, 3.5

#: Okabe and Ito's colours, which colour-blind readers can tell apart, and grey for yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#999999")

_HEIGHT, _LINE = 2.8, 0.155  # Of a panel and of a line of text, in inches.
_LETTERS_AN_INCH = 13
_NOT_IN_XML = bytes(set(range(32)) - set(b"\t\n\r"))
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
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.06,
    "font.size": 9,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "svg.fonttype": "none",  # The browser sets the text, in any script.
    "svg.hashsalt": "dialgym",
    "text.parse_math": False,  # Labels may be users' text.
    "xtick.color": "#444444",
    "ytick.color": "#444444",
}


def images(draw: Drawing, width: float, kinds: Iterable[str]) -> dict[str, bytes]:
    """A figure of this width, as each kind of file. Matplotlib's own state is left alone.

    Mathtext is off, so give a logarithmic axis its ticks with `log_axis`.
    """
    from matplotlib import rcsetup, style
    from matplotlib.figure import Figure

    cycle = rcsetup.cycler(linestyle=_DASHES) * rcsetup.cycler(color=COLOURS)
    with style.context(["default", _STYLE | {"axes.prop_cycle": cycle}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, _HEIGHT), dpi=130, layout="constrained")
        draw(figure)
        found = {}
        for kind in kinds:
            figure.savefig(image := io.BytesIO(), format=kind, metadata=_UNDATED[kind])
            figure.set_layout_engine(None)  # Laying out is most of the work, and is done.
            found[kind] = image.getvalue().translate(None, _NOT_IN_XML if kind == "svg" else b"")
    return found


def on_phone(figure: "Figure") -> bool:
    return bool(figure.get_figwidth() == PHONE)


def panels(
    figure: "Figure", count: int, columns: int, height: float = _HEIGHT, **shared: Any
) -> list["Axes"]:
    """So many panels of this height, in rows of `columns`; on a phone, one under another."""
    columns = 1 if on_phone(figure) else min(columns, count)
    rows = math.ceil(count / columns)
    figure.set_figheight(rows * height)
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def wrapped(words: str, inches: float) -> str:
    return textwrap.fill(words, int(inches * _LETTERS_AN_INCH), max_lines=4, placeholder=" …")


def legend(figure: "Figure", entries: Mapping[str, Any]) -> None:
    """Name these lines above all panels, in as many columns as fit."""
    names = [wrapped(name, figure.get_figwidth() - 0.7) for name in entries]
    widest = 0.6 + max(map(len, names)) / _LETTERS_AN_INCH
    columns = max(1, int(figure.get_figwidth() / widest))
    lines = math.ceil(sum(1 + name.count("\n") for name in names) / columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * lines)
    figure.legend(entries.values(), names, loc="outside upper left", ncols=columns)


def percent(axis: "Axis") -> None:
    """Show an axis of shares as percentages, as the tables do."""
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 4):zg}%")


def line_style(number: int) -> dict[str, str]:
    """The look of the nth line, for keeping a method's look the same from panel to panel."""
    dashes, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[dashes % len(_DASHES)]}


def band(
    axes: "Axes",
    x: ArrayLike,
    runs: ArrayLike,
    possible: tuple[float, float] = (-math.inf, math.inf),
    **style: Any,
) -> "Line2D":
    """Plot the mean of several runs [seeds, len(x)] as a line, inside its 95% interval.

    NaN is a run that is missing. The interval is cut off at the values that are `possible`.
    """
    values = np.asarray(runs, dtype=np.float64)
    estimates = [mean_interval(y[~np.isnan(y)]).within(*possible) for y in values.T]
    mean, low, high = np.transpose(estimates)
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
    """Plot named estimates one under another, each as a dot on its interval.

    The figure grows as tall as they need. A phone has each name above its dot, not beside it.
    """
    figure: Any = axes.figure
    above = on_phone(figure)
    names = [wrapped(name, PHONE if above else 0.45 * DESK) for name in estimates]
    heights = np.array([name.count("\n") + (2.3 if above else 1.6) for name in names])  # In lines.
    rows = heights.cumsum() - (0.7 if above else heights / 2)
    means, lows, highs = np.array(list(estimates.values())).T
    (dots,) = axes.plot(means, rows, "o", **style)
    axes.hlines(rows, lows, highs, color=dots.get_color())
    axes.set_ylim(heights.sum(), 0)
    if above:
        axes.set_yticks(rows, [""] * len(rows))
        axes.tick_params(left=False)
        axes.spines.left.set_visible(False)
        box, left = {"facecolor": "white", "linewidth": 0, "pad": 0.5}, axes.get_yaxis_transform()
        for row, name in zip(rows - 0.35, names, strict=True):
            axes.text(0, row, name, transform=left, va="bottom", bbox=box, in_layout=False)
    else:
        axes.set_yticks(rows, names)
    stacked = len(figure.axes) if above else 1
    figure.set_figheight(stacked * (0.6 + _LINE * heights.sum()))


def log_axis(axes: "Axes", ticks: Sequence[float]) -> None:
    """Make the x axis logarithmic, with these ticks as plain numbers."""
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.minorticks_off()
