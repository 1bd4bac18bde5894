"""The original's `tools`. Workers import this too, so what needs TensorFlow loads on first use."""

import importlib
from typing import Any

from agents.legacy.tools import wrappers
from agents.legacy.tools.attr_dict import AttrDict
from agents.legacy.tools.batch_env import BatchEnv
from agents.legacy.tools.count_weights import count_weights
from agents.legacy.tools.mock_environment import MockEnvironment
from agents.legacy.tools.simulate import simulate

_MODULES = {
    "InGraphBatchEnv": "in_graph_batch_env",
    "InGraphEnv": "in_graph_env",
    "Loop": "loop",
    "MockAlgorithm": "mock_algorithm",
    "StreamingMean": "streaming_mean",
}
__all__ = ["AttrDict", "BatchEnv", "MockEnvironment", "count_weights", "simulate", "wrappers"]
__all__ += list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in _MODULES.values():
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(__getattr__(_MODULES[name]), name)
