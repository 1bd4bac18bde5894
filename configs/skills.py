"""A skill is a function from a robot's description to that of the same robot with the skill."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pydantic

from configs.built_in import CLIP_STEPS
from configs.errors import ConfigError, warn_once
from configs.kinds import Number
from configs.request import Change, Request, applied, changes_of

# A servo's gains are fixed, and its config has the others to suit them.
_SERVOS_OWN = ("stiffness", "damping", "action_scale", "sweep_lead", "target_speed", "effort")
_SIZES = (
    "stiffness",
    "damping",
    "substeps",
    "step_height",
    "step_frequency",
    "max_command",
    "push_speed",
)
_PLAIN_CLIP = {"clip_rate": None, "clip_part": None, "clip_signs": [1], "clip_offsets": [0.0]}
# The terms that a fit weighs beside those in a1_walk.
_FITTED_TERMS = "alive", "rest", "twist", "crowding"


@dataclasses.dataclass(frozen=True)
class Walker:
    """The arguments by which a skill is sized, and what it sets whatever the robot."""

    joints: dict[str, Any]
    stiffness: Number | list[Number]
    damping: Number | list[Number]
    substeps: int
    step_height: Number
    step_frequency: Number
    max_command: tuple[Number, Number, Number]
    push_speed: Number = 0.0
    gait: str | None = None
    servos: bool = False

    task: str = ""  # In place of the one that walks.
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    arguments: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    # They are added to the robot's. With none, the task's own replace those for walking.
    weights: Mapping[str, float] = dataclasses.field(default_factory=dict)


def run(robot: Walker) -> Walker:
    return dataclasses.replace(
        _firmer(robot),
        max_command=_times(robot.max_command, [3, 1, 1]),
        step_height=_times(robot.step_height, 1.1),
        settings={"steps": 3.5e6, "learning_rate": 7e-4},
        arguments={
            "first_speed": 0.4,
            "growth": 0.4,
            "ramp_seconds": 0.9,
            "settle_seconds": 0.8,
            "quickening": 0.3,
            "lead_seconds": 0.02,
            "sweep_lead": 0.17,
            "action_scale": 0.6,
        },
        weights={
            "alive": 1.5,
            "shortfall": -0.5,
            "turn_shortfall": -0.5,
            "saturation": -0.3,
            "overspeed": -0.8,
            "slip": -0.1,
            "bounce": -0.4,
            "wobble": -0.02,
            "effort": -0.1,
            "action_size": -0.02,
            "action_change": -0.03,
        },
    )


def gaits(robot: Walker) -> Walker:
    usual_first = sorted(["trot", "walk", "pace", "bound"], key=lambda gait: gait != robot.gait)
    return dataclasses.replace(
        _firmer(robot),
        # The slowest stride cannot be long enough for more, and a pace topples if it goes
        # sideways faster.
        max_command=_times(robot.max_command, [0.75, 0.5, 1]),
        step_height=_times(robot.step_height, 1.1),
        settings={"steps": 3e6, "learning_rate": 6e-4},
        arguments={
            "gaits": usual_first,
            "frequency_range": [0.8, 1.15],
            "height_range": [-0.15, 0],  # Any higher, a loaded robot tips over as it brakes.
            "push_growth": 2,
            "lead_seconds": 0.015,
            "sweep_lead": 0.12,
        },
        weights={
            "alive": 1,
            "shortfall": -0.5,
            "footfall": 0,
            "timing": 1.5,
            "height": -40,
            "bounce": -0.5,
            "wobble": -0.015,
            "tilt": -3,
        },
    )


def stairs(robot: Walker) -> Walker:
    return dataclasses.replace(
        _firmer(robot),
        step_frequency=_times(robot.step_frequency, 0.75),
        step_height=_times(robot.step_height, 1.3),
        settings={"steps": 5e6, "learning_rate": 7e-4},
        arguments={
            "sees_ground": True,
            "terrains": ["flat", "stairs", "stairs", "stairs"],
            "steered": 0.9,
            "growth": 0.4,
            "push_growth": 1.5,
            "stair_height": 0.48,  # In leg lengths. The A1 is to climb 18 cm, and practises 19.
            "stair_depth": 0.75,
            "lead_seconds": 0.015,
            "sweep_lead": 0.09,
            "action_scale": 0.7,
        },
        weights={
            "alive": 2,
            "velocity": 2.5,
            "shortfall": -0.3,
            "turn_shortfall": -0.3,
            "tilt": -0.5,
            "height": -6,
            "belly": -12,
            "overspeed": -0.5,
            "bounce": -0.3,
            "wobble": -0.02,
            "collision": -0.3,
        },
    )


def getup(robot: Walker) -> Walker:
    for_moving = (
        "velocity",
        "turning",
        "shortfall",
        "turn_shortfall",
        "footfall",
        "clearance",
        "slip",
    )
    for_bearing = "bounce", "tilt", "height", "fidget", "collision"
    return dataclasses.replace(
        robot,
        damping=_times(robot.damping, 1.5),  # It holds the joints' speeds down.
        substeps=math.ceil(1.5 * robot.substeps),
        task="GettingUpEnv-v0",
        settings={
            "steps": 4e6,
            "train_length": 175,  # Standing on teaches little.
            "eval_episodes": 4,
            "learning_rate": 4e-4,  # Correlated noise makes each update move the policy further.
            # With less noise, a robot on its back may never find out how to roll over.
            "init_logstd": -0.35,
            "noise_correlation": 0.9,
            "discount": 0.99,
            "frame_stack": 1,
            "estimate": None,
            "fall_cost": 0,
        },
        arguments={
            "self_collision": True,
            "start_roll": [-180, 180],
            "terrains": ["flat"],
            "push_speed": 0,
            "catch_rate": 0,
            "target_speed": 5,
            "action_scale": 0.7,
        },
        weights={
            "alive": 4,  # A reward is never below zero, and the costs must count on the back too.
            "upright": 1,
            "rolled": 3,
            "risen": 1,
            "posed": 2,
            "planted": 0.5,
            "pitch": -5,
            "overspeed": 0,
            "haste": -0.25,
            "thrash": -0.0006,
            "wobble": -0.005,
            "action_size": -0.04,
            "action_change": -0.03,
            "effort": -0.15,
            **dict.fromkeys(for_moving + for_bearing, 0),
        },
    )


def clip(robot: Walker) -> Walker:
    settings = {
        "steps": 1.5e6,
        "max_length": CLIP_STEPS,
        "train_length": 300,
        "mirror": False,
        "frame_stack": 1,
        "fall_cost": 0,  # Straying loses the rest of the episode, which is cost enough.
        "policy_layers": [128, 128],
        "value_layers": [128, 128],
        "update_epochs": 3,
        "optimizer": "SoapOptimizer",
        "learning_rate": 7e-4,
        "init_logstd": -1.4,
        "discount": 0.98,
    }
    if len(robot.joints) == 2:  # It has to learn to balance in every pose of its clip.
        settings |= {
            "steps": 2e7,
            "train_length": 200,
            "fall_cost": 150,
            "policy_layers": [256, 128],
            "update_epochs": 2,
            "learning_rate": 4e-4,  # In so long a run, a higher one mostly adds noise.
            "init_logstd": -1.2,
            "entropy_coef": 0.002,
            "discount": 0.96,  # A fall is decided within a second, and the rest is noise.
        }
        # Firm ankles bear a dancer on its toes, and soft, damped hips forgive a recording's feet.
        gains = _times(np.max(robot.stiffness), 0.6), _times(np.max(robot.damping), 1.4)
        robot = dataclasses.replace(robot, stiffness=gains[0], damping=gains[1])
    return dataclasses.replace(
        robot,
        push_speed=_times(robot.push_speed, 0.5),
        task="MimicEnv-v0",
        settings=settings,
        arguments={"terrains": ["flat"], "push_growth": 1.5},
    )


SKILLS: dict[str, Callable[[Walker], Walker]] = {
    skill.__name__: skill for skill in (run, gaits, stairs, getup, clip)
}


def with_skill(request: Request, name: str, usual_weights: Mapping[str, float]) -> Request:
    """Adds a skill to a robot's request. It yields to the user's settings, but not arguments."""
    if name not in SKILLS:
        raise ConfigError(f"There is no skill {name!r}. There are {', '.join(SKILLS)}.")
    values = applied(request)
    if values.get("applied_skill") == name == "clip":  # The same robot, for another clip.
        return request
    robot = _described(values, is_for_any=name == "clip")
    skilled = SKILLS[name](robot)
    given = {each.path: each.value for each in request if each.source == "user"}
    sizes = {
        key: getattr(skilled, key) for key in _SIZES if getattr(skilled, key) != getattr(robot, key)
    }
    arguments = {**sizes, **skilled.arguments, "reward_weights": dict(skilled.weights)}
    if values["env_args"].get("controller"):  # A stored run's, which lacks the skill.
        arguments["controller"] = None
    added, replaced = [], []
    if not skilled.weights:
        added.append(Change(("env_args", "reward_weights"), {}, "preset"))
        own = values["env_args"].get("reward_weights") or {}
        walking = {*usual_weights, *_FITTED_TERMS}
        arguments["reward_weights"] = {name: own[name] for name in own if name not in walking}
    settings = {**skilled.settings, "applied_skill": name, "env_args": arguments}
    for change in changes_of((((key,), each) for key, each in settings.items()), "preset"):
        path, key = change.path, change.path[-1]
        if (path in given and len(path) == 1) or (robot.servos and key in _SERVOS_OWN):
            continue
        # Multiples of the user's values are the user's too, so a resumed run follows an edit.
        added.append(change._replace(source="user") if path in given and key in sizes else change)
        # A robot's config lists the usual weights, and those are not the user's choice.
        usual = usual_weights.get(key, 0) if len(path) == 3 else change.value
        is_derived = key in sizes or key == "reward_weights"
        if not is_derived and given.get(path, usual) not in (change.value, usual):
            replaced.append(".".join(path[1:]))
    if replaced:
        warn_once("The skill replaces your %s. Use --set to keep a value.", ", ".join(replaced))
    if skilled.task:
        if (env := values.get("env", "QuadrupedEnv-v0")) != "QuadrupedEnv-v0":
            raise ConfigError(f"This skill has a task of its own, and cannot keep {env}.")
        others = [each for each in request if each.path != ("env",)]
        request = [Change(("env",), skilled.task, "preset"), *others]
    # What the skill replaces is no longer asked for, so that a resumed run does not get it back.
    covered = {each.path[:end] for each in added for end in (1, 2, 3)}
    below = [each._replace(source="preset") if each.path in covered else each for each in request]
    return [*below, *added]


def undoing_clip(below: Request, changes: Request) -> Request:
    """A config's rate, part and zeros belong to its own clip, and not to one that replaces it."""
    path = ("env_args", "clip")
    if not all(any(each.path == path for each in request) for request in (below, changes)):
        return []
    return [Change(("env_args", name), value) for name, value in _PLAIN_CLIP.items()]


def _described(values: Mapping[str, Any], is_for_any: bool) -> Walker:
    if values.get("applied_skill"):
        raise ConfigError("This config has a skill already. Name the robot's plain config.")
    try:
        robot = pydantic.TypeAdapter(Walker).validate_python(values.get("env_args"))
        if is_for_any or len(robot.joints) == 4:
            return robot
    except pydantic.ValidationError as error:
        if (place := error.errors()[0]["loc"]) and place[0] != "joints":
            raise ConfigError(f"The skill needs numbers under env_args.{place[0]}.") from None
    raise ConfigError(
        f"This skill is for a {'legged robot' if is_for_any else 'quadruped'}'s config, such as "
        "a1_walk or one from minitaur-robot. In a file, name that config under base."
    )


def _firmer(robot: Walker) -> Walker:
    """Softer legs drag their feet."""
    stiffness, substeps = _times(robot.stiffness, 1.35), math.ceil(1.5 * robot.substeps)
    return dataclasses.replace(robot, stiffness=stiffness, substeps=substeps)


def _times(value: Any, factor: float | list[float]) -> Any:
    return np.multiply(value, factor).round(4).tolist()
