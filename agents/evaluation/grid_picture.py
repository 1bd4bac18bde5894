"""Draws a grid's metrics: curves over one setting, or heat maps over several."""

import math
import textwrap
from collections.abc import Sequence

import matplotlib
import numpy as np
from absl import logging
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agents.evaluation.tables import Measured, metric_names, printable, short_keys

_COLUMNS = 3
_MOST_PANELS = 24
_MOST_TICKS = 20
_MOST_FIGURES_A_SIDE = 10
_LARGEST = 1e300  # Matplotlib's axes overflow beyond it.


def draw(measured: Measured, title: str) -> Figure:
    """A panel per metric."""
    keys = list(measured[0][0].typed)
    varied = [key for key in keys if len({cell.typed[key] for cell, _ in measured}) > 1] or keys[:1]
    names = metric_names(measured)
    if len(names) > _MOST_PANELS:
        logging.warning("The picture has the first %d of %d metrics.", _MOST_PANELS, len(names))
        names = names[:_MOST_PANELS]
    columns = 2 if len(names) == 4 else min(len(names), _COLUMNS)
    rows = math.ceil(len(names) / columns)
    # A user's text stays text, whatever dollar signs it has.
    with matplotlib.rc_context({"text.parse_math": False, "axes.formatter.useoffset": False}):
        figure = Figure((4.6 * columns, 3.3 * rows + 0.4), dpi=110, layout="constrained")
        figure.suptitle(textwrap.fill(printable(title), 50 * columns))
        for index, name in enumerate(names, 1):
            axes = figure.add_subplot(rows, columns, index)
            axes.set_title(shortened(name))
            missing = (None, None, None)
            found = np.array([result.metrics.get(name, missing) for _, result in measured], float)
            found[~(np.abs(found) < _LARGEST)] = np.nan
            (_curve if len(varied) == 1 else _heat_map)(axes, measured, varied, found)
    return figure


def shortened(text: str, most: int = 40) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _curve(axes: Axes, measured: Measured, keys: Sequence[str], found: np.ndarray) -> None:
    (key,) = keys
    values = [cell.settings[key] for cell, _ in measured]
    is_numeric = all(type(value) in (int, float) and abs(value) < _LARGEST for value in values)
    x = np.array(values, float) if is_numeric else np.arange(len(values))
    order = np.argsort(x)
    mean, low, high = found[order].T
    style = "o-" if is_numeric else "o"
    axes.errorbar(x[order], mean, (mean - low, high - mean), fmt=style, markersize=4, capsize=3)
    if not is_numeric:
        _label(axes, "x", [cell.typed[key] for cell, _ in measured])
        axes.set_xlim(-0.5, len(x) - 0.5)
    axes.set_xlabel(shortened(short_keys(keys)[key]))
    axes.grid(alpha=0.3)


def _heat_map(axes: Axes, measured: Measured, keys: Sequence[str], found: np.ndarray) -> None:
    """The last key runs across. Each combination of the others is a row."""
    *upward, across = keys
    places = [
        (", ".join(cell.typed[key] for key in upward), cell.typed[across]) for cell, _ in measured
    ]
    rows, columns = (list(dict.fromkeys(side)) for side in zip(*places, strict=True))
    means = np.full((len(rows), len(columns)), np.nan)
    for (row, column), mean in zip(places, found[:, 0], strict=True):
        means[rows.index(row), columns.index(column)] = mean
    image = axes.imshow(means, origin="lower", aspect="auto", interpolation="nearest")
    axes.figure.colorbar(image)
    if max(means.shape) <= _MOST_FIGURES_A_SIDE:
        size = "small" if len(columns) <= 5 else "xx-small"
        for y, x in np.argwhere(np.isfinite(means)):
            value = means[y, x]
            color = "black" if np.asarray(image.norm(value)) > 0.6 else "white"
            text = f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
            axes.text(x, y, text, ha="center", va="center", color=color, size=size)
    short = short_keys(keys)
    _label(axes, "x", columns)
    _label(axes, "y", rows)
    axes.set_xlabel(shortened(short[across]))
    axes.set_ylabel(shortened(", ".join(short[key] for key in upward)))


def _label(axes: Axes, side: str, texts: Sequence[str]) -> None:
    places = range(0, len(texts), math.ceil(len(texts) / _MOST_TICKS))
    labels = [shortened(texts[place], 24) for place in places]
    if side == "y":
        axes.set_yticks(places, labels)
    elif len(labels) * max(map(len, labels)) > 32:
        axes.set_xticks(places, labels, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(places, labels)
