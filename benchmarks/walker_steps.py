"""How many times faster a walker steps than the same one of `pybullet_envs_gymnasium`.

Run it with `python -m benchmarks.walker_steps`.
"""

import contextlib
import functools
import statistics
import time
from unittest import mock

import gymnasium
import numpy as np

from envs import walkers
from envs.bullet import pybullet
from envs.quiet import silenced

ROBOTS = ("Hopper", "Walker2D", "HalfCheetah", "Ant", "Humanoid")
STEPS = 300
REPEATS = 11


def step_seconds(env: gymnasium.Env, actions: np.ndarray, seed: int) -> float:
    """Returns the mean processor time of a step, with the resets between episodes left out."""
    env.reset(seed=seed)
    seconds = 0.0
    start = time.process_time()
    for action in actions:
        if env.step(action)[2]:
            seconds += time.process_time() - start
            env.reset()
            start = time.process_time()
    return (seconds + time.process_time() - start) / len(actions)


def speedup(robot: str) -> float:
    """Returns the median ratio over repeats in which both take the same random actions."""
    from pybullet_envs_gymnasium import gym_locomotion_envs
    from pybullet_utils import bullet_client

    name = f"{robot}BulletEnv"
    with (
        contextlib.closing(getattr(walkers, name)()) as ours,
        contextlib.closing(getattr(gym_locomotion_envs, name)()) as theirs,
    ):
        # Their first reset connects, by default to any physics server that runs on the machine.
        direct = functools.partial(bullet_client.BulletClient, pybullet.DIRECT)
        with mock.patch.object(bullet_client, "BulletClient", direct):
            theirs.reset()
        ratios = []
        for seed in range(REPEATS):
            shape = (STEPS, *ours.action_space.shape)
            actions = np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)
            ratios.append(step_seconds(theirs, actions, seed) / step_seconds(ours, actions, seed))
    return statistics.median(ratios)


def measure() -> list[tuple[str, float]]:
    """Returns a label and a ratio for each robot."""
    with silenced():
        return [(f"One {robot} step", speedup(robot)) for robot in ROBOTS]


if __name__ == "__main__":
    for label, ratio in measure():
        print(f"{label:<22}{ratio:5.2f} times as fast")
