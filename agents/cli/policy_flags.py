"""The flags of the commands that take a saved policy."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from agents.cli import command

if TYPE_CHECKING:
    from agents.runs.opening import SavedRun


def define(values: flags.FlagValues) -> None:
    """Which policy, and in which environment."""
    flags.DEFINE_string(
        "logdir", None, "The run folder, of this project or of the original.", values
    )
    flags.DEFINE_string("pretrained", None, "A policy that comes with the package.", values)
    flags.DEFINE_string(
        "checkpoint", None, "best, a step or model.ckpt-STEP. Default: the newest.", values
    )
    command.define_override_flags(values)
    command.define_trust_flag(values)


def define_playing(values: flags.FlagValues) -> None:
    """How its episodes are played."""
    flags.DEFINE_integer("seed", 0, "Fixes the episodes.", 0, flag_values=values)
    flags.DEFINE_float(
        "temperature",
        None,
        "Samples actions; 0 takes the most likely. Default: the run's eval_temperature.",
        0,
        flag_values=values,
    )
    flags.DEFINE_bool("env_processes", True, "Steps the environments in worker processes.", values)
    command.define_physics_flag(values)
    flags.DEFINE_string("mjcf", None, "A maker's own model of the robot, played in MuJoCo.", values)


def define_tricks(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string(
        "trick", [], "A run or a shipped policy whose clip the walking robot can perform.", values
    )


def require_one_policy(values: flags.FlagValues) -> None:
    if bool(values.logdir) == bool(values.pretrained):
        raise command.UsageError("Give either --logdir, a run folder, or --pretrained.")


def temperature_override(values: flags.FlagValues) -> list[str]:
    return [] if values.temperature is None else [f"eval_temperature={values.temperature}"]


def physics_overrides(values: flags.FlagValues, run: "SavedRun") -> list[str]:
    if not values.physics and values.mjcf is None:
        return []
    if values.physics == "pybullet" and values.mjcf is not None:
        raise command.UsageError("--mjcf is a model for MuJoCo, and not for --physics=pybullet.")
    require_legged(run, "--physics and --mjcf are")
    overrides = [f"env_args.physics={values.physics or 'mujoco'}"]
    if values.mjcf is not None:
        overrides.append(f"env_args.mjcf={json.dumps(values.mjcf, ensure_ascii=False)}")
    return overrides


def require_legged(run: "SavedRun", subject: str) -> None:
    from envs.our_tasks import is_legged

    if not is_legged(run.config.env_args):
        raise command.UsageError(
            f"{subject} for the configs that minitaur-robot writes, such as a1_walk. "
            f"This run is of {run.config.env}."
        )


def chosen_run(values: flags.FlagValues) -> "SavedRun":
    from agents.runs.opening import open_run

    return open_run(chosen_folder(values))


def chosen_folder(values: flags.FlagValues) -> Path:
    from agents.runs.opening import pretrained_folder, pretrained_names

    if not values.logdir:
        return pretrained_folder(values.pretrained)
    path = Path(values.logdir).expanduser()
    if values.logdir in pretrained_names() and not path.exists():
        raise command.UsageError(f"There is no folder {path}. Did you mean --pretrained={path}?")
    if path.suffix == ".npz" and path.is_file():
        raise command.UsageError(
            f"--logdir takes a folder. Pass --logdir={path.parent} --checkpoint={path.stem}."
        )
    return path
