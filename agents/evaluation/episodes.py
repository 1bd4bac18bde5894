"""Plays whole episodes, for evaluation during training and for videos."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from envs.vector.batch import SEED_LIMIT
from envs.vector.group import Ending
from envs.vector.pool import WorkerPool

if TYPE_CHECKING:
    from agents.evaluation.actor import Actor


@dataclasses.dataclass
class Episode:
    number: int
    slot: int
    random: np.random.Generator
    score: float = 0.0
    length: int = 0
    finished: bool = False


# Sees the episodes that have just begun or taken a step. One that was dropped begins again.
Watcher = Callable[[Sequence[Episode]], None]


def play(
    actor: "Actor",
    pool: WorkerPool,
    slots: Sequence[int],
    count: int,
    seed: Sequence[int],
    temperature: float = 0.0,
    watch: Watcher = lambda episodes: None,
) -> list[Episode]:
    """Plays `count` episodes to their ends, so that short ones are not favoured."""
    observ = np.zeros((len(slots), *pool.spaces.observ.low.shape), np.float32)
    memory = np.zeros((len(slots), actor.memory_size), np.float32)
    noise = np.zeros((len(slots), actor.noise_size), np.float32)
    waiting = list(range(count))
    running: dict[int, Episode] = {}
    finished: list[Episode] = []
    while waiting or running:
        if rows := [row for row in range(len(slots)) if row not in running][: len(waiting)]:
            for row in rows:
                number = waiting.pop(0)
                running[row] = Episode(number, slots[row], np.random.default_rng([*seed, number]))
            seeds = [int(running[row].random.integers(SEED_LIMIT)) for row in rows]
            observ[rows] = pool.reset([slots[row] for row in rows], seeds)
            memory[rows] = 0
            watch([running[row] for row in rows])
        rows = list(running)
        for row in rows if temperature else ():
            noise[row] = running[row].random.standard_normal(actor.noise_size)
        action, memory = actor(observ, memory, temperature, noise)
        transitions = pool.step([slots[row] for row in rows], action[rows])
        observ[rows] = transitions.observ
        for row, reward, ending in zip(
            rows, transitions.reward.tolist(), transitions.ending.tolist(), strict=True
        ):
            if ending == Ending.DROPPED:
                waiting.append(running.pop(row).number)
                continue
            running[row].score += reward
            running[row].length += 1
            running[row].finished = bool(ending)
        watch(list(running.values()))
        finished += [running.pop(row) for row in list(running) if running[row].finished]
    return sorted(finished, key=lambda episode: episode.number)
