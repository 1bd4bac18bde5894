"""What an exported controller does besides walking: it rests, stands up, and gives up."""

import enum
import itertools
from typing import Self

import numpy as np

from envs.arguments import Arguments
from envs.legged.controller.arguments import ControllerArguments
from envs.legged.controller.crouch import crouch_of
from envs.legged.robot.body import Body
from envs.legged.robot.motors import SAFE_MARGIN, needed_substeps

_BIPED_READY_WITHIN = 0.3  # Radians. A biped that stands would topple while it held the pose.
_BIPED_RESUME_SECONDS = 0.2  # Other robots are safer if they lie down, which a biped cannot do.
_FIRM_STIFFNESS = 0.6  # Times weight and leg length. With half of it, a Go2 stays on its haunches.
_DAMPING_FACTORS = (3.0, 2.0, 1.5, 1.0, 0.7)


class Mode(enum.IntEnum):
    """What the controller is asked to do."""

    PASSIVE = 0
    STAND = 1
    WALK = 2


class Status(enum.IntEnum):
    """What it does. The motors hold their targets if this is positive, and else they only damp."""

    PASSIVE = Mode.PASSIVE
    STAND = Mode.STAND
    WALK = Mode.WALK
    RISING = 3
    GETTING_UP = 4
    PERFORMING = 5
    TILTED = -1
    BAD_INPUT = -2
    STALLED = -3


class Modes(Arguments):
    """Plain data. To stand up, the legs fold into the crouch, stretch, and hold the pose.

    A run does not store it. No policy depends on it, so each export works it out from the run's
    robot, and an old run gets up as well as a new one.
    """

    crouch: tuple[float, ...]
    joining: tuple[float, ...]  # The share of the folding that passes before each motor joins in.
    rising_stiffness: tuple[float, ...]  # N·m/rad
    rising_damping: tuple[float, ...]  # N·m·s/rad
    passive_damping: tuple[float, ...]  # N·m·s/rad
    ready_within: float  # With all joints nearer to the pose, the policy takes over at once.
    fold_seconds: float = 2.0
    stretch_seconds: float = 1.0
    hold_seconds: float = 0.3
    max_tilt: float = 1.0  # Radians.
    # A robot in mid-stride cannot rise. So the policy goes on after a passive spell of at most
    # the first of these, and otherwise the robot has the second to come to rest.
    resume_seconds: float
    rest_seconds: float = 1.0
    # With a policy for getting up, a fallen robot lies limp, and then that policy has the motors
    # until the trunk and the joints have been within so many radians of standing for a while.
    limp_seconds: float = 0.5
    steady_tilt: float = 0.3
    steady_within: float = 0.7
    give_up_seconds: float = 10.0

    @classmethod
    def of(cls, body: Body, arguments: ControllerArguments) -> Self:
        stiffness, damping = _firm_gains(body, arguments)
        return cls(
            crouch=crouch_of(body).tolist(),
            joining=_joining_shares(body, arguments).tolist(),
            ready_within=_BIPED_READY_WITHIN if body.has_soles else 0.0,
            resume_seconds=_BIPED_RESUME_SECONDS if body.has_soles else arguments.control_period,
            rising_stiffness=stiffness.tolist(),
            rising_damping=damping.tolist(),
            passive_damping=np.maximum(damping, arguments.per_joint("damping")).tolist(),
        )

    @property
    def rising_seconds(self) -> float:
        return self.fold_seconds + self.stretch_seconds + self.hold_seconds


def _firm_gains(body: Body, arguments: ControllerArguments) -> tuple[np.ndarray, np.ndarray]:
    """Gains that carry the robot without the policy's help, as far as the physics stays stable."""
    stiffness, damping = map(arguments.per_joint, ("stiffness", "damping"))
    if arguments.servos:  # Their gains are fixed.
        return stiffness, damping
    wanted = _FIRM_STIFFNESS * body.weight * arguments.leg_length
    lack = max(round(wanted / stiffness.mean(), 1), 1)
    for stiffer, slower in itertools.product((lack, lack**0.5), _DAMPING_FACTORS):
        gains = {"stiffness": tuple(stiffer * stiffness), "damping": tuple(slower * damping)}
        needed = needed_substeps(body, arguments.model_copy(update=gains), SAFE_MARGIN)
        if needed == arguments.substeps:
            return stiffer * stiffness, slower * damping
    return stiffness, damping


def _joining_shares(body: Body, arguments: ControllerArguments) -> np.ndarray:
    """A servo leaps to its first target, and all of them at once could throw the robot over.

    So the knees fold first, and then one leg after another, in the order in which they step.
    """
    shares = np.zeros((len(body.legs), body.joints_per_leg))
    if arguments.servos:
        turns = np.argsort([arguments.usual_gait.phases[leg] for leg in body.legs], kind="stable")
        shares[turns, :-1] = np.linspace(0, 1, len(turns) + 2)[1:-1, None]
    return body.padded(shares.ravel())
