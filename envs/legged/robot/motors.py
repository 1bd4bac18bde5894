"""The motors, which turn the controller's targets into torques."""

import math

import numpy as np
from numpy.typing import ArrayLike

from envs.errors import EnvError
from envs.legged.robot.arguments import MAX_SUBSTEPS, ConditionArguments
from envs.legged.robot.body import Body
from envs.legged.robot.conditions import Conditions, Faults
from envs.legged.robot.rotors import mobility

SAFE_MARGIN = 0.9  # For choosing gains. Motors shake sooner in other poses than the standing one.
STICKING_SPEED = 0.5  # rad/s. Below it a joint's friction is in proportion to its speed.


class Motors:
    """The PD motors of some robots, each with its episode's strength, delay and wrong zeros.

    A motor brakes with its full torque at any speed. When it drives, its torque falls along a line
    over the last `torque_fade` of its speeds, to zero at `speed_limit`.
    """

    def __init__(
        self, given: ConditionArguments, count: int, substeps: int, friction: np.ndarray
    ) -> None:
        """`friction` is that of the joints, as far as the simulator leaves it to the motors."""
        self._given, self._substeps, self._usual_friction = given, substeps, friction
        self._usual_limits = given.per_joint("torque_limit")
        self.speed_limits = given.per_joint("speed_limit")
        shape = count, len(self.speed_limits)
        self._strengths = np.ones(count)
        self.stiffness, self.damping, self._zeros = np.zeros((3, *shape))
        # Pairs of bounds, from below and from above, are worked on together.
        self._limits_at_rest, self._frictions, self._play = np.zeros((3, 2, *shape))
        self._lowest, self._highest = np.zeros((2, 2, *shape))
        self._fading, self._sticking = np.zeros((2, *shape))
        periods = math.ceil(given.latency[1] / given.control_period) + 1
        self._delay_buffer = np.zeros((periods, *shape))  # The newest targets come first.
        self._delayed_rows = np.zeros((substeps, count), int)
        self.is_saturated = np.zeros(shape, bool)  # Whether it gave less than asked in this period.

    def reset(self, row: int, conditions: Conditions, sticking: float = STICKING_SPEED) -> None:
        given, signs = self._given, np.array([[-1], [1]])
        self._strengths[row], self._zeros[row] = conditions.motor_strength, conditions.zeros
        most, fade = conditions.motor_strength * self._usual_limits, given.torque_fade
        self._limits_at_rest[:, row] = signs * most / (fade or 1)
        self._fading[row] = most / fade / self.speed_limits if fade else 0
        self._lowest[0, row], self._highest[1, row] = -most, most
        friction = conditions.joint_friction * self._usual_friction
        self._frictions[:, row], self._sticking[row] = signs * friction, friction / sticking
        self._play[:, row] = 0
        late = round(conditions.latency / given.control_period * self._substeps)
        periods_ago = -((np.arange(self._substeps) - late) // self._substeps)
        self._delayed_rows[:, row] = periods_ago * len(self._strengths) + row

    def add_faults(self, row: int, faults: Faults) -> None:
        signs = np.array([[-1], [1]])
        self._play[:, row] = signs * faults.backlash
        self._frictions[:, row] += signs * faults.friction
        # A steeper rise than the rotor's inertia allows would make the joint shiver.
        rotors = self._given.per_joint("rotor_inertia")
        steepest = rotors * self._substeps / self._given.control_period
        self._sticking[row] += np.minimum(faults.friction / STICKING_SPEED, steepest)

    def set_gains(self, row: int, stiffness: ArrayLike, damping: ArrayLike) -> None:
        self.stiffness[row] = np.multiply(self._strengths[row], stiffness)
        self.damping[row] = np.multiply(self._strengths[row], damping)

    def hold(self, rows: list[int], targets: np.ndarray) -> None:
        """Makes it as if these robots had always had these targets."""
        self._delay_buffer[:, rows] = targets + self._zeros[rows]

    def delay(self, targets: np.ndarray) -> np.ndarray:
        """Begins a period. Returns the true angles that the motors aim at in each substep."""
        buffer = self._delay_buffer
        buffer[1:] = buffer[:-1]
        np.add(targets, self._zeros, buffer[0])
        self.is_saturated[:] = False
        return buffer.reshape(-1, targets.shape[1]).take(self._delayed_rows, 0)

    def torques(self, aims: np.ndarray, angles: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        errors = aims - angles
        if self._given.backlash:
            errors -= np.minimum(np.maximum(errors, self._play[0]), self._play[1])
        wanted = self.stiffness * errors - self.damping * velocities
        bounds = self._limits_at_rest - self._fading * velocities
        least, most = np.minimum(np.maximum(bounds, self._lowest), self._highest)
        given = np.minimum(np.maximum(wanted, least), most)
        self.is_saturated |= given != wanted
        return given

    def friction(self, velocities: np.ndarray) -> np.ndarray:
        """A simulator's own friction would cost a constraint for each joint."""
        least, most = self._frictions
        return np.minimum(np.maximum(self._sticking * velocities, least), most)


def needed_substeps(body: Body, arguments: ConditionArguments, margin: float = 1.0) -> int:
    """The fewest, from `arguments.substeps` up, with which no motor shakes ever harder."""
    per_joint, strength = arguments.per_joint, arguments.motor_strength[1]
    least, most = arguments.motor_variation
    stiffness = strength * per_joint("stiffness")
    damping = strength * per_joint("damping") + most * per_joint("joint_damping")
    substeps = arguments.substeps
    while True:
        seconds = arguments.control_period / substeps
        gains = damping * seconds / 2 + stiffness * seconds**2 / 4
        growths = np.linalg.eigvals(mobility(body, arguments, substeps, least) * gains)
        if growths.real.max() <= margin:
            return substeps
        substeps = max(substeps + 1, round(1.1 * substeps))


def require_stable_motors(body: Body, arguments: ConditionArguments) -> None:
    if (substeps := needed_substeps(body, arguments)) > arguments.substeps:
        advice = f", or raise substeps to {substeps}" if substeps <= MAX_SUBSTEPS else ""
        raise EnvError(
            "The motors are too stiff for the physics step, and would shake the robot apart. "
            f"Lower damping and stiffness{advice}."
        )
