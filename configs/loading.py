"""Reads presets, users' files and overrides into a request, and resolves that into a `Config`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from absl import logging

from configs import idle, kept_files, skills, yaml_files
from configs.built_in import ONLY_OUR_ARGUMENTS, STOCK_PREFIX
from configs.errors import ConfigError, nearest
from configs.migration import FORMAT_VERSION, is_stored, migrated
from configs.overrides import Overrides, assignments
from configs.request import Change, Request, applied, changes_of
from configs.schema import Config, Source, validate, with_inherited

PRESETS = Path(__file__).with_name("presets")
_SUFFIXES = (".yaml", ".yml")
_SURELY_STORABLE_BYTES = 8192


def load(
    name_or_file: str | os.PathLike[str], overrides: Overrides = (), skill: str | None = None
) -> Config:
    """Returns the preset of that name or the YAML file's config, with overrides.

    `overrides` is a mapping such as `{"steps": 1000, "env_args.motor_kd": 0.02}`, or a list of
    `key=value` texts. The result's `model_fields_set` holds the keys that the user gave, in
    overrides or in files of their own, and not those of a preset or of a run's stored config.
    A `skill` lies between the config and the overrides.
    """
    return _resolved(_for_simulator(requested(name_or_file, overrides, skill)))


def requested(
    name_or_file: str | os.PathLike[str] | None, overrides: Overrides = (), skill: str | None = None
) -> Request:
    """The changes of the config's bases, of the config, of the skill and of the overrides."""
    below = [] if name_or_file is None else _read_request(find(os.fspath(name_or_file), Path()))
    changes = changes_of(assignments(overrides))
    return _with_skill(below, skill) + skills.undoing_clip(below, changes) + changes


def resume(stored: Config, request: Request) -> Config:
    """`stored` with what was asked for. A preset changes nothing in a run that has begun."""
    return _resolved([each for each in request if each.source != "preset"], stored)


def override(config: Config, overrides: Overrides) -> Config:
    """Returns `config` with overrides, whose keys join its `model_fields_set`."""
    return resume(config, requested(None, overrides))


def named_code(request: Request) -> list[str]:
    """The environment and network that are named, and `env_args.NAME` for each argument given."""
    values = applied(each for each in request if len(each.path) == 1 or each.source != "preset")
    arguments = values["env_args"] if isinstance(values.get("env_args"), dict) else ()
    code = [str(values[key]) for key in ("env", "network") if key in values]
    return code + [f"env_args.{name}" for name in arguments]


def code_in(overrides: Overrides) -> list[str]:
    return named_code(requested(None, overrides))


def with_anchored_files(config: Config) -> Config:
    """Makes the paths among the task's arguments absolute. It imports the task, so needs trust."""
    changes = [Change(("env_args", name), value) for name, value in config.env_args.items()]
    files = _files_in(changes, config.env, may_import=True)
    return with_inherited(config, {"env_args": config.env_args | files}) if files else config


def run_name(name_or_file: str, suffix: str | None = None) -> str:
    return find(name_or_file, Path()).stem + (f"_{suffix}" if suffix else "")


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
    return validate(applied(_changes_in(values, "run", path)))


def _preset_names() -> list[str]:
    # Files with a leading underscore only serve as bases.
    return sorted(path.stem for path in PRESETS.glob("[!_]*.yaml"))


def find(name: str, folder: Path) -> Path:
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
    if values.get("env_args", {}) is None:  # A heading with nothing under it.
        del values["env_args"]
    if isinstance(values.get("env_args"), dict):
        values["env_args"] = kept_files.inside(path.parent, values["env_args"])
    return migrated(values, path)


def _read_request(path: Path, descendants: tuple[Path, ...] = ()) -> Request:
    if path in descendants:
        raise ConfigError(f"{path} is its own base.")
    values = _read(path)
    source: Source = "preset" if path.parent == PRESETS else "run" if is_stored(values) else "user"
    base, skill, _ = (values.pop(key, None) for key in ("base", "skill", "format_version"))
    below: Request = []
    for name in [] if base is None else base if isinstance(base, list) else [base]:
        below += _read_request(find(str(name), path.parent), (*descendants, path))
    return _with_skill(below, skill) + _changes_in(values, source, path)


def _changes_in(values: dict[str, Any], source: Source, file: Path) -> Request:
    return changes_of((((key,), value) for key, value in values.items()), source, file.parent)


def _with_skill(request: Request, skill: object) -> Request:
    if skill is None:
        return request
    usual_weights = applied(requested("a1_walk"))["env_args"]["reward_weights"]
    return skills.with_skill(request, str(skill), usual_weights)


def _for_simulator(request: Request) -> Request:
    """Adds the preset for MuJoCo to a run in it, unless the user has chosen one of its settings."""
    arguments = applied(request).get("env_args")
    if not (isinstance(arguments, dict) and arguments.get("physics") == "mujoco"):
        return request
    added = requested("_mujoco")
    sources = [each.source for each in request if each.path in {change.path for change in added}]
    return request + added if set(sources) == {"preset"} else request


def _resolved(request: Request, stored: Config | None = None) -> Config:
    values = applied(request, stored)
    asked = [each for each in request if each.source != "preset"]
    typed = [each.path for each in asked if each.source == "user"]
    if isinstance(arguments := values.get("env_args"), dict):
        env = str(values.get("env"))
        files = _files_in(request, env, may_import=("env",) in typed)
        arguments |= {name: file for name, file in files.items() if name in arguments}
        if env.startswith(STOCK_PREFIX):  # The user's own stay, so that the task refuses them.
            _leave_out(arguments, (n for n in ONLY_OUR_ARGUMENTS if ("env_args", n) not in typed))
    sources = (stored.sources if stored else {}) | {each.path: each.source for each in asked}
    config = validate(values, sources)
    _require_storable(config)
    idle.warn_of_unmet_conditions(config, {path[0] for path in typed})
    return config


def _leave_out(arguments: dict[str, Any], names: Iterable[str]) -> None:
    if left_out := [name for name in names if name in arguments]:
        logging.warning(
            "The stock task lacks these env_args, so they are left out: %s.", ", ".join(left_out)
        )
    for name in left_out:
        del arguments[name]


def _files_in(request: Request, env: str, may_import: bool) -> dict[str, str]:
    """The arguments that the task declares to be files, as absolute paths.

    A user's task is imported only if that is allowed, and one of its arguments does name a file.
    """
    latest = {each.path[1:]: each for each in request if each.path[0] == "env_args"}
    paths = {
        name[0]: folder / os.path.expanduser(text)  # noqa: PTH111  Any text may start with ~.
        for name, (_, text, source, folder) in latest.items()
        if len(name) == 1 and source != "preset" and text and isinstance(text, str)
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
    if len(compact) < _SURELY_STORABLE_BYTES and _depth(dict(config)) < yaml_files.MAX_DEPTH:
        return
    # Writing YAML is slow, so what is plainly too large is refused first.
    is_huge = len(compact) > yaml_files.MAX_STORED_BYTES or compact.count(",") > 10**5
    if is_huge or len(stored := dump_stored(config).encode()) > yaml_files.MAX_STORED_BYTES:
        raise ConfigError(f"{origin} is past the limit of 1,024 KiB and 20,000 values.")
    yaml_files.compose(stored, origin)


def _depth(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, parts), default=0)
