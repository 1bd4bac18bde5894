"""The section of a task's arguments that names a clip."""

from typing import Annotated, Any, Literal

import pydantic

from envs.arguments import NonNegativeRange, Number, Positive
from envs.legged.robot.arguments import LISTED, MotorArguments, Role


class ClipArguments(MotorArguments):
    clip: Annotated[str | list[dict[Any, Any]], Role.APART]  # A file, or the keyframes themselves.
    # Frames a second, for a CSV without a header.
    clip_rate: Annotated[Positive | None, pydantic.Field(le=10_000), Role.APART] = None
    clip_part: Annotated[NonNegativeRange | None, Role.APART] = None  # Its first and last second.
    # For a recording that counts its angles otherwise than the robot's file does. An angle is
    # multiplied by its sign, and then gets its offset. Both lists repeat over the clip's columns.
    clip_signs: Annotated[
        tuple[Literal[-1, 1], ...], pydantic.Field(min_length=1), LISTED, Role.APART
    ] = (1,)
    clip_offsets: Annotated[
        tuple[Number, ...], pydantic.Field(min_length=1), LISTED, Role.APART
    ] = (0.0,)
