"""A program of array operations, which each export format translates without knowing its purpose.

A program is written for one row, and the formats that take a batch add an axis in front. It has no
branches, loops or hidden state: what it remembers is an output that comes back as an input.

Values take part in NumPy's arithmetic, so code that is written for arrays records a program:

    x = Value("input", shape=(3,))
    Program({"x": x}, {"y": np.tanh(2 * x)})
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
_TESTS = ("less", "equal", "isfinite")


@dataclasses.dataclass(frozen=True, eq=False)
class Value(np.lib.mixins.NDArrayOperatorsMixin):
    """The result of an operation. An operand is another value, or an array that is constant."""

    operation: str
    operands: tuple["Value | np.ndarray", ...] = ()
    shape: tuple[int, ...] = ()
    dtype: str = "float32"
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    order: int = dataclasses.field(default_factory=itertools.count().__next__)

    __eq__, __hash__ = object.__eq__, object.__hash__  # Values are told apart by their identity.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def sources(self) -> list["Value"]:
        return [each for each in self.operands if isinstance(each, Value)]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> "Value":
        """Records one of NumPy's operations. A reduction keeps its axis, with one number."""
        return (_REDUCTIONS if method == "reduce" else _UFUNCS)[ufunc](*operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, _: Any) -> "Value":
        return _FUNCTIONS[function](*operands)

    def __getitem__(self, key: Any) -> "Value":
        """A stretch of a vector, or its numbers at an array of indices of any shape."""
        key = key[-1] if isinstance(key, tuple) else key  # After `...`, which stands for a batch.
        if not isinstance(key, slice):
            return Value("gather", (self, key.astype(np.int32)), key.shape, self.dtype)
        start, stop, _ = key.indices(self.size)
        if stop - start == self.size:
            return self
        return Value("slice", (self,), (stop - start,), self.dtype, {"start": start, "stop": stop})

    def clip(self, least: Any, most: Any) -> "Value":
        return apply("clip", self, least, most)

    def astype(self, dtype: str) -> "Value":
        return Value("cast", (self,), self.shape, dtype, {"dtype": dtype})

    def reshape(self, *shape: int) -> "Value":
        if shape == self.shape:
            return self
        return Value("reshape", (self,), shape, self.dtype, {"shape": shape})


def apply(operation: str, *operands: Any) -> Value:
    """An operation that works number by number, named and defined as in ONNX but in lower case.

    Each operand, even a bound of `clip`, has the shape of the result or is a single number.
    """
    dtype = next(each.dtype for each in reversed(operands) if isinstance(each, Value))
    typed = tuple(_operand(each, dtype) for each in operands)
    shape = np.broadcast_shapes(*(each.shape for each in typed))
    return Value(operation, typed, shape, "bool" if operation in _TESTS else dtype)


def where(condition: Value | np.ndarray, if_true: Any, if_false: Any) -> Value:
    """Chooses among floats. What is not chosen has no effect, even if it is NaN."""
    typed = condition, _operand(if_true, "float32"), _operand(if_false, "float32")
    return Value("where", typed, np.broadcast_shapes(*(each.shape for each in typed)))


def rescale(vector: Value, center: np.ndarray, radius: np.ndarray) -> Value:
    """`(vector - center) / radius`, with constants of 64 bits."""
    return Value("rescale", (vector, center, radius), vector.shape)


def concat(*vectors: Value) -> Value:
    """The vectors side by side. Empty ones drop out, since LiteRT takes them for whole rows."""
    first, *others = parts = tuple(each for each in vectors if each.size)
    size = sum(each.size for each in parts)
    return Value("concat", parts, (size,), first.dtype) if others else first


def affine(vector: Value, weights: np.ndarray, biases: np.ndarray) -> Value:
    """`vector @ weights + biases`."""
    return Value("affine", (vector, weights, biases), biases.shape)


def total(vector: Value) -> Value:
    return affine(vector, np.ones((vector.size, 1), np.float32), np.zeros(1, np.float32))


def convolve(image: Value, kernel: np.ndarray, biases: np.ndarray, stride: int) -> Value:
    """An image is [height, width, channels], and the kernel has filters too. Nothing is padded."""
    sides = [(image.shape[axis] - kernel.shape[axis]) // stride + 1 for axis in (0, 1)]
    operands = image, kernel, biases
    return Value("convolve", operands, (*sides, biases.size), settings={"stride": stride})


def argmax(vector: Value) -> Value:
    return Value("argmax", (vector,), (1,), "int32")


def _maximum(value: Value, other: Any) -> Value:
    """As in NumPy, a NaN in `value` stays."""
    if not isinstance(other, Value) and not np.any(other):
        return apply("relu", value)
    return where(value < other, other, value)


def _product(vector: Value, matrix: np.ndarray) -> Value:
    return affine(vector, matrix.astype(np.float32), np.zeros(matrix.shape[1], np.float32))


def _row(table: np.ndarray, index: Value, axis: int) -> Value:
    """A row of a constant table. As a product, it needs no other operation in any format."""
    return _product(apply("equal", index, np.arange(len(table))).astype("float32"), table)


_NAMED = {np.subtract: "sub", np.multiply: "mul", np.divide: "div", np.absolute: "abs"}
_NAMED |= {np.bitwise_and: "and", np.bitwise_or: "or", np.invert: "not"}
_NAMED |= {each: each.__name__ for each in (np.add, np.sqrt, np.sin, np.cos, np.tanh)}
_NAMED |= {each: each.__name__ for each in (np.less, np.equal, np.isfinite)}
_UFUNCS: dict[Any, Callable[..., Value]] = {
    **{ufunc: functools.partial(apply, name) for ufunc, name in _NAMED.items()},
    np.greater: lambda one, other: apply("less", other, one),
    np.negative: lambda value: -1 * value,
    np.maximum: _maximum,
    np.vecmat: _product,
}
_REDUCTIONS: dict[Any, Callable[[Value], Value]] = {
    np.add: total,
    np.logical_or: lambda truths: total(truths.astype("float32")) > 0,
}
_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.where: where,
    np.take_along_axis: _row,
    np.concatenate: lambda parts: concat(*parts),
}


@dataclasses.dataclass(frozen=True)
class Program:
    inputs: Mapping[str, Value]
    outputs: Mapping[str, Value]

    def __call__(self, inputs: Mapping[str, Value]) -> dict[str, Value]:
        """The outputs for these inputs, as a part of a larger program."""

        def copied(step: Value, operands: Sequence[Any]) -> Value:
            return Value(step.operation, tuple(operands), step.shape, step.dtype, step.settings)

        return self.translate(inputs, copied)

    def steps(self) -> list[Value]:
        """What the outputs need besides the inputs, in the order in which it was written."""
        needed: set[Value] = set()
        found = set(self.outputs.values())
        while found:
            needed |= found
            found = {source for each in found for source in each.sources} - needed
        return sorted(needed - set(self.inputs.values()), key=lambda each: each.order)

    def translate(
        self, inputs: Mapping[str, T], translate_step: Callable[[Value, Sequence[Any]], T]
    ) -> dict[str, T]:
        """The outputs in another language. `translate_step` gets a step and its operands in it."""
        known = {value: inputs[name] for name, value in self.inputs.items()}
        for step in self.steps():
            operands = [known[each] if isinstance(each, Value) else each for each in step.operands]
            known[step] = translate_step(step, operands)
        return {name: known[value] for name, value in self.outputs.items()}


def _operand(given: Any, dtype: str) -> Value | np.ndarray:
    return given if isinstance(given, Value) else np.array(given, dtype)
