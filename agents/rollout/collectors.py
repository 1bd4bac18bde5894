"""Collectors keep transitions until there are enough for an update.

Their methods belong where operations run in order.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.graph import variable, when
from agents.rollout.memory import EpisodeMemory, StepStore
from configs import Config


class Transition(NamedTuple):
    observ: tf.Tensor  # Stacked frames, as is `next_observ`.
    state: tf.Tensor
    sample: tf.Tensor
    params: tf.Tensor
    reward: tf.Tensor
    ending: tf.Tensor
    next_observ: tf.Tensor


# Learns from a collector's `take()` and returns a summary.
Update = Callable[[], tf.Tensor]


class EpisodeCollector:
    """Waits for `update_every` finished episodes. Running ones carry on across an update."""

    def __init__(self, config: Config, template: Transition, agents: int) -> None:
        self._config = config
        self.running = EpisodeMemory(template, agents, config.max_length, "ppo_temporary/episodes")
        fields = [*template, tf.TensorSpec([], tf.int32)]
        self._finished = StepStore(fields, self._capacity(agents), "ppo_temporary/memory")
        self.size = variable("ppo_temporary/memory_size", 0)

    def begin_episode(self, agents: tf.Tensor) -> tf.Operation:
        return self.running.clear(agents)

    def add(self, transition: Transition, update: Update) -> tf.Tensor:
        self.running.append(transition)
        return tf.constant("")

    def end_episode(self, agents: tf.Tensor, update: Update) -> tf.Tensor:
        agents = self._admitted(agents)
        steps, time = self.running.packed(agents)
        self._finished.extend([*steps, time])
        self.size.assign_add(tf.size(agents))
        return when(self._is_full(), update)

    def take(self) -> tuple[Transition, tf.Tensor]:
        """The steps, packed sequence after sequence, and each one's place in its sequence."""
        *steps, time = self._finished.take()
        self.size.assign(0)
        return Transition(*steps), time

    def _capacity(self, agents: int) -> int:
        return self._config.update_every * self._config.max_length

    def _admitted(self, agents: tf.Tensor) -> tf.Tensor:
        return agents[: self._config.update_every - self.size]

    def _is_full(self) -> tf.Tensor:
        return self.size >= self._config.update_every


class StepCountCollector(EpisodeCollector):
    """Waits for finished episodes that hold at least `update_steps` steps."""

    def _capacity(self, agents: int) -> int:
        return self._config.update_steps + agents * self._config.max_length

    def _admitted(self, agents: tf.Tensor) -> tf.Tensor:
        return agents

    def _is_full(self) -> tf.Tensor:
        return self._finished.size >= self._config.update_steps


class RolloutCollector:
    """Waits for `rollout_length` steps of every agent, wherever episodes begin and end."""

    def __init__(self, config: Config, template: Transition, agents: int) -> None:
        self._length = config.rollout_length
        self.running = EpisodeMemory(template, agents, self._length, "ppo_temporary/rollouts")

    @property
    def size(self) -> tf.Tensor:
        return self.running.length([0])[0]

    def begin_episode(self, agents: tf.Tensor) -> tf.Operation:
        return tf.no_op()

    def add(self, transition: Transition, update: Update) -> tf.Tensor:
        self.running.append(transition)
        return when(self.size >= self._length, update)

    def end_episode(self, agents: tf.Tensor, update: Update) -> tf.Tensor:
        return tf.constant("")

    def take(self) -> tuple[Transition, tf.Tensor]:
        steps, time = self.running.packed()
        self.running.clear()
        return Transition(*steps), time


COLLECTORS: dict[str, type[EpisodeCollector] | type[RolloutCollector]] = {
    "episodes": EpisodeCollector,
    "steps": StepCountCollector,
    "rollouts": RolloutCollector,
}
