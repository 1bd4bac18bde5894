"""Loads the class or function that a `FILE.py:NAME` or `package.module:NAME` reference names."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from configs.errors import ConfigError, nearest
from envs.compat.internals.gym_notice import hide_notice


def names_code(reference: str) -> bool:
    """Whether using this environment or network imports something of the config's choosing."""
    # Gymnasium's GymV21 and GymV26 environments import the module that their arguments name.
    return ":" in reference or reference.startswith("GymV2")


def load_object(reference: str) -> Any:
    module_name, _, name = reference.rpartition(":")
    module = load_module(module_name)
    if not hasattr(module, name):
        public = [key for key, value in vars(module).items() if callable(value)]
        raise ConfigError(f"{module_name} has no '{name}'.{nearest(name, public)}")
    if not callable(getattr(module, name)):
        raise ConfigError(f"'{name}' in {module_name} is neither a class nor a function.")
    return getattr(module, name)


def load_module(name: str) -> ModuleType:
    path = Path(name).expanduser().resolve()
    is_file = name.endswith(".py")
    if is_file and not path.is_file():
        siblings = [str(file) for file in path.parent.glob("*.py")]
        raise ConfigError(f"There is no file {path}.{nearest(path, siblings)}")
    # Last on the path, so that a user's own envs/ or configs/ folder cannot hide ours.
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    from envs.compat.internals.default_client import route_calls

    route_calls()  # Before the module can copy PyBullet's functions with `from pybullet import`.
    hide_notice()
    try:
        return _import_file(path) if is_file else importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise ConfigError(
                f"There is no module '{name}'. For a file of yours, write FILE.py:NAME."
            ) from None
        raise ConfigError(f"Importing {name} failed: {describe(error)}") from error


def describe(error: BaseException) -> str:
    """One line with the error and the place that raised it."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"


def _import_file(path: Path) -> ModuleType:
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
