"""Workers that act by themselves: the weights go out, and a rollout comes back."""

import dataclasses
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from agents.model.numpy_actor import Exploration, NumpyActor
from agents.rollout.rollout import Rollout, Transition, Values
from configs.sections import ActionSettings
from envs.vector.batch import EpisodeSeeds
from envs.vector.group import EnvGroup
from envs.vector.pool import WorkerPool
from envs.vector.tally import Tally

_NOISE = 2**31  # Sets the noise's seeds apart from those of the episodes.


@dataclasses.dataclass(frozen=True)
class Order:
    """What every worker is sent."""

    actor: NumpyActor
    settings: ActionSettings
    length: int  # Steps per agent.
    seed: Sequence[int]  # For agents that are new to their worker.
    progress: float | None  # If given, the environments are told it first.


class _Share(NamedTuple):
    """What one worker sends back."""

    slots: list[int]
    steps: Transition  # [time, agents, ...]
    episodes: list[tuple[int, int, Tally]]  # With the time and the slot at which each ended.
    levels: list[float | None]


def collect(pool: WorkerPool, agents: int, order: Order) -> Generator[int, None, Rollout]:
    """Yields the steps taken so far. The rollout has one sequence for each agent."""
    shares: list[_Share] = yield from pool.run(_act, range(agents), lambda slots: (order,))
    for share in shares:
        pool.note_levels(dict(zip(share.slots, share.levels, strict=True)))
    by_slot = np.argsort([slot for share in shares for slot in share.slots])

    def packed(parts: tuple[Values, ...]) -> np.ndarray | None:
        if parts[0] is None:
            return None
        rows = np.concatenate(parts, 1).swapaxes(0, 1)[by_slot]
        return rows.reshape(agents * order.length, *rows.shape[2:])

    steps = Transition(*map(packed, zip(*(share.steps for share in shares), strict=True)))
    ended = sorted((each for share in shares for each in share.episodes), key=lambda e: e[:2])
    time = np.tile(np.arange(order.length, dtype=np.int32), agents)
    return Rollout(steps, time, [tally for _, _, tally in ended])


def joined(rollouts: Sequence[Rollout], agents: int) -> Rollout:
    """Consecutive rollouts of the same agents as one."""
    if len(rollouts) == 1:
        return rollouts[0]
    owner = np.concatenate([np.repeat(range(agents), len(r.time) // agents) for r in rollouts])
    by_agent = np.argsort(owner, kind="stable")
    fields = zip(*(rollout.steps for rollout in rollouts), strict=True)
    steps = Transition(*(None if f[0] is None else np.concatenate(f)[by_agent] for f in fields))
    time = np.tile(np.arange(len(owner) // agents, dtype=np.int32), agents)
    return Rollout(steps, time, [each for rollout in rollouts for each in rollout.episodes])


def _act(group: EnvGroup, slots: list[int], order: Order) -> Generator[int, None, _Share]:
    if order.progress is not None:
        group.set_progress(slots, order.progress)
    if "agents" not in group.kept:
        group.kept["agents"] = _Agents(group, slots, order)
    agents: _Agents = group.kept["agents"]
    taken, episodes = [], []
    for time in range(order.length):
        step, finished = agents.step(order.actor)
        taken.append(step)
        episodes += [(time, slot, tally) for slot, tally in finished.items()]
        yield (time + 1) * len(slots)
    steps = Transition(*(None if f[0] is None else np.array(f) for f in zip(*taken, strict=True)))
    return _Share(slots, steps, episodes, group.levels(slots))


class _Agents:
    """A worker's agents, whose episodes carry on from one rollout to the next."""

    def __init__(self, group: EnvGroup, slots: list[int], order: Order) -> None:
        self._group, self._slots = group, slots
        self._seeds = EpisodeSeeds(slots, order.seed)
        generators = [np.random.default_rng([*order.seed, slot, _NOISE]) for slot in slots]
        self._explore = Exploration(order.settings, generators)
        observ = group.reset(slots, [*map(self._seeds.draw, range(len(slots)))])
        history = np.zeros((len(slots), order.actor.history_size), observ.dtype)
        self._frames = np.hstack([history, observ.reshape(len(slots), -1)])
        self._state = np.zeros((len(slots), order.actor.network.state_size), np.float32)

    def step(self, actor: NumpyActor) -> tuple[Transition, dict[int, Tally]]:
        frames, state, agents = self._frames, self._state, len(self._slots)
        output, features, next_state = actor.forward(frames, state)
        output = output + self._explore(actor, features)
        if not np.isfinite(output).all():
            raise FloatingPointError("The action from the policy is NaN or infinite.")
        sample = actor.sample(output)
        observ, reward, ending, first_observ, finished = self._group.step(
            self._slots, actor.action(sample), self._seeds.upcoming
        )
        next_frames = observ.reshape(agents, -1)
        if actor.history_size:
            next_frames = np.concatenate([frames[:, actor.observ_size :], next_frames], 1)
        self._frames, self._state = next_frames, next_state
        if finished:
            self._begin_episodes(ending.nonzero()[0], first_observ.reshape(agents, -1))
        return Transition(frames, state, sample, None, reward, ending, next_frames), finished

    def _begin_episodes(self, rows: np.ndarray, first_observ: np.ndarray) -> None:
        self._frames, self._state = self._frames.copy(), self._state.copy()
        for row in rows.tolist():
            self._seeds.advance(row)
            self._frames[row], self._state[row] = 0, 0
            self._frames[row, -first_observ.shape[1] :] = first_observ[row]
