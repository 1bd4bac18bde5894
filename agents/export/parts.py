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
        self.encoders, self.frame_stack = (
            description.get("encoders", []),
            description["frame_stack"],
        )
        self.action = _action_part(description["action"])
        self.observ_size, self.input_size = self.center.size, self.center.size * self.frame_stack
        self.history_size = self.input_size - self.observ_size
        self.state_size = len(self.gru["candidate"]["biases"]) if self.gru else 0
        self.memory_size = self.history_size + self.state_size


def float32_bounds(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Finite bounds that are rounded inwards, so that an action stays inside a float64 box."""
    least, most = np.clip([lower, upper], -_LARGEST, _LARGEST).astype(np.float32)
    inner_least = np.where(least < lower, np.nextafter(least, most), least)
    return inner_least, np.where(most > upper, np.nextafter(most, inner_least), most)


def _action_part(action: Mapping[str, Any]) -> Choices | ActionMap:
    if action["type"] == "discrete":
        return Choices((), [action["count"]], np.array([action["start"]], np.int32))
    shape = tuple(action["shape"])
    if action["type"] == "multi_discrete":
        return Choices(shape, list(action["counts"]), np.array(action["starts"], np.int32))
    lower = np.array([-np.inf if bound is None else bound for bound in action["low"]])
    upper = np.array([np.inf if bound is None else bound for bound in action["high"]])
    center, radius = (np.array(action[key], np.float32) for key in ("center", "radius"))
    return ActionMap(shape, action["tanh"], center, radius, *float32_bounds(lower, upper))
