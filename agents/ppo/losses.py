"""The policy loss, the value loss and their weighted sum, on any batch."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.actor_critic import ActorCritic, Sequences
from agents.ppo.batch import Averager, Batch
from agents.ppo.objectives import Objective
from configs import Config


class Loss(NamedTuple):
    terms: dict[str, tf.Tensor]  # Scalars that sum to what is minimised.
    scalars: dict[str, tf.Tensor]
    histograms: dict[str, tf.Tensor]


class Losses:
    def __init__(
        self,
        config: Config,
        model: ActorCritic,
        objective: Objective,
        averager: Callable[[Sequences, Config], Averager],
    ) -> None:
        self._config, self._model, self._objective = config, model, objective
        self._averager = averager

    def policy(self, batch: Batch) -> Loss:
        config, head = self._config, self._model.action_head
        averager = self._averager(batch.sequences, config)
        params = head.params(self._model.unroll(batch.inputs, batch.sequences), config.temperature)
        log_ratio = head.log_prob(params, batch.sample) - batch.old_log_prob
        ratio = tf.exp(log_ratio)
        kl = head.kl(batch.old_params, params)
        entropy = head.entropy(params, batch.sample)
        per_group = self._objective.terms(ratio, batch.advantage, kl, averager)
        per_group["policy_loss"] = tf.add_n(list(per_group.values()))
        scalars = {f"avg_{name}": averager.over_groups(term) for name, term in per_group.items()}
        scalars |= self._objective.metrics(ratio) | {
            "avg_kl": averager.mean(kl),
            "avg_entropy": tf.reduce_mean(entropy),
            "approx_kl": tf.reduce_mean(ratio - 1 - log_ratio),
        }
        terms = {"policy": scalars["avg_policy_loss"]}
        if config.entropy_coef:
            terms["entropy"] = -config.entropy_coef * averager.mean(entropy)
        histograms = per_group | {"kl": kl, "entropy": entropy}
        return Loss(terms, _under("policy", scalars), _under("policy", histograms))

    def value(self, batch: Batch) -> Loss:
        features = self._model.network.value(batch.inputs)
        per_step = self._model.value_head.loss(features, batch.target)
        loss = self._averager(batch.sequences, self._config).mean(per_step)
        return Loss({"value": loss}, {"value/avg_value_loss": loss}, {"value/value_loss": per_step})

    def shared(self, batch: Batch) -> Loss:
        policy, value = self.policy(batch), self.value(batch)
        return Loss(
            policy.terms | {"value": self._config.value_loss_coef * value.terms["value"]},
            policy.scalars | value.scalars,
            policy.histograms | value.histograms,
        )


def _under(prefix: str, tensors: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}
