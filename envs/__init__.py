"""The world. Importing this registers our tasks with Gymnasium as `minitaur_ppo/ID`."""

from envs.errors import EnvError
from envs.registry import make

__all__ = ["EnvError", "make"]
