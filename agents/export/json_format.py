"""Writes a built-in network as the JSON that `NumpyPolicy` runs, with that class beside it."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from agents.model import numpy_policy
from agents.model.description import describe
from agents.runs.checkpoints import Checkpoint
from configs import Config
from envs.spaces import Spaces


def description_of(
    config: Config, checkpoint: Checkpoint, spaces: Spaces, interface: Mapping[str, Any]
) -> dict[str, Any]:
    """What policy.json holds, with arrays for the weights. ONNX and C are built from it too."""
    metadata = {
        "step": checkpoint.step,
        "score": checkpoint.score,
        # An infinity among the env_args becomes text, which strict JSON can hold.
        "config": json.loads(json.dumps(config.model_dump()), parse_constant=str),
    }
    described = describe(config, checkpoint.arrays, spaces)
    heading = {key: described[key] for key in ("format", "format_version")}
    return {**heading, "metadata": metadata, "interface": interface, **described}


def write_json(description: Mapping[str, Any], folder: Path) -> None:
    # A line for each part, so that the metadata can be read without scrolling past the weights.
    lines = [
        f'"{key}": {json.dumps(value, allow_nan=False, default=_float32)}'
        for key, value in description.items()
    ]
    (folder / "policy.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    shutil.copyfile(numpy_policy.__file__, folder / "numpy_policy.py")


def _float32(array: np.ndarray) -> Any:
    """Nested lists, with only as many digits as bring back the same 32-bit numbers."""
    return array.astype(np.float32).astype(str).astype(float).tolist()
