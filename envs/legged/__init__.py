"""Legged robots from their URDFs: their bodies, their controllers and their tasks."""

from envs.legged.tasks.mimic_view import MimicEnv
from envs.legged.tasks.view import GettingUpEnv, QuadrupedEnv

__all__ = ["GettingUpEnv", "MimicEnv", "QuadrupedEnv"]
