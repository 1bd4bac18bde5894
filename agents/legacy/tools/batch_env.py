"""Old-style environments that a program has made itself, as one batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np


class BatchEnv:
    """Unless `blocking`, the environments are `ExternalProcess`es and run at the same time."""

    def __init__(self, envs: Sequence[Any], blocking: bool) -> None:
        self._envs, self._blocking = envs, blocking
        for space in ("observation_space", "action_space"):
            if any(getattr(env, space) != getattr(envs[0], space) for env in envs):
                raise ValueError(f"The environments of a batch differ in their {space}.")

    def __len__(self) -> int:
        return len(self._envs)

    def __getitem__(self, index: int) -> Any:
        return self._envs[index]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._envs[0], name)

    def step(self, action: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[Any, ...]]:
        pairs = list(zip(self._envs, action, strict=True))
        for index, (env, each) in enumerate(pairs):
            if not env.action_space.contains(each):
                raise ValueError(f"The action {each} of agent {index} is outside its space.")
        transitions = self._gather([(env.step, each) for env, each in pairs])
        observ, reward, done, info = zip(*transitions, strict=True)
        return np.stack(observ), np.stack(reward), np.stack(done), info

    def reset(self, indices: Any = None) -> np.ndarray:
        chosen = range(len(self)) if indices is None else indices
        return np.stack(self._gather([(self._envs[index].reset,) for index in chosen]))

    def close(self) -> None:
        for env in self._envs:
            if hasattr(env, "close"):
                env.close()

    def _gather(self, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        if self._blocking:
            return [method(*args) for method, *args in calls]
        pending = [method(*args, blocking=False) for method, *args in calls]
        return [wait() for wait in pending]
