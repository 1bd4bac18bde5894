"""An environment's spaces as plain data, and the map between its units and the network's."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.compat.old_gym import convert_space
from envs.errors import EnvError

# Many environments write the largest float32 where they mean no bound.
_UNBOUNDED = 1e30


class Range:
    """Maps a box to [-1, 1] if all its bounds are finite, and leaves it alone if not."""

    def __init__(self, low: Any, high: Any) -> None:
        self.low, self.high = np.asarray(low, np.float64), np.asarray(high, np.float64)
        self.bounded = bool((np.abs([self.low, self.high]) < _UNBOUNDED).all())
        self.center, self.radius = np.zeros_like(self.low), np.ones_like(self.low)
        if self.bounded:
            self.center = (self.high + self.low) / 2
            self.radius = np.where(self.high > self.low, (self.high - self.low) / 2, 1.0)

    def normalize(self, value: Any) -> np.ndarray:
        return (value - self.center) / self.radius

    def denormalize(self, value: Any) -> np.ndarray:
        """The inverse of `normalize`, clipped to the box."""
        return np.minimum(np.maximum(value * self.radius + self.center, self.low), self.high)


@dataclasses.dataclass(frozen=True)
class Spaces:
    """Observations as one box, and actions as a box or as `action_count` choices."""

    observ: Range
    action: Range | None
    action_count: int = 0
    action_start: int = 0
    # Unless observations are a Box, each entry's keys and, if it is discrete, its count and start.
    observ_entries: tuple[tuple[tuple[str, ...], int, int], ...] = ()

    @classmethod
    def of(cls, observation_space: gymnasium.Space, action_space: gymnasium.Space) -> Self:
        # A half-ported Gymnasium environment may still have the spaces of gym.
        box, action_space = convert_space(observation_space), convert_space(action_space)
        entries = () if isinstance(box, spaces.Box) else _entries(box, ())
        if not isinstance(box, spaces.Box):
            box = spaces.flatten_space(box)
        assert isinstance(box, spaces.Box)
        observ = Range(box.low, box.high)
        if isinstance(action_space, spaces.Discrete):
            return cls(observ, None, int(action_space.n), int(action_space.start), entries)
        if isinstance(action_space, spaces.Box):
            if not np.issubdtype(action_space.dtype, np.floating):
                raise EnvError(
                    f"The action space Box of {action_space.dtype} is not supported: "
                    "use a Box of floats, or Discrete."
                )
            return cls(observ, Range(action_space.low, action_space.high), 0, 0, entries)
        raise EnvError(
            f"The action space {type(action_space).__name__} is not supported: use Box or Discrete."
        )

    @property
    def observ_size(self) -> int:
        return self.observ.low.size

    @property
    def action_size(self) -> int:
        """How many numbers the policy puts out: one per dimension or per choice."""
        return self.action.low.size if self.action else self.action_count

    @property
    def normalized(self) -> tuple[gymnasium.Space, gymnasium.Space]:
        """The observation and action spaces on the network's side."""
        observ = spaces.Box(-np.inf, np.inf, self.observ.low.shape)
        if self.action is None:
            return observ, spaces.Discrete(self.action_count)
        return observ, spaces.Box(-np.inf, np.inf, self.action.low.shape)

    def flatten_observ(self, observ: Any) -> np.ndarray:
        """One observation that is not a Box's, as the vector that Gymnasium makes of it."""
        parts = []
        for keys, count, start in self.observ_entries:
            value = functools.reduce(lambda parent, key: parent[key], keys, observ)
            parts.append(np.arange(count) == value - start if count else np.ravel(value))
        return np.concatenate(parts, dtype=np.float64)

    def env_action(self, action: np.ndarray) -> np.ndarray:
        """A batch of the network's actions, in the environment's units."""
        if self.action is None:
            return action + self.action_start
        action = action.reshape(len(action), *self.action.low.shape)
        return self.action.denormalize(action).astype(np.float32)

    def to_data(self) -> dict[str, Any]:
        boxes = {"observ": self.observ, "action": self.action}
        return vars(self) | {
            name: box and {"low": box.low.tolist(), "high": box.high.tolist()}
            for name, box in boxes.items()
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            Range(**data["observ"]),
            data["action"] and Range(**data["action"]),
            data["action_count"],
            data["action_start"],
            tuple((tuple(keys), count, start) for keys, count, start in data["observ_entries"]),
        )


def _entries(
    space: gymnasium.Space, keys: tuple[Any, ...]
) -> tuple[tuple[tuple[str, ...], int, int], ...]:
    if isinstance(space, spaces.Dict) and len(space):
        return tuple(entry for key in space for entry in _entries(space[key], (*keys, key)))
    if isinstance(space, spaces.Discrete):
        return ((keys, int(space.n), int(space.start)),)
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return ((keys, 0, 0),)
    raise EnvError(
        f"The observation space {type(space).__name__} is not supported: "
        "use Box, Discrete, MultiBinary or a Dict of them."
    )
