"""Measures the trunk's velocity by the legs that a gait or a clip has on the ground.

A few noisy frames tell a policy little of its speed, and an IMU that is mounted askew misleads
it. The way that a standing foot moves under the trunk depends on neither.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from envs.legged.description.tree import cross_matrix
from envs.legged.robot.body import Body

SMOOTHING_SECONDS = 0.1, 0.4  # The first shows a push, and the second a lasting error.
# A foot is surely down while its sine, so many radians late since motors lag, is below this.
LAG, SURELY_DOWN = 0.7, -0.3
_MEAN_WEIGHT = np.maximum(SURELY_DOWN - np.sin(np.radians(range(360))), 0).mean()


def odometry_matrix(body: Body) -> np.ndarray:
    """How far the trunk moves over each foot that stands, forward and left, in the standing pose.

    It has a row for a radian of each joint, and then for one about each of the trunk's axes.
    """
    columns = []
    for leg, foot in enumerate(body.feet):
        by_joints = np.kron(np.eye(len(body.legs))[leg], -body.jacobian(leg))
        by_turns = -cross_matrix(foot - body.trunk.centre)
        columns.append(np.vstack([body.padded(by_joints.T), by_turns])[:, :2])
    return np.hstack(columns)


def stepping_weights(phases: Any, amplitude: Any) -> Any:
    """How much each foot counts in a gait. `phases` has the clock's radians for each leg."""
    stepping = np.maximum(SURELY_DOWN - np.sin(phases - LAG), 0.0) / _MEAN_WEIGHT
    return amplitude * stepping + (1 - amplitude)


class Odometry:
    def __init__(self, matrix: Sequence[Sequence[float]], period: float) -> None:
        self._by_joints, self._by_gyro = np.vsplit(np.array(matrix), [-3])
        self._period, legs = period, len(matrix[0]) // 2
        self._shares = np.minimum(period / np.repeat(SMOOTHING_SECONDS, 2), 0.5)
        self._for_both_axes = np.repeat(np.eye(legs), 2, 1)
        self._mean_of_feet = np.tile(np.eye(2), (legs, len(SMOOTHING_SECONDS))) / legs
        self.memory_sizes = {"places": 2 * legs, "odometry": len(self._shares)}

    def measured(
        self, memory: Mapping[str, Any], bends: Any, spin: Any, weights: Any
    ) -> dict[str, Any]:
        """What to remember. `bends` are the angles less a pose's. The feet's mean weight is 1."""
        places = np.vecmat(bends, self._by_joints)
        velocities = (places - memory["places"]) / self._period + np.vecmat(spin, self._by_gyro)
        weights = np.vecmat(weights, self._for_both_axes)
        gaps = np.vecmat(weights * velocities, self._mean_of_feet)
        gaps = gaps - np.vecmat(weights, self._mean_of_feet) * memory["odometry"]
        return {"places": places, "odometry": memory["odometry"] + self._shares * gaps}
