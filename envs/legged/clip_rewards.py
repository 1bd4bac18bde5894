"""The reward's terms for a clip. Those that pay are 1 on the clip, and fade to 0 away from it."""

import dataclasses
from typing import Any

import numpy as np

from envs.legged import rewards
from envs.legged.controller.step import Array
from envs.legged.rewards import Step, share, squares


@dataclasses.dataclass(slots=True)
class ClipStep(Step):
    """`pose` and `standing_height` are the clip's. A miss is the robot's value less the clip's."""

    foot_misses: Array  # For each foot: forward, left and up from the ground below the trunk.
    velocity_miss: Array
    spin_miss: Array
    gravity_miss: Array
    heading_miss: Array
    wanted_contacts: Array


WEIGHTS: dict[Any, float] = dict.fromkeys(rewards.WEIGHTS, 0.0)
WEIGHTS |= {rewards.alive: 0.5, rewards.action_change: -0.02, rewards.slip: -0.05}


def _fading(squared: Array, width: float) -> Array:
    return np.exp(squared / -(width * width))


@rewards.term(1.0, WEIGHTS)
def clip_joints(step: ClipStep) -> Array:
    return _fading(np.square(step.angles - step.pose).mean(1), 0.15)


@rewards.term(0.7, WEIGHTS)
def clip_feet(step: ClipStep) -> Array:
    return _fading(squares(step.foot_misses).mean(1), 0.15 * step.scale.length)


@rewards.term(0.5, WEIGHTS)
def clip_lift(step: ClipStep) -> Array:
    """The feet's heights count again, or a robot would rather shuffle than step or jump."""
    return _fading(squares(step.foot_misses[:, :, 2]), 0.07 * step.scale.length)


@rewards.term(0.3, WEIGHTS)
def clip_height(step: ClipStep) -> Array:
    return _fading(np.square(step.height - step.standing_height), 0.12 * step.scale.length)


@rewards.term(0.5, WEIGHTS)
def clip_tilt(step: ClipStep) -> Array:
    return _fading(squares(step.gravity_miss), 0.2)


@rewards.term(0.3, WEIGHTS)
def clip_heading(step: ClipStep) -> Array:
    return _fading(np.square(step.heading_miss), 0.45)


@rewards.term(0.7, WEIGHTS)
def clip_velocity(step: ClipStep) -> Array:
    return _fading(squares(step.velocity_miss), 0.35 * step.scale.speed)


@rewards.term(0.2, WEIGHTS)
def clip_spin(step: ClipStep) -> Array:
    return _fading(squares(step.spin_miss), 1.5 * step.scale.rate)


@rewards.term(0.2, WEIGHTS)
def clip_contacts(step: ClipStep) -> Array:
    return share(step.contacts == step.wanted_contacts)
