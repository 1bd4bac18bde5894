"""Means over episodes, with 95% confidence intervals."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from envs.vector.tally import Tally, task_metrics

OWN_NAMES = ("score", "length")
_TAIL = 0.025


class Estimate(NamedTuple):
    """A mean and its 95% interval. One episode gives a number no interval, and both are None."""

    mean: float
    low: float | None
    high: float | None


def estimates(episodes: Sequence[Tally]) -> dict[str, Estimate]:
    """`score`, `length`, and the task's metrics with the means that training would report."""
    once = [1] * len(episodes)
    found = {
        "score": of_ratio([episode.score for episode in episodes], once),
        "length": of_ratio([episode.length for episode in episodes], once),
    }
    totals = [_totals(episode) for episode in episodes]
    numbers = {str(name) for episode in episodes for name in episode.sums}
    for name, shown in shown_names(task_metrics(episodes)).items():
        sums, counts = zip(*(each[name] for each in totals if name in each), strict=True)
        found[shown] = (
            of_ratio(sums, counts) if name in numbers else of_share(int(sum(sums)), len(sums))
        )
    return found


def shown_names(names: Collection[str], reserved: Iterable[str] = OWN_NAMES) -> dict[str, str]:
    """A task's metric goes without its prefix, unless it would then hide one of ours."""
    shown = {name: name for name in sorted(names)}
    for name in shown.keys() & reserved:
        while shown[name] in names:
            shown[name] = f"task/{shown[name]}"
    return shown


def of_ratio(sums: Sequence[float], counts: Sequence[int]) -> Estimate:
    """The mean over all steps, from each episode's sum and count.

    The steps of an episode are not independent, so the standard error is the jackknife's, which
    leaves out one episode at a time. With equal counts this is exactly Student's interval.
    """
    total, count, size = sum(sums), sum(counts), len(sums)
    mean = total / count
    if size == 1 or not math.isfinite(mean):
        return Estimate(mean, None, None)
    weights = np.array(counts)
    shifts = (mean * weights - np.array(sums)) / (count - weights)
    error = math.hypot(*(shifts - shifts.mean())) * math.sqrt((size - 1) / size)
    margin = float(special.stdtrit(size - 1, 1 - _TAIL)) * error
    return Estimate(mean, mean - margin, mean + margin)


def of_share(hits: int, size: int) -> Estimate:
    """Clopper and Pearson's interval, which holds for few episodes and for shares of 0 and 1."""
    misses = size - hits
    low = special.betaincinv(hits, misses + 1, _TAIL) if hits else 0
    high = special.betaincinv(hits + 1, misses, 1 - _TAIL) if misses else 1
    return Estimate(hits / size, float(low), float(high))


def _totals(episode: Tally) -> dict[str, tuple[float, int]]:
    totals = {str(name): (total, episode.counts[name]) for name, total in episode.sums.items()}
    for name, truth in episode.truths.items():
        total, count = totals.get(name, (0.0, 0))
        totals[name] = total + truth, count + 1
    return totals
