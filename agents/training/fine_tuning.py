"""Starts a new run from another's networks and normalizers."""

import os
from typing import Any

import numpy as np
from absl import logging

from agents.runs.checkpoints import Checkpoint
from agents.runs.opening import open_policy
from configs import Config, idle, kept_files
from configs.built_in import NETWORKS
from configs.kinds import Structural
from configs.schema import env_name, with_inherited
from configs.sections import SimulatorSettings
from envs.our_tasks import OUR_TASKS
from envs.registry import declarations

# They shape parts of a checkpoint that a fine-tuned run does not take over.
_BEGUN_ANEW = ("policy_optimizer", "value_optimizer", *SimulatorSettings.model_fields)
_LOGSTD = "network/policy/logstd"


def starting_from(
    source: str | os.PathLike[str], checkpoint: str | int | None, config: Config
) -> tuple[Config, Checkpoint]:
    """The config to train with and its step 0. `source` is a run or a shipped policy's name."""
    run, saved = open_policy(source, checkpoint)
    # With images, a shared optimizer also means shared encoders.
    anew = (*_BEGUN_ANEW, *(() if run.config.network == "cnn" else ("shared_optimizer",)))
    not_taken = {*anew, *(path[0] for path in config.sources)}
    if run.config.network not in NETWORKS:  # Its code runs only if the user names it.
        not_taken |= {"network", "network_args"}
    differing = run.config.structural_changes(config)
    taken = {key: getattr(run.config, key) for key in differing if key not in not_taken}
    run.require_same_structure(config, ignore=(*anew, *taken))
    arguments = _taken_arguments(run.config, config)
    if named := taken | {f"env_args.{name}": value for name, value in arguments.items()}:
        listed = ", ".join(f"{key}={value}" for key, value in named.items())
        logging.info("Using %s, as %s did.", listed, source)
        config = with_inherited(config, taken | {"env_args": {**config.env_args, **arguments}})
    idle.warn_if_given(config, ["init_mean_factor"], "with --init_from")
    arrays = {
        name: array
        for name, array in saved.arrays.items()
        if name.startswith(("network/", "normalize_")) and "_optimizer" not in name
    }
    if "init_logstd" in config.model_fields_set and _LOGSTD in arrays:
        arrays[_LOGSTD] = np.full_like(arrays[_LOGSTD], config.init_logstd)
    parent = {"run": run.name, "step": saved.step}
    # A level means nothing in another environment's curriculum.
    levels = saved.levels if env_name(config.env) == env_name(run.config.env) else ()
    return config, Checkpoint(0, arrays, saved.spaces, levels=levels, parent=parent)


def _taken_arguments(parent: Config, config: Config) -> dict[str, Any]:
    """The parent's arguments that decide what its networks see, unless the user chose others."""
    is_ours = env_name(config.env) in OUR_TASKS and env_name(parent.env) == env_name(config.env)
    declared = declarations(config.env)[0] if is_ours else None
    return {
        name: theirs
        for name, field in (declared.model_fields if declared else {}).items()
        if Structural() in field.metadata
        and config.sources.get(("env_args", name)) != "user"
        and (theirs := parent.env_args.get(name, field.default))
        != config.env_args.get(name, field.default)
    }


def tell_differences(parent: str, config: Config) -> None:
    """Names what a run that keeps its robot does not share with the one that it starts from."""
    if not any(map(kept_files.is_kept, config.env_args.values())):
        return
    before, now = (
        kept_files.relative(each.env_args) for each in (open_policy(parent)[0].config, config)
    )
    differing = [name for name in before if name in now and before[name] != now[name]]
    # The controller's file changes with any argument, so it is news only by itself.
    if differing := [name for name in differing if name != "controller"] or differing:
        logging.warning(
            "The task is that of your config, where %s had another %s.",
            parent,
            ", ".join(differing),
        )
