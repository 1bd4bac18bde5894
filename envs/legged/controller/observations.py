"""The controller's inputs, and the terms that the policy sees of them.

The task and every export read these two tables, so a new input or term is one more row here.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from envs.legged.clip.arguments import ClipArguments
from envs.legged.controller.arguments import ControllerArguments, RecoveryArguments
from envs.legged.controller.data import Controller
from envs.legged.robot.body import Body


class Input(NamedTuple):
    """What the controller is given in each period. `meaning` is written into every export."""

    name: str
    size: int
    meaning: str
    # A sensor's true value in a simulator's `State`, and its largest error. Other inputs have none.
    truth: Callable[[Any], np.ndarray] | None = None
    noise: float = 0.0
    is_from_imu: bool = False  # Then it is a vector along the axes of the IMU, as that is mounted.
    dtype: str = "float32"
    is_screened: bool = True  # Whether its last good value stands in for a bad one.


def inputs_of(controller: Controller, tricks: int = 0) -> list[Input]:
    joints = len(controller.joints)
    found = [
        Input(
            "gyro",
            3,
            "rad/s about the trunk's x, y and z axes, by the right-hand rule.",
            lambda state: state.angular_velocity,
            noise=0.2,
            is_from_imu=True,
        ),
        Input(
            "gravity",
            3,
            "The unit vector that points down, along the trunk's axes. Level is 0, 0, -1.",
            lambda state: state.gravity,
            noise=0.05,
            is_from_imu=True,
        ),
    ]
    joint_sensors = [
        Input(
            "angles",
            joints,
            "rad, with the zeros and directions of the URDF's joints.",
            lambda state: state.angles,
            noise=0.02,
        ),
        Input(
            "speeds",
            joints,
            "rad/s, in the same directions.",
            lambda state: state.joint_velocities,
            noise=1.5,
        ),
    ]
    if not controller.reads_joints:
        ignored = "Ignored, since servos report nothing."
        joint_sensors = [
            Input(each.name, joints, ignored, is_screened=False) for each in joint_sensors
        ]
    command = "m/s forward, m/s to the left, and rad/s of turning to the left."
    if controller.getting_up:
        command = "Ignored, since this controller only gets up and stands."
    mode = _choice("mode", "What to do. An unknown mode is a bad input.")
    found += [*joint_sensors, Input("command", 3, command), mode]
    if tricks:
        meaning = (
            f"0, or the number of a trick, from 1 to {tricks}. When it changes to a trick's, a "
            "robot that stands or walks stops, performs, and goes on. Any other is a bad input."
        )
        found.append(_choice("trick", meaning))
    if styles := controller.styles:
        frequency = "Strides a second, cut to {:g} to {:g}. Zero asks for {:g}."
        height = "m above the trunk's standing height, cut to {:g} to {:g}."
        found += [
            _choice("gait", "The number of one of the gaits. Any other is a bad input."),
            Input("frequency", 1, frequency.format(*styles.frequencies, controller.gait.frequency)),
            Input("height", 1, height.format(*styles.heights)),
        ]
    if scan := controller.scan:
        heights = (
            "m from a foot's underside up to the ground, at points that lie "
            f"{', '.join(map(format, scan.points))} m ahead of that foot along the trunk's "
            f"heading. Each point has a number for the feet {', '.join(controller.legs)}, in "
            "that order. Give 0 or NaN where the ground is not known."
        )
        size = len(scan.points) * len(controller.legs)
        found.append(Input("heights", size, heights, is_screened=False))  # A map may have holes.
    return found


def _choice(name: str, meaning: str) -> Input:
    return Input(name, 1, meaning, dtype="int32", is_screened=False)


class Entries(NamedTuple):
    """A term's numbers. In the mirror image, `pairs` change places and `negated` their sign."""

    names: Sequence[str]
    pairs: Mapping[str, str] = {}
    negated: Collection[str] = ()


class Term(NamedTuple):
    name: str
    entries: Entries
    read: Callable[[Any], Any]  # Gives an array with the entries along its last axis.


ARROW = Entries(("x", "y", "z"), negated=("y",))
AXIS = Entries(("x", "y", "z"), negated=("x", "z"))
TRAVEL = Entries(("forward", "left", "turn"), negated=("left", "turn"))
ODOMETRY = Entries(("x", "y", "slow_x", "slow_y"), negated=("y", "slow_y"))


def wanted_terms(given: ControllerArguments) -> list[str]:
    """The terms that a new controller's policy sees. A stored controller has its own list."""
    joints = () if given.servos else ("angle", "speed")
    odometry = ["odometry"] * (given.odometry and not given.servos)
    if isinstance(given, ClipArguments):
        misses = () if given.servos else ("angle_miss", "speed")
        return ["gyro", "gravity_miss", "heading", *misses, "action", "clip", *odometry]
    if isinstance(given, RecoveryArguments):
        # A policy that sees its last action learns to undo the correlated noise, and then chatters.
        past = "target" if given.servos or given.target_speed else "action"
        return ["gyro", "gravity", *joints, past, "rising"]
    clock = ("sine", "cosine", "style") if given.gaits else ("clock",)
    more = ["scan"] * given.sees_ground + odometry
    return ["gyro", "gravity", *joints, "action", "command", *clock, *more]


def sensor_terms(body: Body, controller: Controller) -> list[Term]:
    """The terms that this controller's policy sees. Each reads what `before` returned."""
    joints = Entries(body.joint_names, body.joint_twins, body.negated_joints)
    waves, pose = ("sine", "cosine"), np.array(controller.pose)
    clock = Entries(waves, negated=waves if controller.gait.mirror_shift(body.leg_twins) else ())
    points = range(len(controller.scan.points) if controller.scan else 0)
    scanned = {f"{a}_{n}": f"{b}_{n}" for n in points for a, b in body.leg_twins.items()}
    legs, stride = Entries(body.legs, body.leg_twins), Entries(("duty", "frequency", "height"))
    terms = [
        Term("gyro", AXIS, lambda now: now["gyro"]),
        Term("gravity", ARROW, lambda now: now["gravity"]),
        Term("angle", joints, lambda now: now["angles"] - pose),
        Term("speed", joints, lambda now: now["speeds"]),
        Term("action", joints, lambda now: now["action"]),
        Term("command", TRAVEL, lambda now: now["command"]),
        Term("clock", clock, lambda now: now["clock"]),
        Term("sine", legs, lambda now: now["sines"]),
        Term("cosine", legs, lambda now: now["cosines"]),
        Term("style", stride, lambda now: now["gait_parameters"][..., len(body.legs) :]),
        Term("scan", Entries(list(scanned), scanned), lambda now: now["heights"]),
        Term("odometry", ODOMETRY, lambda now: now["odometry"]),
        Term("rising", Entries(("stage",)), lambda now: now["stage"]),
        Term("target", joints, lambda now: now["target_offsets"]),
        Term("gravity_miss", ARROW, lambda now: now["gravity"] - now["down"]),
        Term("heading", Entries(("miss",)), lambda now: now["heading"]),
        Term("angle_miss", joints, lambda now: now["angles"] - now["pose"]),
        Term("clip", Entries(_clip_names(body)), lambda now: now["clip"]),
    ]
    by_name = {term.name: term for term in terms}
    return [by_name[name] for name in controller.inputs]


def _clip_names(body: Body) -> list[str]:
    """The columns of the table in `performing.py`."""
    joints, legs = body.joint_names, body.legs
    groups: dict[str, Sequence[str]] = {"angle": joints, "lead": joints}
    groups |= {"later": joints[: body.leg_joint_count]}
    groups |= dict.fromkeys(("gravity", "gyro", "velocity", "later_velocity"), ("x", "y", "z"))
    groups |= dict.fromkeys(("foot", "soon_foot", "later_foot"), legs)
    groups |= {"trunk": ["height"], "sine": ["1", "2"], "cosine": ["1", "2"]}
    return [f"{group}_{name}" for group, names in groups.items() for name in names]


def observe(terms: Sequence[Term], source: Any) -> Any:
    return np.concatenate([term.read(source) for term in terms], axis=-1)


def joined(terms: Sequence[Term]) -> Entries:
    """The terms' entries side by side, each named after its term."""
    names, negated = [], []
    pairs: dict[str, str] = {}
    for term, entries, _ in terms:
        names += [f"{term}_{name}" for name in entries.names]
        pairs |= {f"{term}_{one}": f"{term}_{other}" for one, other in entries.pairs.items()}
        negated += [f"{term}_{name}" for name in entries.negated]
    return Entries(names, pairs, negated)
