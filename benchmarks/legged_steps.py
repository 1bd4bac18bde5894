"""Times the quadruped task, and the share of a step that PyBullet's physics takes.

Usage: python -m benchmarks.legged_steps [CONFIG ...]
"""

import statistics
import sys
import time
from unittest import mock

import numpy as np

import configs
import envs
from envs.bullet import pybullet

ENVIRONMENTS, STEPS = 8, 500


def time_steps(name: str) -> tuple[float, float]:
    """The median seconds of a step, and the median share of them spent in `stepSimulation`."""
    config = configs.load(name)
    group = [envs.make(config.env, **config.env_args).unwrapped for _ in range(ENVIRONMENTS)]
    actions = np.random.default_rng(0).normal(0, 0.1, (STEPS, *group[0].action_space.shape))
    simulate, physics, steps = pybullet.stepSimulation, [], []

    def timed(client: int) -> None:
        start = time.perf_counter()
        simulate(client)
        physics[-1] += time.perf_counter() - start

    for seed, env in enumerate(group):
        env.reset(seed=seed)
    with mock.patch.object(pybullet, "stepSimulation", timed):
        for action in actions:
            for env in group:
                physics.append(0.0)
                start = time.perf_counter()
                fell = env.step(action)[2]
                steps.append(time.perf_counter() - start)
                if fell:
                    env.reset()
    for env in group:
        env.close()
    return statistics.median(steps), statistics.median(np.divide(physics, steps))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["a1_walk", "a1_rough"]:
        seconds, share = time_steps(name)
        print(f"{name}: {1 / seconds:,.0f} steps/s on one core, {share:.0%} in stepSimulation")
