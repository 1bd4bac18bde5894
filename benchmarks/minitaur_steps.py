"""The cost of a Minitaur step, against the stock tasks and the physics alone, and of a reset.

Run it with `python -m benchmarks.minitaur_steps`.
"""

import functools
import json
import os
import pathlib
import statistics
import subprocess
import sys
import time
from typing import Any
from unittest import mock

import numpy as np

from envs import minitaur
from envs.bullet import pybullet
from envs.quiet import silenced

STEPS = 100
REPEATS = 7
PROTOBUF_BACKEND = "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"
# The default model, and the one that PyBullet's policies were trained on.
URDF_VERSIONS = ("default", "rainbow_dash_v0")


def random_actions(env: Any, seed: int) -> np.ndarray:
    """Actions gentle enough to keep the robot on its feet."""
    bound = env.action_space.high / 2
    return np.random.default_rng(seed).uniform(-bound, bound, (STEPS, len(bound)))


def speedup(task: str, urdf_version: str) -> float:
    """Returns the median ratio of processor times, the two taking turns at each step."""
    from pybullet_envs.minitaur import envs as stock
    from pybullet_utils import bullet_client

    # By default their client joins any physics server that runs on the machine.
    direct = functools.partial(bullet_client.BulletClient, pybullet.DIRECT)
    with mock.patch.object(bullet_client, "BulletClient", direct):
        theirs = getattr(stock, task)(urdf_version=urdf_version)
    ratios = []
    with getattr(minitaur, task)(urdf_version=urdf_version) as ours:
        for seed in range(REPEATS):
            seconds = {theirs: 0.0, ours: 0.0}
            for env in seconds:
                env.reset()
            for action in random_actions(ours, seed):
                for env in seconds:
                    own_action = action.copy()  # Theirs writes to it.
                    start = time.process_time()
                    env.step(own_action)
                    seconds[env] += time.process_time() - start
            ratios.append(seconds[theirs] / seconds[ours])
    return statistics.median(ratios)


def physics_share() -> float:
    """Returns the median share of a MinitaurBulletEnv step that is spent in stepSimulation."""
    step_simulation = pybullet.stepSimulation
    physics_seconds = 0.0

    def timed_step_simulation(client: int) -> None:
        nonlocal physics_seconds
        start = time.process_time()
        step_simulation(client)
        physics_seconds += time.process_time() - start

    shares = []
    with (
        minitaur.MinitaurBulletEnv() as env,
        mock.patch.object(pybullet, "stepSimulation", timed_step_simulation),
    ):
        for seed in range(REPEATS):
            env.reset(seed=seed)
            actions = random_actions(env, seed)
            physics_seconds = 0.0
            start = time.process_time()
            for action in actions:
                env.step(action)
            shares.append(physics_seconds / (time.process_time() - start))
    return statistics.median(shares)


def reset_in_steps(task: str, vary_start: bool) -> float:
    """Returns the median number of steps that take as long as a reset."""
    ratios = []
    with getattr(minitaur, task)(vary_start=vary_start) as env:
        env.reset()  # The first one also simulates the settling.
        for seed in range(REPEATS):
            actions = random_actions(env, seed)
            start = time.process_time()
            env.reset(seed=seed)
            middle = time.process_time()
            for action in actions:
                env.step(action)
            ratios.append((middle - start) / (time.process_time() - middle) * STEPS)
    return statistics.median(ratios)


def measure_here() -> list[tuple[str, float]]:
    with silenced():
        rows = [
            (f"One {task} step ({urdf_version}), against stock", speedup(task, urdf_version))
            for task in ("MinitaurReactiveEnv", "MinitaurTrottingEnv")
            for urdf_version in URDF_VERSIONS
        ]
    rows.append(("Share of a MinitaurBulletEnv step in stepSimulation", physics_share()))
    return rows + [
        (f"One {task} reset (vary_start={varied}), in steps", reset_in_steps(task, varied))
        for task in ("MinitaurBulletEnv", "MinitaurTrottingEnv")
        for varied in (False, True)
    ]


def measure() -> list[tuple[str, float]]:
    """Returns labels and ratios, from a new process: the stock tasks need a slow protobuf."""
    program = "from benchmarks.minitaur_steps import *; print(json.dumps(measure_here()))"
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        cwd=pathlib.Path(__file__).parents[1],
        env={**os.environ, PROTOBUF_BACKEND: "python"},
    )
    return [(label, ratio) for label, ratio in json.loads(output)]


if __name__ == "__main__":
    for label, ratio in measure():
        print(f"{label:<64}{ratio:5.2f}")
