"""The two ways in which a group runs its slots: an environment for each, or one batch for all.

Both have the same methods. They work in the environment's own units, and leave the checks of the
numbers to the group.
"""

import contextlib
import enum
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from envs.compat.internals.unoffered import steps_allowed
from envs.errors import EnvCrashError
from envs.spaces import Spaces
from envs.spaces.labels import attribute
from envs.vector.batch_task import BatchStep, BatchTask
from envs.vector.tally import Tally


class Ending(enum.IntEnum):
    """How a step left its episode. As a truth value it is the usual `done`."""

    RUNNING = 0
    TERMINATED = 1
    TRUNCATED = 2
    DROPPED = 3  # The worker was lost, so the step never happened.


class Stepped(NamedTuple):
    observs: Any  # A list, or one array of flattened ones.
    rewards: np.ndarray
    endings: np.ndarray
    finished: dict[int, Tally]  # By slot.
    infos: Mapping[int, Any]  # By slot.


class OneByOne:
    def __init__(self, spaces: Spaces, limit_of: Callable[[int], int]) -> None:
        self.envs: dict[int, gymnasium.Env] = {}
        self._spares: dict[int, gymnasium.Env] = {}
        self._prepared: dict[int, tuple[int, Any]] = {}  # A spare's seed and first observation.
        self._takes_numbers = not (spaces.action or spaces.choice_counts)
        self._limit_of = limit_of
        self._tallies: dict[int, Tally] = {}

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> list[Any]:
        self._tallies |= {slot: Tally() for slot in slots}
        return list(map(self._begin, slots, seeds))

    def prepare(self, slot: int, seed: int, make: Callable[[], gymnasium.Env]) -> None:
        """Begins the slot's episode of this seed in a spare environment, which `reset` swaps in."""
        if slot not in self._spares:
            self._spares[slot] = make()
        self._prepared[slot] = seed, self._spares[slot].reset(seed=seed)[0]

    def step(self, slots: Sequence[int], actions: np.ndarray) -> Stepped:
        observs, rewards, endings, finished, infos = [], [], [], {}, {}
        each = actions.tolist() if self._takes_numbers else actions
        for slot, action in zip(slots, each, strict=True):
            observ, reward, terminated, truncated, infos[slot] = self.envs[slot].step(action)
            if type(reward) is not float:
                reward = _plain_reward(reward)
            tally, ending = self._tallies[slot], 0
            if terminated:
                ending = Ending.TERMINATED
            elif truncated or tally.length + 1 >= self._limit_of(slot):
                ending = Ending.TRUNCATED
            tally.add(reward, infos[slot], ending != 0)
            if ending:
                finished[slot] = tally
            observs.append(observ)
            rewards.append(reward)
            endings.append(ending)
        return Stepped(observs, np.array(rewards), np.array(endings, np.int32), finished, infos)

    def tally(self, slot: int) -> Tally:
        return self._tallies[slot]

    def set_progress(self, slots: Sequence[int], progress: float) -> None:
        for slot in slots:
            if tell := attribute(self.envs[slot], "set_progress"):
                tell(progress)

    def level(self, slot: int) -> Any:
        return attribute(self.envs[slot], "curriculum_level")

    def set_level(self, slot: int, level: float) -> None:
        with contextlib.suppress(AttributeError):
            self.envs[slot].set_wrapper_attr("curriculum_level", level)

    def close(self) -> None:
        for envs in (self.envs, self._spares):
            while envs:
                envs.popitem()[1].close()

    def _begin(self, slot: int, seed: int) -> Any:
        prepared_seed, observ = self._prepared.pop(slot, (None, None))
        if prepared_seed == seed:
            self.envs[slot], self._spares[slot] = self._spares[slot], self.envs[slot]
            return observ
        # Many environments draw their start from the global generators.
        random.seed(seed)
        np.random.seed(seed)
        return self.envs[slot].reset(seed=seed)[0]


class AllAtOnce:
    """A step may leave out only slots whose episodes have ended."""

    def __init__(
        self, env: gymnasium.Env, task: BatchTask, slots: Sequence[int], limits: Sequence[int]
    ) -> None:
        self.env, self._task, self._slots = env, task, list(slots)
        self._rows = {slot: row for row, slot in enumerate(slots)}
        allowed = [steps_allowed(each) for each in _layers(env) if type(each) is TimeLimit]
        self._limits = np.array([min([limit, *allowed]) for limit in limits])
        self._tallies = [Tally() for _ in slots]
        self._lengths, self._scores = np.zeros(len(slots), int), np.zeros(len(slots))
        self._sums = self._counts = np.zeros((0, len(slots)))  # A row for each metric.

    @classmethod
    def of(cls, env: gymnasium.Env, slots: Sequence[int], limits: Sequence[int]) -> Self | None:
        task = batch_of(env, len(slots))
        return cls(env, task, slots, limits) if task else None

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> np.ndarray:
        rows = [self._rows[slot] for slot in slots]
        self._lengths[rows] = self._scores[rows] = self._sums[:, rows] = self._counts[:, rows] = 0
        for row in rows:
            self._tallies[row] = Tally()
        return self._task.reset(rows, [np.random.default_rng(seed) for seed in seeds])[rows]

    def step(self, slots: Sequence[int], actions: np.ndarray) -> Stepped:
        rows: Any = slice(None)
        if list(slots) == self._slots:
            step = self._task.step(actions)
        else:
            rows = [self._rows[slot] for slot in slots]
            every = np.zeros((len(self._slots), *actions.shape[1:]), actions.dtype)
            every[rows] = actions
            step = self._task.step(every, sorted(rows))
        self._add_up(step)
        is_late = self._lengths >= self._limits
        endings = np.where(step.terminated, 1, is_late * np.int32(Ending.TRUNCATED))[rows]
        ended = (slots[index] for index in endings.nonzero()[0].tolist())
        finished = {slot: self._finished(slot, step) for slot in ended}
        infos = BatchInfos(step, self._rows)
        return Stepped(step.observ[rows], step.reward[rows], endings, finished, infos)

    def tally(self, slot: int) -> Tally:
        """Until the episode's end, only the length in its tally is up to date."""
        tally = self._tallies[row := self._rows[slot]]
        tally.length = int(self._lengths[row])
        return tally

    def set_progress(self, slots: Sequence[int], progress: float) -> None:
        self._task.set_progress([self._rows[slot] for slot in slots], progress)

    def level(self, slot: int) -> Any:
        return self._task.levels[self._rows[slot]]

    def set_level(self, slot: int, level: float) -> None:
        self._task.levels[self._rows[slot]] = level

    def close(self) -> None:
        self._task.close()
        self.env.close()

    def _add_up(self, step: BatchStep) -> None:
        numbers = np.array(list(step.numbers.values()), float)
        if not self._sums.size:
            self._sums, self._counts = np.zeros((2, *numbers.shape))
        is_given = np.isfinite(numbers)
        np.add(self._sums, numbers, self._sums, where=is_given)
        self._counts += is_given
        self._scores += step.reward
        self._lengths += 1

    def _finished(self, slot: int, step: BatchStep) -> Tally:
        tally, row, last = self.tally(slot), self._rows[slot], step.info(self._rows[slot])
        tally.score = float(self._scores[row])
        totals = zip(step.numbers, self._sums[:, row], self._counts[:, row], strict=True)
        for name, total, count in totals:
            if count:
                tally.sums[name], tally.counts[name] = float(total), int(count)
        tally.truths = {name: last[name] for name in step.truths if last[name] is not None}
        tally.exempt = tuple(name for name in step.truths if last[name] is None)
        return tally


Stepper = OneByOne | AllAtOnce


def batch_of(env: gymnasium.Env, count: int) -> BatchTask | None:
    """None if the environment offers no batch, or has a wrapper that a batch would lack."""
    *_, inner = _layers(env)
    return inner.batched(count) if offers_batch(type(inner)) else None


def offers_batch(kind: Any) -> bool:
    return callable(getattr(kind, "batched", None))  # Other libraries have a flag of that name.


def _layers(env: Any) -> Iterator[Any]:
    """The environment and what it wraps, for as long as a batch can do without the wrapper."""
    yield env
    while type(env) in (OrderEnforcing, TimeLimit) or getattr(type(env), "only_adapts", False):
        yield (env := env.env)


class BatchInfos(Mapping[int, Any]):
    """Makes a slot's `info` only if it is asked for."""

    def __init__(self, step: BatchStep, rows: Mapping[int, int]) -> None:
        self.step, self.rows = step, rows

    def __getitem__(self, slot: int) -> dict[str, Any]:
        return self.step.info(self.rows[slot])

    def __iter__(self) -> Iterator[int]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def _plain_reward(reward: Any) -> float:
    if np.size(reward) != 1:
        raise EnvCrashError(f"A reward must be one number, and the environment gave {reward!r}.")
    return float(np.asarray(reward).item())
