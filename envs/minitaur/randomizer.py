"""Domain randomization: a different robot in each episode, and pushes during it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from envs.minitaur.checks import is_number
from envs.minitaur.motor import DCMotors
from envs.minitaur.robot import BASE, Minitaur, Vector

Ranges = Mapping[str, Sequence[float]]

# What PyBullet's MinitaurEnvRandomizer draws.
STOCK_RANGES: Ranges = {
    "base_mass": (0.8, 1.2),
    "leg_mass": (0.8, 1.2),
    "motor_mass": (0.8, 1.2),
    "foot_friction": (0.8, 1.5),
    "battery_voltage": (14.8, 16.8),
    "motor_damping": (0.0, 0.01),
}
ROBOT_KEYS = (*STOCK_RANGES, "motor_strength", "control_latency", "pd_latency")
KEYS = (*ROBOT_KEYS, "push_force", "push_interval")
_POSITIVE_KEYS = ("base_mass", "leg_mass", "motor_mass", "push_interval")

PUSH_SECONDS = 0.06
DEFAULT_PUSH_INTERVAL = (1.0, 2.0)


class Randomizer:
    """Draws uniformly from named ranges."""

    def __init__(self, ranges: Ranges | None) -> None:
        if ranges is None:
            ranges = {}
        if not isinstance(ranges, Mapping):
            raise TypeError(f"randomize must map names to [low, high], not be {ranges!r}.")
        self._ranges = {key: _checked_range(key, bounds) for key, bounds in ranges.items()}
        if "push_interval" in ranges and "push_force" not in ranges:
            raise ValueError("randomize.push_interval needs randomize.push_force.")

    def vary(self, robot: Minitaur, random: np.random.Generator) -> None:
        # A fixed order, so that a seed means the same however the config is sorted.
        for key in ROBOT_KEYS:
            if key in self._ranges:
                _set_property(robot, key, random.uniform(*self._ranges[key]))

    def pushes(self, random: np.random.Generator) -> "Pushes | None":
        """The pushes of one episode."""
        if "push_force" not in self._ranges:
            return None
        interval = self._ranges.get("push_interval", DEFAULT_PUSH_INTERVAL)
        return Pushes(self._ranges["push_force"], interval, random)


class Pushes:
    """Brief horizontal forces, in any direction, at random intervals."""

    def __init__(
        self,
        newtons: tuple[float, float],
        interval: tuple[float, float],
        random: np.random.Generator,
    ) -> None:
        self._newtons = newtons
        self._interval = interval
        self._random = random
        self._next_start = random.uniform(*interval)
        self._end = 0.0
        self._force: Vector | None = None

    def force_at(self, seconds: float) -> Vector | None:
        """The force at a time of the episode, which must not go backwards."""
        if seconds >= self._next_start:
            size = self._random.uniform(*self._newtons)
            heading = self._random.uniform(0.0, math.tau)
            self._force = (size * math.cos(heading), size * math.sin(heading), 0.0)
            self._end = seconds + PUSH_SECONDS
            self._next_start = seconds + self._random.uniform(*self._interval)
        # The margin keeps rounding from lengthening a push by a whole step.
        return self._force if seconds < self._end - 1e-9 else None


def _set_property(robot: Minitaur, key: str, value: float) -> None:
    match key:
        case "base_mass":
            robot.scale_masses([BASE], value)
        case "leg_mass":
            robot.scale_masses(robot.leg_links, value)
        case "motor_mass":
            robot.scale_masses(robot.motor_links, value)
        case "foot_friction":
            robot.set_foot_friction(value)
        case "battery_voltage" if isinstance(robot.motors, DCMotors):
            robot.motors.voltage = value
        case "motor_damping" if isinstance(robot.motors, DCMotors):
            robot.motors.damping = value
        case "motor_strength":
            robot.strength = value
        case "control_latency":
            robot.control_latency = value
        case "pd_latency":
            robot.pd_latency = value


def _checked_range(key: str, bounds: Sequence[float]) -> tuple[float, float]:
    if key not in KEYS:
        raise ValueError(f"randomize has no key {key!r}. It has: {', '.join(KEYS)}.")
    if not (
        isinstance(bounds, Sequence | np.ndarray)
        and len(bounds) == 2
        and all(is_number(bound) and math.isfinite(bound) for bound in bounds)
    ):
        raise ValueError(f"randomize.{key} must be two numbers, [low, high], not {bounds!r}.")
    low, high = bounds
    if low > high:
        raise ValueError(f"randomize.{key} must be [low, high], but {low} is above {high}.")
    if key in _POSITIVE_KEYS and low <= 0:
        raise ValueError(f"randomize.{key} must stay above 0, but starts at {low}.")
    if low < 0:
        raise ValueError(f"randomize.{key} must not be negative, but starts at {low}.")
    return float(low), float(high)
