"""One optimizer's epochs of gradient steps on one loss, and the rates at which it takes them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.graph import name_of, variable
from agents.ppo.batch import Batch
from agents.ppo.losses import Loss
from agents.ppo.minibatches import Minibatches
from agents.ppo.soap import SoapOptimizer
from configs.sections import OptimizerSettings

Scalars = dict[str, tf.Tensor]
_SCHEDULES: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "constant": tf.ones_like,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + tf.cos(math.pi * progress)) / 2,
}
ADAPTIVE_RANGE = (1e-5, 1e-2)


class OptimizerSetup(NamedTuple):
    name: str
    loss: Callable[[Batch], Loss]
    weights: Sequence[tf.Variable]
    optimizer: str  # A class of `tf.compat.v1.train`, or `SoapOptimizer`.
    epochs: int
    max_grad_norm: float | None
    stop_kl: float | None


class Minimizer:
    """If `compiled`, each epoch is one fused program, and all batches must have one shape."""

    def __init__(
        self, setup: OptimizerSetup, minibatches: Minibatches, device: str, compiled: bool = False
    ) -> None:
        self.name, self._setup, self._minibatches = setup.name, setup, minibatches
        self._learning_rate: Any = 0.0
        name = f"{setup.name}_optimizer"
        is_soap = setup.optimizer == SoapOptimizer.__name__
        kind = SoapOptimizer if is_soap else getattr(tf.train, setup.optimizer)
        self._optimizer = kind(lambda: self._learning_rate, name=name)
        with tf.name_scope(f"{name}/"), tf.device(device):
            # Never run: it makes the optimizer's variables, which a subgraph cannot.
            self._optimizer.apply_gradients([(tf.zeros_like(each), each) for each in setup.weights])
        self.variables = self._optimizer.variables()
        self._step = tf.function(self._gradient_step, autograph=False)
        self._epoch = tf.function(self._run_epoch, autograph=False, jit_compile=compiled or None)

    def run(
        self, batch: Batch, rate: tf.Tensor, seed: tf.Tensor, between_epochs: Callable[[], Any]
    ) -> Scalars:
        """Runs the epochs. Returns the scalars' means over the gradient steps."""
        example = batch, self._minibatches.order(batch, seed), rate
        run_epoch = self._epoch.get_concrete_function(*example)

        def epoch(number: tf.Tensor, going: tf.Tensor, taken: tf.Tensor, sums: Scalars) -> Any:
            epoch_seed = seed + tf.stack([tf.cast(number + 1, tf.int64) * 2**32, 0])
            between_epochs()
            steps, going, more = run_epoch(batch, self._minibatches.order(batch, epoch_seed), rate)
            return number + 1, going, taken + steps, _added(sums, more)

        zeros = dict.fromkeys(run_epoch.structured_outputs[2], 0.0)
        _, _, taken, sums = tf.while_loop(
            lambda number, going, *_: going & (number < self._setup.epochs),
            epoch,
            (0, True, 0, zeros),
        )
        if isinstance(self._optimizer, SoapOptimizer):
            self._optimizer.find_axes()
        steps = tf.cast(taken, tf.float32)
        means = {name: total / steps for name, total in sums.items()}
        return means | {f"{self.name}/gradient_steps": steps, f"{self.name}/learning_rate": rate}

    def inspect(self, batch: Batch) -> tuple[Scalars, dict[str, tf.Tensor]]:
        """The gradient norm of each term of the loss, if it has several, and the gradients."""
        weights = self._setup.weights
        with tf.GradientTape(persistent=True) as tape:
            terms = self._setup.loss(batch).terms
        by_term = {
            name: tape.gradient(term, weights, unconnected_gradients="zero")
            for name, term in terms.items()
        }
        norms = {
            f"{self.name}/gradient_norm_{name}": tf.global_norm(gradients)
            for name, gradients in by_term.items()
            if len(terms) > 1
        }
        totals = map(tf.add_n, zip(*by_term.values(), strict=True))
        return norms, dict(zip(map(name_of, weights), totals, strict=True))

    def _run_epoch(self, batch: Batch, order: tf.Tensor, rate: tf.Tensor) -> Any:
        """The number of steps, whether to go on, and the sums of the steps' scalars."""
        count, minibatch = self._minibatches.epoch(batch, order)
        if type(self._minibatches) is Minibatches:
            return tf.constant(1), *self._gradient_step(batch, rate)
        step = self._step.get_concrete_function(minibatch(tf.constant(0)), rate)

        def descend(index: tf.Tensor, going: tf.Tensor, sums: Scalars) -> Any:
            going, scalars = step(minibatch(index), rate)
            return index + 1, going, _added(sums, scalars)

        start = 0, True, dict.fromkeys(step.structured_outputs[1], 0.0)
        return tf.while_loop(lambda index, going, _: going & (index < count), descend, start)

    def _gradient_step(self, batch: Batch, learning_rate: tf.Tensor) -> tuple[tf.Tensor, Scalars]:
        """Takes a step, unless it is not finite or the KL is past its limit, and says if it did."""
        setup = self._setup
        with tf.GradientTape() as tape:
            loss = setup.loss(batch)
            total = tf.add_n(list(loss.terms.values()))
        gradients = tape.gradient(total, setup.weights, unconnected_gradients="zero")
        norm = tf.global_norm(gradients)
        if setup.max_grad_norm:
            gradients = tf.clip_by_global_norm(gradients, setup.max_grad_norm, norm)[0]
        going = tf.is_finite(total + norm)
        if setup.stop_kl:
            going &= loss.scalars["policy/approx_kl"] <= setup.stop_kl

        def apply() -> tf.Operation:
            self._learning_rate = learning_rate
            return self._optimizer.apply_gradients(zip(gradients, setup.weights, strict=True))

        tf.cond(going, apply, tf.no_op)
        return going, loss.scalars | {f"{setup.name}/gradient_norm": norm}


def _added(sums: Scalars, scalars: Scalars) -> Scalars:
    return {name: total + scalars[name] for name, total in sums.items()}


class LearningRates:
    """They follow the run's progress or its KL divergence."""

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
