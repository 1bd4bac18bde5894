"""Exploration noise. Each kind is standard normal at any one step; they differ over time.

Call them where operations run in order. `tick` counts the batch's steps.
"""

from collections.abc import Callable

import tensorflow.compat.v1 as tf

from agents.model.actor_critic import ActorCritic
from agents.model.graph import variable
from configs.sections import ActionSettings

Noise = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def make_noise(settings: ActionSettings, model: ActorCritic, agents: int, seed: int) -> Noise:
    """Returns a function of the policy's features and `tick`."""
    kind = (
        _state_dependent
        if settings.sde_every
        else _correlated
        if settings.noise_correlation
        else _white
    )
    return kind(settings, model, agents, seed)


def _normal(seed: int, shape: list[int], tick: tf.Tensor | int) -> tf.Tensor:
    return tf.random.stateless_normal(shape, tf.cast([seed, tick], tf.int64), alg="philox")


def _white(settings: ActionSettings, model: ActorCritic, agents: int, seed: int) -> Noise:
    return lambda features, tick: _normal(seed, [agents, model.action_head.size], tick)


def _correlated(settings: ActionSettings, model: ActorCritic, agents: int, seed: int) -> Noise:
    """noise = correlation · last noise + sqrt(1 - correlation²) · white noise."""
    shape, correlation = [agents, model.action_head.size], settings.noise_correlation
    last = variable("ppo_temporary/noise", _normal(seed, shape, 0))

    def noise(features: tf.Tensor, tick: tf.Tensor) -> tf.Tensor:
        fresh = (1 - correlation**2) ** 0.5 * _normal(seed, shape, tick)
        return tf.identity(last.assign(correlation * last + fresh))

    return noise


def _state_dependent(settings: ActionSettings, model: ActorCritic, agents: int, seed: int) -> Noise:
    """gSDE (Raffin et al. 2021): a random linear function of the features, kept for some steps."""
    logstd = model.action_head.logstd  # type: ignore[attr-defined]
    shape = [agents, *logstd.shape]
    matrices = variable("ppo_temporary/noise", _normal(seed, shape, 0))

    def noise(features: tf.Tensor, tick: tf.Tensor) -> tf.Tensor:
        tf.cond(
            tf.equal(tick % settings.sde_every, 0),
            lambda: tf.group(matrices.assign(_normal(seed, shape, tick))),
            tf.no_op,
        )
        std = tf.exp(logstd)
        total = tf.squeeze(tf.matmul(features[:, None], std * matrices), 1)
        return total * tf.rsqrt(tf.matmul(tf.square(features), tf.square(std)) + 1e-6)

    return noise
