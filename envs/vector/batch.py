"""The training environments as one batch."""

from collections.abc import Sequence

import numpy as np

from envs.symmetry import Symmetry
from envs.vector.group import Ending
from envs.vector.pool import WorkerPool
from envs.vector.tally import Tally

SEED_LIMIT = 2**31


class EpisodeSeeds:
    """Each slot draws its episodes' seeds from a generator of its own, whatever worker holds it.

    `upcoming` has the seed of each row's next episode, so that a step can start it at once.
    """

    def __init__(self, slots: Sequence[int], seed: Sequence[int]) -> None:
        self._generators = [np.random.default_rng([*seed, slot]) for slot in slots]
        self.upcoming = [self.draw(row) for row in range(len(slots))]

    def draw(self, row: int) -> int:
        return int(self._generators[row].integers(SEED_LIMIT))

    def advance(self, row: int) -> None:
        self.upcoming[row] = self.draw(row)


class BatchEnv:
    """The first `size` slots of a pool. `finished` gathers the episodes that have ended.

    A worker starts the next episode in the call that ends the last, so `reset` seldom has to
    wait for one.
    """

    def __init__(
        self, pool: WorkerPool, size: int, seed: Sequence[int], mirror: Symmetry | None = None
    ) -> None:
        self.spaces, self.mirror = pool.spaces, mirror
        self.observation_space, self.action_space = pool.spaces.normalized
        self.finished: list[Tally] = []
        self._pool = pool
        self._slots = range(size)
        self._seeds = EpisodeSeeds(self._slots, seed)
        self._observ = pool.spaces.blank_frames(size)
        self._at_start = np.zeros(size, bool)

    def __len__(self) -> int:
        return len(self._slots)

    def step(self, action: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns observations, rewards and each agent's `Ending`."""
        observ, reward, ending, first_observ, finished = self._pool.step(
            self._slots, action, self._seeds.upcoming
        )
        self._at_start.fill(False)
        for slot in ending.nonzero()[0].tolist():
            self._seeds.advance(slot)
            if ending[slot] == Ending.DROPPED:
                observ[slot] = self._observ[slot]
            else:
                self._at_start[slot] = True
                self.finished.append(finished[slot])
        self._observ = first_observ
        return observ, reward, ending

    def reset(self, indices: np.ndarray | None = None) -> np.ndarray:
        indices = np.arange(len(self)) if indices is None else np.asarray(indices)
        if slots := indices[~self._at_start[indices]].tolist():
            self._observ[slots] = self._pool.reset(slots, [*map(self._seeds.draw, slots)])
        return self._observ[indices]
