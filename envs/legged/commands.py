"""Where commands come from, and how well they are followed.

A command is a forward speed and a leftward speed in m/s, and a leftward turn in rad/s.
"""

import collections
import itertools
import math
from collections.abc import Sequence

import numpy as np

Command = tuple[float, float, float]
STAND: Command = (0.0, 0.0, 0.0)

HOLD_SECONDS = (3.0, 5.0)
STANDING_SHARE = 0.1
LEFT_OUT_SHARE = 0.25  # How often each of the three parts is zero, as it often is on a joystick.
RAMP_SECONDS = 0.3  # From zero to the largest command.
SETTLING_SECONDS = 1.0

# Seconds, and shares of the largest command.
_TOUR = (
    (1, 0, 0, 0),
    (3, 0.8, 0, 0),
    (3, 0.6, 0, 0.8),
    (2, 0, 0.8, 0),
    (2, 0, -0.8, 0),
    (3, -0.6, 0, 0),
    (2, 0, 0, -1),
    (2, 1, 0, 0),
    (2, 0, 0, 0),
)


def tour(largest: Command) -> list[tuple[float, ...]]:
    return [(seconds, *np.multiply(shares, largest).tolist()) for seconds, *shares in _TOUR]


class RandomCommands:
    def __init__(self, largest: Command, random: np.random.Generator) -> None:
        self._largest, self._random = largest, random
        self._command, self._until = STAND, 0.0

    def at(self, seconds: float) -> Command:
        if seconds >= self._until:
            random = self._random
            self._until = seconds + random.uniform(*HOLD_SECONDS)
            is_used = (random.random(3) > LEFT_OUT_SHARE) & (random.random() > STANDING_SHARE)
            forward, left, turn = (random.uniform(-1, 1, 3) * self._largest * is_used).tolist()
            self._command = forward, left, turn
        return self._command


class RouteCommands:
    """Rows of seconds and a command. The last row's command holds from then on."""

    def __init__(self, route: Sequence[Sequence[float]]) -> None:
        self._ends = list(itertools.accumulate(row[0] for row in route))
        self._commands = [(forward, left, turn) for _, forward, left, turn in route]

    def at(self, seconds: float) -> Command:
        return self._commands[sum(seconds >= end for end in self._ends[:-1])]


def ramped(command: Command, wanted: Command, largest: Command, period: float) -> Command:
    """`command`, moved toward `wanted` by as much as one control period allows."""
    forward, left, turn = (
        min(max(goal, now - limit * period / RAMP_SECONDS), now + limit * period / RAMP_SECONDS)
        for now, goal, limit in zip(command, wanted, largest, strict=True)
    )
    return forward, left, turn


class Tracking:
    """Compares the command with the motion, averaged over the last stride."""

    def __init__(self, stride_steps: int, period: float) -> None:
        self._recent = collections.deque([STAND] * stride_steps)
        self._settling_steps = round(SETTLING_SECONDS / period)
        self._command: Command | None = None
        self._age = 0
        self.mean = STAND

    def errors(self, command: Command, motion: Command) -> tuple[float, float] | None:
        """Takes in one step. Returns the errors in m/s and rad/s, unless the command is new."""
        self._recent.append(motion)
        old, count, mean = self._recent.popleft(), len(self._recent), self.mean
        self.mean = forward, left, turn = (
            mean[0] + (motion[0] - old[0]) / count,
            mean[1] + (motion[1] - old[1]) / count,
            mean[2] + (motion[2] - old[2]) / count,
        )
        self._age = self._age + 1 if command == self._command else 1
        self._command = command
        if self._age <= self._settling_steps:
            return None
        return math.hypot(forward - command[0], left - command[1]), abs(turn - command[2])
