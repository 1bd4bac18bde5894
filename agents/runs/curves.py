"""Draws learning curves from the `metrics.csv` of runs."""

import collections
import dataclasses
import json
import math
import os
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from absl import logging
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from agents.runs import metrics
from agents.runs.errors import RunError, writing_to
from agents.runs.files import replacing, without_folders
from agents.runs.folder import CONFIG_NAME, plain_name
from agents.runs.opening import open_run
from configs import Config, kept_files
from configs.errors import nearest

_SUFFIXES = (".png", ".svg", ".pdf")
_COLUMNS_OF_PANELS = 3
_LINE_STYLES = ("-", "--", ":", "-.")
_COLORS = 10
_MAX_LABEL = 70
# Runs that differ only in these are seeds of one config.
_INCIDENTAL = (
    "seed",
    "use_gpu",
    "eval_video",
    "weight_summaries",
    "checkpoint_seconds",
    "keep_checkpoints",
    "worker_timeout",
)


@dataclasses.dataclass(frozen=True)
class _Curve:
    name: str
    settings: dict[str, Any]
    x: np.ndarray
    values: np.ndarray


def find_runs(paths: Iterable[Path]) -> list[Path]:
    """The run folders at or below `paths`, each once."""
    runs = []
    for path in paths:
        found = sorted(file.parent for file in path.rglob(metrics.FILE_NAME))
        found = [folder for folder in found if (folder / CONFIG_NAME).is_file()]
        if not found:
            open_run(path)  # Says what is wrong with anything that is not a run.
            raise RunError(f"{path} has no {metrics.FILE_NAME}. The original's runs have none.")
        runs += [folder.resolve() for folder in found]
    return list(dict.fromkeys(runs))


def draw(
    runs: Iterable[Path],
    x: Literal["steps", "time"] = "steps",
    phase: Literal["train", "eval"] = "train",
    names: Mapping[Path, str] | None = None,
    y: str = "mean_score",
) -> Figure:
    """Column `y`, in a panel per environment and a line per config. `names` rename the runs."""
    panels: dict[str, dict[str, list[_Curve]]] = {}
    tables = {run: metrics.rows(run) for run in runs}
    y = _column(y, [row for rows in tables.values() for row in rows])
    quantity = "score" if y == "mean_score" else y
    unscored = []
    for run, table in tables.items():
        in_phase = [row for row in table if row["phase"] == phase]
        curve = _curve(
            run, in_phase, "step" if x == "steps" else "seconds", y, (names or {}).get(run)
        )
        if not curve.x.size:
            unscored.append(run)
            continue
        configs = panels.setdefault(curve.settings["env"], {})
        configs.setdefault(json.dumps(curve.settings, sort_keys=True), []).append(curve)
    if not panels:
        wanted = "a score" if y == "mean_score" else f"a value of {y}"
        raise RunError(f"No run has {wanted} in the {phase} phase yet.")
    for run in unscored:
        logging.warning("%s has no %s in the %s phase yet.", run, quantity, phase)
    columns = min(len(panels), _COLUMNS_OF_PANELS)
    rows = math.ceil(len(panels) / columns)
    legend_rows = max(map(len, panels.values()))
    figure = Figure((6 * columns, (4 + 0.2 * legend_rows) * rows), dpi=120, layout="constrained")
    for index, (env, configs) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set_title(env, parse_math=False)
        label = f"{'Training' if phase == 'train' else 'Evaluation'} {quantity}"
        axes.set_ylabel(label, parse_math=False)
        _draw_panel(axes, list(configs.values()), x)
    return figure


def save(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise RunError(f"The name of the picture, {path}, must end in {' or '.join(_SUFFIXES)}.")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format=path.suffix[1:].lower())


def _column(name: str, rows: Sequence[metrics.Row]) -> str:
    """The column that `name` means. A task's metric may go without its prefix."""
    filled = (key for row in rows for key, value in row.items() if not isinstance(value, str))
    columns = dict.fromkeys(["mean_score", *filled])
    for candidate in (name, f"task/{name}", f"mean_{name}"):
        if metrics.heading(candidate) in columns:
            return metrics.heading(candidate)
    raise RunError(
        f"No run has numbers in a column '{name}'.{nearest(name, columns)} "
        f"The columns are: {', '.join(columns)}."
    )


def _curve(run: Path, rows: Sequence[metrics.Row], x: str, y: str, name: str | None) -> _Curve:
    points = {_number(row.get(x)): _number(row.get(y)) for row in rows}
    finite = sorted(point for point in points.items() if np.isfinite(point).all())
    xs, values = np.reshape(finite, (-1, 2)).T
    name = name or plain_name(run)
    name = name.encode(errors="replace").decode()  # A folder's name need not be UTF-8.
    return _Curve(name, _settings(open_run(run).config), xs, values)


def _number(cell: float | str | None) -> float:
    return math.nan if cell is None or isinstance(cell, str) else cell


def _settings(config: Config) -> dict[str, Any]:
    settings = config.model_dump(mode="json", exclude={*_INCIDENTAL, "env_args"})
    if config.lr_schedule == "constant":  # Then a longer run is the shorter one continued.
        settings["steps"] = None
    for key in ("env", "network"):  # The same file may lie elsewhere on another machine.
        if ".py:" in settings[key]:
            settings[key] = Path(settings[key]).name
    arguments = kept_files.relative(config.env_args)
    return settings | {f"env_args.{key}": value for key, value in arguments.items()}


def _draw_panel(axes: Axes, configs: Sequence[Sequence[_Curve]], x: str) -> None:
    unit = 1
    if x == "steps":
        axes.set_xlabel("Steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    else:
        end = max(curve.x[-1] for seeds in configs for curve in seeds)
        unit, name = (3600, "Hours") if end > 10_800 else (60, "Minutes")
        axes.set_xlabel(f"{name} of training")
    for index, seeds in enumerate(configs):
        grid, low, median, high = _spread(seeds)
        color, style = f"C{index % _COLORS}", _LINE_STYLES[index // _COLORS % len(_LINE_STYLES)]
        marker = "o" if min(curve.x.size for curve in seeds) == 1 else ""
        axes.plot(grid / unit, median, color=color, linestyle=style, marker=marker)
        if len(seeds) > 1:
            axes.fill_between(grid / unit, low, high, color=color, alpha=0.2, linewidth=0)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    legend = axes.legend(
        axes.lines,
        [""] * len(configs),
        loc="upper left",
        bbox_to_anchor=(0, -0.15),
        frameon=False,
        fontsize="small",
    )
    # Set afterwards, since Matplotlib reads meaning into a label's underscores and dollars.
    for text, label in zip(legend.get_texts(), _labels(configs), strict=True):
        text.set(text=textwrap.fill(label, _MAX_LABEL), parse_math=False)


def _spread(seeds: Sequence[_Curve]) -> tuple[np.ndarray, ...]:
    """The x values, and the lowest, median and highest score of the seeds that reach them."""
    grid = np.unique(np.concatenate([curve.x for curve in seeds]))
    scores = np.array([np.interp(grid, each.x, each.values, np.nan, np.nan) for each in seeds])
    # A seed that stopped early should not cut the curve short, nor the last one pose as all.
    counts = np.isfinite(scores).sum(0)
    kept = counts > counts.max() / 2
    return grid[kept], *np.nanquantile(scores[:, kept], [0, 0.5, 1], axis=0)


def _labels(configs: Sequence[Sequence[_Curve]]) -> list[str]:
    """Each config's name, with the settings that tell it from others of that name."""
    names = [_common_name([curve.name for curve in seeds]) for seeds in configs]
    namesakes = collections.defaultdict(list)
    for name, seeds in zip(names, configs, strict=True):
        # Runs started in the same second have a number added to their names.
        namesakes[re.sub(r"-\d+$", "", name)].append(seeds[0].settings)
    labels = []
    for name, seeds in zip(names, configs, strict=True):
        own, others = seeds[0].settings, namesakes[re.sub(r"-\d+$", "", name)]
        telling = [key for key in own if any(other.get(key) != own[key] for other in others)]
        parts = [name, *(f"{key}={own[key]}" for key in telling)]
        labels.append(" ".join(parts) + (f" ({len(seeds)} runs)" if len(seeds) > 1 else ""))
    return without_folders(labels)


def _common_name(names: list[str]) -> str:
    if len(set(names)) == 1:
        return names[0]
    # Without what numbers the seeds: "hopper" for hopper-seed1 and hopper-seed2.
    stem = os.path.commonprefix(names)  # noqa: RUF071 (these are not paths)
    return re.sub(r"[-_ ]+(seed[-_=]?|s)?\d*$", "", stem) or min(names)
