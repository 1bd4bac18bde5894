"""Action heads turn a network's features into a distribution over actions.

A distribution travels as one tensor of `params`, [batch, params_size]. A `sample` is what the
distribution yields, and `action(sample)` is what the environment gets.
"""

import abc

import tensorflow.compat.v1 as tf
import tensorflow_probability as tfp

from agents.model.layers import Layers
from configs import Config

tfd = tfp.distributions


def diag_normal_kl(
    mean0: tf.Tensor, logstd0: tf.Tensor, mean1: tf.Tensor, logstd1: tf.Tensor
) -> tf.Tensor:
    """KL(first ‖ second), summed over the last axis."""
    first, second = tfd.Normal(mean0, tf.exp(logstd0)), tfd.Normal(mean1, tf.exp(logstd1))
    return tf.reduce_sum(tfd.kl_divergence(first, second), -1)


def diag_normal_logpdf(mean: tf.Tensor, logstd: tf.Tensor, loc: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tfd.Normal(mean, tf.exp(logstd)).log_prob(loc), -1)


def diag_normal_entropy(mean: tf.Tensor, logstd: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tfd.Normal(mean, tf.exp(logstd)).entropy(), -1)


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

    def __init__(self, config: Config, features: int, size: int, layers: Layers) -> None:
        self.size, self.params_size = size, 2 * size
        self.sample_spec = tf.TensorSpec([size], tf.float32)
        self._output = layers.dense("policy/mean", features, size, config.init_mean_factor)
        self._bound = tf.tanh if config.action_squash == "mean" else tf.identity
        # State-dependent exploration has a deviation for each feature and action.
        shape = [features, size] if config.sde_every else [size]
        self.logstd = layers.variable("policy/logstd", tf.fill(shape, config.init_logstd))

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
    return tfp.bijectors.Tanh().forward_log_det_jacobian(sample, event_ndims=1)


class Categorical(ActionHead):
    """A choice among `size` actions. Its params are the logits."""

    def __init__(self, config: Config, features: int, size: int, layers: Layers) -> None:
        self.size = self.params_size = size
        self.sample_spec = tf.TensorSpec([], tf.int32)
        self._output = layers.dense("policy/logits", features, size, config.init_mean_factor)

    def params(self, features: tf.Tensor, temperature: tf.Tensor | float) -> tf.Tensor:
        return self._output(features) / temperature

    def mode(self, params: tf.Tensor) -> tf.Tensor:
        return tf.argmax(params, 1, output_type=tf.int32)

    def sample(self, params: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        # The largest of logits plus Gumbel noise is a categorical sample.
        uniform = tf.clip_by_value(tfd.Normal(0.0, 1.0).cdf(noise), 1e-30, 1 - 1e-7)
        return self.mode(params - tf.log(-tf.log(uniform)))

    def log_prob(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        return tfd.Categorical(params).log_prob(sample)

    def kl(self, old_params: tf.Tensor, params: tf.Tensor) -> tf.Tensor:
        return tfd.kl_divergence(tfd.Categorical(old_params), tfd.Categorical(params))

    def entropy(self, params: tf.Tensor, sample: tf.Tensor) -> tf.Tensor:
        return tfd.Categorical(params).entropy()

    def statistics(self, params: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"logits": params}


def action_head_class(config: Config, discrete: bool) -> type[Gaussian] | type[Categorical]:
    if discrete:
        return Categorical
    return SquashedGaussian if config.action_squash == "sample" else Gaussian
