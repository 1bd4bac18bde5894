"""Returns to a settled robot without simulating its settling again.

Bullet's saved state is not enough. Its solver stops short of convergence, so results depend on the
order of the contacts, which is not saved: it follows from the order in which shapes came close.
Leading a newly loaded robot through the same poses, detecting collisions only, restores it.
"""

import copy
import dataclasses
import os
import pathlib
import tempfile
import uuid

from envs.bullet import pybullet
from envs.minitaur.motor import OverheatProtection
from envs.minitaur.robot import Minitaur, Posture


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """A moment of a world, valid in any physics server that has just loaded the same one."""

    postures: list[Posture]
    physics: bytes
    readings: list[list[float]]
    overheat: OverheatProtection | None
    name: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def take(cls, client: int, robot: Minitaur, postures: list[Posture]) -> "Snapshot":
        """`postures` are those that the robot had before each physics step since it was loaded."""
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder, "state.bullet")
            pybullet.saveBullet(str(file), client)
            physics = file.read_bytes()
        return cls(postures, physics, list(robot.history.readings), copy.deepcopy(robot.overheat))

    def restore(self, client: int, robot: Minitaur) -> None:
        for posture in self.postures:
            robot.take_posture(posture)
            pybullet.performCollisionDetection(client)
        self._restore_physics(client)
        robot.position = robot.posture().position
        robot.history.readings.clear()
        robot.history.readings.extend(self.readings)
        robot.overheat = copy.deepcopy(self.overheat)

    def _restore_physics(self, client: int) -> None:
        # States kept in memory do not outlive their world, so this goes through a file. Its name
        # must repeat, because a server keeps a copy of every file that it has read, by name.
        file = pathlib.Path(tempfile.gettempdir(), f"{self.name}-{os.getpid()}-{client}.bullet")
        try:
            with file.open("xb") as stream:
                stream.write(self.physics)
            pybullet.restoreState(fileName=str(file), physicsClientId=client)
        finally:
            file.unlink(missing_ok=True)
