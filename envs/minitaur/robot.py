"""The Minitaur in a physics server: four legs, each a closed loop driven by two motors."""

import dataclasses
import math
import pathlib
from collections.abc import Sequence
from typing import NamedTuple

from envs.bullet import pybullet
from envs.minitaur import sensors
from envs.minitaur.motor import (
    MOTOR_COUNT,
    PEAK_TORQUE,
    DCMotors,
    IdealMotors,
    OverheatProtection,
)

Vector = tuple[float, float, float]

BASE = -1
LEGS = ("front_left", "back_left", "front_right", "back_right")
HALF_LEGS = tuple(leg + half for leg in LEGS for half in "LR")  # Each has a motor and a knee.
# The motors of the left legs are mounted mirrored.
DIRECTIONS = (-1.0, -1.0, -1.0, -1.0, 1.0, 1.0, 1.0, 1.0)
STANDING_MOTOR_ANGLE = math.pi / 2
STANDING_ANGLES = (STANDING_MOTOR_ANGLE,) * MOTOR_COUNT
STANDING_KNEE_ANGLE = -2.1834
START_POSITION = (0.0, 0.0, 0.2)
RACK_POSITION = (0.0, 0.0, 1.0)
ORIGIN = (0.0, 0.0, 0.0)
UPRIGHT = (0.0, 0.0, 0.0, 1.0)

# In the default model these motors spin 0.6 mm from the body and never touch it, yet make a quarter
# of the solver's contacts. Ignoring their contacts beyond a smaller gap saves that work. Filtering
# the pairs out would not do: it reorders the other contacts, which changes the results.
_CLOSE_FITTING_MOTORS = ("front_rightL", "back_rightL", "back_leftR")
_IGNORED_GAP = 0.0005

_ANY_LINK = -2
_SERVO_GAINS = (1.0,) * MOTOR_COUNT
_CONTROLLER_INPUTS = slice(sensors.ANGLES.start, sensors.SPEEDS.stop)


@dataclasses.dataclass(frozen=True)
class MinitaurModel:
    """A URDF, and the points at which the R and the L half of a leg join, which it cannot state."""

    file: str
    knee_suffix: str
    left_leg_pivots: tuple[Vector, Vector]
    right_leg_pivots: tuple[Vector, Vector]
    collides_with_itself: bool


def _identified_model(file: str, pivot_offset: float) -> MinitaurModel:
    short, long = (0.0, pivot_offset, 0.1), (0.0, pivot_offset, 0.088)
    return MinitaurModel(file, "joint", (short, long), (long, short), collides_with_itself=False)


_DEFAULT_PIVOTS = ((0.0, 0.005, 0.2), (0.0, 0.01, 0.2))
MODELS = {
    "default": MinitaurModel("minitaur.urdf", "link", _DEFAULT_PIVOTS, _DEFAULT_PIVOTS, True),
    "derpy_v0": _identified_model("minitaur_derpy.urdf", 0.0055),
    "rainbow_dash_v0": _identified_model("minitaur_rainbow_dash.urdf", 0.0045),
}


@dataclasses.dataclass(frozen=True)
class Build:
    """How a robot is put together. Without `motors`, Bullet's own servos hold the angles."""

    urdf_root: pathlib.Path
    model: MinitaurModel
    motors: DCMotors | IdealMotors | None
    overheat_protection: bool
    speed_limit: float = math.inf
    control_latency: float = 0.0
    pd_latency: float = 0.0
    fixed_base: bool = False
    air_damping: bool = True
    skips_idle_contacts: bool = True


class Posture(NamedTuple):
    position: Vector
    orientation: tuple[float, float, float, float]
    joint_angles: list[list[float]]  # One list a joint: PyBullet crashes on tuples here.


class Minitaur:
    """Loads a standing robot. Angles, speeds and torques have the same sense on both sides."""

    def __init__(self, client: int, build: Build, time_step: float, load_flags: int) -> None:
        self._client = client
        self._time_step = time_step
        self._max_travel = time_step * build.speed_limit
        self.motors = build.motors and dataclasses.replace(build.motors)
        self.strength = 1.0
        self.control_latency = build.control_latency
        self.pd_latency = build.pd_latency
        self._is_protected = build.overheat_protection
        self._start = RACK_POSITION if build.fixed_base else START_POSITION

        if build.model.collides_with_itself:
            load_flags |= pybullet.URDF_USE_SELF_COLLISION
        self.body = pybullet.loadURDF(
            str(build.urdf_root / "quadruped" / build.model.file),
            self._start,
            useFixedBase=build.fixed_base,
            flags=load_flags,
            physicsClientId=client,
        )
        self._find_links(build.model)
        if not build.air_damping:
            self._change(BASE, linearDamping=0.0, angularDamping=0.0)
        if build.model.collides_with_itself and build.skips_idle_contacts:
            for half in _CLOSE_FITTING_MOTORS:
                link = self.motor_links[HALF_LEGS.index(half)]
                self._change(link, contactProcessingThreshold=_IGNORED_GAP)
        self._assemble_legs(build.model)
        self._come_to_stand()

    def stand_up(self) -> None:
        """Puts the robot at its start, at rest, with cool motors and no earlier readings."""
        # This places the centre of mass, whereas loading placed the origin of the URDF.
        pybullet.resetBasePositionAndOrientation(self.body, self._start, UPRIGHT, self._client)
        self._come_to_stand()

    def posture(self) -> Posture:
        position, orientation = pybullet.getBasePositionAndOrientation(self.body, self._client)
        states = pybullet.getJointStates(self.body, self._joints, self._client)
        return Posture(position, orientation, [[state[0]] for state in states])

    def take_posture(self, posture: Posture) -> None:
        """Moves there at once, and comes to rest."""
        client, body = self._client, self.body
        pybullet.resetBasePositionAndOrientation(
            body, posture.position, posture.orientation, client
        )
        pybullet.resetJointStatesMultiDof(
            body, self._joints, posture.joint_angles, physicsClientId=client
        )

    def drive(self, commands: Sequence[float], steps: int, push: Vector | None = None) -> None:
        """Follows the motor commands for some physics steps, under a push in the world's frame."""
        client = self._client
        for _ in range(steps):
            reported_torques = self._actuate(commands)
            if push:
                pybullet.applyExternalForce(
                    self.body, BASE, push, self.position, pybullet.WORLD_FRAME, client
                )
            pybullet.stepSimulation(client)
            self._sense(reported_torques)

    def hold_still(self, steps: int) -> None:
        """Keeps the standing pose for some physics steps."""
        max_travel = self._max_travel
        if self.motors is None:
            self._max_travel = math.inf  # Servos start out locked on the pose.
        self.drive(STANDING_ANGLES, steps)
        self._max_travel = max_travel

    def true_reading(self) -> list[float]:
        return self.history.readings[0]

    def delayed_reading(self) -> list[float]:
        """The reading that has reached the policy by now."""
        return self.history.delayed(self.control_latency)

    def feet_on(self, ground: int) -> tuple[bool, ...]:
        """Whether each leg's lower part pressed on the body `ground` in the last physics step."""
        points = pybullet.getContactPoints(self.body, ground, _ANY_LINK, _ANY_LINK, self._client)
        pressing = {point[3] for point in points if point[9] > 0.0}
        return tuple([not pressing.isdisjoint(halves) for halves in self._feet])

    def scale_masses(self, links: Sequence[int], factor: float) -> None:
        """Sets the masses of `links` to `factor` times those in the URDF."""
        for link in links:
            self._change(link, mass=factor * self._urdf_masses[link])

    def add_payload(self, kilograms: float) -> None:
        """Makes the base heavier, as a load would that is spread through it."""
        mass = pybullet.getDynamicsInfo(self.body, BASE, self._client)[0]
        self._change(BASE, mass=mass + kilograms)

    def set_foot_friction(self, friction: float) -> None:
        for link in self._lower_legs:
            self._change(link, lateralFriction=friction)

    def _change(self, link: int, **dynamics: float) -> None:
        pybullet.changeDynamics(self.body, link, **dynamics, physicsClientId=self._client)

    def _find_links(self, model: MinitaurModel) -> None:
        client, body = self._client, self.body
        links = {
            pybullet.getJointInfo(body, link, client)[1].decode(): link
            for link in range(pybullet.getNumJoints(body, client))
        }
        self.motor_links = [links[f"motor_{half}_joint"] for half in HALF_LEGS]
        self._lower_legs = [links[f"knee_{half}_{model.knee_suffix}"] for half in HALF_LEGS]
        self._feet = list(zip(self._lower_legs[::2], self._lower_legs[1::2], strict=True))
        self._joints = self.motor_links + self._lower_legs
        self.leg_links = [
            link
            for name, link in links.items()
            if link not in self.motor_links and not name.startswith("chassis")
        ]
        self._urdf_masses = {
            link: pybullet.getDynamicsInfo(body, link, client)[0]
            for link in (BASE, *links.values())
        }

    def _assemble_legs(self, model: MinitaurModel) -> None:
        client, body = self._client, self.body
        for leg, (l_half, r_half) in zip(LEGS, self._feet, strict=True):
            pivots = model.left_leg_pivots if leg.endswith("left") else model.right_leg_pivots
            pybullet.createConstraint(
                *(body, r_half, body, l_half, pybullet.JOINT_POINT2POINT, ORIGIN, *pivots),
                physicsClientId=client,
            )
        # Bullet loads every joint with a brake on.
        pybullet.setJointMotorControlArray(
            body,
            self._joints,
            pybullet.VELOCITY_CONTROL,
            forces=[0.0] * len(self._joints),
            physicsClientId=client,
        )

    def _come_to_stand(self) -> None:
        client, body = self._client, self.body
        # One by one, as PyBullet's task does: the poses on the way set the order of the contacts.
        for motor, knee, sign in zip(self.motor_links, self._lower_legs, DIRECTIONS, strict=True):
            pybullet.resetJointState(body, motor, sign * STANDING_MOTOR_ANGLE, 0.0, client)
            pybullet.resetJointState(body, knee, sign * STANDING_KNEE_ANGLE, 0.0, client)
        self.overheat = OverheatProtection(self._time_step) if self._is_protected else None
        self.history = sensors.SensorHistory(self._time_step)
        self._sense([0.0] * MOTOR_COUNT)

    def _actuate(self, commands: Sequence[float]) -> list[float] | None:
        """Sets the motors for one physics step. Returns their reported torques, if known yet."""
        now = self.history.readings[0]
        if (travel := self._max_travel) < math.inf:
            commands = [
                min(max(command, angle - travel), angle + travel)
                for command, angle in zip(commands, now[sensors.ANGLES], strict=True)
            ]
        if self.motors is None:
            pybullet.setJointMotorControlArray(
                self.body,
                self.motor_links,
                pybullet.POSITION_CONTROL,
                targetPositions=_mirrored(commands),
                positionGains=_SERVO_GAINS,
                velocityGains=_SERVO_GAINS,
                forces=[self.strength * PEAK_TORQUE] * MOTOR_COUNT,
                physicsClientId=self._client,
            )
            return None
        sensed = self.history.delayed(self.pd_latency, _CONTROLLER_INPUTS)
        exerted, reported = self.motors.torques(
            commands, sensed[sensors.ANGLES], sensed[sensors.SPEEDS], now[sensors.SPEEDS]
        )
        if self.strength != 1.0:
            exerted = [self.strength * torque for torque in exerted]
        if self.overheat:
            self.overheat.filter(exerted)
        pybullet.setJointMotorControlArray(
            self.body,
            self.motor_links,
            pybullet.TORQUE_CONTROL,
            forces=_mirrored(exerted),
            physicsClientId=self._client,
        )
        return reported

    def _sense(self, torques: list[float] | None) -> None:
        client, body = self._client, self.body
        states = pybullet.getJointStates(body, self.motor_links, client)
        angles, speeds, _, servo_torques = zip(*states, strict=True)
        self.position, orientation = pybullet.getBasePositionAndOrientation(body, client)
        self.history.record(
            [
                *_mirrored(angles),
                *_mirrored(speeds),
                *(torques or _mirrored(servo_torques)),
                *orientation,
                *pybullet.getBaseVelocity(body, client)[1],
            ]
        )


def _mirrored(values: Sequence[float]) -> tuple[float, ...]:
    """Multiplies by DIRECTIONS, written out because it runs three times a physics step."""
    a, b, c, d, e, f, g, h = values
    return -a, -b, -c, -d, e, f, g, h
