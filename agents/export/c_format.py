"""Writes a policy's description as C99 that computes what `NumpyPolicy` does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from agents.export import c_header, c_text
from agents.export.parts import ActionMap, Choices, Parts

_FLOAT_BYTES = 4
_ACTIVATIONS = {
    "relu": "{x} > 0.0f ? {x} : 0.0f",
    "tanh": "tanhf({x})",
    "elu": "{x} > 0.0f ? {x} : expm1f({x})",
}
_DENSE = """\
/* The weights are stored output by output. */
static void dense(const float *inputs, size_t input_size, const float *weights,
                  const float *biases, float *outputs, size_t output_size)
{
    for (size_t row = 0; row < output_size; ++row) {
        float sum = 0.0f;
        for (size_t column = 0; column < input_size; ++column)
            sum += weights[row * input_size + column] * inputs[column];
        outputs[row] = sum + biases[row];
    }
}"""
_CLIPPED = """\
static float clipped(float value, float least, float most)
{
    return value < least ? least : value > most ? most : value;
}"""
_LARGEST = """\
static int32_t index_of_largest(const float *values, int32_t size)
{
    int32_t best = 0;
    for (int32_t index = 1; index < size; ++index)
        if (values[index] > values[best])
            best = index;
    return best;
}"""
_RESET = """\
void policy_reset(policy_memory *memory)
{
    %s
}"""


def write_c(description: Mapping[str, Any], folder: Path) -> None:
    parts, code = Parts(description), _Code()
    _normalize(code, parts)
    features = "inputs"
    for index, layer in enumerate(parts.hidden):
        features = code.dense(f"hidden_{index}", features, layer)
        code.update(features, _ACTIVATIONS[parts.activation].format(x=f"{features}[i]"))
    if parts.gru:
        features = _recur(code, features, parts.gru, parts)
    code.dense("output", features, parts.output)
    if isinstance(parts.action, Choices):
        _choose(code, parts.action)
    else:
        _into_box(code, parts.action)
    header = c_header.header(description, parts, _FLOAT_BYTES * sum(code.sizes.values()))
    (folder / "policy.h").write_text(header, "utf-8")
    (folder / "policy.c").write_text(_source(code, parts, description["interface"]), "utf-8")


class _Code:
    """Collects the statements of `policy_act`, with the arrays and functions that they use."""

    def __init__(self) -> None:
        self.constants: list[str] = []
        self.functions = [_DENSE, _CLIPPED]
        self.sizes: dict[str, int] = {}  # Of the arrays on the stack.
        self.lines: list[str] = []

    def define(self, **arrays: np.ndarray) -> None:
        self.constants += [c_text.constant_array(name, array) for name, array in arrays.items()]

    def explain(self, comment: str) -> None:
        self.lines += ["", f"/* {comment} */"]

    def repeat(self, count: int, *lines: str) -> None:
        self.lines += [f"for (size_t i = 0; i < {count}; ++i)", *(f"    {each}" for each in lines)]

    def update(self, array: str, expression: str) -> None:
        self.repeat(self.sizes[array], f"{array}[i] = {expression};")

    def dense(self, name: str, inputs: str, layer: Mapping[str, Any]) -> str:
        weights, biases = (np.array(layer[part], np.float32) for part in ("weights", "biases"))
        self.define(**{f"{name}_weights": weights.T, f"{name}_biases": biases})
        self.sizes[name] = biases.size
        constants = f"{name}_weights, {name}_biases"
        self.lines.append(f"dense({inputs}, {len(weights)}, {constants}, {name}, {biases.size});")
        return name


def _normalize(code: _Code, parts: Parts) -> None:
    code.sizes["inputs"] = parts.input_size
    code.repeat(parts.observ_size, "if (!isfinite(observation[i]))", "    return -1;")
    newest = f"inputs[{parts.history_size} + i]" if parts.history_size else "inputs[i]"
    value = "observation[i]"
    if parts.scales_observ:
        code.explain("The box maps to [-1, 1]. The normalizer would magnify a float's rounding.")
        code.define(box_center=parts.center, box_radius=parts.radius)
        value = "(float)(((double)observation[i] - box_center[i]) / box_radius[i])"
    code.repeat(parts.observ_size, f"{newest} = {value};")
    if parts.history_size:
        code.explain("The network sees the latest frames, oldest first.")
        code.repeat(parts.history_size, "inputs[i] = memory->values[i];")
        code.repeat(parts.history_size, f"memory->values[i] = inputs[{parts.observ_size} + i];")
    code.explain("The normalizer, and then the layers.")
    code.define(input_mean=parts.mean, input_std=parts.std)
    limits = f"{-parts.clip}f, {parts.clip}f"
    code.update("inputs", f"clipped((inputs[i] - input_mean[i]) / input_std[i], {limits})")


def _recur(code: _Code, inputs: str, gru: Mapping[str, Any], parts: Parts) -> str:
    size, offset = parts.state_size, code.sizes[inputs]
    code.explain("The GRU. The first half of its gates resets the state, and the second keeps it.")
    code.lines.append(f"float *state = memory->values + {parts.history_size};")
    code.sizes["joined"] = offset + size
    code.repeat(offset, f"joined[i] = {inputs}[i];")
    code.repeat(size, f"joined[{offset} + i] = state[i];")
    code.update(
        code.dense("gates", "joined", gru["gates"]), "(1.0f + tanhf(gates[i] / 2.0f)) / 2.0f"
    )
    code.repeat(size, f"joined[{offset} + i] *= gates[i];")
    code.dense("candidate", "joined", gru["candidate"])
    keep = f"gates[{size} + i]"
    code.repeat(size, f"state[i] = {keep} * state[i] + (1.0f - {keep}) * tanhf(candidate[i]);")
    return "state"


def _choose(code: _Code, choices: Choices) -> None:
    code.explain("The most likely choice.")
    code.functions.append(_LARGEST)
    offset = 0
    for index, (count, start) in enumerate(zip(choices.counts, choices.starts, strict=True)):
        code.lines.append(
            f"action[{index}] = {start} + index_of_largest(output + {offset}, {count});"
        )
        offset += count


def _into_box(code: _Code, box: ActionMap) -> None:
    code.explain("From [-1, 1] to the environment's units.")
    code.define(
        action_center=box.center,
        action_radius=box.radius,
        action_least=box.least,
        action_most=box.most,
    )
    if box.tanh:
        code.update("output", "tanhf(output[i])")
    code.update("output", "output[i] * action_radius[i] + action_center[i]")
    code.repeat(box.size, "action[i] = clipped(output[i], action_least[i], action_most[i]);")


def _source(code: _Code, parts: Parts, interface: Mapping[str, Any]) -> str:
    declarations = [f"float {name}[{size}];" for name, size in code.sizes.items()]
    if parts.memory_size:
        forget = (
            "for (size_t i = 0; i < POLICY_MEMORY_SIZE; ++i)\n        memory->values[i] = 0.0f;"
        )
    else:
        forget = "memory->unused = 0;"
        declarations.append("(void)memory;")
    body = "\n".join(
        f"    {line}".rstrip() for line in [*declarations, "", *code.lines, "return 0;"]
    )
    sections = [
        "/* Written by minitaur-export. policy.h says how to use it. The code is at the end. */\n"
        '#include "policy.h"\n\n#include <math.h>\n#include <stddef.h>',
        *_names(interface),
        *code.constants,
        *code.functions,
        _RESET % forget,
        f"{c_header.ACT_SIGNATURE}\n{{\n{body}\n}}",
    ]
    return "\n\n".join(sections) + "\n"


def _names(interface: Mapping[str, Any]) -> list[str]:
    definitions = []
    for kind in ("observation", "action"):
        if names := interface[f"{kind}_names"]:
            lines = "".join(f"    {c_text.string(name)},\n" for name in names)
            definitions.append(f"{c_header.names_array(kind)} = {{\n{lines}}};")
    return definitions
