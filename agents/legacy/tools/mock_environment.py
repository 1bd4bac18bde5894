"""An environment for tests."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from agents.legacy.tools.boxes import uniform_box


class MockEnvironment:
    """Gives random observations and rewards, and refuses a step that no environment would take.

    For each episode, `durations` has the length drawn for it and `steps` the steps taken so far.
    """

    def __init__(
        self,
        observ_shape: Sequence[int],
        action_shape: Sequence[int],
        min_duration: int,
        max_duration: int,
    ) -> None:
        self.observation_space = uniform_box(observ_shape, 0, 1)
        self.action_space = uniform_box(action_shape, 0, 1)
        self.durations: list[int] = []
        self.steps: list[int] = []
        self._duration_range = min_duration, max_duration
        self._random = np.random.default_rng(0)

    @property
    def unwrapped(self) -> Self:
        return self

    def reset(self) -> np.ndarray:
        self.durations.append(int(self._random.integers(*self._duration_range, endpoint=True)))
        self.steps.append(0)
        return self._random.random(self.observation_space.shape)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, dict[str, Any]]:
        assert self.action_space.contains(action), f"{action} is outside the action space."
        assert self.steps[-1] < self.durations[-1], "The episode is over."
        self.steps[-1] += 1
        observ = self._random.random(self.observation_space.shape)
        return observ, self._random.uniform(-1, 1), self.steps[-1] == self.durations[-1], {}
