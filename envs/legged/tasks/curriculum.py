"""How training differs from playing, and how a robot earns higher terrain."""

import math
from typing import Literal, NamedTuple, Self

import numpy as np

from envs.legged.controller.step import LEAST_ALERTNESS
from envs.legged.physics.terrain import TOP_LEVEL
from envs.legged.tasks.arguments import CurriculumArguments

JUDGED_SECONDS = 10.0
# The mean tracking error over that time, in the robot's units of speed.
PROMOTING_ERROR, DEMOTING_ERROR = 0.18, 0.3
PUSHES_GROW_UNTIL = 0.4  # Of the run.


class Stage(NamedTuple):
    """All that depends on a run's progress. The defaults are those of evaluation and playback."""

    terrain: Literal["full", "growing", "earned"] = "full"
    grown: float = 1.0  # How far the run has come through `growth`.
    forward_share: float = 1.0  # Of the forward commands' full size.
    push_rate: float = 1.0
    push_size: float = 1.0
    # Exploration would keep the legs stepping, so an episode of training feels only a share of
    # the trunk's sway, which is drawn from here up to 1.
    least_alertness: float = 1.0
    starts_anywhere: bool = False  # In a clip.
    rotors_on_links: float = 0.0  # Of the episodes.
    corner_share: float = 0.0  # Of the commands.

    @classmethod
    def at(cls, progress: float, given: CurriculumArguments) -> Self:
        if progress >= 1:
            return cls()
        grown = min(progress / given.growth, 1.0) if given.growth else 1.0
        return cls(
            terrain="growing" if given.growth else "earned",
            grown=grown,
            forward_share=1 - (1 - given.first_speed) * (1 - grown),
            push_rate=given.push_practice,
            push_size=1 + (given.push_growth - 1) * min(progress / PUSHES_GROW_UNTIL, 1.0),
            least_alertness=LEAST_ALERTNESS,
            starts_anywhere=True,
            rotors_on_links=given.rotors_on_links,
            corner_share=given.corner_practice,
        )

    def levels(self, earned: int, random: np.random.Generator) -> tuple[int, int]:
        """A robot's `curriculum_level`, and the level of its next episode."""
        if self.terrain != "growing":
            return earned, TOP_LEVEL if self.terrain == "full" else earned
        highest = math.ceil(TOP_LEVEL * self.grown)
        # Half of the episodes keep the policy in practice with the lower levels.
        return highest, min(int(random.integers(2 * highest + 1)), highest)


class LevelJudge:
    """Judges a robot once in an episode, or over several short ones."""

    def __init__(self, period: float, speed_unit: float, count: int) -> None:
        self._length, self._speed_unit = round(JUDGED_SECONDS / period), speed_unit
        self._sums, self._counts = np.zeros((2, count))
        self._is_decided = np.zeros(count, bool)

    def begin_episode(self, row: int) -> None:
        if self._is_decided[row]:
            self._sums[row] = self._counts[row] = self._is_decided[row] = 0

    def changes(self, is_judged: np.ndarray, errors: np.ndarray, fell: np.ndarray) -> np.ndarray:
        """By how much each robot's level rises. An error is NaN where it does not count."""
        counts = is_judged & ~self._is_decided & ~np.isnan(errors)
        self._sums += np.where(counts, errors, 0.0)
        self._counts += counts
        is_due, fell = counts & (self._counts >= self._length), fell & is_judged
        self._is_decided |= is_due | fell
        means = self._sums / self._length / self._speed_unit
        verdicts = 1 * (means < PROMOTING_ERROR) - (means > DEMOTING_ERROR)
        return np.where(fell, -1, is_due * verdicts)
