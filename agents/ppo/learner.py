"""One update: prepare the batch, descend on the losses, adapt the objective, report."""

from collections.abc import Callable

import tensorflow.compat.v1 as tf

from agents.model import summaries
from agents.model.actor_critic import ActorCritic
from agents.model.graph import CPU, name_of, when
from agents.ppo.batch import Averager, Batch, choose_minibatches, prepare
from agents.ppo.losses import Losses
from agents.ppo.objectives import make_objective
from agents.ppo.optimizer import Descent, Plan
from agents.rollout.collectors import Transition
from configs import Config

NOT_FINITE = "The update met NaN or infinity in"


class Update:
    def __init__(self, config: Config, model: ActorCritic) -> None:
        self._config, self._model = config, model
        # Runs between epochs; raising there ends a long update with the weights intact.
        self.between_epochs: Callable[[], None] = lambda: None
        minibatches = choose_minibatches(config, recurrent=model.state_size > 0)
        with tf.device(model.device):
            self._objective = make_objective(config)
        losses = Losses(config, model, self._objective, minibatches.averager)
        self._whole_losses = Losses(config, model, self._objective, Averager.by_sequence)
        self._descents = [
            Descent(plan, config, minibatches, model.device)
            for plan in _plans(config, model, losses)
        ]
        self.variables = self._objective.variables + [
            each for descent in self._descents for each in descent.variables
        ]

    def __call__(
        self, steps: Transition, time: tf.Tensor, step: tf.Tensor, detailed: tf.Tensor
    ) -> tf.Tensor:
        """Learns from normalised steps at training step `step`. `detailed` adds histograms."""
        config = self._config
        progress = tf.cast(tf.minimum(step / config.steps, 1.0), tf.float32)
        seed = tf.stack([tf.constant(config.seed, tf.int64), step])
        with tf.device(self._model.device):
            batch, value = prepare(steps, time, self._model, config)
            scalars = {
                "value/explained_variance": 1
                - tf.math.reduce_variance(batch.target - value)
                / (tf.math.reduce_variance(batch.target) + 1e-8)
            }
        before = when(detailed, lambda: self._inspect(batch))
        for descent in self._descents:
            with tf.device(self._model.device):
                means = descent.run(batch, progress, seed, self._call_between_epochs)
            _require_finite(means)
            scalars |= means
        with tf.device(self._model.device):
            after = self._whole_losses.shared(batch)
            kl_change = after.scalars["policy/avg_kl"]
        _require_finite({"policy/kl_change": kl_change})
        with tf.device(self._model.device):
            adapted = self._objective.adapt(kl_change) | {"kl_change": kl_change}
        scalars |= {f"policy/{name}": tensor for name, tensor in adapted.items()}
        histograms = when(detailed, lambda: summaries.histograms(after.histograms))
        return summaries.merge([summaries.scalars(scalars), before, histograms])

    def _inspect(self, batch: Batch) -> tf.Tensor:
        """Summaries of the data, the weights and their gradients, before the first step."""
        model, patterns = self._model, self._config.weight_summaries
        gradients: dict[str, tf.Tensor] = {}
        with tf.device(model.device):
            scalars = {
                "policy/kl_before": self._whole_losses.policy(batch).scalars["policy/avg_kl"]
            }
            for descent in self._descents:
                norms, more = descent.inspect(batch)
                scalars |= norms
                gradients |= more
        acting = model.action_head.statistics(batch.old_params) | {
            "action": model.action_head.action(batch.sample),
            "logprob": batch.old_log_prob,
        }
        histograms = {f"perform/{name}": tensor for name, tensor in acting.items()}
        histograms |= summaries.grouped("gradients", gradients, patterns)
        histograms |= summaries.grouped("weights", {name_of(w): w for w in model.weights}, patterns)
        return summaries.merge([summaries.scalars(scalars), summaries.histograms(histograms)])

    def _call_between_epochs(self) -> None:
        with tf.device(CPU):
            tf.numpy_function(lambda: self.between_epochs(), [], [])


def _plans(config: Config, model: ActorCritic, losses: Losses) -> list[Plan]:
    policy = config.policy_optimizer, config.policy_lr, config.update_epochs_policy, config.stop_kl
    value = config.value_optimizer, config.value_lr, config.update_epochs_value, None
    if config.shared_optimizer:
        return [Plan("shared", losses.shared, model.weights, *policy)]
    return [
        Plan("policy", losses.policy, model.policy_weights, *policy),
        Plan("value", losses.value, model.value_weights, *value),
    ]


def _require_finite(scalars: dict[str, tf.Tensor]) -> None:
    with tf.device(CPU):
        finite = tf.is_finite(tf.stack(list(scalars.values())))
        names = tf.strings.reduce_join(tf.boolean_mask(list(scalars), ~finite), separator=", ")
        message = tf.strings.join([NOT_FINITE, names], " ")
        tf.raw_ops.Assert(condition=tf.reduce_all(finite), data=[message])
