"""The original's wrappers, for environments whose `step` returns four values.

Training itself needs none of them: `envs.vector.group` limits, maps and converts.
"""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.legacy.tools.boxes import box, is_box, uniform_box
from agents.legacy.tools.external_process import ExternalProcess as ExternalProcess
from envs.spaces import Range

Transition = tuple[Any, Any, Any, Any]


class _Wrapper:
    """Passes on whatever a subclass leaves alone. `_observe` sees every observation."""

    def __init__(self, env: Any) -> None:
        self._env = env

    def __getattr__(self, name: str) -> Any:
        if name == "_env":
            raise AttributeError(name)
        return getattr(self._env, name)

    def reset(self, **kwargs: Any) -> Any:
        return self._observe(self._env.reset(**kwargs))

    def step(self, action: Any) -> Transition:
        observ, reward, done, info = self._env.step(action)
        return self._observe(observ), reward, done, info

    def _observe(self, observ: Any) -> Any:
        return observ


class AutoReset(_Wrapper):
    """The step after an episode's last starts the next one."""

    _running = False

    def reset(self, **kwargs: Any) -> Any:
        self._running = True
        return super().reset(**kwargs)

    def step(self, action: Any) -> Transition:
        if not self._running:
            return self.reset(), 0.0, False, {}
        transition = super().step(action)
        self._running = not transition[2]
        return transition


class ActionRepeat(_Wrapper):
    """Takes each action `amount` times, and sums the rewards."""

    def __init__(self, env: Any, amount: int) -> None:
        if amount < 1:
            raise ValueError(f"amount must be at least 1, not {amount}.")
        super().__init__(env)
        self._amount = amount

    def step(self, action: Any) -> Transition:
        rewards = []
        for _ in range(self._amount):
            observ, reward, done, info = super().step(action)
            rewards.append(reward)
            if done:
                break
        return observ, sum(rewards), done, info


class RandomStart(_Wrapper):
    """Opens each episode with fewer than `max_steps` random actions."""

    def __init__(self, env: Any, max_steps: int) -> None:
        super().__init__(env)
        self._max_steps = max_steps

    def reset(self, **kwargs: Any) -> Any:
        done = True
        while done:
            observ, done = super().reset(**kwargs), False
            remaining = np.random.randint(self._max_steps)
            while remaining and not done:
                observ, _, done, _ = self.step(self.action_space.sample())
                remaining -= 1
        return observ


class FrameHistory(_Wrapper):
    """Observes the frames that lie `past_indices` steps back, or else the episode's first."""

    def __init__(self, env: Any, past_indices: Sequence[int], flatten: bool) -> None:
        if 0 not in past_indices:
            raise KeyError("past_indices needs 0, the current frame.")
        super().__init__(env)
        self._ages = list(past_indices)
        self._join: Any = np.concatenate if flatten else np.stack
        self._frames: collections.deque[Any] = collections.deque(maxlen=max(past_indices) + 1)
        space, count = env.observation_space, len(past_indices)
        self.observation_space = box(*(self._join([x] * count) for x in (space.low, space.high)))

    def reset(self, **kwargs: Any) -> Any:
        self._frames.clear()
        return super().reset(**kwargs)

    def _observe(self, observ: Any) -> np.ndarray:
        self._frames.appendleft(np.array(observ))
        oldest = len(self._frames) - 1
        return self._join([self._frames[min(age, oldest)] for age in self._ages])


class FrameDelta(_Wrapper):
    """Observes the change since the last frame, and an episode's first frame as it is."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        width = env.observation_space.high - env.observation_space.low
        self.observation_space = box(-width, width)
        self._previous: Any = 0

    def reset(self, **kwargs: Any) -> Any:
        self._previous = 0
        return super().reset(**kwargs)

    def _observe(self, observ: Any) -> np.ndarray:
        previous, self._previous = self._previous, np.array(observ)
        return self._previous - previous


class RangeNormalize(_Wrapper):
    """Maps bounded boxes to [-1, 1]. For either space, True insists on it and False skips it."""

    def __init__(self, env: Any, observ: bool | None = None, action: bool | None = None) -> None:
        super().__init__(env)
        self._observ_range = _range(env.observation_space, observ, "observation")
        self._action_range = _range(env.action_space, action, "action")
        if self._observ_range:
            self.observation_space = uniform_box(env.observation_space.shape, -1, 1)
        if self._action_range:
            self.action_space = uniform_box(env.action_space.shape, -1, 1)
            self._action_type = env.action_space.dtype

    def step(self, action: Any) -> Transition:
        if self._action_range:
            action = self._action_range.denormalize(action).astype(self._action_type)
        return super().step(action)

    def _observe(self, observ: Any) -> Any:
        return self._observ_range.normalize(observ) if self._observ_range else observ


def _range(space: Any, wanted: bool | None, kind: str) -> Range | None:
    if wanted is False:
        return None
    if is_box(space) and (found := Range(space.low, space.high)).bounded:
        return found
    if wanted:
        raise ValueError(f"The {kind} space is not a bounded box, so it cannot be normalised.")
    return None


class ClipAction(_Wrapper):
    """Accepts any action, and clips it to the box. Discrete actions pass."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._box = env.action_space if is_box(env.action_space) else None
        if self._box is not None:
            self.action_space = uniform_box(self._box.shape, -np.inf, np.inf)

    def step(self, action: Any) -> Transition:
        if self._box is not None:
            action = np.clip(action, self._box.low, self._box.high)
        return super().step(action)


class LimitDuration(_Wrapper):
    """Ends an episode after `duration` steps."""

    def __init__(self, env: Any, duration: int) -> None:
        super().__init__(env)
        self._duration, self._steps_left = duration, 0

    def reset(self, **kwargs: Any) -> Any:
        self._steps_left = self._duration
        return super().reset(**kwargs)

    def step(self, action: Any) -> Transition:
        if self._steps_left <= 0:
            raise RuntimeError("No episode is running. Call reset() first.")
        self._steps_left -= 1
        observ, reward, done, info = super().step(action)
        return observ, reward, done or self._steps_left <= 0, info


class ConvertTo32Bit(_Wrapper):
    """Narrows observations and rewards to 32 bits, and refuses any that is not finite."""

    def step(self, action: Any) -> Transition:
        observ, reward, done, info = super().step(action)
        return observ, _finite(reward, "reward").astype(np.float32), done, info

    def _observe(self, observ: Any) -> np.ndarray:
        observ = _finite(observ, "observation")
        return observ.astype(f"{observ.dtype.kind}4") if observ.itemsize == 8 else observ


def _finite(value: Any, kind: str) -> np.ndarray:
    if not np.isfinite(value).all():
        raise ValueError(f"The environment's {kind} is NaN or infinite.")
    return np.asarray(value)
