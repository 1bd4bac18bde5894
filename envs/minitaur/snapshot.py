"""Returns to a settled robot without simulating its settling again.

Bullet's saved state is not enough. Its solver stops short of convergence, so results depend on the
order of the contacts, which is not saved: it follows from the order in which shapes came close.
Leading a newly loaded robot through the same poses, detecting collisions only, restores it.
"""

import copy
import dataclasses

from envs.bullet import pybullet, restore_physics, save_physics
from envs.minitaur.motor import OverheatProtection
from envs.minitaur.robot import Minitaur, Posture


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """A moment of a world, valid in any physics server that has just loaded the same one."""

    postures: list[Posture]
    physics: bytes
    readings: list[list[float]]
    overheat: OverheatProtection | None

    @classmethod
    def take(cls, client: int, robot: Minitaur, postures: list[Posture]) -> "Snapshot":
        """`postures` are those that the robot had before each physics step since it was loaded."""
        readings = list(robot.history.readings)
        return cls(postures, save_physics(client), readings, copy.deepcopy(robot.overheat))

    def restore(self, client: int, robot: Minitaur) -> None:
        for posture in self.postures:
            robot.take_posture(posture)
            pybullet.performCollisionDetection(client)
        restore_physics(client, self.physics)
        robot.position = robot.posture().position
        robot.history.readings.clear()
        robot.history.readings.extend(self.readings)
        robot.overheat = copy.deepcopy(self.overheat)
