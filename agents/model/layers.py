"""Layers built from variables and operations, with seeded first weights."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import tensorflow.compat.v1 as tf

from agents.model.graph import variable

Function = Callable[[tf.Tensor], tf.Tensor]
ACTIVATIONS: dict[str, Function] = {"relu": tf.nn.relu, "tanh": tf.tanh, "elu": tf.nn.elu}


@dataclasses.dataclass(frozen=True)
class Dense:
    weights: tf.Variable
    biases: tf.Variable

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(tf.matmul(inputs, self.weights), self.biases)


@dataclasses.dataclass(frozen=True)
class Stack:
    """Dense layers, each followed by the activation. `size` is that of the output."""

    layers: Sequence[Dense]
    activation: Function
    size: int

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        for layer in self.layers:
            inputs = self.activation(layer(inputs))
        return inputs


@dataclasses.dataclass(frozen=True)
class GRU:
    """The equations of TensorFlow 1's `GRUBlockCell`."""

    gates: Dense
    candidate: Dense

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        reset, keep = tf.split(tf.sigmoid(self.gates(tf.concat([inputs, state], 1))), 2, 1)
        candidate = tf.tanh(self.candidate(tf.concat([inputs, reset * state], 1)))
        return keep * state + (1 - keep) * candidate


class Layers:
    """Makes the trainable variables of one model, named `SCOPE/NAME`, and lists them."""

    def __init__(self, seed: int, scope: str = "network") -> None:
        self._seed, self._scope = seed, scope
        self.variables: list[tf.Variable] = []

    def variable(self, name: str, initial: tf.Tensor) -> tf.Variable:
        self.variables.append(variable(f"{self._scope}/{name}", initial, trainable=True))
        return self.variables[-1]

    def dense(
        self, name: str, inputs: int, size: int, factor: float | None = None, bias: float = 0.0
    ) -> Dense:
        """Glorot-uniform weights or, given `factor`, truncated normal of variance factor/inputs."""
        seed = [self._seed, -1 - len(self.variables)]  # Acting and updating count upwards.
        if factor is None:
            limit = math.sqrt(6 / (inputs + size))
            weights = tf.random.stateless_uniform([inputs, size], seed, -limit, limit)
        else:
            deviation = math.sqrt(1.3 * factor / inputs)  # 1.3 makes up for the truncation.
            weights = tf.random.stateless_truncated_normal([inputs, size], seed, stddev=deviation)
        return Dense(
            self.variable(f"{name}/weights", weights),
            self.variable(f"{name}/biases", tf.fill([size], bias)),
        )

    def stack(
        self, name: str, inputs: int, sizes: Sequence[int], activation: str = "relu"
    ) -> Stack:
        widths = [inputs, *sizes]
        layers = [
            self.dense(f"{name}/hidden_{index}", widths[index], size)
            for index, size in enumerate(sizes)
        ]
        return Stack(layers, ACTIVATIONS[activation], widths[-1])

    def gru(self, name: str, inputs: int, size: int) -> GRU:
        return GRU(
            self.dense(f"{name}/gates", inputs + size, 2 * size, bias=1.0),
            self.dense(f"{name}/candidate", inputs + size, size),
        )
