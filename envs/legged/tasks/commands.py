"""Where commands come from: those for the velocity, and those for the gait."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from envs.legged.controller.data import STAND, Command, GaitChoices, GaitCommand

HOLD_SECONDS = (3.0, 5.0)
STANDING_SHARE = 0.1
LEFT_OUT_SHARE = 0.25  # How often each of the three parts is zero, as it often is on a joystick.
AFTER_FULL_STICK = (0.5, 0.25, 0.25)  # The chances of a stop, a reversal, and any command.
CLIMBING_SPEEDS, CLIMBING_TURN = (0.3, 0.7), 2.0  # Shares of the largest, and rad/s per radian.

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


def from_sticks(sticks: Iterable[Sequence[float]], largest: Command) -> Command:
    """The command for the sum of `sticks`, each of which has three shares of the largest."""
    shares = np.clip(np.sum([STAND, *sticks], axis=0), -1, 1)
    forward, left, turn = (shares * largest).tolist()
    return forward, left, turn


class Source(Protocol):
    def at(self, seconds: float) -> tuple[float, ArrayLike]:
        """Until which second of the episode the command holds, and the command."""


class Schedule:
    """Each robot's present command. Its source is asked only when that has run out."""

    def __init__(self, count: int) -> None:
        self._commands, self._until = np.zeros((count, 3)), np.zeros(count)
        self._sources: dict[int, Source] = {}

    def begin(self, row: int, source: Source) -> None:
        self._sources[row], self._until[row] = source, 0.0

    def at(self, seconds: np.ndarray) -> np.ndarray:
        for row in (seconds >= self._until).nonzero()[0].tolist():
            self._until[row], self._commands[row] = self._sources[row].at(seconds[row])
        return self._commands.copy()


class RandomCommands:
    """`full_stick` is the share that are pushed to the limit, and `corners` a share that are so on
    all axes at once. Most of those end abruptly.
    """

    def __init__(
        self, largest: Command, full_stick: float, random: np.random.Generator, corners: float = 0.0
    ) -> None:
        self._largest, self._full_stick, self._random = largest, full_stick, random
        self._stick, self._is_full, self._corners = np.zeros(3), False, corners

    def at(self, seconds: float) -> tuple[float, ArrayLike]:
        until = seconds + self._random.uniform(*HOLD_SECONDS)
        self._stick = self._next_stick()
        return until, self._stick * self._largest

    def _next_stick(self) -> np.ndarray:
        random, was_full = self._random, self._is_full
        is_used = (random.random(3) > LEFT_OUT_SHARE) & (random.random() > STANDING_SHARE)
        stick = random.uniform(-1, 1, 3) * is_used * np.sign(self._largest)
        self._is_full = False
        if was_full:
            return (np.zeros(3), -self._stick, stick)[random.choice(3, p=AFTER_FULL_STICK)]
        if self._corners and random.random() < self._corners:
            self._is_full = True
            return random.choice((-1, 1), 3) * np.sign(self._largest)
        if self._full_stick and stick.any() and random.random() < self._full_stick:
            self._is_full = True
            return stick / np.abs(stick).max()
        return stick


class ClimbingCommands:
    """Forward at a changing speed. The task adds the turn toward the stairs."""

    def __init__(self, largest: Command, random: np.random.Generator) -> None:
        self._largest, self._random = largest, random

    def at(self, seconds: float) -> tuple[float, ArrayLike]:
        until = seconds + self._random.uniform(*HOLD_SECONDS)
        return until, (self._random.uniform(*CLIMBING_SPEEDS) * self._largest[0], 0.0, 0.0)


class RandomGaits:
    def __init__(self, styles: GaitChoices, random: np.random.Generator) -> None:
        self._styles, self._random = styles, random

    def at(self, seconds: float) -> tuple[float, ArrayLike]:
        styles, random = self._styles, self._random
        until = seconds + random.uniform(*HOLD_SECONDS)
        frequency, height = random.uniform(*styles.frequencies), random.uniform(*styles.heights)
        return until, GaitCommand(int(random.integers(len(styles.gaits))), frequency, height)


class Timetable:
    """Rows of seconds and a command. The last one holds from then on."""

    def __init__(self, rows: Sequence[Sequence[float]]) -> None:
        self._ends = [*itertools.accumulate(row[0] for row in rows[:-1]), math.inf]
        self._commands = [row[1:] for row in rows]

    def at(self, seconds: float) -> tuple[float, ArrayLike]:
        index = sum(seconds >= end for end in self._ends)
        return self._ends[index], self._commands[index]
