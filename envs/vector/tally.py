"""Adds up an episode: its score, its length and the numbers in its steps' `info`."""

import collections
import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

_PASSED_OVER = ("TimeLimit.truncated",)  # Old gym's way to tell an ending, and no metric.
_SUCCESS = "is_success"  # A truth value, though many tasks give it as a number.


class Tally:
    """Numbers are averaged over the steps that have them. Truth values are the last step's."""

    __slots__ = ("counts", "exempt", "leap", "length", "score", "sums", "truths")

    def __init__(self) -> None:
        self.score = 0.0
        self.length = 0
        self.leap: str | None = None  # Describes a number far beyond all earlier ones, if any was.
        self.sums: dict[str, float] = collections.defaultdict(float)
        self.counts: dict[str, int] = collections.defaultdict(int)
        self.truths: dict[str, bool] = {}
        self.exempt: tuple[str, ...] = ()  # The last step's names with None, which do not apply.

    def add(self, reward: float, info: Any, is_last: bool) -> None:
        self.score += reward
        self.length += 1
        if not (type(info) is dict or isinstance(info, Mapping)):
            return
        sums, counts, isfinite = self.sums, self.counts, math.isfinite  # This loop is hot.
        if is_last:
            self.exempt = tuple(str(name) for name, value in info.items() if value is None)
        for name, value in info.items():
            kind = type(value)
            if name == _SUCCESS:
                with contextlib.suppress(TypeError, ValueError):
                    self.truths[name] = is_last and bool(np.all(np.asarray(value, float) >= 0.5))
                continue
            if kind is not float:
                if kind is tuple or (kind is bool and not is_last):  # Common, so tested first.
                    continue
                value = _plain(value)
                if type(value) is bool and is_last and name not in _PASSED_OVER:
                    self.truths[str(name)] = value
                if type(value) is not float:
                    continue
            if isfinite(value):
                sums[name] += value
                counts[name] += 1

    @property
    def metrics(self) -> dict[str, float]:
        return task_metrics([self])


def complete_truths(episodes: Sequence[Tally], known: set[str]) -> None:
    """Makes false what an episode leaves out, since many tasks report only what has happened.

    `known` holds the names of earlier episodes' truth values, and gains those of these.
    """
    known.update(name for episode in episodes for name in episode.truths)
    for episode in episodes:
        missing = known.difference(episode.sums, episode.exempt)
        episode.truths = dict.fromkeys(sorted(missing), False) | episode.truths


def task_metrics(episodes: Iterable[Tally]) -> dict[str, float]:
    """By name, the mean of a number over all steps, or of a truth value over the episodes."""
    sums: dict[str, float] = collections.defaultdict(float)
    counts: dict[str, int] = collections.defaultdict(int)
    for episode in episodes:
        for name, total in episode.sums.items():
            sums[str(name)] += total
            counts[str(name)] += episode.counts[name]
        for name, truth in episode.truths.items():
            sums[name] += truth
            counts[name] += 1
    return {name: total / counts[name] for name, total in sums.items()}


def _plain(value: Any) -> bool | float | None:
    if isinstance(value, np.generic | np.ndarray) and not value.shape:
        value = value.item()
    if isinstance(value, bool):
        return value
    return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else None
