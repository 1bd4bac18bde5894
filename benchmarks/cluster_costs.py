"""Measures the costs of a batch step of the Minitaur, and estimates larger clusters from them."""

import math
import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

import configs
from benchmarks.watched_run import median_speed, watch
from envs.vector.cluster.connection import LOCAL, connected
from envs.vector.group import EnvGroup, EnvRecipe
from envs.vector.pool import WorkerPool

CONFIG = "pybullet_minitaur"
IDLE = f"{__file__}:Idle"
_ROUNDS = 300
_MANY_WORKERS = 4


class Idle(gymnasium.Env):
    """The Minitaur's spaces, without any physics."""

    observation_space = gymnasium.spaces.Box(-1, 1, (28,))
    action_space = gymnasium.spaces.Box(-1, 1, (8,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self._observ = self.np_random.uniform(-1, 1, 28)
        return self._observ, {}

    def step(self, action: np.ndarray) -> Any:
        return self._observ, action[0], False, False, {}


def robot_seconds() -> tuple[float, float]:
    """One step of a robot that has a worker to itself, and one reset."""
    config = configs.load(CONFIG)
    recipe = EnvRecipe(config.env, config.env_args, config.max_length)
    group = EnvGroup(recipe, recipe.probe())
    group.reset([0], [0])
    start = time.perf_counter()
    group.reset([0], [1])
    was_reset = time.perf_counter()
    for action in np.random.default_rng(0).normal(0, 1 / np.e, (_ROUNDS, 1, 8)):
        group.step([0], action)
    return (time.perf_counter() - was_reset) / _ROUNDS, was_reset - start


def call_seconds() -> tuple[float, float]:
    """The round trip to one actor, and the trainer's processor time for each actor of several."""
    with connected(LOCAL, IDLE) as env:
        from envs.vector.cluster.actors import RayWorkers

        recipe = EnvRecipe(IDLE, {}, 10**9)
        with WorkerPool(recipe, recipe.probe(), _MANY_WORKERS, RayWorkers(env)) as pool:
            pool.reset(range(_MANY_WORKERS), range(_MANY_WORKERS))
            seconds = []
            for count, clock in ((1, time.perf_counter), (_MANY_WORKERS, time.process_time)):
                start = clock()
                for _ in range(_ROUNDS):
                    pool.step(range(count), np.zeros((count, 8), np.float32))
                seconds.append((clock() - start) / _ROUNDS / count)
    return seconds[0], seconds[1]


def trainer_seconds(agents: int) -> tuple[float, float]:
    """The graph's time per batch step, and the update's per sample."""
    length = 100
    settings = [f"env={IDLE}", f"num_agents={agents}", f"max_length={length}", "eval_episodes=0"]
    stretch = 3 * length * agents
    settings += [f"update_every={3 * agents}", f"steps={3 * stretch}"]
    barely, fully = (
        1 / median_speed(watch(CONFIG, settings + epochs), stretch)
        for epochs in (["update_epochs=1"], [])
    )
    epochs = configs.load(CONFIG).update_epochs_policy
    update = (fully - barely) * epochs / (epochs - 1)
    return (fully - update) * agents, update


def estimate() -> Iterator[str]:
    (step, reset), (trip, call) = robot_seconds(), call_seconds()
    graph, update = trainer_seconds(64)
    yield (
        f"Robot step {step * 1e3:.2f} ms, reset {reset * 1e3:.0f} ms, round trip {trip * 1e3:.2f} "
        f"ms, trainer per actor {call * 1e3:.2f} ms, graph per batch step of 64 "
        f"{graph * 1e3:.2f} ms, update per sample {update * 1e6:.0f} µs"
    )
    length = configs.load(CONFIG).max_length
    for cores, robots in ((30, 1), (64, 1), (64, 8), (512, 1), (512, 8)):
        agents = cores * robots
        parts = {
            "physics": robots * step,
            # Once episodes are out of step, any robot's reset holds up the whole batch.
            "resets": reset * (1 - (1 - 1 / length) ** agents),
            "Ray": trip + (cores - 1) * call,
            "graph": graph * math.ceil(agents / 64),
            "update": agents * update,
        }
        total = sum(parts.values())
        shares = ", ".join(f"{name} {part / total:.0%}" for name, part in parts.items())
        yield f"Estimate, {cores} cores, {agents} agents: {agents / total:.0f} steps/s ({shares})"
