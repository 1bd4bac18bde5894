"""Exploration noise. Each kind is standard normal at any one step; they differ over time.

Call them where operations run in order. `tick` counts the batch's steps.
"""

from collections.abc import Callable

import tensorflow.compat.v1 as tf

from agents.model.actor_critic import ActorCritic
from agents.model.graph import variable
from configs import Config

Noise = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def make_noise(config: Config, model: ActorCritic, agents: int) -> Noise:
    """Returns a function of the policy's features and `tick`."""
    kind = (
        _state_dependent
        if config.sde_every
        else _correlated
        if config.noise_correlation
        else _white
    )
    return kind(config, model, agents)


def _normal(config: Config, shape: list[int], tick: tf.Tensor | int) -> tf.Tensor:
    return tf.random.stateless_normal(shape, tf.cast([config.seed, tick], tf.int64), alg="philox")


def _white(config: Config, model: ActorCritic, agents: int) -> Noise:
    return lambda features, tick: _normal(config, [agents, model.action_head.size], tick)


def _correlated(config: Config, model: ActorCritic, agents: int) -> Noise:
    """noise = correlation · last noise + sqrt(1 - correlation²) · white noise."""
    shape, correlation = [agents, model.action_head.size], config.noise_correlation
    last = variable("ppo_temporary/noise", _normal(config, shape, 0))

    def noise(features: tf.Tensor, tick: tf.Tensor) -> tf.Tensor:
        fresh = (1 - correlation**2) ** 0.5 * _normal(config, shape, tick)
        return tf.identity(last.assign(correlation * last + fresh))

    return noise


def _state_dependent(config: Config, model: ActorCritic, agents: int) -> Noise:
    """gSDE (Raffin et al. 2021): a random linear function of the features, kept for some steps."""
    logstd = model.action_head.logstd  # type: ignore[attr-defined]
    shape = [agents, *logstd.shape]
    matrices = variable("ppo_temporary/noise", _normal(config, shape, 0))

    def noise(features: tf.Tensor, tick: tf.Tensor) -> tf.Tensor:
        tf.cond(
            tf.equal(tick % config.sde_every, 0),
            lambda: tf.group(matrices.assign(_normal(config, shape, tick))),
            tf.no_op,
        )
        std = tf.exp(logstd)
        total = tf.squeeze(tf.matmul(features[:, None], std * matrices), 1)
        return total * tf.rsqrt(tf.matmul(tf.square(features), tf.square(std)) + 1e-6)

    return noise
