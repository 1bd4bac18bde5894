"""A skill is a preset that is laid over any quadruped's config, and sized by that config."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from configs.errors import ConfigError, warn_once

SKILLS = ("run", "gaits", "stairs", "getup")
_MARKS = ("quickening", "gaits", "sees_ground", "start_roll")  # An argument of each skill.
# A servo's gains are fixed, and its config has the others to suit them.
_SERVOS_OWN = ("stiffness", "damping", "action_scale", "sweep_lead", "effort")


def file_name(skill: object) -> str:
    if skill not in SKILLS:
        raise ConfigError(f"There is no skill {skill!r}. There are {', '.join(SKILLS)}.")
    return f"_{skill}.yaml"


def suited(arguments: Mapping[str, Any], robot: Mapping[str, Any]) -> dict[str, Any]:
    """The skill's arguments and reward weights, less those that a robot with servos keeps."""
    own = robot.get("env_args")
    kept = _SERVOS_OWN if isinstance(own, dict) and own.get("servos") else ()
    return {
        name: suited(value, robot) if name == "reward_weights" else value
        for name, value in arguments.items()
        if name not in kept
    }


def sized(arguments: Mapping[str, Any], robot: Mapping[str, Any]) -> dict[str, Any]:
    """The skill's arguments, in which `{times: 2}` stands for twice the robot's value."""
    own = robot.get("env_args")
    legs = own.get("joints") if isinstance(own, dict) else None
    if not (isinstance(own, dict) and isinstance(legs, dict) and len(legs) == 4):
        raise ConfigError(
            "A skill is for a quadruped's config, such as a1_walk or one from minitaur-robot. "
            "In a file, name that config under base."
        )
    if any(map(own.get, _MARKS)):
        raise ConfigError("This config has a skill already. Name the robot's plain config.")

    def scaled(name: str) -> Any:
        try:
            product = np.multiply(own[name], arguments[name]["times"]).round(4)
        except (KeyError, TypeError, ValueError):
            raise ConfigError(f"The skill needs numbers under env_args.{name}.") from None
        return math.ceil(product) if name == "substeps" else product.tolist()

    found = {**arguments, **{name: scaled(name) for name in multiplied(arguments)}}
    if "gaits" in found:  # The first is the usual one.
        found["gaits"] = sorted(found["gaits"], key=lambda gait: gait != own.get("gait"))
    if own.get("controller"):  # A stored run's, which lacks the skill.
        found["controller"] = None
    return found


def multiplied(arguments: Mapping[str, Any]) -> list[str]:
    return [name for name, each in arguments.items() if isinstance(each, dict) and "times" in each]


def warn_of_replaced(
    arguments: Mapping[str, Any], own: Mapping[str, Any], usual_weights: Mapping[str, float]
) -> None:
    """A robot's config lists the usual weights, and those are not the user's choice."""
    fixed = {k: v for k, v in arguments.items() if not isinstance(v, dict)}
    names = [name for name, value in fixed.items() if own.get(name, value) != value]
    if isinstance(weights := own.get("reward_weights"), dict):
        names += [
            f"reward_weights.{name}"
            for name, weight in arguments["reward_weights"].items()
            if weights.get(name, weight) not in (weight, usual_weights.get(name, 0))
        ]
    if names:
        warn_once("The skill replaces your %s. Use --set to keep a value.", ", ".join(names))


def without(
    layer: Mapping[str, Any],
    settings: Mapping[str, Any],
    arguments: Mapping[str, Any],
    task: str | None,
) -> dict[str, Any]:
    """A layer less what the skill sets, so that a resumed run does not get the robot's back."""
    replaced = {*settings, "env"} if task else settings
    values = {key: value for key, value in layer.items() if key not in replaced}
    if task and layer.get("env", "QuadrupedEnv-v0") != "QuadrupedEnv-v0":
        raise ConfigError(f"This skill has a task of its own, and cannot keep {layer['env']}.")
    if isinstance(own := values.pop("env_args", None), dict):
        kept = {name: value for name, value in own.items() if name not in arguments}
        if isinstance(weights := own.get("reward_weights"), dict):
            others = {k: v for k, v in weights.items() if k not in arguments["reward_weights"]}
            kept |= {"reward_weights": others} if others else {}
        values |= {"env_args": kept} if kept else {}
    return values
