"""Shows a run's progress: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Iterable

from tqdm import tqdm

from agents.training.progress import Progress

_FIRST_LINE_SECONDS = 2
_LINE_SECONDS = 10


def show(updates: Iterable[Progress], total: int) -> None:
    timed = (progress for progress in updates if progress.steps_per_second)
    (_show_bar if sys.stderr.isatty() else _show_lines)(timed, total)


def _show_bar(updates: Iterable[Progress], total: int) -> None:
    layout = "{percentage:3.0f}% |{bar}| {desc}"
    with tqdm(total=total, bar_format=layout, dynamic_ncols=True, miniters=0) as bar:
        for progress in updates:
            bar.set_description_str(describe(progress, total), refresh=False)
            bar.update(min(progress.step, total) - bar.n)


def _show_lines(updates: Iterable[Progress], total: int) -> None:
    next_line = time.monotonic() + _FIRST_LINE_SECONDS
    for progress in updates:
        if time.monotonic() >= next_line or progress.step >= total:
            print(describe(progress, total), flush=True)
            next_line = time.monotonic() + _LINE_SECONDS


def describe(progress: Progress, total: int) -> str:
    speed = progress.steps_per_second
    parts = [f"step {progress.step:,}", f"{speed:,.0f} steps/s"]
    for name, score in (("score", progress.train_score), ("eval", progress.eval_score)):
        if score is not None:
            parts.append(f"{name} {score:.{2 if abs(score) < 100 else 0}f}")
    return ", ".join(
        [*parts, f"{tqdm.format_interval(max(total - progress.step, 0) / speed)} left"]
    )
