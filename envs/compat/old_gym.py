"""Gives environments of the old `gym` package Gymnasium's interface."""

import contextlib
import functools
import inspect
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.errors import EnvError
from envs.quiet import silenced

_DEFAULT_FPS = 30


def old_gym_specs() -> dict[str, Any]:
    """The ids registered with gym, PyBullet's stock ones among them, less gym's own tasks."""
    with silenced():
        import gym
        import pybullet_envs  # noqa: F401
    return {
        spec.id: spec
        for spec in gym.envs.registry.all()
        if not str(spec.entry_point).startswith("gym.")
    }


def convert_space(space: Any) -> gymnasium.Space:
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if isinstance(space, gymnasium.Space):
        return space
    if "Box" in kinds:
        return spaces.Box(space.low, space.high, space.shape, space.dtype)
    if "Discrete" in kinds:
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if "MultiDiscrete" in kinds:
        return spaces.MultiDiscrete(space.nvec)
    if "MultiBinary" in kinds:
        return spaces.MultiBinary(space.n)
    if "Tuple" in kinds:
        return spaces.Tuple([convert_space(each) for each in space.spaces])
    if "Dict" in kinds:
        return spaces.Dict([(key, convert_space(each)) for key, each in space.spaces.items()])
    raise EnvError(f"The space {type(space).__name__} is not supported.")


class OldGymEnv(gymnasium.Env):
    """Adapts either step API: four values and `seed()`, or five and `reset(seed=)`."""

    def __init__(self, env: Any, render_mode: str | None = None, is_stock: bool = False) -> None:
        self.env = env
        self.render_mode = render_mode
        self.observation_space = convert_space(env.observation_space)
        self.action_space = convert_space(env.action_space)
        self._quiet = silenced if is_stock else contextlib.nullcontext
        self._is_stock = is_stock
        if is_stock and render_mode == "human":
            _stock().open_window(env)
        old = getattr(env, "metadata", {})
        fps = old.get("render_fps") or old.get("video.frames_per_second") or _DEFAULT_FPS
        self.metadata = {"render_modes": ["rgb_array", "human"], "render_fps": fps}

    @functools.cached_property
    def _reset_takes_seed(self) -> bool:
        return (
            "seed" in inspect.signature(getattr(self.env, "unwrapped", self.env).reset).parameters
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        with self._quiet():
            if self._reset_takes_seed:
                result = self.env.reset(seed=seed)
            else:
                if seed is not None and hasattr(self.env, "seed"):
                    self.env.seed(seed)
                result = self.env.reset()
        if self._is_stock:
            self.metadata["render_fps"] = 1 / _stock().step_seconds(self.env)
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        observ, info = result if has_info else (result, {})
        return self._typed(observ), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observ, reward, *endings, info = self.env.step(action)
        if len(endings) == 1:
            truncated = bool(info and info.get("TimeLimit.truncated"))
            endings = [endings[0] and not truncated, truncated]
        reward = np.asarray(reward, float).item()
        return self._typed(observ), reward, bool(endings[0]), bool(endings[1]), info or {}

    def render(self) -> Any:
        if self._is_stock:
            return _stock().render(self.env, self.render_mode)
        if not hasattr(self.env, "render"):
            return None
        with contextlib.suppress(NotImplementedError):  # What `gym.Env` itself does.
            if "mode" in inspect.signature(self.env.render).parameters:
                return self.env.render(mode=self.render_mode)
            return self.env.render()
        return None

    def close(self) -> None:
        if hasattr(self.env, "close"):
            with self._quiet():
                self.env.close()

    def _typed(self, observ: Any) -> Any:
        space = self.observation_space
        return np.asarray(observ, space.dtype) if isinstance(space, spaces.Box) else observ


def _stock() -> Any:
    from envs.compat import stock

    return stock
