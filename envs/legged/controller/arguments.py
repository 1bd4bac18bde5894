"""The sections of a task's arguments from which its controller is worked out."""

import dataclasses
from typing import Annotated, ClassVar, Self

import pydantic

from configs.kinds import Structural
from envs.arguments import Flag, Needs, NonNegative, Number, Positive, PositiveRange, Range
from envs.legged.controller.gaits import Gait, gait_for, gaits_for
from envs.legged.robot.arguments import LISTED, ConditionArguments, Role

STYLED = Needs("gaits names some", lambda task: task.gaits)
WALKING = Needs("the task is to walk", lambda task: task.purpose == "walk", is_stored=True)
_USUAL = Needs(
    "gaits names none, or begins with it", lambda task: task.gaits[:1] in ((), (task.gait,))
)


class GaitArguments(ConditionArguments):
    step_height: Positive
    step_frequency: Annotated[Number, pydantic.Field(ge=0.1)]
    load_shift: Annotated[NonNegative, WALKING]
    gait: Annotated[str | None, _USUAL, WALKING] = None  # By default, the first for these legs.
    turn_stride: Annotated[Positive | None, WALKING] = None  # Multiplies a turn's strides.
    # Soft motors lag behind their targets, so the targets swing this share of a stride early.
    sweep_lead: Annotated[Number, pydantic.Field(ge=-0.25, le=0.25), WALKING] = 0.125
    # The seconds by which all of the gait runs ahead of the footfalls that the clock asks for.
    lead_seconds: Annotated[NonNegative, pydantic.Field(le=0.2), WALKING] = 0.0
    quickening: NonNegative = 0.0  # The share by which the stride is quicker at full speed.
    gaits: Annotated[tuple[str, ...], LISTED, Role.LAYOUT] = ()  # A command chooses among these.
    frequency_range: Annotated[PositiveRange, STYLED] = (0.75, 1.15)  # Times `step_frequency`.
    height_range: Annotated[Range, STYLED] = (-0.15, 0.05)  # In leg lengths, from standing.

    @pydantic.model_validator(mode="after")
    def _check_gaits(self) -> Self:
        gait_for(self.joints)  # It says which legs there are gaits for.
        known = gaits_for(self.joints)
        if self.gait is not None and self.gait not in known:
            raise ValueError(f"gait must be one of these: {', '.join(known)}.")
        if not known.keys() >= set(self.gaits) or len(set(self.gaits)) < len(self.gaits):
            raise ValueError(f"gaits may name each of these once: {', '.join(known)}.")
        (slow, quick), (low, high) = self.frequency_range, self.height_range
        if not (slow <= 1 <= quick and low <= 0 <= high):
            raise ValueError("frequency_range must include the usual 1, and height_range 0.")
        quickest = (1 + self.quickening) * (self.frequency_range[1] if self.gaits else 1)
        if quickest * self.step_frequency * self.control_period > 0.25:
            raise ValueError("step_frequency must leave at least four control periods to a stride.")
        shortest = min((known[name].duty for name in self.gaits), default=self.usual_gait.duty)
        if (1 - shortest) * (1 + self.quickening) > 0.8:
            raise ValueError("quickening must leave the feet a fifth of a stride on the ground.")
        return self

    @property
    def usual_gait(self) -> Gait:
        name = self.gaits[0] if self.gaits else self.gait
        usual = gaits_for(self.joints)[name] if name else gait_for(self.joints)
        return dataclasses.replace(usual, frequency=self.step_frequency)


class ControllerArguments(GaitArguments):
    purpose: ClassVar[str] = "walk"

    controller: Annotated[str | None, Role.APART] = None  # The file in which a run keeps it.
    max_command: Annotated[tuple[NonNegative, NonNegative, NonNegative], WALKING]
    action_scale: Positive = 0.5
    limit_targets: Flag = True
    ramp_seconds: Annotated[Positive, pydantic.Field(le=5), WALKING] = 0.3
    dead_zone: Annotated[NonNegative, pydantic.Field(le=0.5), WALKING] = 0.05
    settle_seconds: Annotated[NonNegative, pydantic.Field(le=10), WALKING] = 0.5
    # A standing robot that sways faster, in rad/s, steps again.
    catch_rate: Annotated[NonNegative, WALKING] = 0.0
    # Whether an export zeroes its gyro at rest, and holds its heading while no turn is asked for.
    hold_heading: Annotated[Flag, Role.APART] = True
    sees_ground: Annotated[Flag, Role.LAYOUT] = False
    # Whether the policy sees the velocity that the legs on the ground give the trunk.
    odometry: Annotated[Flag, Role.LAYOUT, Structural(), WALKING] = False
    start_seconds: Annotated[Positive, pydantic.Field(le=5), WALKING] = 0.2  # To start the legs.


class RecoveryArguments(ControllerArguments):
    """The arguments of a controller that gets the robot up, and has no gait."""

    purpose: ClassVar[str] = "get up"

    pull: Positive = 0.6  # The most radians by which an upright robot's targets lean to the pose.
    # The most rad/s at which the targets move.
    target_speed: Annotated[Positive | None, Role.LAYOUT, Structural()] = None
