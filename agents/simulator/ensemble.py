"""Several networks that each predict a step: the next observation, the reward and the ending.

As in MBPO (Janner et al. 2019), each gives a Gaussian for the observation's change and the reward.
Where data are scarce they disagree, so the policy cannot rely on one network's mistake.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf

from agents.model.graph import name_of, variable
from agents.model.layers import Layers
from agents.simulator.real_steps import Steps
from configs.sections import SimulatorSettings
from envs.spaces import Spaces

_MINIBATCH = 256
_LOGSTD_RANGE = -6.0, 1.0  # In deviations of what is predicted.
_FIRST_ENDING_LOGIT = -5.0


class Prediction(NamedTuple):
    next_observ: tf.Tensor
    reward: tf.Tensor
    ending_chance: tf.Tensor


class _Statistics:
    """The mean, the deviation and the range of each column of the real steps."""

    def __init__(self, name: str, size: int) -> None:
        parts = ("mean", "std", "least", "most")
        self.variables = [variable(f"simulator/{name}/{part}", tf.zeros(size)) for part in parts]
        self.mean, self.std, self.least, self.most = self.variables

    def measure(self, rows: tf.Tensor) -> None:
        rows = tf.cast(rows, tf.float64)
        measures = tf.reduce_mean, tf.math.reduce_std, tf.reduce_min, tf.reduce_max
        for each, measure in zip(self.variables, measures, strict=True):
            each.assign(tf.cast(measure(rows, 0), tf.float32))

    def standardized(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.math.divide_no_nan(rows - self.mean, self.std)


class _Member:
    def __init__(self, number: int, sizes: Sequence[int], layers: Layers, rate: float) -> None:
        name, first = f"model_{number}", len(layers.variables)
        inputs, *hidden, self._size = sizes
        self._stack = dataclasses.replace(layers.stack(name, inputs, hidden), activation=_swish)
        self._output = layers.dense(f"{name}/output", self._stack.size, 2 * self._size + 1, 0.1)
        self.weights = layers.variables[first:]
        self._first_rate = self._rate = rate
        self.optimizer = tf.train.AdamOptimizer(lambda: self._rate, name=f"{name}_optimizer")
        with tf.name_scope(f"simulator/{name}_optimizer/"):
            # Never run: it makes the optimizer's variables, which a subgraph cannot.
            self.optimizer.apply_gradients([(tf.zeros_like(each), each) for each in self.weights])
        self.fit = tf.function(self._fit, autograph=False, jit_compile=True)

    def __call__(self, inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The means, the logarithms of the deviations, and the logit of an ending."""
        output = self._output(self._stack(inputs))
        mean, spread, ending = tf.split(output, [self._size, self._size, 1], 1)
        least, most = _LOGSTD_RANGE
        logstd = least + (most - least) * tf.sigmoid(spread + 1)
        return mean, logstd, ending[:, 0] + _FIRST_ENDING_LOGIT

    def _fit(self, inputs: tf.Tensor, targets: tf.Tensor, terminated: tf.Tensor) -> tf.Tensor:
        """Takes a gradient step for each row, which is a minibatch. Returns the mean loss."""

        def descend(index: tf.Tensor, total: tf.Tensor) -> Any:
            with tf.GradientTape() as tape:
                loss = self._loss(inputs[index], targets[index], terminated[index])
            gradients = tape.gradient(loss, self.weights)
            self._rate = self._first_rate * (1 - tf.cast(index, tf.float32) / count)
            self.optimizer.apply_gradients(zip(gradients, self.weights, strict=True))
            return index + 1, total + loss

        count = inputs.shape[0]
        return tf.while_loop(lambda index, _: index < count, descend, (0, 0.0))[1] / count

    def _loss(self, inputs: tf.Tensor, targets: tf.Tensor, terminated: tf.Tensor) -> tf.Tensor:
        mean, logstd, ending = self(inputs)
        surprise = tf.square((targets - mean) * tf.exp(-logstd)) / 2 + logstd
        # Unweighted, it would give up on whatever is hard to predict (Seitzer et al. 2022).
        weighted = surprise * tf.stop_gradient(tf.exp(logstd))
        endings = tf.nn.sigmoid_cross_entropy_with_logits(labels=terminated, logits=ending)
        return tf.reduce_mean(weighted) + tf.reduce_mean(endings)


class Ensemble:
    """Observations are flat, and actions are on the network's side of the range map."""

    def __init__(self, settings: SimulatorSettings, spaces: Spaces, seed: int) -> None:
        self.spaces, self._seed, self._fit_steps = spaces, seed, settings.simulator_fit_steps
        self._noise = settings.simulator_noise
        input_size, self.outcome_size = (
            spaces.observ_size + spaces.action_size,
            spaces.observ_size + 1,
        )
        self._inputs = _Statistics("inputs", input_size)
        self._targets = _Statistics("targets", self.outcome_size)
        self._outcomes = _Statistics("outcomes", self.outcome_size + 1)
        layers, sizes = Layers(seed, "simulator"), [input_size, *settings.simulator_layers]
        self._members = [
            _Member(number, [*sizes, self.outcome_size], layers, settings.simulator_lr)
            for number in range(settings.simulator_models)
        ]
        held = [*layers.variables, *self._inputs.variables, *self._targets.variables]
        held += self._outcomes.variables
        held += [each for member in self._members for each in member.optimizer.variables()]
        self.variables = {name_of(each): each for each in held}

    def fit(self, steps: Steps, step: tf.Tensor) -> tf.Tensor:
        """Goes on learning from `steps`, and returns the loss. It must run in order.

        Later steps are drawn more often, since they are nearer to what the policy does now.
        """
        inputs = self._input_rows(steps.observ, steps.action)
        targets = tf.concat([steps.next_observ - steps.observ, steps.reward[:, None]], 1)
        terminated = tf.cast(steps.terminated, tf.float32)
        self._inputs.measure(inputs)
        self._targets.measure(targets)
        self._outcomes.measure(
            tf.concat([steps.next_observ, targets[:, -1:], terminated[:, None]], 1)
        )
        columns = self._inputs.standardized(inputs), self._targets.standardized(targets), terminated
        shape = [len(self._members), self._fit_steps, _MINIBATCH]
        drawn = tf.random.stateless_uniform(shape, tf.stack([-1 - self._seed, step]))
        count = tf.size(terminated)
        chosen = tf.minimum(
            tf.cast(tf.sqrt(drawn) * tf.cast(count, tf.float32), tf.int32), count - 1
        )
        return tf.reduce_mean(
            [
                member.fit(*(tf.gather(column, chosen[number]) for column in columns))
                for number, member in enumerate(self._members)
            ]
        )

    def sample(
        self, observ: tf.Tensor, action: tf.Tensor, order: tf.Tensor, noise: tf.Tensor
    ) -> Prediction:
        """One member answers each row. The permutation `order` deals the rows out."""
        inputs = tf.gather(self._inputs.standardized(self._input_rows(observ, action)), order)
        shares = [len(each) for each in np.array_split(range(order.shape[0]), len(self._members))]
        answers = [
            member(share)
            for member, share in zip(self._members, tf.split(inputs, shares), strict=True)
        ]
        back = tf.invert_permutation(order)
        mean, logstd, ending = (
            tf.gather(tf.concat(parts, 0), back) for parts in zip(*answers, strict=True)
        )
        return self._prediction(
            observ, mean + self._noise * tf.exp(logstd) * noise, tf.sigmoid(ending)
        )

    def expected(self, observ: tf.Tensor, action: tf.Tensor) -> Prediction:
        """The mean over the members, without noise."""
        inputs = self._inputs.standardized(self._input_rows(observ, action))
        means, _, endings = zip(*(member(inputs) for member in self._members), strict=True)
        chance = tf.reduce_mean(tf.sigmoid(endings), 0)
        return self._prediction(observ, tf.reduce_mean(means, 0), chance)

    def _prediction(self, observ: tf.Tensor, scores: tf.Tensor, chance: tf.Tensor) -> Prediction:
        """Nothing is predicted outside the range that real steps have shown."""
        targets = scores * self._targets.std + self._targets.mean
        outcome = tf.concat([observ + targets[:, :-1], targets[:, -1:], chance[:, None]], 1)
        least = tf.concat([self._outcomes.least[:-1], [0.0]], 0)
        outcome = tf.clip_by_value(outcome, least, self._outcomes.most)
        return Prediction(outcome[:, :-2], outcome[:, -2], outcome[:, -1])

    def _input_rows(self, observ: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        spaces = self.spaces
        if box := spaces.action:  # The environment clips too.
            ends = np.sort([box.normalize(end).ravel() for end in (box.lower, box.upper)], 0)
            action = tf.reshape(action, [-1, spaces.action_size])
            return tf.concat([observ, tf.clip_by_value(action, *ends.astype(np.float32))], 1)
        counts = spaces.choice_counts or (spaces.action_count,)
        choices = tf.unstack(tf.reshape(action, [-1, len(counts)]), axis=1)
        return tf.concat([observ, *map(tf.one_hot, choices, counts)], 1)


def _swish(inputs: tf.Tensor) -> tf.Tensor:
    return inputs * tf.sigmoid(inputs)
