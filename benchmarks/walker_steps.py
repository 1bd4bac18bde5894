"""How many times faster a walker steps and resets than the same one of `pybullet_envs_gymnasium`.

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


def mean_seconds(env: gymnasium.Env, actions: np.ndarray, seed: int) -> np.ndarray:
    """Returns the mean processor time of a step, and that of a reset."""
    resets = []

    def reset() -> None:
        start = time.process_time()
        env.reset()
        resets.append(time.process_time() - start)

    env.reset(seed=seed)
    start = time.process_time()
    for action in actions:
        if env.step(action)[2]:
            reset()
    reset()
    stepping = time.process_time() - start - sum(resets)
    return np.array([stepping / len(actions), statistics.mean(resets)])


def speedups(robot: str) -> list[float]:
    """Returns the median ratios for a step and a reset. Both take the same random actions."""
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
            ratios.append(mean_seconds(theirs, actions, seed) / mean_seconds(ours, actions, seed))
    return np.median(ratios, axis=0).tolist()


def measure() -> list[tuple[str, float]]:
    """Returns labels and ratios."""
    with silenced():
        return [
            (f"One {robot} {part}", ratio)
            for robot in ROBOTS
            for part, ratio in zip(("step", "reset"), speedups(robot), strict=True)
        ]


if __name__ == "__main__":
    for label, ratio in measure():
        print(f"{label:<24}{ratio:5.2f} times as fast")
