"""Robots that were dropped on any side get up and stand. An episode never ends early.

The policy sees the gyro, gravity, the joints, their targets and how long it has been upright.
Its action moves the joints on from where they are. The reward pays for standing in the pose.
"""

import math

import numpy as np

from envs.legged.physics import Placement
from envs.legged.rewards import Step
from envs.legged.tasks.arguments import GettingUpArguments
from envs.legged.tasks.batch import LeggedBatch, Verdict
from envs.legged.tasks.definition import Definition

DROP_HEIGHT = 1.0  # In leg lengths.
START_PITCH, SCATTER = 0.5, 1.5  # The most radians of the trunk's pitch and of each joint.
# For the A1's size. The motors scatter the joints as the robot drops, and then only damp.
SCATTERING_SECONDS, LIMP_SECONDS = 0.36, 0.24
ALLOWED_SECONDS = 4.0
STANDING_UPRIGHTNESS, STANDING_HEIGHT = math.cos(math.radians(15)), 0.8


class GettingUp(LeggedBatch):
    arguments: GettingUpArguments

    def __init__(self, definition: Definition, count: int) -> None:
        super().__init__(definition, count)
        self._standing_since = np.full(count, np.inf)

    def _put_down(self, rows: list[int]) -> None:
        body, given = self.body, self.arguments
        reach = float(np.linalg.norm(body.feet - body.trunk.centre, axis=1).max())
        position = 0.0, 0.0, max(DROP_HEIGHT * given.leg_length, 1.05 * reach)
        for row in rows:
            uniform = self.randoms[row].uniform
            roll, pitch = (
                math.radians(uniform(*given.start_roll)),
                uniform(-START_PITCH, START_PITCH),
            )
            turn = roll, pitch, uniform(-math.pi, math.pi)
            self.physics.place(row, Placement(position, turn, body.pose))
        self._measure(rows)  # Otherwise the drop would feel the last episode's shifted weight.

    def _begin_episodes(self, rows: list[int]) -> None:
        """Joints that were put at random angles could start inside each other, so they go there."""
        controller, aims = self.controller, self._pose.copy()
        for row in rows:
            aims[row] += self.randoms[row].uniform(-SCATTER, SCATTER, aims.shape[1])
        aims = aims.clip(controller.lower, controller.upper)
        periods, substeps = (
            1 / (self.definition.scale.rate * controller.period),
            self.physics.substeps,
        )
        for seconds, firmness in ((SCATTERING_SECONDS, 1), (LIMP_SECONDS, 0), (0, 1)):
            for row in rows:
                self.set_gains(row, np.multiply(firmness, controller.stiffness), controller.damping)
            for _ in range(round(seconds * periods)):
                self._simulate([aims] * substeps, rows)
        self.motors.hold(rows, self.physics.joints()[0][rows])
        self._standing_since[rows] = np.inf

    def _judge(self, step: Step, travel: np.ndarray) -> Verdict:
        stands = (
            (step.gravity[:, 2] < -STANDING_UPRIGHTNESS)
            & (step.height > STANDING_HEIGHT * step.standing_height)
            & (step.collisions == 0)
        )
        since = np.where(stands, np.minimum(self._standing_since, self.seconds), np.inf)
        self._standing_since = since
        never = np.zeros(self.count, bool)
        return Verdict(never, {"standing": stands}, {"got_up": since <= ALLOWED_SECONDS})
