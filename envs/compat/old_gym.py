"""Gives environments of the old `gym` package Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.compat.interfaces import Calls, layers
from envs.errors import EnvError
from envs.quiet import silenced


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
        # Gymnasium's constructor refuses a low above its high, which gym allowed and rex-gym uses.
        bounds = np.minimum(space.low, space.high), np.maximum(space.low, space.high)
        box = spaces.Box(*bounds, space.shape, space.dtype)
        box.low, box.high = np.array(space.low, box.dtype), np.array(space.high, box.dtype)
        return box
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
    """Adapts an environment that is no `gymnasium.Env`. `get_wrapper_attr` finds its attributes."""

    def __init__(self, env: Any, render_mode: str | None = None) -> None:
        self.env = env
        self.render_mode = render_mode
        self.observation_space = convert_space(env.observation_space)
        self.action_space = convert_space(env.action_space)
        self._calls = Calls(env)
        old = getattr(env, "metadata", None) or {}
        self.metadata = {"render_modes": ["rgb_array", "human"]}
        if fps := old.get("render_fps") or old.get("video.frames_per_second"):
            self.metadata["render_fps"] = fps

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        observ, info = self._calls.reset(seed, None)
        return self._typed(observ), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observ, reward, terminated, truncated, info = self._calls.step(action)
        reward = np.asarray(reward, float).item()
        return self._typed(observ), reward, bool(terminated), bool(truncated), info

    def render(self) -> Any:
        return self._calls.render(self.render_mode)

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self._holder(name), name)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self._holder(name), name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if will_set := force or self.has_wrapper_attr(name):
            setattr(self._holder(name), name, value)
        return will_set

    def _holder(self, name: str) -> Any:
        # From the inside out, since gym's wrappers seem to have all that they wrap.
        return next((each for each in (self, *layers(self.env)[::-1]) if hasattr(each, name)), self)

    def _typed(self, observ: Any) -> Any:
        space = self.observation_space
        return np.asarray(observ, space.dtype) if isinstance(space, spaces.Box) else observ
