"""Spaces of the old `gym` package, which is what old programs test them against."""

from typing import Any

import numpy as np

from envs.quiet import silenced

with silenced():
    import gym.spaces


def box(low: Any, high: Any) -> gym.spaces.Box:
    return gym.spaces.Box(np.asarray(low, np.float32), np.asarray(high, np.float32))


def uniform_box(shape: Any, low: float, high: float) -> gym.spaces.Box:
    return box(np.full(shape, low), np.full(shape, high))


def is_box(space: Any) -> bool:
    return hasattr(space, "low")
