"""Objectives keep the new policy near the old one. Their losses are per group of steps."""

import abc
import pkgutil

import tensorflow.compat.v1 as tf

from agents.model.graph import variable
from agents.ppo.batch import Averager
from configs.built_in import OBJECTIVES
from configs.sections import PolicyLossSettings

# Without bounds a long run of small or large changes drives the penalty to zero or infinity.
PENALTY_RANGE = (1e-6, 1e6)


class Objective(abc.ABC):
    def __init__(self, settings: PolicyLossSettings) -> None:
        self._settings = settings
        self.variables: list[tf.Variable] = []

    @abc.abstractmethod
    def terms(
        self, ratio: tf.Tensor, advantage: tf.Tensor, kl: tf.Tensor, averager: Averager
    ) -> dict[str, tf.Tensor]:
        """Named terms per group, which sum to the loss. The arguments are per step."""

    def metrics(self, ratio: tf.Tensor) -> dict[str, tf.Tensor]:
        """Scalars to log for a gradient step."""
        return {}

    def adapt(self, kl_change: tf.Tensor) -> dict[str, tf.Tensor]:
        """Reacts to the mean KL of a finished update. Returns scalars to log."""
        return {}


class KLPenalty(Objective):
    """-ratio · advantage + penalty · kl + coef · max(0, kl - cutoff)², with an adaptive penalty."""

    def __init__(self, settings: PolicyLossSettings) -> None:
        super().__init__(settings)
        self._penalty = variable("ppo/penalty", tf.constant(settings.kl_init_penalty, tf.float32))
        self.variables = [self._penalty]

    def terms(
        self, ratio: tf.Tensor, advantage: tf.Tensor, kl: tf.Tensor, averager: Averager
    ) -> dict[str, tf.Tensor]:
        settings = self._settings
        kl = averager.per_group(kl)
        excess = tf.nn.relu(kl - settings.kl_cutoff_factor * settings.kl_target)
        return {
            "surr_loss": -averager.per_group(ratio * advantage),
            "kl_penalty": self._penalty * kl,
            "kl_cutoff": settings.kl_cutoff_coef * tf.square(excess),
        }

    def adapt(self, kl_change: tf.Tensor) -> dict[str, tf.Tensor]:
        target, penalty = self._settings.kl_target, self._penalty.read_value()
        lowered = tf.where_v2(kl_change < 0.7 * target, penalty / 1.5, penalty)
        adapted = tf.where_v2(kl_change > 1.3 * target, penalty * 1.5, lowered)
        # A penalty that starts at zero is switched off, and stays so.
        adapted = tf.sign(adapted) * tf.clip_by_value(adapted, *PENALTY_RANGE)
        self._penalty.assign(adapted)
        return {"penalty": adapted}


class ClippedRatio(Objective):
    """-min(ratio · advantage, clip(ratio, 1 ± clip_ratio) · advantage)."""

    def terms(
        self, ratio: tf.Tensor, advantage: tf.Tensor, kl: tf.Tensor, averager: Averager
    ) -> dict[str, tf.Tensor]:
        clipped = tf.clip_by_value(
            ratio, 1 - self._settings.clip_ratio, 1 + self._settings.clip_ratio
        )
        return {
            "surr_loss": -averager.per_group(tf.minimum(ratio * advantage, clipped * advantage))
        }

    def metrics(self, ratio: tf.Tensor) -> dict[str, tf.Tensor]:
        outside = tf.abs(ratio - 1) > self._settings.clip_ratio
        return {"clip_fraction": tf.reduce_mean(tf.cast(outside, tf.float32))}


def make_objective(settings: PolicyLossSettings) -> Objective:
    return pkgutil.resolve_name(OBJECTIVES[settings.objective])(settings)
