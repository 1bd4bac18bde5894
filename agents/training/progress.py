"""How a run stands."""

import dataclasses
import time


@dataclasses.dataclass(frozen=True)
class Progress:
    step: int  # Where the run would be saved if it stopped now.
    steps_per_second: float = 0.0  # Since this start, evaluation included.
    train_score: float | None = None
    eval_score: float | None = None
    evaluated: bool = False  # Whether `eval_score` is new.
    collecting: int = 0  # Further steps that the workers have taken and not yet handed in.


class Speedometer:
    """Leaves out the time before the first reading, which went into getting ready."""

    def __init__(self, step: int) -> None:
        self._since = step, time.monotonic()
        self._has_read = False

    def at(self, step: int) -> float:
        """Steps per second."""
        now, (first_step, then) = time.monotonic(), self._since
        if not self._has_read:
            self._since, self._has_read = (step, now), True
        return max(step - first_step, 0) / (now - then)
