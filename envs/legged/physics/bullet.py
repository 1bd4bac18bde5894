"""The physics in PyBullet, which has a server for each robot and steps them in a loop."""

import copy
import itertools
import operator
from typing import Any

import numpy as np

from envs.bullet import pybullet, resume_physics, save_physics
from envs.legged.physics import Physics, PhysicsArguments, Placement, Rows, State
from envs.legged.physics.bullet_world import TRUNK, World
from envs.legged.physics.terrain import Surface
from envs.legged.robot.body import Body
from envs.legged.robot.conditions import Conditions
from envs.legged.robot.rotors import Gearboxes, is_geared

_ANGLE, _VELOCITY, _MOTOR_TORQUE = map(operator.itemgetter, (0, 1, 3))


class BulletPhysics(Physics):
    def __init__(self, body: Body, arguments: PhysicsArguments, count: int) -> None:
        self.substeps = arguments.substeps
        # Bullet ignores a joint's friction, and its motors would take a third longer to give it.
        self.joint_friction = arguments.per_joint("joint_friction")
        self.worlds = [World(body, arguments) for _ in range(count)]
        self._gearboxes = Gearboxes(body, arguments, count) if is_geared(body, arguments) else None
        joints, legs = len(body.joints), len(body.legs)
        self._zeros, self._ones = (0.0,) * joints, (1.0,) * joints
        self._angles, self._velocities = np.zeros((2, count, joints))
        sizes = [3, 9, 3, 3, 3 * legs, legs, 1, 1, len(body.passive)]
        ends = [0, *itertools.accumulate(sizes)]
        self._columns = [slice(*pair) for pair in itertools.pairwise(ends)]
        self._numbers = np.zeros((count, ends[-1]))
        self._has_stepped = [False] * count

    def prepare(self, row: int, conditions: Conditions, surface: Surface) -> None:
        self.worlds[row].prepare(conditions, surface)
        if self._gearboxes:
            self._gearboxes.reset(row, conditions.rotor_inertia)

    def set_damping(self, row: int, damping: np.ndarray) -> None:
        """The links' inertia allows for the usual damping, once and for all."""

    def place(self, row: int, placement: Placement) -> None:
        self.worlds[row].place(placement)
        self._angles, self._velocities = self._angles.copy(), self._velocities.copy()
        self._angles[row], self._velocities[row] = placement.angles, placement.joint_velocities
        self._has_stepped[row] = False

    def push(self, row: int, along_x: float, along_y: float) -> None:
        self.worlds[row].push(along_x, along_y)

    def joints(self) -> tuple[np.ndarray, np.ndarray]:
        return self._angles, self._velocities

    def step(self, torques: np.ndarray, rows: Rows = None) -> None:
        zeros, gears, states = self._zeros, self._gearboxes, []
        orders = (gears.next_velocities(torques, self._velocities) if gears else torques).tolist()
        motors: tuple[object, ...]
        for row in self._each(rows):
            world = self.worlds[row]
            robot, joints, client = world.robot, world.joints, world.client
            pybullet.applyExternalTorque(robot, TRUNK, world.moment, pybullet.WORLD_FRAME, client)
            # Keywords would be slower than giving every argument.
            if gears:
                mode = pybullet.VELOCITY_CONTROL
                motors = mode, zeros, orders[row], gears.strongest, zeros, self._ones
            else:
                motors = pybullet.TORQUE_CONTROL, zeros, zeros, orders[row], zeros, zeros
            pybullet.setJointMotorControlArray(robot, joints, *motors, client)
            pybullet.stepSimulation(client)
            states += pybullet.getJointStates(robot, joints, client)
            self._has_stepped[row] = True

        def column(field: Any) -> np.ndarray:
            return np.fromiter(map(field, states), float, len(states)).reshape(-1, len(zeros))

        self._angles = _replaced(self._angles, rows, column(_ANGLE))
        self._velocities = _replaced(self._velocities, rows, column(_VELOCITY))
        if gears:
            gears.update_loads(rows or slice(None), column(_MOTOR_TORQUE))

    def measure(self, rows: Rows = None) -> State:
        read: list[float] = []
        for row in self._each(rows):
            read += self.worlds[row].read(self._has_stepped[row])
        table = np.fromiter(read, float, len(read)).reshape(-1, self._numbers.shape[1])
        self._numbers = table = _replaced(self._numbers, rows, table)
        position, rotation, velocity, turning, feet, contacts, collisions, trunk, passive = (
            table[:, columns] for columns in self._columns
        )
        rotation = rotation.reshape(-1, 3, 3)
        return State(
            position=position,
            rotation=rotation,
            velocity=np.vecmat(velocity, rotation),
            angular_velocity=np.vecmat(turning, rotation),
            gravity=-rotation[:, 2],
            angles=self._angles,
            joint_velocities=self._velocities,
            feet=feet.reshape(len(table), -1, 3),
            contacts=contacts > 0,
            collisions=collisions[:, 0].astype(int),
            is_trunk_down=trunk[:, 0] > 0,
            passive=passive,
        )

    def snapshot(self) -> Any:
        servers = []
        for world in self.worlds:
            world.ground.hide()  # A state is restored only into the same bodies.
            servers.append((world.ground.centre, world.moment, save_physics(world.client)))
        own = {name: value for name, value in vars(self).items() if name != "worlds"}
        return servers, copy.deepcopy(own)

    def restore(self, snapshot: Any) -> None:
        servers, own = snapshot
        vars(self).update(own)
        for world, (centre, moment, saved) in zip(self.worlds, servers, strict=True):
            world.moment = moment
            world.ground.move_to(*centre)
            resume_physics(world.client, saved)

    def close(self) -> None:
        while self.worlds:
            self.worlds.pop().close()

    def _each(self, rows: Rows) -> range | list[int]:
        return range(len(self.worlds)) if rows is None else rows


def _replaced(table: np.ndarray, rows: Rows, values: np.ndarray) -> np.ndarray:
    """A new array, so that an earlier state stays as it was."""
    if rows is None:
        return values
    table = table.copy()
    table[rows] = values
    return table
