"""One task for any quadruped that has a URDF: to follow a joystick."""

from envs.legged.task import QuadrupedEnv

__all__ = ["QuadrupedEnv"]
