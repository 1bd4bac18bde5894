"""One optimizer's epochs of gradient steps on one loss."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.graph import name_of
from agents.ppo.batch import Batch, Minibatches
from agents.ppo.losses import Loss
from configs import Config

Scalars = dict[str, tf.Tensor]
SCHEDULES: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "constant": tf.ones_like,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + tf.cos(math.pi * progress)) / 2,
}


class Plan(NamedTuple):
    name: str
    loss: Callable[[Batch], Loss]
    weights: Sequence[tf.Variable]
    optimizer: str
    learning_rate: float
    epochs: int
    stop_kl: float | None


class Descent:
    def __init__(self, plan: Plan, config: Config, minibatches: Minibatches, device: str) -> None:
        self._plan, self._config, self._minibatches = plan, config, minibatches
        self._learning_rate: Any = plan.learning_rate
        name = f"{plan.name}_optimizer"
        self._optimizer = getattr(tf.train, plan.optimizer)(lambda: self._learning_rate, name=name)
        with tf.name_scope(f"{name}/"), tf.device(device):
            # Never run: it makes the optimizer's variables, which a subgraph cannot.
            self._optimizer.apply_gradients([(tf.zeros_like(each), each) for each in plan.weights])
        self.variables = self._optimizer.variables()
        self._step = tf.function(self._gradient_step, autograph=False)

    def run(
        self, batch: Batch, progress: tf.Tensor, seed: tf.Tensor, between_epochs: Callable[[], Any]
    ) -> Scalars:
        """Runs the epochs. Returns the scalars' means over the gradient steps.

        `progress` is the share of the run that is done.
        """
        plan = self._plan
        rate = plan.learning_rate * SCHEDULES[self._config.lr_schedule](progress)
        step = self._step.get_concrete_function(self._example(batch), rate)

        def epoch(number: tf.Tensor, going: tf.Tensor, taken: tf.Tensor, sums: Scalars) -> Any:
            epoch_seed = seed + tf.stack([tf.cast(number + 1, tf.int64) * 2**32, 0])
            count, minibatch = self._minibatches.epoch(batch, epoch_seed)

            def descend(index: tf.Tensor, going: tf.Tensor, sums: Scalars) -> Any:
                going, scalars = step(minibatch(index), rate)
                return index + 1, going, {name: sums[name] + scalars[name] for name in sums}

            between_epochs()
            steps, going, sums = tf.while_loop(
                lambda index, going, _: going & (index < count), descend, (0, going, sums)
            )
            return number + 1, going, taken + steps, sums

        zeros = dict.fromkeys(step.structured_outputs[1], 0.0)
        _, _, taken, sums = tf.while_loop(
            lambda number, going, *_: going & (number < plan.epochs), epoch, (0, True, 0, zeros)
        )
        steps = tf.cast(taken, tf.float32)
        means = {name: total / steps for name, total in sums.items()}
        return means | {f"{plan.name}/gradient_steps": steps, f"{plan.name}/learning_rate": rate}

    def inspect(self, batch: Batch) -> tuple[Scalars, dict[str, tf.Tensor]]:
        """The gradient norm of each term of the loss, if it has several, and the gradients."""
        plan = self._plan
        with tf.GradientTape(persistent=True) as tape:
            terms = plan.loss(batch).terms
        by_term = {
            name: tape.gradient(term, plan.weights, unconnected_gradients="zero")
            for name, term in terms.items()
        }
        norms = {
            f"{plan.name}/gradient_norm_{name}": tf.global_norm(gradients)
            for name, gradients in by_term.items()
            if len(terms) > 1
        }
        totals = map(tf.add_n, zip(*by_term.values(), strict=True))
        return norms, dict(zip(map(name_of, plan.weights), totals, strict=True))

    def _example(self, batch: Batch) -> Batch:
        return self._minibatches.epoch(batch, tf.zeros(2, tf.int64))[1](tf.constant(0))

    def _gradient_step(self, batch: Batch, learning_rate: tf.Tensor) -> tuple[tf.Tensor, Scalars]:
        """Takes a step, unless it is not finite or the KL is past its limit, and says if it did."""
        plan = self._plan
        with tf.GradientTape() as tape:
            loss = plan.loss(batch)
            total = tf.add_n(list(loss.terms.values()))
        gradients = tape.gradient(total, plan.weights, unconnected_gradients="zero")
        norm = tf.global_norm(gradients)
        if self._config.max_grad_norm:
            gradients = tf.clip_by_global_norm(gradients, self._config.max_grad_norm, norm)[0]
        going = tf.is_finite(total + norm)
        if plan.stop_kl:
            going &= loss.scalars["policy/approx_kl"] <= plan.stop_kl

        def apply() -> tf.Operation:
            self._learning_rate = learning_rate
            return self._optimizer.apply_gradients(zip(gradients, plan.weights, strict=True))

        tf.cond(going, apply, tf.no_op)
        return going, loss.scalars | {f"{plan.name}/gradient_norm": norm}
