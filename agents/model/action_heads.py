"""Action heads turn a network's features into a distribution over actions.

A distribution travels as one tensor of `params`, [batch, params_size]. A `sample` is what the
distribution yields, and `action(sample)` is what the environment gets.
"""

import abc
import math
from collections.abc import Sequence

import tensorflow.compat.v1 as tf

from agents.model.layers import Layers
from configs.sections import ActionSettings

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def diag_normal_kl(
    mean0: tf.Tensor, logstd0: tf.Tensor, mean1: tf.Tensor, logstd1: tf.Tensor
) -> tf.Tensor:
    """KL(first ‖ second), summed over the last axis."""
    log_ratio = tf.subtract(logstd0, logstd1)
    shift = tf.subtract(mean0, mean1) * tf.exp(-logstd1)
    return tf.reduce_sum((tf.square(shift) + tf.expm1(2 * log_ratio)) / 2 - log_ratio, -1)


def diag_normal_logpdf(mean: tf.Tensor, logstd: tf.Tensor, loc: tf.Tensor) -> tf.Tensor:
    deviations = tf.subtract(loc, mean) * tf.exp(-logstd)
    return tf.reduce_sum(-0.5 * tf.square(deviations) - logstd - _LOG_ROOT_TWO_PI, -1)


def diag_normal_entropy(mean: tf.Tensor, logstd: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.zeros_like(mean) + logstd + (0.5 + _LOG_ROOT_TWO_PI), -1)


class ActionHead(abc.ABC):
    size: int
    params_size: int
    sample_spec: tf.TensorSpec

    @abc.abstractmethod
    def params(self, features: tf.Tensor, temperature: tf.Tensor | float) -> tf.Tensor: ...

    @abc.abstractmethod
    def mode(self, params: tf.Tensor) -> tf.Tensor:
        """The most likely sample."""

    @abc.abstractmethod
    def sample(self, params: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        """A sample, given [batch, size] standard normal numbers."""

    @abc.abstractmethod
    def log_prob(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def kl(self, old_params: tf.Tensor, params: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def entropy(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        """`sample` serves the heads that can only estimate it."""

    @abc.abstractmethod
    def statistics(self, params: tf.Tensor) -> dict[str, tf.Tensor]:
        """What is worth a histogram."""

    def action(self, sample: tf.Tensor) -> tf.Tensor:
        return sample


class Gaussian(ActionHead):
    """A diagonal normal distribution. Its params are the means, then the log deviations."""

    def __init__(self, settings: ActionSettings, features: int, size: int, layers: Layers) -> None:
        self.size, self.params_size = size, 2 * size
        self.sample_spec = tf.TensorSpec([size], tf.float32)
        self._output = layers.dense("policy/mean", features, size, settings.init_mean_factor)
        self._bound = tf.tanh if settings.action_squash == "mean" else tf.identity
        # State-dependent exploration has a deviation for each feature and action.
        shape = [features, size] if settings.sde_every else [size]
        self.logstd = layers.variable("policy/logstd", tf.fill(shape, settings.init_logstd))

    def params(self, features: tf.Tensor, temperature: tf.Tensor | float) -> tf.Tensor:
        mean = self._bound(self._output(features))
        logstd = self.logstd
        if logstd.shape.rank == 2:
            variance = tf.matmul(tf.square(tf.stop_gradient(features)), tf.exp(2 * logstd))
            logstd = tf.log(variance + 1e-6) / 2
        return tf.concat([mean, tf.zeros_like(mean) + (logstd + tf.log(temperature))], 1)

    def mode(self, params: tf.Tensor) -> tf.Tensor:
        return params[:, : self.size]

    def sample(self, params: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        mean, logstd = tf.split(params, 2, 1)
        return mean + tf.exp(logstd) * noise

    def log_prob(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        mean, logstd = tf.split(params, 2, 1)
        return diag_normal_logpdf(mean, logstd, sample)

    def kl(self, old_params: tf.Tensor, params: tf.Tensor) -> tf.Tensor:
        return diag_normal_kl(*tf.split(old_params, 2, 1), *tf.split(params, 2, 1))

    def entropy(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        return diag_normal_entropy(*tf.split(params, 2, 1))

    def statistics(self, params: tf.Tensor) -> dict[str, tf.Tensor]:
        mean, logstd = tf.split(params, 2, 1)
        return {"mean": mean, "std": tf.exp(logstd)}


class SquashedGaussian(Gaussian):
    """Acts by the tanh of a Gaussian sample. Densities are the action's; the KL is unchanged."""

    def action(self, sample: tf.Tensor) -> tf.Tensor:
        return tf.tanh(sample)

    def log_prob(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        return super().log_prob(params, sample) - _log_tanh_slope(sample)

    def entropy(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        # The same sample, but written as a function of the params so that it has their gradient.
        mean, logstd = tf.split(params, 2, 1)
        moving = self.sample(params, tf.stop_gradient((sample - mean) / tf.exp(logstd)))
        return super().entropy(params, sample) + _log_tanh_slope(moving)


def _log_tanh_slope(sample: tf.Tensor) -> tf.Tensor:
    """log(1 - tanh²), in a form that stays finite far from zero."""
    return tf.reduce_sum(2 * (math.log(2) - sample - tf.nn.softplus(-2 * sample)), -1)


class Categorical(ActionHead):
    """A choice among `size` actions. Its params are the logits."""

    def __init__(self, settings: ActionSettings, features: int, size: int, layers: Layers) -> None:
        self.size = self.params_size = size
        self.sample_spec = tf.TensorSpec([], tf.int32)
        self._output = layers.dense("policy/logits", features, size, settings.init_mean_factor)

    def params(self, features: tf.Tensor, temperature: tf.Tensor | float) -> tf.Tensor:
        return self._output(features) / temperature

    def mode(self, params: tf.Tensor) -> tf.Tensor:
        return tf.argmax(params, 1, output_type=tf.int32)

    def sample(self, params: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        # The largest of logits plus Gumbel noise is a categorical sample.
        uniform = tf.clip_by_value(tf.math.erfc(-noise / math.sqrt(2)) / 2, 1e-30, 1 - 1e-7)
        return self.mode(params - tf.log(-tf.log(uniform)))

    def log_prob(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.one_hot(sample) * self._log_chances(params), 1)

    def kl(self, old_params: tf.Tensor, params: tf.Tensor) -> tf.Tensor:
        old = self._log_chances(old_params)
        return tf.reduce_sum(tf.exp(old) * (old - self._log_chances(params)), 1)

    def entropy(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        log_chances = self._log_chances(params)
        return -tf.reduce_sum(tf.exp(log_chances) * log_chances, 1)

    def statistics(self, params: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"logits": params}

    def one_hot(self, sample: tf.Tensor) -> tf.Tensor:
        """[batch, size], laid out as the logits are. `mode` is its inverse."""
        return tf.one_hot(sample, self.size)

    def _log_chances(self, params: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(params)


class MultiCategorical(Categorical):
    """Independent choices, each among one of `counts`. Their logits lie side by side."""

    def __init__(
        self, settings: ActionSettings, features: int, counts: Sequence[int], layers: Layers
    ) -> None:
        super().__init__(settings, features, sum(counts), layers)
        self._counts = list(counts)
        self.sample_spec = tf.TensorSpec([len(counts)], tf.int32)

    def mode(self, params: tf.Tensor) -> tf.Tensor:
        return tf.stack([*map(super().mode, tf.split(params, self._counts, 1))], 1)

    def one_hot(self, sample: tf.Tensor) -> tf.Tensor:
        return tf.concat([*map(tf.one_hot, tf.unstack(sample, axis=1), self._counts)], 1)

    def _log_chances(self, params: tf.Tensor) -> tf.Tensor:
        return tf.concat([*map(tf.nn.log_softmax, tf.split(params, self._counts, 1))], 1)


def make_action_head(
    settings: ActionSettings,
    features: int,
    size: int | Sequence[int],
    discrete: bool,
    layers: Layers,
) -> ActionHead:
    """`size` is a count of dimensions or of choices, or the counts of several choices."""
    if isinstance(size, Sequence):
        return MultiCategorical(settings, features, size, layers)
    if discrete:
        return Categorical(settings, features, size, layers)
    kind = SquashedGaussian if settings.action_squash == "sample" else Gaussian
    return kind(settings, features, size, layers)
