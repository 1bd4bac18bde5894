"""Raises the terrain as the robot copes, and lowers it when the robot does not."""

from envs.legged.terrain import TOP_LEVEL

JUDGED_SECONDS = 10.0
# The mean tracking error over that time, in the robot's units of speed.
PROMOTING_ERROR, DEMOTING_ERROR = 0.18, 0.3


class LevelJudge:
    """Judges once in an episode, or over several short ones. A new level holds from the next."""

    def __init__(self, period: float, speed_unit: float) -> None:
        self._length, self._speed_unit = round(JUDGED_SECONDS / period), speed_unit
        self._errors: list[float] = []
        self._is_decided = False

    def begin_episode(self) -> None:
        if self._is_decided:
            self._errors, self._is_decided = [], False

    def next_level(self, level: int, error: float | None, fell: bool) -> int:
        if fell:
            self._is_decided = True
            return max(level - 1, 0)
        if error is None or self._is_decided:
            return level
        self._errors.append(error)
        if len(self._errors) < self._length:
            return level
        self._is_decided = True
        mean = sum(self._errors) / self._length / self._speed_unit
        return min(max(level + (mean < PROMOTING_ERROR) - (mean > DEMOTING_ERROR), 0), TOP_LEVEL)
