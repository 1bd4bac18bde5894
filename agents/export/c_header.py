"""The text of policy.h, which tells a firmware's author all that the policy takes and gives."""

from collections.abc import Mapping
from typing import Any

from agents.export import c_text
from agents.export.parts import Choices, Parts

_HEADER = """\
/* A policy from minitaur-export, at step {step} of its training. Compile policy.c as C99 or later,
 * and link the maths library. Nothing is allocated, and there is no global state. */
#ifndef POLICY_H
#define POLICY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{period}

/* The observation, in the environment's units.{observation_order} */
#define POLICY_OBSERVATION_SIZE {observation_size}{observation_names}

/* The action, in the environment's units.{action_order} */
#define POLICY_ACTION_SIZE {action_size}{action_names}
typedef {action_type} policy_action;

/* What the policy remembers from step to step. Keep one for each robot. */
#define POLICY_MEMORY_SIZE {memory_size}
typedef struct {{
    {memory_field}
}} policy_memory;

/* Call this at the start of each episode. */
void policy_reset(policy_memory *memory);

/* Writes the most likely action and returns 0. If an observation is NaN or infinite, returns -1
 * and changes neither the action nor the memory. Its arrays take {stack_bytes} bytes of stack. */
{signature};

#ifdef __cplusplus
}}
#endif

#endif
"""
ACT_SIGNATURE = """\
int policy_act(policy_memory *memory, const float observation[POLICY_OBSERVATION_SIZE],
               policy_action action[POLICY_ACTION_SIZE])"""


def header(description: Mapping[str, Any], parts: Parts, stack_bytes: int) -> str:
    interface, action = description["interface"], parts.action
    return _HEADER.format(
        step=int(description["metadata"]["step"]),
        period=_period(interface["control_period"]),
        observation_order=_keys(interface["observation_keys"])
        + _order(interface["observation_names"], parts.observ_shape),
        observation_size=parts.observ_size,
        observation_names=_declared_names(interface, "observation"),
        action_order=_order(interface["action_names"], action.shape) + _choices(interface, parts),
        action_size=action.size,
        action_names=_declared_names(interface, "action"),
        action_type="int32_t" if isinstance(action, Choices) else "float",
        memory_size=parts.memory_size,
        memory_field=(
            "float values[POLICY_MEMORY_SIZE];"
            if parts.memory_size
            else "char unused; /* This policy remembers nothing, but C has no empty structs. */"
        ),
        stack_bytes=stack_bytes,
        signature=ACT_SIGNATURE,
    )


def names_array(kind: str) -> str:
    return f"const char *const policy_{kind}_names[POLICY_{kind.upper()}_SIZE]"


def _declared_names(interface: Mapping[str, Any], kind: str) -> str:
    return f"\nextern {names_array(kind)};" if interface[f"{kind}_names"] else ""


def _period(seconds: float | None) -> str:
    if seconds is None:
        return "/* The task states no control period. Act as often as it stepped in training. */"
    return (
        "/* The seconds from one call of policy_act to the next. */\n"
        f"#define POLICY_CONTROL_PERIOD {float(seconds)!r}"
    )


def _order(names: list[str] | None, shape: tuple[int, ...]) -> str:
    layout = f" Its shape is {shape}, in row-major order." if len(shape) > 1 else ""
    return layout + (_listed(names, 0) if names else " The task does not name its numbers.")


def _keys(keys: list[str] | None) -> str:
    if not keys:
        return ""
    listed = ", ".join(map(c_text.string_in_comment, keys))
    return f" A discrete entry is one-hot.\n * Its entries, in order: {listed}."


def _choices(interface: Mapping[str, Any], parts: Parts) -> str:
    if not isinstance(parts.action, Choices):
        return ""
    counts, starts = parts.action.counts, parts.action.starts
    ranges = "".join(
        f"\n * action[{index}] is a choice from {start} to {start + count - 1}."
        for index, (count, start) in enumerate(zip(counts, starts, strict=True))
    )
    names = interface["choice_names"]
    return ranges + (_listed(names, int(starts[0])) if names else "")


def _listed(names: list[str], start: int) -> str:
    numbered = enumerate(names, start)
    return "".join(f"\n * {index:5}  {c_text.string_in_comment(name)}" for index, name in numbered)
