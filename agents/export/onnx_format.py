"""Writes a policy's description as an ONNX graph that computes what `NumpyPolicy` does."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from agents.export.parts import ActionMap, Choices, Parts
from envs.images import MAX_PIXEL, Packing

_OPSET = 13  # Old enough for the runtimes of embedded boards.
_ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh", "elu": "Elu"}


def write_onnx(description: Mapping[str, Any], packing: Packing | None, folder: Path) -> None:
    """`packing` is that of the observations that the policy sees, if it has encoders."""
    model = helper.make_model_gen_version(
        _graph(Parts(description), packing),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="minitaur-ppo",
    )
    stated = {key: value for key, value in description["interface"].items() if value is not None}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in stated.items()})
    onnx.save(model, folder / "policy.onnx")


class _Nodes:
    """Collects operations. A tensor is known by its name, and an array becomes a constant."""

    def __init__(self) -> None:
        self.operations: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operation: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"{operation.lower()}_{len(self.operations)}"
        tensors = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.operations.append(helper.make_node(operation, tensors, [name], name, **attributes))
        return name

    def columns(self, rows: str, start: int, stop: int) -> str:
        starts, stops, axes = np.array([[start], [stop], [1]], np.int64)
        return self.add("Slice", rows, starts, stops, axes)

    def joined(self, *rows: str, name: str = "") -> str:
        return self.add("Concat", *rows, name=name, axis=1)

    def reshaped(self, batch: str, shape: Sequence[int], name: str = "") -> str:
        return self.add("Reshape", batch, np.array([-1, *shape], np.int64), name=name)

    def dense(self, inputs: str, layer: Mapping[str, Any]) -> str:
        return self.add("Gemm", inputs, np.float32(layer["weights"]), np.float32(layer["biases"]))

    def _constant(self, array: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name


def _graph(parts: Parts, packing: Packing | None) -> onnx.GraphProto:
    nodes, remembered = _Nodes(), []
    frames = _scaled(nodes, nodes.reshaped("observation", [parts.observ_size]), parts)
    if packing:
        frames = _levels(nodes, frames, packing)
    if parts.history_size:
        frames = nodes.joined(nodes.columns("memory", 0, parts.history_size), frames)
        remembered.append(nodes.columns(frames, parts.observ_size, parts.input_size))
    features = (
        _seen(nodes, frames, parts, packing) if packing else _normalized(nodes, frames, parts)
    )
    for layer in parts.hidden:
        features = nodes.add(_ACTIVATIONS[parts.activation], nodes.dense(features, layer))
    if parts.gru:
        state = nodes.columns("memory", parts.history_size, parts.memory_size)
        features = _recur(nodes, features, state, parts.gru, parts.state_size)
        remembered.append(features)
    output = nodes.dense(features, parts.output)
    if isinstance(parts.action, Choices):
        action, action_type = _choose(nodes, output, parts.action), TensorProto.INT32
    else:
        action, action_type = _into_box(nodes, output, parts.action), TensorProto.FLOAT
    inputs = [_batch("observation", parts.observ_shape)]
    nodes.reshaped(action, parts.action.shape, "action")
    outputs = [_batch("action", parts.action.shape, action_type)]
    if remembered:
        inputs.append(_batch("memory", [parts.memory_size]))
        outputs.append(_batch(nodes.joined(*remembered, name="next_memory"), [parts.memory_size]))
    return helper.make_graph(nodes.operations, "policy", inputs, outputs, nodes.constants)


def _scaled(nodes: _Nodes, observ: str, parts: Parts) -> str:
    if not parts.scales_observ:
        return observ
    # With 64 bits, as in training: the normalizer can magnify a rounding error a hundred times.
    observ = nodes.add("Cast", observ, to=TensorProto.DOUBLE)
    observ = nodes.add("Div", nodes.add("Sub", observ, parts.center), parts.radius)
    return nodes.add("Cast", observ, to=TensorProto.FLOAT)


def _normalized(nodes: _Nodes, frames: str, parts: Parts) -> str:
    scaled = nodes.add("Div", nodes.add("Sub", frames, parts.mean), parts.std)
    return nodes.add("Clip", scaled, np.float32(-parts.clip), np.float32(parts.clip))


def _levels(nodes: _Nodes, observ: str, packing: Packing) -> str:
    """Rounds the pixels as training did, and leaves the vector as it is."""
    scaled = nodes.add("Mul", nodes.add("Sub", observ, packing.offset), packing.scale)
    levels = nodes.add("Clip", nodes.add("Round", scaled), np.float32(0), np.float32(MAX_PIXEL))
    return nodes.add("Where", packing.is_pixel, levels, observ)


def _seen(nodes: _Nodes, frames: str, parts: Parts, packing: Packing) -> str:
    """The normalised vector, and then each image's features."""
    vector, images = packing.stacked_places(parts.frame_stack)
    inputs = []
    if vector.size:
        inputs.append(_normalized(nodes, nodes.add("Gather", frames, vector, axis=1), parts))
    for places, encoder in zip(images, parts.encoders, strict=True):
        # ONNX has the channels before the rows.
        image = nodes.add("Gather", frames, np.int32(places.transpose(2, 0, 1)), axis=1)
        image = nodes.add("Mul", image, np.float32(1 / MAX_PIXEL))
        for layer in encoder["convolutions"]:
            side, biases = layer["kernel"], layer["biases"]
            kernel = layer["weights"].reshape(side, side, -1, biases.size).transpose(3, 2, 0, 1)
            image = nodes.add("Conv", image, kernel, biases, strides=[layer["stride"]] * 2)
            image = nodes.add("Relu", image)
        flat = nodes.add("Flatten", nodes.add("Transpose", image, perm=[0, 2, 3, 1]))
        inputs.append(nodes.add("Relu", nodes.dense(flat, encoder["features"])))
    return nodes.joined(*inputs)


def _recur(nodes: _Nodes, inputs: str, state: str, gru: Mapping[str, Any], size: int) -> str:
    gates = nodes.add("Sigmoid", nodes.dense(nodes.joined(inputs, state), gru["gates"]))
    reset, keep = nodes.columns(gates, 0, size), nodes.columns(gates, size, 2 * size)
    joined = nodes.joined(inputs, nodes.add("Mul", reset, state))
    candidate = nodes.add("Tanh", nodes.dense(joined, gru["candidate"]))
    taken = nodes.add("Mul", nodes.add("Sub", np.float32(1), keep), candidate)
    return nodes.add("Add", nodes.add("Mul", keep, state), taken)


def _choose(nodes: _Nodes, logits: str, choices: Choices) -> str:
    best = [
        nodes.add("ArgMax", nodes.columns(logits, stop - count, stop), axis=1)
        for count, stop in zip(choices.counts, np.cumsum(choices.counts), strict=True)
    ]
    indices = nodes.add("Cast", nodes.joined(*best), to=TensorProto.INT32)
    return nodes.add("Add", indices, choices.starts)


def _into_box(nodes: _Nodes, output: str, box: ActionMap) -> str:
    action = nodes.add("Tanh", output) if box.tanh else output
    action = nodes.add("Add", nodes.add("Mul", action, box.radius), box.center)
    return nodes.add("Min", nodes.add("Max", action, box.least), box.most)


def _batch(name: str, shape: Sequence[int], kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["batch", *shape])
