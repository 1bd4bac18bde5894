"""SOAP (Vyas et al. 2024): Adam along the principal axes of each weight matrix's gradients.

A robot's observations are strongly correlated, above all from one frame to the next. Adam scales
each weight by itself, and so is slow to learn from their differences. This optimizer is not.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.graph import name_of, variable

MOMENTUM, SQUARES_DECAY, COVARIANCE_DECAY = 0.9, 0.99, 0.99
# Of a matrix's mean square. Without it, directions that hardly vary would get whole steps too.
DAMPING = 1e-3


class _Side(NamedTuple):
    """Of a matrix's rows or of its columns."""

    covariance: tf.Variable
    axes: tf.Variable


class _Slots(NamedTuple):
    mean: tf.Variable  # Of the gradients, and like the next along the sides' axes.
    squares: tf.Variable
    sides: list[_Side]


class SoapOptimizer:
    """It steps as Adam does until `find_axes` is called, which is too dear to do at each step."""

    def __init__(self, learning_rate: Callable[[], tf.Tensor], name: str) -> None:
        self._learning_rate, self._name = learning_rate, name
        self._slots: dict[str, _Slots] = {}
        self._steps = variable(f"{name}/steps", 0.0)

    def variables(self) -> list[tf.Variable]:
        return [self._steps, *tf.nest.flatten(self._slots)]

    def apply_gradients(self, pairs: Iterable[tuple[tf.Tensor, tf.Variable]]) -> tf.Operation:
        steps, moves = self._steps.assign_add(1.0), []
        rate = self._learning_rate() / (1 - MOMENTUM**steps)
        rate *= tf.sqrt(1 - SQUARES_DECAY**steps)
        for gradient, weight in pairs:
            mean, squares, sides = self._slots_of(weight)
            for side, is_left in zip(sides, (True, False), strict=False):  # A vector has none.
                product = tf.matmul(gradient, gradient, not is_left, is_left)
                moves.append(side.covariance.assign(COVARIANCE_DECAY * side.covariance + product))
            axes = [side.axes for side in sides]
            turned = _turned(gradient, axes)
            mean = mean.assign(MOMENTUM * mean + (1 - MOMENTUM) * turned)
            squares = squares.assign(SQUARES_DECAY * squares + (1 - SQUARES_DECAY) * turned**2)
            step = mean * tf.rsqrt(squares + DAMPING * tf.reduce_mean(squares) + 1e-20)
            moves.append(weight.assign_sub(rate * _turned(step, axes, back=True)))
        return tf.group(moves)

    def find_axes(self) -> None:
        for mean, _, sides in self._slots.values():
            if sides:
                plain = _turned(mean, [side.axes for side in sides], back=True)
                axes = [s.axes.assign(tf.linalg.eigh(s.covariance)[1]) for s in sides]
                mean.assign(_turned(plain, axes))

    def _slots_of(self, weight: tf.Variable) -> _Slots:
        if (name := f"{name_of(weight)}/{self._name}") not in self._slots:
            sizes = weight.shape if weight.shape.rank == 2 else []
            self._slots[name] = _Slots(
                variable(f"{name}_mean", tf.zeros(weight.shape)),
                variable(f"{name}_squares", tf.zeros(weight.shape)),
                [
                    _Side(
                        variable(f"{name}_covariance_{n}", tf.zeros([size, size])),
                        variable(f"{name}_axes_{n}", tf.eye(size)),
                    )
                    for n, size in enumerate(sizes)
                ],
            )
        return self._slots[name]


def _turned(matrix: tf.Tensor, axes: list[tf.Tensor], back: bool = False) -> tf.Tensor:
    if not axes:
        return matrix
    return tf.matmul(tf.matmul(axes[0], matrix, transpose_a=not back), axes[1], transpose_b=back)
