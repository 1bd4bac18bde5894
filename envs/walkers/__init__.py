"""PyBullet's five running tasks: Hopper, Walker2D, HalfCheetah, Ant and Humanoid."""

from envs.walkers.tasks import (
    AntBulletEnv,
    HalfCheetahBulletEnv,
    HopperBulletEnv,
    HumanoidBulletEnv,
    Walker2DBulletEnv,
)

__all__ = [
    "AntBulletEnv",
    "HalfCheetahBulletEnv",
    "HopperBulletEnv",
    "HumanoidBulletEnv",
    "Walker2DBulletEnv",
]
