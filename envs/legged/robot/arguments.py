"""The sections of a task's arguments that describe the robot, its motors and its conditions.

A task's arguments inherit from all of its sections, so users write them flat, and each part of
the code takes only the section that it needs. `minitaur-robot` works out the arguments that have
no default, and `tasks/assumptions.py` fills in those that are None. A run stores them all.
"""

import enum
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic

from envs.arguments import (
    Arguments,
    Count,
    Flag,
    Needs,
    NonNegative,
    NonNegativeRange,
    Number,
    Positive,
    PositiveRange,
)

MAX_SUBSTEPS = 100
MAX_LATENCY = 0.5


class Role(enum.Enum):
    """Marks an argument for the code that treats all of its kind alike."""

    PER_JOINT = enum.auto()  # One number, one for each joint of a leg, or those leg after leg.
    HARDWARE = enum.auto()  # It changes the robot under a stored controller, as wear would.
    LAYOUT = enum.auto()  # It changes what a stored controller's numbers mean.
    APART = enum.auto()  # A stored controller does not depend on it.


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _numbers_or_file(value: Any, check: pydantic.ValidatorFunctionWrapHandler) -> Any:
    try:
        return value if isinstance(value, str) and value == "file" else check(value)
    except pydantic.ValidationError:
        raise ValueError("it must be numbers that are not negative, or the word file") from None


LISTED = pydantic.BeforeValidator(_listed)
_OR_FILE = pydantic.WrapValidator(_numbers_or_file)
Vector = tuple[Number, Number, Number]
Positives = Annotated[tuple[Positive, ...], LISTED]
NonNegatives = Annotated[tuple[NonNegative, ...], LISTED]
Share = Annotated[NonNegative, pydantic.Field(le=1)]
Substeps = Annotated[Count, pydantic.Field(le=MAX_SUBSTEPS)]
JointName = Annotated[str, pydantic.Field(coerce_numbers_to_str=True)]
TerrainKind = Literal["flat", "rough", "slopes", "stairs"]


def on(terrain: TerrainKind) -> Needs:
    return Needs(f"terrains includes {terrain}", lambda task: terrain in task.terrains)


PUSHED = Needs("push_speed is above 0", lambda task: task.push_speed)
_FADING = Needs("torque_fade is above 0", lambda task: task.torque_fade != 0, is_stored=True)
_BUILT = Needs(
    "mjcf is left out, since that model has its own", lambda task: not task.mjcf, is_stored=True
)


class ExtraMotor(Arguments):
    """That of a joint outside the legs. Its values are named as the legs' are."""

    stiffness: Positive | None = None
    damping: Positive | None = None
    torque_limit: Positive | None = None
    speed_limit: Positive | None = None
    rotor_inertia: NonNegative | None = None
    joint_friction: NonNegative | None = None
    joint_damping: NonNegative | None = None


class RobotArguments(Arguments):
    urdf: Annotated[str, Role.APART]
    forward: Annotated[Vector, Role.LAYOUT]
    up: Annotated[Vector, Role.LAYOUT]
    # Both have a row for each leg, from the hip to the foot.
    joints: Annotated[dict[str, tuple[JointName, ...]], Role.LAYOUT]
    pose: Annotated[dict[str, tuple[Number, ...]], Role.LAYOUT]
    held: Annotated[dict[str, Number], Role.HARDWARE] = {}
    # Joints outside the legs that have motors, as arms may. `held` has their standing angles.
    extra_joints: Annotated[dict[JointName, ExtraMotor], Role.LAYOUT] = {}
    # Each joins a point of one link to a point of another, in metres along the links' own axes.
    loops: Annotated[dict[str, tuple[JointName, Vector, JointName, Vector]], Role.HARDWARE] = {}
    passive: Annotated[dict[str, Number], Role.HARDWARE] = {}  # With their standing angles.
    scale: Annotated[Positive, Role.HARDWARE] = 1.0  # Multiplies the file's lengths.
    mass: Annotated[Positive | None, Role.HARDWARE, _BUILT] = None  # The total in kg.

    @classmethod
    def names_with(cls, mark: object) -> list[str]:
        return [name for name, field in cls.model_fields.items() if mark in field.metadata]

    @pydantic.model_validator(mode="after")
    def _check_robot(self) -> Self:
        lengths = np.linalg.norm([self.forward, self.up], axis=1)
        if not lengths.all() or abs(np.dot(self.forward, self.up)) > 0.02 * lengths.prod():
            raise ValueError("forward and up must be directions at a right angle to each other.")
        if self.joints.keys() != self.pose.keys():
            raise ValueError(
                f"joints has the legs {', '.join(self.joints)}, and pose must have the same, "
                f"not {', '.join(self.pose)}."
            )
        counts = {len(row) for row in (*self.joints.values(), *self.pose.values())}
        if len(counts) != 1 or min(counts) < 2:
            raise ValueError(
                "joints and pose must have the same number of entries for every leg, at least two."
            )
        return self


class MotorArguments(RobotArguments):
    leg_length: Positive
    stiffness: Annotated[Positives, Role.PER_JOINT]
    damping: Annotated[Positives, Role.PER_JOINT]
    torque_limit: Annotated[Positives, Role.PER_JOINT]
    speed_limit: Annotated[Positives | None, Role.PER_JOINT, _FADING] = None
    torque_fade: Share | None = None  # The share of the speeds over which the torque fades.
    rotor_inertia: Annotated[NonNegatives | None, Role.PER_JOINT, _BUILT] = None
    joint_friction: Annotated[NonNegatives | None, Role.PER_JOINT, _BUILT] = None
    joint_damping: Annotated[
        NonNegatives | Literal["file"] | None, _OR_FILE, Role.PER_JOINT, _BUILT
    ] = None
    servos: Annotated[Flag, Role.LAYOUT] = False  # Whether the joints report nothing.
    control_period: Annotated[Positive, pydantic.Field(ge=0.001, le=0.1)] = 0.02
    substeps: Substeps = 4  # PyBullet's steps in a control period.

    @pydantic.model_validator(mode="after")
    def _check_motors(self) -> Self:
        count = max(map(len, self.joints.values()))
        for name in PER_JOINT:
            value = getattr(self, name)
            if isinstance(value, tuple) and len(value) not in (1, count, count * len(self.joints)):
                raise ValueError(f"{name} must be one number, or {count} from the hip to the foot.")
        return self

    def per_joint(self, name: str) -> np.ndarray:
        """The motors' values of this name: the legs', and then the extra joints'."""
        extras = [getattr(motor, name) for motor in self.extra_joints.values()]
        return np.append(self.for_legs(getattr(self, name)), extras)

    def for_legs(self, values: tuple[float, ...] | str | None) -> np.ndarray:
        assert isinstance(values, tuple), "The arguments have not been completed."
        return np.resize(values, sum(map(len, self.joints.values())))


PER_JOINT = MotorArguments.names_with(Role.PER_JOINT)


class TerrainArguments(MotorArguments):
    terrains: Annotated[tuple[TerrainKind, ...], pydantic.Field(min_length=1), LISTED] = ("flat",)
    # In leg lengths, but for the slope, which is in degrees.
    bump_height: Annotated[Positive, pydantic.Field(le=1), on("rough")] = 0.125
    stair_height: Annotated[Positive, pydantic.Field(le=1), on("stairs")] = 0.15
    stair_depth: Annotated[Positive, pydantic.Field(ge=0.4, le=5), on("stairs")] = 0.75
    slope: Annotated[Positive, pydantic.Field(le=45), on("slopes")] = 15.0


class ConditionArguments(TerrainArguments):
    """Each episode draws a value from each range."""

    friction: PositiveRange = (0.5, 1.25)
    twist_friction: NonNegativeRange = (0.0, 0.06)  # A foot's moment per load, in leg lengths.
    trunk_mass: PositiveRange = (0.85, 1.25)
    motor_strength: PositiveRange = (0.85, 1.15)
    motor_variation: PositiveRange = (0.6, 1.4)  # Of the rotors, and the joints' losses.
    payload: NonNegativeRange | None = None
    centre_shift: Share = 0.06  # In leg lengths.
    zero_error: Annotated[NonNegative, pydantic.Field(le=0.5)] = 0.02
    latency: NonNegativeRange = (0.0, 0.04)
    sensor_noise: NonNegative = 1.0
    gyro_bias: Annotated[NonNegative, pydantic.Field(le=1)] = 0.0  # The most rad/s on each axis.
    imu_tilt: Annotated[NonNegative, pydantic.Field(le=15)] = 0.0  # The most degrees about each.
    backlash: Annotated[NonNegative, pydantic.Field(le=0.2)] = 0.0  # The most radians to a side.
    # The most friction that a joint has beyond `joint_friction`, in weights times leg lengths.
    extra_friction: Annotated[NonNegative, pydantic.Field(le=0.1)] = 0.0
    push_speed: NonNegative
    push_interval: Annotated[PositiveRange, PUSHED] = (4.0, 9.0)

    @pydantic.model_validator(mode="after")
    def _check_latency(self) -> Self:
        if self.latency[1] > MAX_LATENCY:
            raise ValueError(f"latency is in seconds, and must not exceed {MAX_LATENCY}.")
        return self
