"""A policy's description, which policy.json holds, as the arrays that other formats need."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

_LARGEST = float(np.finfo(np.float32).max)


@dataclasses.dataclass(frozen=True)
class Choices:
    """The outputs are logits, `counts[i]` of them for the action's i-th number."""

    shape: tuple[int, ...]
    counts: list[int]
    starts: np.ndarray

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclasses.dataclass(frozen=True)
class ActionMap:
    """An action is `output * radius + center`, held between `least` and `most`. All are finite."""

    shape: tuple[int, ...]
    tanh: bool  # Whether the output goes through tanh first.
    center: np.ndarray
    radius: np.ndarray
    least: np.ndarray
    most: np.ndarray

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Parts:
    """The memory is the earlier frames, oldest first, and then the recurrent state."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        observ, normalizer = description["observation"], description["normalizer"]
        self.observ_shape = tuple(observ["shape"])
        self.center, self.radius = (np.array(observ[key], float) for key in ("center", "radius"))
        self.scales_observ = bool(self.center.any() or (self.radius != 1).any())
        self.mean, self.std = (np.array(normalizer[key], np.float32) for key in ("mean", "std"))
        self.clip = float(normalizer["clip"])
        network = description["network"]
        self.activation, self.hidden = network["activation"], network["hidden"]
        self.gru, self.output = network["gru"], network["output"]
        self.action = action_part(description["action"])
        self.observ_size, self.input_size = self.center.size, self.mean.size
        self.history_size = self.input_size - self.observ_size
        self.state_size = len(self.gru["candidate"]["biases"]) if self.gru else 0
        self.memory_size = self.history_size + self.state_size


def action_part(action: Mapping[str, Any]) -> Choices | ActionMap:
    if action["type"] == "discrete":
        return Choices((), [action["count"]], np.array([action["start"]], np.int32))
    low = [-_LARGEST if bound is None else bound for bound in action["low"]]
    high = [_LARGEST if bound is None else bound for bound in action["high"]]
    least, most = np.sort([low, high], 0).clip(-_LARGEST, _LARGEST).astype(np.float32)
    center, radius = (np.array(action[key], np.float32) for key in ("center", "radius"))
    return ActionMap(tuple(action["shape"]), action["tanh"], center, radius, least, most)
