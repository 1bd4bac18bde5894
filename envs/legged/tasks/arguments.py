"""The sections of the arguments that only a task needs, and each task's arguments as a whole."""

from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic

from envs.arguments import Needs, NonNegative, Number, Positive, Range
from envs.legged.clip.arguments import ClipArguments
from envs.legged.controller.arguments import (
    STYLED,
    WALKING,
    ControllerArguments,
    RecoveryArguments,
)
from envs.legged.physics import PhysicsArguments
from envs.legged.robot.arguments import PUSHED, Role, Share, on


def _or_else(wanted: str) -> pydantic.WrapValidator:
    """One message for a value that fits no member of a union."""

    def checked(value: Any, check: pydantic.ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(value)
        except pydantic.ValidationError:
            raise ValueError(f"it must be {wanted}") from None

    return pydantic.WrapValidator(checked)


Route = Annotated[tuple[tuple[Positive, Number, Number, Number], ...], pydantic.Field(min_length=1)]
CommandSource = Annotated[
    Literal["random", "tour", "keyboard"] | Route,
    _or_else("random, tour, keyboard, or rows of [seconds, forward, left, turn]"),
]
StyleRows = Annotated[
    tuple[tuple[Positive, str, NonNegative, Number], ...], pydantic.Field(min_length=1)
]
StyleSource = Annotated[
    Literal["random"] | StyleRows, _or_else("random, or rows of [seconds, gait, frequency, height]")
]

_PRACTISED = Needs(PUSHED.condition, PUSHED.holds, is_stored=True)
_DRAWN = Needs("commands is random", lambda task: task.commands == "random", is_stored=True)
_SEEING = Needs("sees_ground is true", lambda task: task.sees_ground)
_GROWING = Needs("growth is above 0", lambda task: task.growth)
_GROWABLE = Needs(
    "first_speed is below 1, or terrains includes more than flat",
    lambda task: task.first_speed < 1 or set(task.terrains) != {"flat"},
    is_stored=True,
)


class CommandArguments(ControllerArguments):
    commands: CommandSource = "random"
    full_stick: Annotated[Share, _DRAWN, WALKING] = 0.15
    styles: Annotated[StyleSource, STYLED] = "random"
    steered: Annotated[Share, on("stairs"), _DRAWN] = 0.0  # Episodes that head for the steps.
    dropout: Annotated[Share, _SEEING] = 0.05  # The share of the ground's heights that read zero.


class CurriculumArguments(ControllerArguments):
    # The share of a run in which terrain and commands grow to their full size.
    growth: Annotated[Share, _GROWABLE] = 0.0
    first_speed: Annotated[Share, _GROWING, _DRAWN] = 1.0  # Of the forward commands' full size.
    push_practice: Annotated[Positive, _PRACTISED] = 1.0  # Training pushes so many times as often.
    push_growth: Annotated[Positive, _PRACTISED] = 1.0  # Training's pushes grow by this factor.
    # The share of training's commands that are full on all axes, where a robot may trip.
    corner_practice: Annotated[Share, _DRAWN, WALKING] = 0.0
    # The share of training's episodes in which MuJoCo imitates the rotors as PyBullet must.
    rotors_on_links: Share = 0.0


class RewardArguments(ControllerArguments):
    reward_weights: Annotated[dict[str, Number], Role.APART] = {}
    reward_file: Annotated[str | None, Role.APART] = None


class QuadrupedArguments(RewardArguments, CurriculumArguments, CommandArguments, PhysicsArguments):
    """The arguments of a robot that follows commands, on any number of legs."""

    @pydantic.model_validator(mode="after")
    def _check_purpose(self) -> Self:
        names = "commands", "terrains", "quickening", "gaits", "sees_ground", "steered", "growth"
        for name in () if self.purpose == "walk" else names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(
                    f"{name} is for a robot that walks, and this one is to {self.purpose}."
                )
        return self


class GettingUpArguments(QuadrupedArguments, RecoveryArguments):
    """It takes a walking robot's arguments too, so that one config describes the robot for both."""

    start_roll: Range = (-180.0, 180.0)  # Degrees. At 90 the robot is dropped on its right side.

    @pydantic.model_validator(mode="after")
    def _check_legs(self) -> Self:
        if len(self.joints) == 2:
            raise ValueError("A biped cannot learn to get up.")
        return self


class MimicArguments(QuadrupedArguments, ClipArguments):
    """It takes a walking robot's arguments too."""

    purpose: ClassVar[str] = "follow a clip"
