"""What to run: the settings, their presets and their files. Never imports TensorFlow."""

import importlib
from typing import TYPE_CHECKING, Any

from configs.errors import ConfigError

if TYPE_CHECKING:
    from configs.loading import load, preset_descriptions
    from configs.schema import Config

__all__ = ["Config", "ConfigError", "load", "preset_descriptions"]


def __getattr__(name: str) -> Any:
    # Workers need only the error, and building the schema would slow their start.
    if name not in __all__:
        raise AttributeError(f"module 'configs' has no attribute '{name}'")
    return getattr(importlib.import_module("configs.loading"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
