"""Shows a run's progress: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Iterable

from tqdm import tqdm

from agents.training.progress import Progress

_LINE_SECONDS = 10


def show(updates: Iterable[Progress], total: int) -> None:
    if sys.stderr.isatty():
        layout = "{percentage:3.0f}% |{bar}| {desc}"
        with tqdm(total=total, bar_format=layout, dynamic_ncols=True, miniters=0, delay=0.1) as bar:
            for progress in updates:
                if progress.steps_per_second:
                    bar.set_description_str(_describe(progress, total), refresh=False)
                    bar.update(min(progress.step, total) - bar.n)
        return
    shown = -float("inf")
    for progress in updates:
        due = time.monotonic() - shown >= _LINE_SECONDS or progress.step >= total
        if progress.steps_per_second and due:
            print(_describe(progress, total), flush=True)
            shown = time.monotonic()


def _describe(progress: Progress, total: int) -> str:
    speed = progress.steps_per_second
    parts = [f"step {progress.step:,}", f"{speed:,.0f} steps/s"]
    for name, score in (("score", progress.train_score), ("eval", progress.eval_score)):
        if score is not None:
            parts.append(f"{name} {score:.{2 if abs(score) < 100 else 0}f}")
    return ", ".join(
        [*parts, f"{tqdm.format_interval(max(total - progress.step, 0) / speed)} left"]
    )
