"""What an update learns from, how it is averaged, and how it is cut into minibatches."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.actor_critic import ActorCritic, Sequences
from agents.ppo.returns import mixed_return
from agents.rollout.collectors import Transition
from configs import Config
from envs.vector.group import Ending


class Batch(NamedTuple):
    """Real steps only, one entry per step in every field."""

    inputs: tf.Tensor
    sample: tf.Tensor
    old_params: tf.Tensor
    old_log_prob: tf.Tensor
    advantage: tf.Tensor
    target: tf.Tensor
    sequences: Sequences


class Averager:
    """Means over the steps of each group (an episode or a rollout), and over the groups.

    With `padded_length` every group counts as that long, the missing steps being zeros.
    """

    def __init__(
        self, group: tf.Tensor, groups: tf.Tensor | int, padded_length: int | None
    ) -> None:
        self._group, self._groups = group, groups
        sizes = self._sum_by_group(tf.ones_like(group, tf.float32))
        self._sizes = tf.ones_like(sizes) * padded_length if padded_length else sizes
        self.count = tf.reduce_sum(self._sizes)

    @classmethod
    def by_sequence(cls, sequences: Sequences, config: Config) -> "Averager":
        row = sequences.row
        padded = config.max_length if config.average_over == "max_length" else None
        return cls(row, row[-1] + 1, padded)

    @classmethod
    def as_one_group(cls, sequences: Sequences, config: Config) -> "Averager":
        return cls(tf.zeros_like(sequences.time), 1, None)

    def per_group(self, per_step: tf.Tensor) -> tf.Tensor:
        return self._sum_by_group(per_step) / self._sizes

    def over_groups(self, per_group: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(per_group * self._sizes) / self.count

    def mean(self, per_step: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(per_step) / self.count

    def standardize(self, per_step: tf.Tensor) -> tf.Tensor:
        mean = self.mean(per_step)
        padding = self.count - tf.cast(tf.size(per_step), tf.float32)
        variance = self.mean(tf.square(per_step - mean)) + padding * tf.square(mean) / self.count
        return (per_step - mean) / (tf.sqrt(variance) + 1e-8)

    def _sum_by_group(self, per_step: tf.Tensor) -> tf.Tensor:
        if isinstance(self._groups, int):
            return tf.reduce_sum(per_step, keepdims=True)
        return tf.unsorted_segment_sum(per_step, self._group, self._groups)


def prepare(
    steps: Transition, time: tf.Tensor, model: ActorCritic, config: Config
) -> tuple[Batch, tf.Tensor]:
    """Adds advantages and value targets to normalised steps. Also returns the values."""
    value = model.value(steps.observ)
    ended = tf.not_equal(steps.ending, int(Ending.RUNNING))
    last = ended | tf.concat([tf.equal(time[1:], 0), [True]], 0)
    terminal = ended
    if config.time_limit == "bootstrap":
        terminal &= tf.not_equal(steps.ending, int(Ending.TRUNCATED))
    # Only the last step of a stretch has a successor that is not in the batch.
    last_steps = tf.where(last)
    next_value = tf.tensor_scatter_update(
        tf.concat([value[1:], [0.0]], 0),
        last_steps,
        model.value(tf.gather_nd(steps.next_observ, last_steps)),
    )
    # A step that never happened returns its own value, so the steps before it bootstrap.
    reward = tf.where_v2(tf.equal(steps.ending, int(Ending.DROPPED)), value, steps.reward)
    discount = tf.where_v2(terminal, 0.0, config.discount)

    def return_(lambda_: float) -> tf.Tensor:
        return mixed_return(reward, next_value, discount, tf.where_v2(last, 0.0, lambda_))

    estimate = return_(1.0 if config.gae_lambda is None else config.gae_lambda)
    same = config.value_target == "lambda" or config.gae_lambda is None
    sequences = Sequences(time, steps.state, tf.concat([[False], ended[:-1]], 0) & (time > 0))
    batch = Batch(
        inputs=steps.observ,
        sample=steps.sample,
        old_params=steps.params,
        old_log_prob=model.action_head.log_prob(steps.params, steps.sample),
        advantage=Averager.by_sequence(sequences, config).standardize(estimate - value),
        target=estimate if same else return_(1.0),
        sequences=sequences,
    )
    return batch, value


class Minibatches:
    """One epoch's minibatches. This kind has one, the whole batch."""

    averager = staticmethod(Averager.by_sequence)

    def __init__(self, config: Config) -> None:
        self._config = config

    def epoch(
        self, batch: Batch, seed: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], Batch]]:
        """How many minibatches there are, and a function from a number to that minibatch."""
        return tf.constant(1), lambda number: batch

    def _order(self, count: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        if self._config.minibatch_order == "random":
            return tf.random.stateless_uniform([count], seed, 0, count, tf.int32, alg="philox")
        return tf.argsort(tf.random.stateless_uniform([count], seed, alg="philox"))


class StepMinibatches(Minibatches):
    """`minibatch_size` steps each. The last is filled up from the first, so all have one shape."""

    averager = staticmethod(Averager.as_one_group)

    def epoch(
        self, batch: Batch, seed: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], Batch]]:
        size, steps = self._config.minibatch_size, tf.size(batch.target)
        order = self._order(steps, seed)

        def minibatch(number: tf.Tensor) -> Batch:
            return _select(batch, tf.gather(order, (number * size + tf.range(size)) % steps))

        return (steps + size - 1) // size, minibatch


class SequenceMinibatches(Minibatches):
    """Whole sequences, as many as hold `minibatch_size` steps on average, and at least one."""

    def epoch(
        self, batch: Batch, seed: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], Batch]]:
        row = batch.sequences.row
        rows = row[-1] + 1
        mean_length = tf.size(row) // rows
        size = tf.maximum(self._config.minibatch_size // mean_length, 1)
        order = self._order(rows, seed)

        def minibatch(number: tf.Tensor) -> Batch:
            chosen = order[number * size : (number + 1) * size]
            return _select(batch, tf.where(tf.equal(chosen[:, None], row))[:, 1])

        return (rows + size - 1) // size, minibatch


def choose_minibatches(config: Config, recurrent: bool) -> Minibatches:
    if config.minibatch_size is None:
        return Minibatches(config)
    return SequenceMinibatches(config) if recurrent else StepMinibatches(config)


def _select(batch: Batch, indices: tf.Tensor) -> Batch:
    return tf.nest.map_structure(lambda field: tf.gather(field, indices), batch)
