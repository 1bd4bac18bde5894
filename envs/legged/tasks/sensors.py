"""What is read of the simulation: by the robot's sensors, and by the value function alone."""

import itertools
from collections.abc import Sequence

import numpy as np

from envs.legged.controller.data import Scan
from envs.legged.controller.observations import ARROW, AXIS, TRAVEL, Entries, Input, Term
from envs.legged.physics import State
from envs.legged.physics.terrain import Terrain
from envs.legged.robot.body import Body
from envs.legged.robot.conditions import Conditions, Faults
from envs.legged.tasks.arguments import CommandArguments

MAP_NOISE = 0.0375  # In leg lengths.
# In this share of the episodes on flat ground, every height reads zero, as if there were no map.
BLIND_SHARE = 0.25
_STEPS_DRAWN = 128
Randoms = Sequence[np.random.Generator]


def privileged_terms(body: Body) -> list[Term]:
    """What only a simulator knows. Each term reads the `LeggedBatch`."""
    feet = Entries(body.legs, body.leg_twins)
    drawn = Entries(("friction", "trunk_mass", "motor_strength", "latency"))
    return [
        Term("velocity", ARROW, lambda task: task.state.velocity),
        Term("true_gyro", AXIS, lambda task: task.state.angular_velocity),
        Term("true_gravity", ARROW, lambda task: task.state.gravity),
        Term("motion", TRAVEL, lambda task: task.motion),
        Term("trunk", Entries(("height",)), lambda task: task.footing.height[:, None]),
        Term("contact", feet, lambda task: task.state.contacts),
        Term("foot_height", feet, lambda task: task.footing.foot_heights),
        Term("ground", feet, lambda task: task.footing.ground_heights),
        Term("drawn", drawn, lambda task: task.drawn),
        Term("terrain", Entries(("level",)), lambda task: task.terrain_levels[:, None]),
    ]


def clip_terms(body: Body) -> list[Term]:
    """What only a simulator knows of the way from a robot to its clip."""
    feet = Entries([f"{leg}_{axis}" for leg in body.legs for axis in "xyz"])
    return [
        Term("velocity_miss", ARROW, lambda task: task.misses["velocity_miss"]),
        Term("true_heading", Entries(("miss",)), lambda task: task.misses["heading_miss"][:, None]),
        Term("foot_miss", feet, lambda task: task.misses["foot_misses"].reshape(task.count, -1)),
    ]


class Noise:
    """Numbers between -1 and 1 for each robot and step, from the robot's own generator.

    They are drawn many steps ahead, so asking twice for one step gives the same numbers.
    """

    def __init__(self, count: int, size: int) -> None:
        self._numbers, self._rows = np.zeros((count, _STEPS_DRAWN, size)), np.arange(count)
        self._blocks = np.full(count, -1)

    def reset(self, row: int) -> None:
        self._blocks[row] = -1

    def at(self, steps: np.ndarray, randoms: Randoms) -> np.ndarray:
        blocks, places = np.divmod(steps, _STEPS_DRAWN)
        for row in (blocks != self._blocks).nonzero()[0].tolist():
            self._numbers[row] = randoms[row].uniform(-1, 1, self._numbers.shape[1:])
        self._blocks = blocks
        return self._numbers[self._rows, places]


class Sensors:
    """The one reading of each period, which the controller and the policy share."""

    def __init__(self, inputs: Sequence[Input], noise_factor: float, count: int) -> None:
        sensors = [each for each in inputs if each.truth]
        ends = itertools.pairwise([0, *itertools.accumulate(each.size for each in sensors)])
        self._columns = {each.name: slice(*pair) for each, pair in zip(sensors, ends, strict=True)}
        largest = [each.noise for each in sensors for _ in range(each.size)]
        self._largest = noise_factor * np.array(largest)
        self._noise, self._biases = Noise(count, len(largest)), np.zeros((count, len(largest)))
        self._mountings = np.zeros((count, 3, 3))

    def reset(self, row: int, conditions: Conditions, faults: Faults) -> None:
        self._noise.reset(row)
        self._biases[row, self._columns["gyro"]] = faults.gyro_bias
        self._mountings[row] = faults.imu_mounting
        if angles := self._columns.get("angles"):
            self._biases[row, angles] = -conditions.zeros

    def read(
        self, inputs: Sequence[Input], state: State, steps: np.ndarray, randoms: Randoms
    ) -> dict[str, np.ndarray]:
        errors = self._largest * self._noise.at(steps, randoms) + self._biases
        readings = {}
        for each in inputs:
            if each.truth:
                truth = each.truth(state)
                truth = np.matvec(self._mountings, truth) if each.is_from_imu else truth
                readings[each.name] = truth + errors[:, self._columns[each.name]]
        return readings


class HeightMap:
    """What an elevation map would tell of the ground around each foot, with its errors."""

    def __init__(self, scan: Scan, body: Body, given: CommandArguments, count: int) -> None:
        self._points, self._radii = np.array(scan.points)[:, None], body.foot_radii
        self._noise = Noise(count, 2 * len(scan.points) * len(body.legs))
        self._largest = MAP_NOISE * given.leg_length * given.sensor_noise
        self._usual_dropout, self._dropouts = given.dropout, np.zeros((count, 1))

    def reset(self, row: int, is_flat: bool, random: np.random.Generator) -> None:
        self._noise.reset(row)
        is_blind = self._usual_dropout and is_flat and random.random() < BLIND_SHARE
        self._dropouts[row] = 1.0 if is_blind else self._usual_dropout

    def read(
        self, state: State, terrain: Terrain, steps: np.ndarray, randoms: Randoms
    ) -> np.ndarray:
        """The ground's height at each of the scan's points, less that of the foot's underside."""
        count, heading = len(steps), state.heading[:, None, None]
        x = state.feet[:, None, :, 0] + self._points * np.cos(heading)
        y = state.feet[:, None, :, 1] + self._points * np.sin(heading)
        ground = terrain.heights(x.reshape(count, -1), y.reshape(count, -1)).reshape(x.shape)
        heights = (ground - (state.feet[:, None, :, 2] - self._radii)).reshape(count, -1)
        errors, chances = self._noise.at(steps, randoms).reshape(count, 2, -1).swapaxes(0, 1)
        return np.where(chances >= 2 * self._dropouts - 1, heights + self._largest * errors, 0.0)
