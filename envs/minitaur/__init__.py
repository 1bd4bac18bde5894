"""The Minitaur quadruped and its tasks."""

from envs.minitaur.sim_to_real import MinitaurReactiveEnv, MinitaurTrottingEnv
from envs.minitaur.walking import MinitaurBulletDuckEnv, MinitaurBulletEnv

__all__ = [
    "MinitaurBulletDuckEnv",
    "MinitaurBulletEnv",
    "MinitaurReactiveEnv",
    "MinitaurTrottingEnv",
]
