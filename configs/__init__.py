"""What to run: the settings, their presets and their files. Never imports TensorFlow."""

from configs.errors import ConfigError
from configs.loading import load, preset_descriptions
from configs.schema import Config

__all__ = ["Config", "ConfigError", "load", "preset_descriptions"]
