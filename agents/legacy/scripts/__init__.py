"""The original's `scripts`. Its modules load on first use."""

import importlib
from types import ModuleType

__all__ = ["configs", "networks", "train", "utility", "visualize"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return importlib.import_module(f"{__name__}.{name}")
