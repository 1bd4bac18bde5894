"""What the program for Unitree's robots needs to know of a run: its motors, in Unitree's order."""

from typing import Any, NamedTuple

import numpy as np
from absl import logging

from agents.runs.errors import RunError
from envs.legged.controller.deployment import Deployment

FORMAT, CONTROLLER_FOLDER = "json", "."
_TRICK_BUTTONS = "up", "right", "down", "left"
_MASS_FACTOR = 1.5  # The B2 and the H1-2 have the same names for their legs' joints.


class _Model(NamedTuple):
    name: str
    messages: str
    kilograms: float
    sinking: float  # The least damping of passive legs. With a policy's own, a Go2 would drop.
    legs: list[str]  # The first motors.
    holding: dict[str, tuple[float, float]]  # The other motors, with their stiffness and damping.


def _joints(limbs: str, parts: str) -> list[str]:
    return [f"{limb}_{part}_joint" for limb in limbs.split() for part in parts.split()]


_ARM = "shoulder_pitch shoulder_roll shoulder_yaw elbow wrist_roll wrist_pitch wrist_yaw"
_ARM_GAINS = (
    [(100, 2)] * 2 + [(50, 2)] * 2 + [(20, 1)] * 3
)  # As in unitree_rl_gym, like the waist's.
_MODELS = [
    _Model("Go2", "unitree_go", 16, 3.0, _joints("FR FL RR RL", "hip thigh calf"), {}),
    _Model(
        "G1",
        "unitree_hg",
        34,
        0.0,
        _joints("left right", "hip_pitch hip_roll hip_yaw knee ankle_pitch ankle_roll"),
        dict.fromkeys(_joints("waist", "yaw roll pitch"), (300, 3))
        | dict(zip(_joints("left right", _ARM), _ARM_GAINS * 2, strict=True)),
    ),
]


def context(robot: Deployment) -> dict[str, Any]:
    model, given = _model_of(robot), robot.arguments
    if (tuple(given.forward), tuple(given.up)) != ((1, 0, 0), (0, 0, 1)):
        raise RunError(
            f"A {model.name}'s IMU has x forward and z up, and this run has forward: "
            f"{list(given.forward)} and up: {list(given.up)}. Fit the robot with those axes."
        )
    if len(robot.tricks) > len(_TRICK_BUTTONS):
        raise RunError(f"The remote has buttons for {len(_TRICK_BUTTONS)} tricks, and no more.")
    if unknown := [name for name in given.held if name not in model.holding]:
        logging.warning("The program has no motor for %s, and leaves them be.", ", ".join(unknown))
    controller, passive = robot.controller, np.maximum(robot.modes.passive_damping, model.sinking)
    columns = controller.pose, controller.stiffness, controller.damping, passive
    rows = dict(zip(controller.joints, np.transpose([*columns, *robot.target_limits]), strict=True))
    for name, (stiffness, damping) in model.holding.items():
        if name in rows:  # The controller drives it.
            continue
        angle = given.held.get(name, 0.0)  # A file for the legs alone has the others fixed at 0.
        rows[name] = np.array([angle, stiffness, damping, damping, angle, angle])
    keys = "pose", "stiffness", "damping", "passive_damping", "lower", "upper"
    motors = [
        {"name": name} | {key: round(float(x), 4) for key, x in zip(keys, rows[name], strict=True)}
        for name in (*model.legs, *model.holding)
    ]
    return {"model": model, "motors": motors, "buttons": _TRICK_BUTTONS}


def _model_of(robot: Deployment) -> _Model:
    joints, kilograms = robot.controller.joints, robot.body.whole.kilograms
    model = next(
        (each for each in _MODELS if set(each.legs) <= set(joints) <= {*each.legs, *each.holding}),
        None,
    )
    if not model:
        raise RunError(
            "--program=unitree needs a run that drives the 12 leg joints of a Go2 or a G1, under "
            f"Unitree's names, such as {_MODELS[0].legs[1]} or {_MODELS[1].legs[3]}. This one "
            f"drives {', '.join(joints)}."
        )
    if not 1 / _MASS_FACTOR < kilograms / model.kilograms < _MASS_FACTOR:
        raise RunError(
            f"This run's robot has a {model.name}'s joints, but weighs {kilograms:.0f} kg and not "
            f"about {model.kilograms}. --program=unitree is only for the Go2 and the G1."
        )
    return model
