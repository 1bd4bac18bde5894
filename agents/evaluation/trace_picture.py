"""Draws one episode: its footfalls, reward, metrics, actions and observations over time."""

import textwrap
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from agents.evaluation.grid_picture import shortened
from agents.evaluation.recording import Trace
from agents.evaluation.tables import printable

_MOST_ROWS = 64
_INCHES_PER_PANEL = 0.45
_CLOSE_UP_STEPS = 150


def draw(trace: Trace, title: str) -> Figure:
    """Every signal has a row of its own, scaled to the range that is written at its right."""
    steps = len(trace.reward)
    edges = np.arange(steps + 1) * (trace.control_period or 1)
    unit = "Seconds" if trace.control_period else "Steps"
    outcomes = np.column_stack([trace.reward, *trace.metrics.values()])
    panels = [
        ("Reward and metrics", ["reward", *trace.metrics], outcomes, 0.34),
        ("Actions", trace.action_names, trace.action.reshape(steps, -1), 0.22),
        ("Observations", trace.observation_names, trace.observation.reshape(steps, -1), 0.18),
    ]
    # The strides of a long episode are too narrow to tell one gait from another.
    middle = max(steps - _CLOSE_UP_STEPS, 0) // 2
    spans = [("Footfalls (dark on the ground)", 0, steps)] if trace.foot_names else []
    if spans and steps > 2 * _CLOSE_UP_STEPS:
        spans.insert(0, ("Footfalls in the middle, enlarged", middle, middle + _CLOSE_UP_STEPS))
    heights = [0.2 * min(len(trace.foot_names), _MOST_ROWS) for _ in spans]
    heights += [max(inches * min(len(names), _MOST_ROWS), 0.6) for _, names, _, inches in panels]
    size = 13, sum(heights) + _INCHES_PER_PANEL * len(heights) + 0.9
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(size, dpi=110, layout="constrained")
        figure.suptitle(textwrap.fill(printable(title), 130))
        every = figure.subplots(len(heights), height_ratios=heights)
        for axes, (heading, start, end) in zip(every, spans, strict=False):
            _frame(axes, heading, trace.foot_names, edges[start : end + 1])
            _footfalls(axes, trace.contacts[start:end, :_MOST_ROWS], edges[start : end + 1])
        for axes, (heading, names, values, _) in zip(every[len(spans) :], panels, strict=True):
            _frame(axes, heading, names, edges)
            _signals(axes, values[:, :_MOST_ROWS].astype(float), edges)
        every[-1].set_xlabel(unit)
    return figure


def _frame(axes: Axes, heading: str, names: Sequence[str], edges: np.ndarray) -> None:
    if len(names) > _MOST_ROWS:
        heading += f": the first {_MOST_ROWS} of {len(names):,}"
    labels = [shortened(name, 32) for name in names[:_MOST_ROWS]]
    axes.set_title(heading, loc="left", size="medium")
    axes.set_yticks(range(len(labels)), labels, size="small")
    axes.tick_params("y", length=0)
    axes.tick_params("x", labelsize="small")
    axes.set(xlim=(edges[0], edges[-1]), ylim=(len(labels) - 0.5, -0.5))


def _footfalls(axes: Axes, contacts: np.ndarray, edges: np.ndarray) -> None:
    for row, foot in enumerate(contacts.T):
        for marked, color in ((foot == 1, "0.15"), (np.isnan(foot), "mistyrose")):
            changes = edges[np.flatnonzero(np.diff(marked, prepend=False, append=False))]
            bars = [(start, end - start) for start, end in changes.reshape(-1, 2)]
            axes.broken_barh(bars, (row - 0.35, 0.7), color=color, linewidth=0)


def _signals(axes: Axes, values: np.ndarray, edges: np.ndarray) -> None:
    lines = []
    for row, signal in enumerate(values.T):
        low, high = np.nanmin(signal), np.nanmax(signal)
        share = (signal - low) / (high - low) if high > low else signal * 0 + 0.5
        # A value lasts for its step, so that one between two gaps shows too.
        lines.append(
            np.column_stack([edges.repeat(2)[1:-1], (row + 0.42 - 0.84 * share).repeat(2)])
        )
        extent = f"{low:z.3g} to {high:z.3g}" if high > low else f"{low:z.3g}"
        axes.text(1.005, row, extent, transform=axes.get_yaxis_transform(), va="center", size=8)
    axes.add_collection(LineCollection(lines, colors=["C0", "C1", "C2"], linewidths=0.7), False)
