"""A walker's motors and sensors.

These run at every step, so they use plain floats, which beat NumPy on so few numbers, and pass
PyBullet's arguments by position, which it parses faster than keywords.
"""

from collections.abc import Sequence

import numpy as np

from envs.bullet import pybullet
from envs.walkers.collisions import BASE, CollisionFilter
from envs.walkers.models import Model
from envs.walkers.world import DATA

Vector = tuple[float, float, float]

ANY_LINK = -2
LOAD_FLAGS = (
    pybullet.URDF_USE_SELF_COLLISION
    | pybullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS
    | pybullet.URDF_GOOGLEY_UNDEFINED_COLORS
)


class Robot:
    """A model, loaded into the physics server `client` above the body `floor`."""

    def __init__(self, client: int, model: Model, floor: int) -> None:
        self._client = client
        self._floor = floor
        (self._body,) = pybullet.loadMJCF(
            str(DATA / "mjcf" / model.file), flags=LOAD_FLAGS, physicsClientId=client
        )
        self._links = tuple(range(pybullet.getNumJoints(self._body, client)))
        infos = [pybullet.getJointInfo(self._body, link, client) for link in self._links]
        joint_named = {info[1].decode(): info[0] for info in infos}
        link_named = {info[12].decode(): info[0] for info in infos}

        self._joints = tuple(joint_named[name] for name in model.gears)
        self._max_torques = [model.power * gear for gear in model.gears.values()]
        self._single_max_torques = np.array(self._max_torques, np.float32)
        limits = [infos[joint][8:10] for joint in self._joints]
        self._ranges = [((low + high) / 2, (high - low) / 2) for low, high in limits]
        self._feet = [link_named[name] for name in model.feet]
        # A planar robot's torso is a link, which slides and turns on a base fixed to the world.
        self._torso = link_named.get("torso", BASE)
        self.part_count = len(self._links) + (self._torso == BASE)

        # Every joint is loaded with a motor that holds it still.
        for joint in self._links:
            pybullet.setJointMotorControl2(
                self._body, joint, pybullet.VELOCITY_CONTROL, force=0, physicsClientId=client
            )
        parents = {info[0]: info[16] for info in infos}
        self._collisions = CollisionFilter(client, self._body, parents, model.self_collision)
        self._start_state = pybullet.saveState(client)

    def reset(self, angles: Sequence[float]) -> None:
        """Puts the robot at rest at its start, with the driven joints at `angles` radians."""
        pybullet.restoreState(self._start_state, physicsClientId=self._client)
        for joint, angle in zip(self._joints, angles, strict=True):
            pybullet.resetJointState(self._body, joint, angle, 0.0, self._client)
        self._collisions.renew()

    def drive(self, commands: Sequence[float]) -> None:
        """Sets the torques of the next step, as fractions of the greatest, clipped to ±1."""
        torques = [
            limit if command > 1.0 else -limit if command < -1.0 else limit * command
            for command, limit in zip(commands, self._max_torques, strict=True)
        ]
        self._set_torques(torques)

    def drive_in_float32(self, commands: np.ndarray) -> None:
        """As `drive`, with the torques rounded as 32-bit arithmetic rounds them."""
        clipped = np.minimum(np.maximum(commands, -1.0), 1.0)
        self._set_torques((clipped * self._single_max_torques).tolist())

    def _set_torques(self, torques: Sequence[float]) -> None:
        pybullet.setJointMotorControlArray(
            self._body,
            self._joints,
            pybullet.TORQUE_CONTROL,
            forces=torques,
            physicsClientId=self._client,
        )

    def read_joints(self, speed_scale: float) -> list[float]:
        """Returns each driven joint's angle, ±1 at its limits, and then its scaled speed."""
        readings: list[float] = []
        states = pybullet.getJointStates(self._body, self._joints, self._client)
        for state, (middle, half_range) in zip(states, self._ranges):  # noqa: B905
            readings += (state[0] - middle) / half_range, state[1] * speed_scale
        return readings

    def read_body(self) -> tuple[Vector, Vector, Vector, float, float]:
        """Returns the torso's position, Euler angles and velocity, and all parts' sums of x, y."""
        body, client = self._body, self._client
        if self._torso == BASE:
            position, orientation = pybullet.getBasePositionAndOrientation(body, client)
            velocity = pybullet.getBaseVelocity(body, client)[0]
            sum_x, sum_y, _ = position
        else:
            torso = pybullet.getLinkState(body, self._torso, True, False, client)
            position, orientation, velocity = torso[0], torso[1], torso[6]
            sum_x = sum_y = 0.0
        for link in pybullet.getLinkStates(body, self._links, False, False, client):
            x, y, _ = link[0]
            sum_x += x
            sum_y += y
        return position, pybullet.getEulerFromQuaternion(orientation), velocity, sum_x, sum_y

    def read_feet(self) -> list[float]:
        """Returns 1 for each foot that touches the floor, and 0 for the others."""
        points = pybullet.getContactPoints(
            self._body, self._floor, ANY_LINK, ANY_LINK, self._client
        )
        touching = [point[3] for point in points]
        return [1.0 if foot in touching else 0.0 for foot in self._feet]
