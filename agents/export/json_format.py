"""Writes a built-in network as the JSON that `NumpyPolicy` runs, with that class beside it."""

import json
import math
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from agents.evaluation.actor import Actor
from agents.model import numpy_policy
from agents.runs.checkpoints import Checkpoint
from configs import Config
from envs.spaces import Range, Spaces


def write_json(config: Config, checkpoint: Checkpoint, spaces: Spaces, folder: Path) -> None:
    data = {
        "format": numpy_policy.FORMAT,
        "format_version": numpy_policy.FORMAT_VERSION,
        "metadata": {
            "step": checkpoint.step,
            "score": checkpoint.score,
            # An infinity among the env_args becomes text, which strict JSON can hold.
            "config": json.loads(json.dumps(config.model_dump()), parse_constant=str),
        },
        "observation": _observation(spaces),
        "action": _action(config, spaces),
        "frame_stack": config.frame_stack,
        **_computation(config, checkpoint),
    }
    # A line for each part, so that the metadata can be read without scrolling past the weights.
    lines = [f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in data.items()]
    (folder / "policy.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    shutil.copyfile(numpy_policy.__file__, folder / "numpy_policy.py")


def _observation(spaces: Spaces) -> dict[str, Any]:
    entries = [
        {"keys": keys, "count": count, "start": start}
        for keys, count, start in spaces.observ_entries
    ]
    return {**_range(spaces.observ), "entries": entries}


def _action(config: Config, spaces: Spaces) -> dict[str, Any]:
    if spaces.action is None:
        return {"type": "discrete", "count": spaces.action_count, "start": spaces.action_start}
    # For the most likely action, squashing the mean and squashing the sample are the same.
    return {"type": "continuous", "tanh": config.action_squash != "none", **_range(spaces.action)}


def _range(box: Range) -> dict[str, Any]:
    def listed(values: np.ndarray) -> list[float | None]:
        return [each if math.isfinite(each) else None for each in np.ravel(values).tolist()]

    names = ("low", "high", "center", "radius")
    return {"shape": box.low.shape, **{name: listed(getattr(box, name)) for name in names}}


def _computation(config: Config, checkpoint: Checkpoint) -> dict[str, Any]:
    # The model checks the checkpoint against the config, and defines the normalizer's divisor.
    actor = Actor.restore(config, checkpoint)
    model, normalizer = actor.model, actor.model.observ_filter
    with actor.sess:
        mean, std = actor.sess.run([normalizer.mean, normalizer.std()])

    def dense(name: str) -> dict[str, Any]:
        return {
            part: _float32(checkpoint.arrays[f"network/policy/{name}/{part}"])
            for part in ("weights", "biases")
        }

    depth = len(model.network.policy_stack.layers)
    gates = ("gates", "candidate") if model.state_size else ()
    return {
        "normalizer": {"mean": _float32(mean), "std": _float32(std), "clip": normalizer.clip},
        "network": {
            "activation": config.activation,
            "hidden": [dense(f"hidden_{index}") for index in range(depth)],
            "gru": {name: dense(f"gru/{name}") for name in gates} or None,
            "output": dense("logits" if checkpoint.discrete else "mean"),
        },
    }


def _float32(array: np.ndarray) -> Any:
    """Nested lists, with only as many digits as bring back the same 32-bit numbers."""
    return array.astype(np.float32).astype(str).astype(float).tolist()
