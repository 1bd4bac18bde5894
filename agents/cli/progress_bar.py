"""Shows a run's progress: a bar on a terminal, plain lines elsewhere."""

import sys
import time

from tqdm import tqdm

from agents.training.progress import Progress

_FIRST_LINE_SECONDS = 2
_LINE_SECONDS = 10


class Display:
    """A callback for training."""

    def __init__(self, total: int) -> None:
        self.has_begun = False
        self._total = total
        self._bar: tqdm | None = None
        self._next_line: float | None = None

    def __call__(self, progress: Progress) -> None:
        self.has_begun = True
        if progress.steps_per_second:
            (self._show_bar if sys.stderr.isatty() else self._show_line)(progress)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _show_bar(self, progress: Progress) -> None:
        if self._bar is None:
            layout = "{percentage:3.0f}% |{bar}| {desc}"
            self._bar = tqdm(total=self._total, bar_format=layout, dynamic_ncols=True, miniters=0)
        self._bar.set_description_str(describe(progress, self._total), refresh=False)
        self._bar.update(min(progress.step + progress.collecting, self._total) - self._bar.n)
        if progress.step >= self._total:
            self.close()

    def _show_line(self, progress: Progress) -> None:
        now = time.monotonic()
        self._next_line = self._next_line or now + _FIRST_LINE_SECONDS
        if now >= self._next_line or progress.step >= self._total:
            print(describe(progress, self._total), flush=True)
            self._next_line = now + _LINE_SECONDS


def describe(progress: Progress, total: int) -> str:
    speed, step = progress.steps_per_second, progress.step + progress.collecting
    parts = [f"step {step:,}", f"{speed:,.0f} steps/s"]
    for name, score in (("score", progress.train_score), ("eval", progress.eval_score)):
        if score is not None:
            parts.append(f"{name} {score:.{2 if abs(score) < 100 else 0}f}")
    return ", ".join([*parts, f"{tqdm.format_interval(max(total - step, 0) / speed)} left"])
