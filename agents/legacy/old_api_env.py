"""Gives a Gymnasium environment the interface that the original's programs expect."""

from typing import Any

import gymnasium


class OldApiEnv:
    """`reset` returns only the observation, `step` has one `done`, and `seed` is a method."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.env = env
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self._seed: int | None = None

    def __getattr__(self, name: str) -> Any:
        if name == "env":
            raise AttributeError(name)
        return getattr(self.env.unwrapped, name)

    @property
    def unwrapped(self) -> "OldApiEnv":
        return self

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._seed = seed
        return [seed]

    def reset(self) -> Any:
        seed, self._seed = self._seed, None
        return self.env.reset(seed=seed)[0]

    def step(self, action: Any) -> tuple[Any, float, bool, dict[str, Any]]:
        observ, reward, terminated, truncated, info = self.env.step(action)
        if truncated and not terminated:
            info = info | {"TimeLimit.truncated": True}
        return observ, float(reward), terminated or truncated, info

    def render(self, mode: str | None = None) -> Any:
        """Renders in the `render_mode` that the environment was made with."""
        return self.env.render()

    def close(self) -> None:
        self.env.close()
