"""Steps a config's robots on all cores with no agent, which is as fast as training could be."""

import concurrent.futures
import multiprocessing
import time

import numpy as np

import configs
import envs
from envs.compat.internals import zero_pages
from envs.machine import usable_cores


def steps_per_second(name: str, steps_per_robot: int) -> float:
    """The actions are an untrained policy's. Resets count, and making the robots does not."""
    cores, context = usable_cores(), multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(cores, context) as pool:
        return sum(pool.map(_one_core, [name] * cores, range(cores), [steps_per_robot] * cores))


def _one_core(name: str, core: int, steps_per_robot: int) -> float:
    zero_pages.enable()
    config, random = configs.load(name), np.random.default_rng(core)
    count = config.num_agents // usable_cores()
    robots = [envs.make(config.env, **config.env_args) for _ in range(count)]
    for number, robot in enumerate(robots):
        robot.reset(seed=core * count + number)
    space = robots[0].action_space
    noise = random.normal(0, np.exp(config.init_logstd), (steps_per_robot, count, *space.shape))
    actions = (space.high + space.low) / 2 + noise.clip(-1, 1) * (space.high - space.low) / 2
    started = time.perf_counter()
    for batch in actions.astype(space.dtype):
        for robot, action in zip(robots, batch, strict=True):
            if any(robot.step(action)[2:4]):
                robot.reset()
    return count * steps_per_robot / (time.perf_counter() - started)
