"""Sensor readings, and their delay."""

import collections

# The parts of a reading, which is one flat list.
ANGLES = slice(0, 8)
SPEEDS = slice(8, 16)
TORQUES = slice(16, 24)
ORIENTATION = slice(24, 28)  # A quaternion: x, y, z, w.
ANGULAR_VELOCITY = slice(28, 31)
EVERYTHING = slice(0, 31)

HISTORY_LENGTH = 100


class SensorHistory:
    """The readings of the last physics steps."""

    def __init__(self, time_step: float) -> None:
        self._time_step = time_step
        self.readings: collections.deque[list[float]] = collections.deque(maxlen=HISTORY_LENGTH)

    def record(self, reading: list[float]) -> None:
        self.readings.appendleft(reading)

    def delayed(self, latency: float, part: slice = EVERYTHING) -> list[float]:
        """Interpolates the reading of `latency` seconds ago, or gives the oldest one there is."""
        readings = self.readings
        if not latency:
            return readings[0][part]
        steps = int(latency / self._time_step)
        if steps + 1 >= len(readings):
            return readings[-1][part]
        older_share = (latency - steps * self._time_step) / self._time_step
        if not older_share:
            return readings[steps][part]
        newer_share = 1.0 - older_share
        return [
            newer_share * newer + older_share * older
            for newer, older in zip(readings[steps][part], readings[steps + 1][part], strict=True)
        ]
