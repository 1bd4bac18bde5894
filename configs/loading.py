"""Builds a `Config` from layers: presets, a user's file, then overrides."""

import copy
import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from configs import yaml_files
from configs.errors import ConfigError, nearest
from configs.overrides import Assignment, Overrides, assignments
from configs.schema import IF_NOT_STORED, Config
from configs.validation import SHORTHANDS, refuse_idle_settings, validate

FORMAT_VERSION = 1
PRESETS = Path(__file__).with_name("presets")
_SUFFIXES = (".yaml", ".yml")


class _Layer(NamedTuple):
    values: dict[str, Any]
    source: Literal["preset", "run", "user"]


def load(name_or_file: str | os.PathLike[str], overrides: Overrides = ()) -> Config:
    """Returns the preset of that name or the YAML file's config, with overrides.

    `overrides` is a mapping such as `{"steps": 1000, "env_args.motor_kd": 0.02}`, or a list of
    `key=value` texts. The result's `model_fields_set` holds the keys that the user gave, in
    overrides or in files of their own, and not those of a preset or of a run's stored config.
    """
    layers = _layers(_find(os.fspath(name_or_file), Path()))
    return _built(layers, assignments(overrides))


def override(config: Config, overrides: Overrides) -> Config:
    """Returns `config` with overrides, whose keys join its `model_fields_set`."""
    return _built([_Layer(config.model_dump(), "run")], assignments(overrides), config)


def reapply_file(config: Config, name_or_file: str) -> Config:
    """Returns `config` with what a user's files themselves set. Presets change nothing."""
    own = [layer for layer in _layers(_find(name_or_file, Path())) if layer.source != "preset"]
    return _built([_Layer(config.model_dump(), "run"), *own], [], config)


def named_code(name_or_file: str) -> list[str]:
    """The environment and network that a config names, even if it is incomplete by itself."""
    values = _flattened(_layers(_find(name_or_file, Path())))
    return [str(values[key]) for key in ("env", "network") if key in values]


def run_name(name_or_file: str) -> str:
    return _find(name_or_file, Path()).stem


def preset_descriptions() -> dict[str, str]:
    """Every preset's name, with the line that describes it."""
    return {
        name: (PRESETS / f"{name}.yaml").read_text("utf-8").partition("\n")[0].removeprefix("# ")
        for name in _preset_names()
    }


def dump_stored(config: Config) -> str:
    """The text of a run folder's config: every setting, so that no later default matters."""
    return yaml_files.dump({"format_version": FORMAT_VERSION, **config.model_dump(mode="json")})


def load_stored(path: Path) -> Config:
    values = _read(path)
    if values.pop("format_version", None) is None:
        raise ConfigError(f"{path} has no format_version, so it is not a run's config.")
    return _with_given(validate(values), ())


def anchored(reference: str, folder: Path) -> str:
    """Makes the file of a `FILE.py:NAME` reference absolute. Other references pass."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        return reference
    return f"{(folder / Path(file).expanduser()).resolve()}:{name}"


_NOT_SETTINGS = ("base", "format_version")


def _preset_names() -> list[str]:
    # Files with a leading underscore only serve as bases.
    return sorted(path.stem for path in PRESETS.glob("[!_]*.yaml"))


def _find(name: str, folder: Path) -> Path:
    if name in (path.stem for path in PRESETS.glob("*.yaml")):
        return PRESETS / f"{name}.yaml"
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path.resolve()
    if name.lower().endswith(_SUFFIXES) or os.sep in name:
        siblings = [str(file) for file in path.parent.glob("*") if file.suffix in _SUFFIXES]
        hint = nearest(path, [*siblings, *_preset_names()])
        raise ConfigError(f"There is no config file {path}.{hint}")
    raise ConfigError(f"Unknown config '{name}'.{nearest(name, _preset_names())}")


def _read(path: Path) -> dict[str, Any]:
    values = yaml_files.parse(yaml_files.read_source(path), path)
    if values is None:
        raise ConfigError(f"{path} is empty.")
    if not isinstance(values, dict):
        raise ConfigError(f"{path} must hold 'key: value' lines, with a space after the colon.")
    version = values.get("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise ConfigError(
            f"{path} has format version {version}, and this release reads {FORMAT_VERSION}. "
            "Upgrade minitaur-ppo."
        )
    return _expanded(IF_NOT_STORED | values if _is_stored(values) else values, path.parent)


def _layers(path: Path, descendants: tuple[Path, ...] = ()) -> list[_Layer]:
    """The file's bases, the deepest first, and then the file itself."""
    if path in descendants:
        raise ConfigError(f"{path} is its own base.")
    values = _read(path)
    own = {key: value for key, value in values.items() if key not in _NOT_SETTINGS}
    layer = _Layer(
        own, "preset" if path.parent == PRESETS else "run" if _is_stored(values) else "user"
    )
    if values.get("base") is None:
        return [layer]
    return [*_layers(_find(str(values["base"]), path.parent), (*descendants, path)), layer]


def _is_stored(values: Mapping[str, Any]) -> bool:
    return "format_version" in values and "base" not in values


def _flattened(layers: Iterable[_Layer]) -> dict[str, Any]:
    return functools.reduce(_merged, (layer.values for layer in layers), {})


def _built(
    layers: list[_Layer], changes: list[Assignment], earlier: Config | None = None
) -> Config:
    config = validate(_with_overrides(_flattened(layers), changes))
    own = [layer.values for layer in layers if layer.source == "user"]
    given = {key for values in own for key in values}
    given.update(key for (name, *_), _ in changes for key in SHORTHANDS.get(name, [name]))
    refuse_idle_settings(config, given)
    return _with_given(config, given | (earlier.model_fields_set if earlier else set()))


def _with_given(config: Config, keys: Iterable[str]) -> Config:
    return Config.model_construct(set(keys), **dict(config))


def _expanded(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    expanded = {
        key: values[short] for short in SHORTHANDS.keys() & values for key in SHORTHANDS[short]
    }
    expanded |= {key: value for key, value in values.items() if key not in SHORTHANDS}
    for key in ("env", "network"):
        if isinstance(expanded.get(key), str):
            expanded[key] = anchored(expanded[key], folder)
    if expanded.get("env_args", {}) is None:
        expanded["env_args"] = {}
    return expanded


def _merged(base: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """Lays `layer` over `base`. Another environment does not inherit the base's arguments."""
    merged = {**base, **layer}
    same_env = "env" not in layer or _env_name(layer) == _env_name(base)
    inherited = base.get("env_args", {}) if same_env else {}
    own = layer.get("env_args", {})
    if isinstance(inherited, dict) and isinstance(own, dict):
        merged["env_args"] = {**inherited, **own}
    return merged


def _env_name(values: Mapping[str, Any]) -> str:
    """The environment without its place, so that one that moved counts as the same."""
    return str(values.get("env")).rpartition(":")[2].rpartition("/")[2]


def _with_overrides(values: Mapping[str, Any], changes: list[Assignment]) -> dict[str, Any]:
    plain = {path[0]: value for path, value in changes if len(path) == 1}
    result = copy.deepcopy(_merged(values, _expanded(plain, Path())))
    for path, value in changes:
        if len(path) > 1:
            target = result
            for key in path[:-1]:
                if not isinstance(target.get(key), dict):
                    target[key] = {}
                target = target[key]
            target[path[-1]] = value
    return result
