"""Bullet has no rotors. Light ones become inertia of the links, and heavy ones are simulated."""

import dataclasses
import math

import numpy as np

from envs.legged.description.tree import Tree
from envs.legged.robot.arguments import MotorArguments
from envs.legged.robot.body import Body

FITTED_SHARE = 0.75  # The whole way would leave the shanks too light for long physics steps.
HEAVY = 0.05  # Of the robot's mass times its leg's length squared. A Go2's rotors have 0.004.
# Servos creep if their links weigh nothing, since the solver then converges slowly. So the links
# get a part of each heavy rotor: so much of the same unit, within these shares of the rotor.
ON_LINKS, ON_LINKS_SHARES = 0.01, (0.03, 0.25)
# A policy that learned with true rotors shakes if a simulated one feels its load much later.
LONGEST_LAG, FINEST_SUBSTEPS = 0.015, 8


def is_geared(body: Body, arguments: MotorArguments) -> bool:
    light = 0 if arguments.servos else HEAVY * body.whole.kilograms * arguments.leg_length**2
    return bool(arguments.per_joint("rotor_inertia").min() > light)


class Gearboxes:
    """Rotors that outweigh their links. Bullet's motors keep each joint at their speed.

    Fixed to the links, such rotors would swing the whole trunk around with every step.
    """

    def __init__(self, body: Body, arguments: MotorArguments, count: int) -> None:
        self._rotors = arguments.per_joint("rotor_inertia") - stand_ins(body, arguments, 1)
        self._period = arguments.control_period
        self._seconds = self._period / arguments.substeps
        self._borne = 2 * body.whole.kilograms / len(body.legs) * (arguments.leg_length / 2) ** 2
        self._gains, self._shares, self.loads = np.zeros((3, count, len(self._rotors)))
        self.strongest = (2 * arguments.per_joint("torque_limit")).tolist()

    def fine_substeps(self) -> int:
        """Enough for each rotor to feel its load in time."""
        lag = self._period * (1 + self._borne / self._rotors.min())
        return min(math.ceil(lag / LONGEST_LAG), FINEST_SUBSTEPS)

    def reset(self, row: int, factor: float) -> None:
        rotors = factor * self._rotors
        self._gains[row], self.loads[row] = self._seconds / rotors, 0
        # A rotor feels its load a step late, so it must feel it slowly if it bears much inertia.
        self._shares[row] = rotors / (rotors + self._borne)

    def next_velocities(self, torques: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        return velocities + self._gains * (torques - self.loads)

    def update_loads(self, rows: slice | list[int], loads: np.ndarray) -> None:
        self.loads[rows] += self._shares[rows] * (loads - self.loads[rows])


def mobility(body: Body, arguments: MotorArguments, substeps: int, factor: float) -> np.ndarray:
    """The joints' accelerations per torque, as Bullet has them."""
    if is_geared(body, arguments):
        return np.diag(1 / (factor * arguments.per_joint("rotor_inertia")))
    return body.mobility(stand_ins(body, arguments, substeps, factor))


def stand_ins(
    body: Body, arguments: MotorArguments, substeps: int, factor: float = 1.0
) -> np.ndarray:
    """The inertia to add to each link, for rotors that are `factor` times the usual ones.

    A rotor burdens only its own joint, but a shank's inertia burdens the hip too. With whole rotors
    a Go2 walks 13% faster than with true ones, so they move toward the best fit of the true mass
    matrix.
    """
    rotors = arguments.per_joint("rotor_inertia")
    if is_geared(body, arguments):
        wanted = ON_LINKS * body.whole.kilograms * arguments.leg_length**2
        return factor * np.clip(wanted, *np.outer(ON_LINKS_SHARES, rotors))
    # Damping acts on the speed at a step's start, which is as if the rotor were this much lighter.
    lost = arguments.per_joint("damping") * arguments.control_period / substeps / 2
    rotors = factor * rotors + lost * (rotors > 0)
    fitted = []
    for leg, own in enumerate(body.by_leg(rotors)):
        burdens = np.array([np.outer(row, row).ravel() for row in body.alignments(leg)])
        fitted += np.linalg.lstsq(burdens.T, np.diag(own).ravel())[0].tolist()
    fitted += rotors[len(fitted) :].tolist()  # An extra joint's link gets all of its rotor.
    return rotors + FITTED_SHARE * (np.maximum(fitted, 0) - rotors)


def with_rotors(body: Body, rotors: np.ndarray) -> Tree:
    """The loader would zero an inertia about one axis alone, so it gets the same about all axes.

    That keeps the principal axes, and `World.prepare` then sets the true moments.
    """
    links = dict(body.tree.links)
    for joint, rotor in zip(body.joints, rotors, strict=True):
        (mass,) = links[joint.child].masses
        inertia = mass.inertia + rotor * (np.outer(joint.axis, joint.axis) + np.eye(3))
        masses = (dataclasses.replace(mass, inertia=inertia),)
        links[joint.child] = dataclasses.replace(links[joint.child], masses=masses)
    return dataclasses.replace(body.tree, links=links)
