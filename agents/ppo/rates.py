"""The learning rates, which follow the run's progress or its KL divergence."""

import math
from collections.abc import Callable

import tensorflow.compat.v1 as tf

from agents.model.graph import variable
from configs.sections import OptimizerSettings

_SCHEDULES: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "constant": tf.ones_like,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + tf.cos(math.pi * progress)) / 2,
}
ADAPTIVE_RANGE = (1e-5, 1e-2)


class LearningRates:
    def __init__(self, settings: OptimizerSettings, kl_target: float) -> None:
        self._settings, self._kl_target = settings, kl_target
        self._adaptive = settings.lr_schedule == "adaptive"
        # A factor, so that a `policy_lr` that is changed on resuming takes effect.
        self.variables = [variable("ppo/rate_factor", 1.0)] if self._adaptive else []

    def of(self, optimizer: str, progress: tf.Tensor) -> tf.Tensor:
        """The rate of the `policy`, `value` or `shared` optimizer at this share of the run."""
        settings = self._settings
        rate = settings.value_lr if optimizer == "value" else settings.policy_lr
        if not self._adaptive:
            return rate * _SCHEDULES[settings.lr_schedule](progress)
        return tf.constant(rate) if optimizer == "value" else rate * self.variables[0]

    def adapt(self, kl_change: tf.Tensor) -> None:
        """Divides by 1.5 above twice the target, and multiplies by 1.5 below half of it."""
        for factor in self.variables:
            raised = tf.where_v2(kl_change < self._kl_target / 2, factor * 1.5, factor)
            adapted = tf.where_v2(kl_change > 2 * self._kl_target, factor / 1.5, raised)
            low, high = (bound / self._settings.policy_lr for bound in ADAPTIVE_RANGE)
            factor.assign(tf.clip_by_value(adapted, min(low, 1), max(high, 1)))
