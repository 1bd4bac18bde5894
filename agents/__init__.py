"""The learner. Names load on first use, so that importing the package does not load TensorFlow."""

import importlib
from typing import Any

_MODULES = {
    "EpisodeMemory": "agents.parts.memory",
    "InGraphBatchEnv": "envs.in_graph",
    "Loop": "agents.training.loop",
    "Network": "agents.parts.networks",
    "NumpyPolicy": "agents.playback.export.numpy_policy",
    "PPOAlgorithm": "agents.ppo.algorithm",
    "Policy": "agents.playback.policy",
    "RunError": "agents.runs.errors",
    "StreamingNormalize": "agents.parts.normalize",
    "simulate": "agents.training.simulate",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'agents' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)
