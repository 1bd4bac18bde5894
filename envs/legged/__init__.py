"""Legged robots from their URDFs: their bodies, their controllers and their tasks."""

from envs.legged.tasks.following import QuadrupedEnv
from envs.legged.tasks.getting_up import GettingUpEnv

__all__ = ["GettingUpEnv", "QuadrupedEnv"]
