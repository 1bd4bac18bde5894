"""The training environments as one batch."""

from collections.abc import Sequence

import numpy as np

from envs.vector.group import Ending
from envs.vector.pool import WorkerPool

SEED_LIMIT = 2**31


class BatchEnv:
    """The first `size` slots of a pool. Each draws its episodes' seeds from its own generator.

    A worker starts the next episode in the call that ends the last, so `reset` seldom has to
    wait for one.
    """

    def __init__(self, pool: WorkerPool, size: int, seed: Sequence[int]) -> None:
        self.observation_space, self.action_space = pool.spaces.normalized
        self._pool = pool
        self._slots = range(size)
        self._generators = [np.random.default_rng([*seed, slot]) for slot in self._slots]
        self._next_seeds = [self._draw_seed(slot) for slot in self._slots]
        self._observ = np.zeros((size, *pool.spaces.observ.low.shape), np.float32)
        self._at_start = np.zeros(size, bool)

    def __len__(self) -> int:
        return len(self._slots)

    def step(self, action: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns observations, rewards and each agent's `Ending`."""
        observ, reward, ending, first_observ = self._pool.step(
            self._slots, action, self._next_seeds
        )
        self._at_start.fill(False)
        for slot in ending.nonzero()[0].tolist():
            self._next_seeds[slot] = self._draw_seed(slot)
            if ending[slot] == Ending.DROPPED:
                observ[slot] = self._observ[slot]
            else:
                self._at_start[slot] = True
        self._observ = first_observ
        return observ, reward, ending

    def reset(self, indices: np.ndarray | None = None) -> np.ndarray:
        indices = np.arange(len(self)) if indices is None else np.asarray(indices)
        if slots := indices[~self._at_start[indices]].tolist():
            self._observ[slots] = self._pool.reset(slots, [self._draw_seed(slot) for slot in slots])
        return self._observ[indices]

    def _draw_seed(self, slot: int) -> int:
        return int(self._generators[slot].integers(SEED_LIMIT))
