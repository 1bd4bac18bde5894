"""Builds a `Config` from layers: presets, a user's file, then overrides."""

import copy
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ruamel.yaml.nodes import MappingNode, Node

from configs import ambiguity, idle, kept_files, skills, stock, yaml_files
from configs.continuing import set_at
from configs.errors import ConfigError, nearest
from configs.migration import FORMAT_VERSION, is_stored, migrated
from configs.overrides import Assignment, Overrides, assignments
from configs.schema import Config, KeyPath, env_name
from configs.validation import SHORTHANDS, takes_whole_numbers, validate, with_given, with_inherited

PRESETS = Path(__file__).with_name("presets")
_SUFFIXES = (".yaml", ".yml")
# A layer adds to these mappings. Any other, such as `env_args.randomize`, it replaces.
_ADDING_MAPPINGS = (("env_args",), ("env_args", "reward_weights"))
_SURELY_STORABLE_BYTES = 8192


class _Layer(NamedTuple):
    values: dict[str, Any]
    source: Literal["preset", "run", "user"]
    folder: Path = Path()  # Where its relative paths start.


def load(
    name_or_file: str | os.PathLike[str], overrides: Overrides = (), skill: str | None = None
) -> Config:
    """Returns the preset of that name or the YAML file's config, with overrides.

    `overrides` is a mapping such as `{"steps": 1000, "env_args.motor_kd": 0.02}`, or a list of
    `key=value` texts. The result's `model_fields_set` holds the keys that the user gave, in
    overrides or in files of their own, and not those of a preset or of a run's stored config.
    A `skill` lies between the config and the overrides.
    """
    layers = _with_skill(_layers(_find(os.fspath(name_or_file), Path())), skill)
    return _built(layers, assignments(overrides))


def override(config: Config, overrides: Overrides) -> Config:
    """Returns `config` with overrides, whose keys join its `model_fields_set`."""
    return _built([], assignments(overrides), config)


def reapply_file(config: Config, name_or_file: str, skill: str | None = None) -> Config:
    """Returns `config` with what a user's files themselves set. Presets change nothing."""
    layers = _with_skill(_layers(_find(name_or_file, Path())), skill)
    own = [layer for layer in layers if layer.source != "preset"]
    return _built(own, [], config)


def named_code(name_or_file: str) -> list[str]:
    """`code_in` for a config, even an incomplete one."""
    layers = _layers(_find(name_or_file, Path()))
    own = _flattened(layer for layer in layers if layer.source != "preset")
    return _named(_flattened(layers) | {"env_args": own.get("env_args")})


def code_in(overrides: Overrides) -> list[str]:
    """The environment and network that overrides name, and `env_args.NAME` for each argument."""
    return _named(_with_overrides({}, assignments(overrides)))


def with_anchored_files(config: Config) -> Config:
    """Makes the paths among the task's arguments absolute. It imports the task, so needs trust."""
    layer = _Layer({"env_args": config.env_args}, "user")
    files = _anchored_arguments([layer], config.env, may_import=True)
    return with_inherited(config, {"env_args": config.env_args | files}) if files else config


def run_name(name_or_file: str, skill: str | None = None) -> str:
    return _find(name_or_file, Path()).stem + (f"_{skill}" if skill else "")


def preset_descriptions() -> dict[str, str]:
    """Every preset's name, with the line that describes it."""
    return {
        name: (PRESETS / f"{name}.yaml").read_text("utf-8").partition("\n")[0].removeprefix("# ")
        for name in _preset_names()
    }


def dump_stored(config: Config) -> str:
    """The text of a run folder's config: every setting, so that no later default matters."""
    values = {"format_version": FORMAT_VERSION, **config.model_dump(mode="json")}
    return yaml_files.dump(values | {"env_args": kept_files.relative(config.env_args)})


def load_stored(path: Path) -> Config:
    values = _read(path)
    if values.pop("format_version", None) is None:
        raise ConfigError(f"{path} has no format_version, so it is not a run's config.")
    return validate(values)


def anchored(reference: str, folder: Path) -> str:
    """Makes the file of a `FILE.py:NAME` reference absolute. Other references pass."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        return reference
    return f"{(folder / Path(file).expanduser()).resolve()}:{name}"


_NOT_SETTINGS = ("base", "skill", "format_version")


def _named(values: Mapping[str, Any]) -> list[str]:
    arguments = values["env_args"] if isinstance(values.get("env_args"), dict) else ()
    code = [str(values[key]) for key in ("env", "network") if key in values]
    return code + [f"env_args.{name}" for name in arguments]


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
    def check(root: Node) -> None:
        pairs = root.value if isinstance(root, MappingNode) else []
        stored = is_stored([key.value for key, _ in pairs])
        for key, value in pairs:
            name, place = str(key.value), f"{path}, line {value.start_mark.line + 1}"
            if takes_whole_numbers(name) or not stored:
                ambiguity.check_numbers(name, value, takes_whole_numbers(name), place)

    values = yaml_files.parse(yaml_files.read_source(path), path, check)
    if values is None:
        raise ConfigError(f"{path} is empty.")
    if not isinstance(values, dict):
        raise ConfigError(f"{path} must hold 'key: value' lines, with a space after the colon.")
    if values.get("env_args", {}) is None:  # A heading with nothing under it.
        del values["env_args"]
    if isinstance(values.get("env_args"), dict):
        values["env_args"] = kept_files.inside(path.parent, values["env_args"])
    return _expanded(migrated(values, path), path.parent)


def _layers(path: Path, descendants: tuple[Path, ...] = ()) -> list[_Layer]:
    """The file's bases, the deepest first, and then the file itself."""
    if path in descendants:
        raise ConfigError(f"{path} is its own base.")
    values = _read(path)
    own = {key: value for key, value in values.items() if key not in _NOT_SETTINGS}
    layer = _Layer(
        own,
        "preset" if path.parent == PRESETS else "run" if is_stored(values) else "user",
        path.parent,
    )
    if values.get("base") is None:
        below = []
    else:
        below = _layers(_find(str(values["base"]), path.parent), (*descendants, path))
    return [*_with_skill(below, values.get("skill")), layer]


def _with_skill(layers: list[_Layer], skill: object) -> list[_Layer]:
    """Adds a skill to a robot's layers. It yields to the user's settings, but not in `env_args`."""
    if skill is None:
        return layers
    values, robot = _read(PRESETS / skills.file_name(skill)), _flattened(layers)
    task, unsized = values.pop("env", None), skills.suited(values.pop("env_args"), robot)
    arguments = skills.sized(unsized, robot)
    given = _flattened(layer for layer in layers if layer.source == "user")
    own = given.get("env_args", {})
    usual_weights = _read(PRESETS / "a1_walk.yaml")["env_args"]["reward_weights"]
    skills.warn_of_replaced(unsized, own, usual_weights)
    settings = {key: value for key, value in values.items() if key not in given}
    kept = [
        layer._replace(values=skills.without(layer.values, settings, arguments, task))
        for layer in layers
    ]
    # The skill's own task comes first, since a later one would not inherit the robot's arguments.
    first = [_Layer({"env": task}, "preset")] if task else []
    # Multiples of the user's values are the user's too, so a resumed run follows an edit.
    derived = {name: arguments[name] for name in skills.multiplied(unsized) if name in own}
    last = [_Layer({"env_args": derived}, "user")] if derived else []
    return [*first, *kept, _Layer(settings | {"env_args": arguments}, "preset"), *last]


def _flattened(layers: Iterable[_Layer]) -> dict[str, Any]:
    return functools.reduce(_merged, (layer.values for layer in layers), {})


def _built(
    layers: list[_Layer], changes: list[Assignment], earlier: Config | None = None
) -> Config:
    """Lays `layers` and then `changes` over `earlier`, and notes what the user gave."""
    own = [
        ((key,), value)
        for layer in layers
        if layer.source != "preset"
        for key, value in layer.values.items()
    ]
    paths = {
        each
        for (key, *rest), value in [*own, *changes]
        for each in ([(key, *rest)] if rest else _paths((key,), value))
    }
    given = {key for layer in layers if layer.source == "user" for key in layer.values}
    given.update(key for (name, *_), _ in changes for key in SHORTHANDS.get(name, [name]))
    if earlier:
        layers = [_Layer(earlier.model_dump(), "run"), *layers]
    values = _with_overrides(_flattened(layers), changes)
    if isinstance(arguments := values.get("env_args"), dict):
        latest_first = [_Layer(_with_overrides({}, changes), "user"), *reversed(layers)]
        files = _anchored_arguments(latest_first, str(values.get("env")), "env" in given)
        arguments |= {name: file for name, file in files.items() if name in arguments}
        if str(values.get("env")).startswith(stock.STOCK_PREFIX):
            users = (each for each in latest_first if each.source == "user")
            typed = [name for each in users for name in each.values.get("env_args", ())]
            values["env_args"] = stock.without_our_arguments(arguments, typed)
    config = validate(values)
    _require_storable(config)
    idle.warn_of_unmet_conditions(config, given)
    if earlier:
        given, paths = given | earlier.model_fields_set, paths | earlier.given_paths
    return with_given(config, given, paths)


def _paths(path: KeyPath, value: Any) -> Iterator[KeyPath]:
    """What a value replaces. A mapping that adds to the one below it replaces single entries."""
    if _adds(path, value):
        for key, each in value.items():
            yield from _paths((*path, key), each)
    else:
        yield from ((key, *path[1:]) for key in SHORTHANDS.get(path[0], path[:1]))


def _anchored_arguments(latest_first: list[_Layer], env: str, may_import: bool) -> dict[str, str]:
    """The arguments that the task declares to be files, as absolute paths.

    A user's task is imported only if that is allowed, and one of its arguments does name a file.
    """
    latest = {
        name: (layer, value)
        for layer in reversed(latest_first)
        if isinstance(layer.values.get("env_args"), dict)
        for name, value in layer.values["env_args"].items()
    }
    paths = {
        name: layer.folder / os.path.expanduser(text)  # noqa: PTH111  Any text may start with ~.
        for name, (layer, text) in latest.items()
        if layer.source != "preset" and text and isinstance(text, str)
        if not text.startswith("pybullet_data/")
    }
    if not paths or (":" in env and not (may_import and any(map(os.path.exists, paths.values())))):
        return {}
    from envs.registry import file_arguments  # Most configs load without Gymnasium.

    return {name: str(paths[name].resolve()) for name in paths.keys() & file_arguments(env)}


def _require_storable(config: Config) -> None:
    """Overrides and bases add up, and a run must be able to read the config that it writes."""
    origin = "The config, as a run would store it,"
    try:
        compact = config.model_dump_json()
    except ValueError:
        raise ConfigError(
            "A setting holds text that is not UTF-8, which a run cannot store."
        ) from None
    brackets = compact.count("{") + compact.count("[")
    if len(compact) < _SURELY_STORABLE_BYTES and brackets < yaml_files.MAX_DEPTH:
        return
    # Writing YAML is slow, so what is plainly too large is refused first.
    is_huge = len(compact) > yaml_files.MAX_STORED_BYTES or compact.count(",") > 10**5
    if is_huge or len(stored := dump_stored(config).encode()) > yaml_files.MAX_STORED_BYTES:
        raise ConfigError(f"{origin} is past the limit of 1,024 KiB and 20,000 values.")
    yaml_files.compose(stored, origin)


def _expanded(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    expanded = {
        key: values[short] for short in SHORTHANDS.keys() & values for key in SHORTHANDS[short]
    }
    expanded |= {key: value for key, value in values.items() if key not in SHORTHANDS}
    for key in ("env", "network"):
        if isinstance(expanded.get(key), str):
            expanded[key] = anchored(expanded[key], folder)
    return expanded


def _adds(path: KeyPath, value: Any) -> bool:
    """An empty mapping would add nothing, so it clears what is there."""
    return path in _ADDING_MAPPINGS and isinstance(value, dict) and bool(value)


def _laid_over(below: Any, value: Any, path: KeyPath) -> Any:
    if not (_adds(path, value) and isinstance(below, dict)):
        return value
    return below | {
        key: _laid_over(below.get(key), each, (*path, key)) for key, each in value.items()
    }


def _merged(base: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """Lays `layer` over `base`. Another environment does not inherit the base's arguments."""
    if "env" in layer and env_name(layer["env"]) != env_name(base.get("env")):
        base = {**base, "env_args": {}}
    return {**base} | {key: _laid_over(base.get(key), each, (key,)) for key, each in layer.items()}


def _with_overrides(values: Mapping[str, Any], changes: list[Assignment]) -> dict[str, Any]:
    plain = {path[0]: value for path, value in changes if len(path) == 1 and path != ("env_args",)}
    result = copy.deepcopy(_merged(values, _expanded(plain, Path())))
    for path, value in copy.deepcopy(changes):
        if path == ("env_args",):
            result = _merged(result, {"env_args": {} if value is None else value})
        elif len(path) > 1:
            set_at(result, path, value)
    return result
